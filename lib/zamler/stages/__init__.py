"""The pipeline's stages: one `Stage` class a module, listed in `registry` and run by `pipeline`."""

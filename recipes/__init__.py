"""How each bundled model is trained. `recipes/training.mk` has the commands."""

"""The published methods that the default reranker is compared with. Select one with `--method`."""

"""Co-occurrence counts, and the GloVe vectors trained on them."""

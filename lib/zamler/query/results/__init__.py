"""The tables and notices that a search computes from its hits."""

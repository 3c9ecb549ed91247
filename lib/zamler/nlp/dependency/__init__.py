"""A graph-based dependency parser on the small tagger's word encoder."""

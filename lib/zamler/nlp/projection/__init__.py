"""Annotation projection: a treebank for a new language, from parallel text and other languages' treebanks."""

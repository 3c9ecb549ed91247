"""Readers of catalogue records, which provide the title, the author and the year of a book."""

"""Book readers, which convert a file to pages of text. `formats.registry` lists them."""

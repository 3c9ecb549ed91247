"""Readers and writers of file formats.

- `registry` selects the reader for a file of the books directory, and `items` defines what a reader returns.
- `readers` has one reader for each book format, and `metadata` those for catalogues.
- `inventory` decides which files form which book, and tracks each book when its files change.
- `annotated` reads training and evaluation data: tagged text, trees, spelling pairs, translations and reviews.
- `results` and `vectors` write query results and word vectors.
- `conllu`, `spreadsheet` and `xml` have the syntax that several of these share.
"""

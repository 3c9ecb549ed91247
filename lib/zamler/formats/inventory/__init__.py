"""The planning of `ingest`: which files form which book, and what has changed since the last run.

1. `library_files` lists the books directory and reads each file into rows of the type in `entry`.
2. `reconciliation` combines those rows with the lake's stored ones, using `text_matching` to follow moves and edits,
   `volumes` to join page files, `id_assignment` to choose each `doc_id`, and `retention` for the files not read.
3. `catalogue_matching` resolves each book's title, author and year.
"""

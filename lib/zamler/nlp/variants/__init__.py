"""Detection of spelling variants and OCR errors in a library, without a word list (docs/how-to/variants.md).

A *variant* is a word type under test, and its *candidates* are more frequent words that it may stand for.
`analysis` learns from a sample of books, `suggestions` corrects tokens, and `groups` merges the pairs into groups.
"""

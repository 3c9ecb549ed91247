"""Text processing without models: cleaning, tokenisation, folding, duplicate detection and the languages."""

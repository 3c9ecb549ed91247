"""Find spelling variants and OCR errors."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "variants")

"""Restore every token's points or tones."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "diacritize")

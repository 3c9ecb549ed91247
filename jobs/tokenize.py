"""Split the pages into sentences and tokens, and list the vocabulary."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "tokenize")

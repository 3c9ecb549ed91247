"""Train fastText vectors on the lake's sentences."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "fasttext")

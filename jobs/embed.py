"""Train GloVe vectors on the co-occurrence counts."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "embed")

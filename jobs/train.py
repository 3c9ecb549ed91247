"""Train the tagger on gold sentences."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "train")

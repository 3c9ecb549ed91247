"""Choose the sentences most worth correcting."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "sample")

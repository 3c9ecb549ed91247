"""Index the tagged text by tag and word."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "index")

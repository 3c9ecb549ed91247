"""Count which words occur near which."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "cooccur")

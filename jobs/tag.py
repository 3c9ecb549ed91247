"""Tag every sentence."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "tag")

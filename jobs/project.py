"""Make a tagger and a parser from parallel text."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "project")

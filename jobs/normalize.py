"""Give every token its standard spelling."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "normalize")

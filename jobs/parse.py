"""Give every token its head and relation."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "parse")

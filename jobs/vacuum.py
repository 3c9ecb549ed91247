"""Delete the files of old versions."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "vacuum")

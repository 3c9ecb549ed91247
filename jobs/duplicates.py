"""Mark reprints and second scans."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "duplicates")

"""Distil the accurate tagger into the small one."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "distill")

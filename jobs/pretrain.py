"""Adapt a public encoder to the lake's text."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "pretrain")

"""Train the accurate tagger."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "finetune")

"""Read a folder of books into documents, pages and rejects."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "ingest")

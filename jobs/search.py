"""Write every hit of a query as Parquet."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "search")

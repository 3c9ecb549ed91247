"""Every stage in one Spark application: `zamler run` for spark-submit."""

from zamler.job import main

if __name__ == "__main__":
    main("run")

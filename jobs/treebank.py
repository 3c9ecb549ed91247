"""Convert the treebank's trees to gold in Yiddish script."""

from zamler.job import main

if __name__ == "__main__":
    main("job", "treebank")

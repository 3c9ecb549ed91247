"""The lake: its Delta tables, their state, and the backends that read and write them."""

import warnings

# pyspark warns at every Arrow function, although zamler's batches do not pass through pandas.
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)

"""The index: how a segment is built, stored and read, and the matcher that runs a query on it."""

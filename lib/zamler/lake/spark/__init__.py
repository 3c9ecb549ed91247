"""The Spark backend: Spark and its Delta connector access a lake at a path, at a URI or in a catalog."""

"""General utilities whose only dependency within zamler is `errors`."""

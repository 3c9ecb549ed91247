"""The query language (`cql`), the index and its matcher (`index`), and the views of a search's hits (`results`)."""

"""The local backend: DuckDB, delta-rs and Arrow access a lake on this machine without passing rows through a JVM."""

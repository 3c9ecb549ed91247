"""The linguistic models and algorithms. They work on Arrow and NumPy, and need no JVM."""

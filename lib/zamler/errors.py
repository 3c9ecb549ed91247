"""The exception type for errors that are reported to the user."""


class ZamlerError(Exception):
    """An error in the input or the configuration. Its message is one line that names the cause and the remedy."""

"""The error that users' input raises."""


class InputError(ValueError):
    """A file or setting cannot be used. Commands print the message without a traceback."""

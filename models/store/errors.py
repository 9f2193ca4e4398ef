"""What loading a model raises when the user has something to mend."""


class ModelError(Exception):
    """A model cannot be found or read."""

"""The exceptions that commands show without a traceback."""


class StartupError(Exception):
    """Something that moodstream needs is missing or wrong, and the message says what."""


class ModelCrashed(StartupError):
    """A model process died or ran out of memory while it loaded. Another try may succeed."""

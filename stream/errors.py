"""The one exception that commands show without a traceback."""


class StartupError(Exception):
    """Something that moodstream needs is missing or wrong, and the message says what."""

"""The exceptions that commands show without a traceback."""


class StartupError(Exception):
    """Something that moodstream needs is missing or wrong, and the message says what."""


class ModelCrashed(StartupError):
    """A model process died or ran out of memory while it loaded. Another try may succeed."""


class StoreError(StartupError):
    """The store cannot be opened, read or written. Another try may succeed."""


class StoreDamaged(StoreError):
    """Its file is not a sound database."""


class BadQuery(StartupError):
    """What was asked for is unclear, or does not exist."""


class QueryTooSlow(BadQuery):
    """It was stopped at its time limit."""

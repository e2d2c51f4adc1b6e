"""How the database, and a hold on a piece of work, can fail."""


class DatabaseError(Exception):
    """The database cannot be used just now. The message names the cause and holds no data."""


class SupersededError(Exception):
    """Another process has taken this work over, or has finished it."""


class StoppedError(Exception):
    """Someone said "stop", or erased a message or a skill that the work holds."""

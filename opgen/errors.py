"""Faults that lie outside any spec. The command line prints them with no traceback."""


class OpgenError(Exception):
    """The message is all that the user needs. A command exits with status 1."""


class UsageError(OpgenError):
    """A command's arguments make no sense. It exits with status 2."""

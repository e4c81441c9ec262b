"""Errors whose message is written for the user: the place, the cause and what to do."""


class MrmcError(Exception):
    exit_code = 1


class DataError(MrmcError):
    """An input is damaged, of the wrong kind or past a limit."""


class SetupError(MrmcError):
    """The machine lacks something: a program, memory, a place to write."""


class UsageError(MrmcError, ValueError):
    """A parameter is out of range or conflicts with another."""

    exit_code = 2

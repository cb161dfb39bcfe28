"""Failures that a user can act on. They are shown as a message, without a traceback."""


class RescueAuditError(Exception):
    """A failure whose message names the cause and the fix."""

    exit_code = 1


class InputError(RescueAuditError):
    """A file, setting or argument cannot be used."""

    exit_code = 2


class CheckFailedError(RescueAuditError):
    """The input was readable, and failed a check that the user asked for."""

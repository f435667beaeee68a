"""The error that users see."""


class RepauditError(Exception):
    """Bad usage or bad input. The message says what is wrong and shows the way out."""


class FamilyError(RepauditError):
    """A bad `Simplex` or `Box`. It needs no traceback, though the audit file raises it."""

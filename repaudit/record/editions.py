"""Which release wrote a record. Nothing runs by this: every audit follows today's rules."""

EDITION = 3
"""Raised when runs are seeded, compared or checked otherwise, or an approximate figure changes."""

_COMMITS = {1: "b8d5cef", 2: "7a5f1d5"}
"""Of the two releases that both call themselves 0.1.0."""


def release_of(edition: int, version: str) -> str:
    """What to install, to run a record under the rules that wrote it."""
    return f"repaudit {version}" + (f" (commit {_COMMITS[edition]})" if edition in _COMMITS else "")

"""The checks that a certificate rests on, and what each can come to."""

from collections.abc import Iterable, Mapping
from typing import Literal, get_args

CheckName = Literal["replay", "control", "samples", "dealing", "luck"]
Outcome = Literal["failed", "not-made", "skipped", "declared", "not-applicable", "passed"]
"""Weakest first. The first two never allow a certificate."""

CHECK_NAMES: tuple[CheckName, ...] = get_args(CheckName)
NONE_MADE: Mapping[str, Outcome] = dict.fromkeys(CHECK_NAMES, "not-made")


def weakest(outcomes: Iterable[Outcome]) -> Outcome:
    return min(outcomes, key=get_args(Outcome).index)


def in_the_way(checks: Mapping[str, Outcome] | None) -> list[str]:
    """The checks that forbid a certificate. One that is left out of the list was not made.

    A record from before there was such a list has None, and its `guards` decide.
    """
    listed = {} if checks is None else {**NONE_MADE, **checks}
    return [name for name, outcome in listed.items() if outcome in ("failed", "not-made")]

"""The catalogue of findings: each name, the levels that it can have, and what to do about it."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Literal, Protocol, TypeVar

Level = Literal["error", "warning", "note"]
_GRAVEST_FIRST: tuple[Level, ...] = ("error", "warning", "note")


@dataclass(frozen=True)
class Entry:
    levels: tuple[Level, ...]
    remedy: str
    _: KW_ONLY
    retryable: bool = False
    """`--resume` may go on after it, since its cause may have gone."""
    of_replay: bool = False
    """It explains a failed replay. Pairs that refute a claim still do so in spite of it."""


_ERROR: tuple[Level, ...] = ("error",)
_WARNING: tuple[Level, ...] = ("warning",)
_NOTE: tuple[Level, ...] = ("note",)
_FROM_RNG = "Draw every sample from the `rng` that `sample` is given, and do not reseed."

CATALOGUE = {
    "unshared-randomness": Entry(
        _ERROR + _WARNING, "Take all randomness from `rng` or `seed`.", of_replay=True
    ),
    "carried-state": Entry(_ERROR, "Build everything anew in each call.", of_replay=True),
    "outside-files": Entry(
        _ERROR, "Have runs write by relative paths, in a small folder of the project or in TMPDIR."
    ),
    "hash-seed": Entry(_ERROR, "Sort the set first.", of_replay=True),
    "replay-differs": Entry(
        _ERROR, "Look for a cache, a generator with no seed, or the clock.", of_replay=True
    ),
    "not-replayed": Entry(
        _WARNING + _NOTE, "Move it to an audit file, or pass replay=False to accept that."
    ),
    "ignores-data": Entry(
        _ERROR + _WARNING, "Unless a constant is the right answer, make sure that it uses its data."
    ),
    "guard-failed": Entry(
        _ERROR + _WARNING, "This is a limit or a fault of repaudit, and not of the audited code."
    ),
    "code-changed": Entry(
        _ERROR, "If runs write to it, turn that off. Otherwise audit a copy.", retryable=True
    ),
    "different-workers": Entry(_WARNING, "Use the same everywhere."),
    "repeated-sample": Entry(_ERROR + _WARNING + _NOTE, _FROM_RNG),
    "overlapping-samples": Entry(
        _ERROR + _WARNING,
        "If they come from a table, draw them with replacement, or audit on it with --data. "
        "If the dependence is meant, write `independent_rows = False`.",
    ),
    "dependent-rows": Entry(
        _ERROR,
        "Draw every row afresh from `rng`. Or, if the dependence is meant, write "
        "`independent_rows = False` (--dependent-rows), which becomes part of the scope.",
    ),
    "wrong-sample-size": Entry(
        _ERROR + _WARNING, "Make it draw as many points as its first argument says."
    ),
    "unchecked-sample": Entry(_ERROR, "Return arrays, DataFrames or lists."),
    "unseeded-sampler": Entry(_WARNING, "Draw from the `rng` that `sample` is given."),
    "shared-luck": Entry(
        _ERROR + _WARNING,
        "Keep the `rng` that the world is built with, and make all its draws from that.",
    ),
    "seeded-world": Entry(_NOTE, "In your own runs, give the world a seed that is not r."),
    "duplicate-rows": Entry(_ERROR + _WARNING + _NOTE, "Remove them, or use --group."),
    "run-error": Entry(_ERROR, "Run that pair in a debugger.", retryable=True),
    "crash": Entry(_ERROR, "Run that pair in a debugger.", retryable=True),
    "timeout": Entry(_ERROR, "See --timeout.", retryable=True),
    "retried": Entry(_WARNING, "Make sure that the failure did not depend on the data."),
    "no-output": Entry(_ERROR + _WARNING, "Is a `return` missing?"),
    "loss-out-of-range": Entry(
        _ERROR, "Give a range that holds every possible value, or clip the loss in `loss`."
    ),
    "uncomparable-output": Entry(_ERROR, "Return the part to compare from `output`."),
    "unaligned-labels": Entry(
        _ERROR + _WARNING, "Return a model with `predict`, or label fixed points."
    ),
    "nearest-row": Entry(_NOTE, "For another rule, return a model with `predict`."),
    "constant-output": Entry(
        _WARNING + _NOTE, "A constant can be right: make sure that this one is."
    ),
    "own-instance": Entry(
        _NOTE,
        "If it draws the problem itself, move that to `def instance(rng):` and take `instance` as "
        "a parameter. Both runs then share it.",
    ),
    "ambiguous-output": Entry(_WARNING, "Or write JSON, which leaves no doubt."),
    "near-miss": Entry(_NOTE, "Use the flag that it names, if the difference does not matter."),
    "ignores-randomness": Entry(_NOTE, "Unless it is constant, some distribution will break it."),
    "global-rng": Entry(_NOTE, "If the output depends on it, your own runs must seed it too."),
    "stream-out-of-step": Entry(
        _NOTE,
        "If the number of draws depends on the data, make them first, or give each use a stream "
        "from `rng.spawn`.",
    ),
    "mutates-input": Entry(_NOTE, "Copy the data first if your own runs share it."),
    "unroundable-output": Entry(_ERROR, "Return real numbers of one fixed shape."),
    "no-better-than-trivial": Entry(
        _WARNING + _NOTE, "Use more rows, fewer parameters or a larger rho."
    ),
    "unpriced-loss": Entry(_WARNING, "Make sure that the loss looks at the rounded numbers."),
    "more-churn": Entry(
        _WARNING,
        "If few changed predictions are what you need, audit the unrounded model with "
        "`check --churn`. If it serves a decision, use `calibrate --decide`.",
    ),
    "nothing-to-round": Entry(_NOTE, "Audit the algorithm as it is, with `repaudit check`."),
    "detectable-violation": Entry(
        _WARNING + _NOTE, "Allow more pairs to catch a smaller violation."
    ),
    "does-not-apply": Entry(_NOTE, "Define the function that the statement checks."),
}

OF_REPLAY = frozenset(name for name, entry in CATALOGUE.items() if entry.of_replay)
RETRYABLE = frozenset(name for name, entry in CATALOGUE.items() if entry.retryable)


def remedy(name: str) -> str:
    return CATALOGUE[name].remedy


class _Levelled(Protocol):
    @property
    def level(self) -> Level: ...


F = TypeVar("F", bound=_Levelled)


def gravest_first(findings: Iterable[F]) -> list[F]:
    """Each finding once, and otherwise in the order given."""
    return sorted(dict.fromkeys(findings), key=lambda each: _GRAVEST_FIRST.index(each.level))

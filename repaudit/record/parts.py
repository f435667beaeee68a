"""The sections of an audit's record. Fields are only ever added, each with a default."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct, structs
from numpy.typing import NDArray

from repaudit.findings import CATALOGUE, Level

Verdict = Literal["certified", "estimated", "not-refuted", "refuted", "invalid", "inconclusive"]
Method = Literal["sequential", "clopper-pearson", "betting"]
COMPARISONS = (
    *("exact", "predictions", "probabilities", "support", "clusters", "subspace", "params"),
    "top:K",
)
SAMENESS = f"^({'|'.join(COMPARISONS).replace('K', '[1-9][0-9]{0,8}')})$"
Sameness = Annotated[str, Meta(pattern=SAMENESS)]
Percentage = Annotated[str, Meta(pattern=r"^[0-9]{1,2}(\.[0-9]+)?(e-[0-9]{1,3})?%$")]
Resample = Literal["halves", "bootstrap", "blocks"]
Isolation = Literal["every-run", "shared", "in-place"]
Control = Literal["pending", "impossible", "unmoved", "passed", "unneeded"]
"""Weakest first. It is `unneeded` where the outputs of some pair differed."""
Replay = Literal["passed", "failed", "pending", "skipped", "impossible"]

DIALECT = ("encoding", "sep", "decimal", "na", "header")
"""The options that say how a table's file is written."""
COLUMNS = ("target", "features", "group", "order", "weights")
"""The options that give a table's columns their uses."""
OF_A_TABLE = (*COLUMNS, "holdout", *DIALECT)
ON_PROBES = ("predictions", "probabilities")
"""The comparisons that always ask a model about probe rows."""

BUDGET_TIMES_RHO = 200
"""The most pairs of a sequential test, unless the user sets that, times the least bound."""

MEAN_STEPS = 255
"""A claim on the mean loss stores each pair's score as so many steps of its range, in one byte."""
_NEARLY_ONE = 1 - 1e-9
"""A function may give a mean at or above the top of the range, which any pair certifies."""

EXIT_CODES: dict[Verdict, int] = {
    "certified": 0,
    "estimated": 0,
    "not-refuted": 0,
    "refuted": 1,
    "invalid": 2,
    "inconclusive": 3,
}


class Finding(Struct, frozen=True):
    """Something a guard noticed. Each name has an entry in the manual."""

    name: str
    level: Level
    message: str


def found(name: str, seen: str, level: Level | None = None) -> Finding:
    """What was seen, and then the catalogue's remedy. The level is the gravest unless given."""
    entry = CATALOGUE[name]
    return Finding(name, level or entry.levels[0], f"{seen} {entry.remedy}")


def gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    """Each finding once, and otherwise in the order given."""
    levels = ("error", "warning", "note")
    return sorted(dict.fromkeys(findings), key=lambda each: levels.index(each.level))


FUNCTIONS = ("sample", "environment", "instance", "first_stage", "output", "loss")
"""Those that a Python call may give beside the algorithm."""


class Audited(Struct, frozen=True, kw_only=True):
    """What was audited: each function as it was called, such as `sample(p=0.5)`."""

    algorithm: str
    sample: str | None = None
    file: str | None = None
    """The audit file's base name, or null for a Python callable."""
    entry: str | None = None
    """NAME, where the audit was of FILE:NAME."""
    command: str | None = None
    """The command, where it was given with --command."""
    used: list[str] = []
    """The optional names that were used, such as `loss`."""
    literals: dict[str, str] = {}
    """The parameters as `--set` reads them, since JSON cannot tell a tuple or array from a list."""
    rho: float | None = None
    """What functions with a `rho` parameter were given."""
    grid: str | None = None
    """The SHA-256 of the grid that rounded the outputs."""
    grid_scope: str | None = None
    """What that grid does, if it decides or freezes steps."""
    accuracy_left_out: bool = False
    """Whether the audit file claims an accuracy that this audit was told to leave out."""
    from_python: list[str] = []
    """What a Python call gave beside the audit file, and no flag can: functions, and `accuracy`."""
    overridden: list[str] = []
    """The settings of an estimator that the audit changed, such as `n_jobs=1`."""


class Rule(Struct, frozen=True, kw_only=True):
    """When the audit stops, and how often each end of its interval may be wrong."""

    sequential: bool
    budget: int
    """The most pairs of a sequential test, or the exact number of a fixed one."""
    certify_error: float
    refute_error: float
    repeats: int = 1
    """The values of r that score each pair. A score is a multiple of 1/repeats."""
    may_certify: bool = True


class Accuracy(Struct, frozen=True, kw_only=True):
    """The claim P[loss > eps] <= delta, or E[loss] <= mean for the loss clipped to `within`.

    `estimate`, `low` and `high` are of that probability, or of that mean. With eps and no delta,
    the probability is only estimated.
    """

    eps: float | None = None
    delta: float | None = None
    verdict: Verdict = "inconclusive"
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    mean: float | None = None
    within: tuple[float, float] | None = None
    tested: bool = True
    """False where the mean is only estimated, as at a point of a sweep."""
    function: str | None = None
    """The function that gave eps or mean for this case, with the names of its parameters."""
    by_instance: bool = False
    """That function takes `instance`. All is then said of the loss less it, and the bound is 0."""

    def __post_init__(self) -> None:
        if self.within is None:
            is_whole = self.eps is not None and self.mean is None and self.tested
        else:
            is_whole = self.mean is not None and self.eps is None and self.delta is None
            is_whole &= 0 < self.within[1] - self.within[0] < math.inf
        if not is_whole:
            raise ValueError("`accuracy` holds neither an `eps`, nor a `mean` with its range")

    @property
    def _key(self) -> str:
        return "eps" if self.within is None else "mean"

    @property
    def _limit(self) -> float | None:
        """What the claim says that `estimate` is at most."""
        return self.delta if self.within is None else self.mean

    @property
    def _span(self) -> tuple[float, float]:
        """What the scores 0 and 1 stand for."""
        low, high = self.within or (0.0, 1.0)
        return (low - high, high - low) if self.within and self.by_instance else (low, high)

    @property
    def _bound(self) -> float | None:
        """The bound on the mean score, if that is to be decided."""
        if self.mean is None or not self.tested:
            return self.delta
        return min(self._as_share(self.mean), _NEARLY_ONE)

    def _as_share(self, figure: float) -> float:
        low, high = self._span
        return (figure - low) / (high - low)

    def _as_figure(self, share: float | None) -> float | None:
        if share is None or self.mean is None:
            return share
        low, high = self._span
        # An end that is at the claim must not be rounded across it.
        return min(self.mean, high) if share == self._bound else low + share * (high - low)

    def _without_figures(self, verdict: Verdict) -> "Accuracy":
        return structs.replace(self, verdict=verdict, estimate=None, low=None, high=None)


def columns_of(accuracy: Accuracy | None) -> dict[str, Any]:
    """An accuracy section as the columns of a table."""
    if accuracy is None:
        return {}
    claim = ("eps", "delta") if accuracy.within is None else ("mean",)
    figures = ("verdict", "estimate", "low", "high")
    return {k if k in claim else f"accuracy_{k}": getattr(accuracy, k) for k in claim + figures}


class CommonOutput(Struct, frozen=True):
    value: str | None
    """None if it is too large to show, came up late, or may be a value from the data."""
    runs: int


class Evidence(Struct, frozen=True, kw_only=True):
    """The outcome of each pair, and one rolling digest of all outputs."""

    outcomes: bytes
    """One bit a pair, high bit first. With `repeats` above 1, one byte: how many r differed.
    With a list, one byte: 3 times the runs outside the list until then, plus those that stay so."""
    digest: str
    misses: bytes = b""
    """With `accuracy`, one byte a pair: how many of its losses were above eps, or NaN. For a claim
    on the mean, the pair's mean loss in 255ths of its range."""


class SecondPairs(Struct, frozen=True, kw_only=True):
    """The pairs of a second test, one byte each. A claim that is not made has none."""

    differing: bytes = b""
    """At how many values of r the outputs differed. With a list, as in `Evidence`."""
    misses: bytes = b""
    """As in `Evidence`."""


class Guards(Struct, frozen=True, kw_only=True):
    replay: Replay
    replayed: int = 0
    isolation: Isolation = "shared"
    """`every-run`: each run had a process of its own. `in-place`: all ran in the caller's."""
    loads: int = 1
    """2 where the runs of each pair came from separate loads, under different hash seeds."""
    control: Control | None = None
    """Whether a very different sample changed the output. None where that was not asked."""
    control_runs: int = 0
    dealt: SecondPairs | None = None
    """The pairs on dealt rows. They are no part of the estimate."""
    dealt_keeping_ids: bool = False
    """Whether columns that only number the rows stayed in place, since a run failed otherwise."""


class Holdout(Struct, frozen=True, kw_only=True):
    """The second table, from which the probe rows came."""

    name: str
    sha256: str
    rows: int


class TableUse(Struct, frozen=True, kw_only=True):
    """The table behind `--data`. With `group`, n, probes and units count groups."""

    name: str
    sha256: str
    rows: int
    columns: int
    units: int
    target: str | None = None
    features: list[str] | None = None
    group: str | None = None
    encoding: str | None = None
    sep: str | None = None
    decimal: str | None = None
    na: list[str] | None = None
    header: int | Literal["none"] | None = None
    meaning: str = ""
    notes: list[str] = []
    order: str | None = None
    """With this column, the halves are windows of consecutive rows."""
    weights: str | None = None
    holdout: Holdout | None = None
    sorted_by: str | None = None
    """A column of dates by which the table was sorted, though its rows were shuffled."""

    @property
    def _options(self) -> dict[str, Any]:
        """What it takes to read the same table again, but for the files."""
        return {name: getattr(self, name) for name in COLUMNS} | self.written

    @property
    def _digests(self) -> tuple[str, str | None]:
        return self.sha256, self.holdout.sha256 if self.holdout else None

    @property
    def written(self) -> dict[str, Any]:
        """What the user said of how the file is written."""
        return {flag: getattr(self, flag) for flag in DIALECT if getattr(self, flag) is not None}


class Figure(Struct, frozen=True):
    estimate: float
    low: float | None = None
    high: float | None = None


class Spread(Struct, frozen=True, kw_only=True):
    """How different the outputs are, over the first `pairs` pairs.

    `value` is the mean share of labels that differ (churn), the mean Jaccard index (overlap),
    or the median Euclidean distance among the pairs that differ (distance). For predictions that
    distance is a root mean square over the probes (rms-distance).
    """

    kind: str
    pairs: int
    value: Figure
    flips: dict[str, Figure] = {}
    """For sets: how often each of the least stable elements is in just one output."""
    approximate: Figure | None = None
    """Mean churn with a t-interval, where that of `value` assumes nothing. It decides nothing."""
    tally: dict[float, int] = {}
    """With `approximate`: how many pairs had each churn."""

    def quantile(self, share: float) -> float:
        """The least churn that this share of the pairs stay within."""
        values = np.repeat(list(self.tally), list(self.tally.values()))
        return float(np.quantile(values, share, method="inverted_cdf"))


class Parting(Struct, frozen=True, kw_only=True):
    """Where sequences first differ, counted from 0, over the early `pairs` in which they do."""

    pairs: int
    earliest: int
    median: int


class Witness(Struct, frozen=True):
    """The first pair whose outputs differ, counted from 0, and where they first do."""

    pair: int
    path: str


NOT_HASHED = "not hashed"
"""In place of the hash of a hidden file, such as `.env`, from which a password could be guessed."""


_HIDDEN = re.compile(
    r"\.+[^.].*|.*\.env|(.*[_-])?(secrets?|passwords?|credentials?|token)(\.(?!py$)\w+)?", re.I
)


def is_hidden(name: str) -> bool:
    """Whether a file may hold a password, which could be guessed from its hash."""
    return any(map(_HIDDEN.fullmatch, name.split("/")))


def has_changed(recorded: str, found: str | None) -> bool:
    """Whether two hashes of a file show a change."""
    return recorded != found and NOT_HASHED not in (recorded, found)


class Provenance(Struct, frozen=True, kw_only=True):
    """The code and the machine. It holds no absolute path and no user name."""

    repaudit: str
    python: str
    platform: str
    packages: dict[str, str] = {}
    files: dict[str, str] = {}
    """SHA-256 of local modules and data files, with CRLF read as LF in text."""
    code: str | None = None
    """A hash of what no file holds: Python callables, and parameters too large to store."""
    canary: dict[str, str] = {}
    """A few draws from fixed seeds, which show whether random streams differ elsewhere."""
    first_output: str | None = None
    """The start of pair 0's second digest, by which a resume sees a change that no hash shows."""


def top_of(compare: str | None) -> int | None:
    """The K of `top:K`, or None for any other comparison."""
    return int(compare[4:]) if compare and compare.startswith("top:") else None


def dealt_pairs(guards: Guards) -> int:
    return 0 if guards.dealt is None else max(len(guards.dealt.differing), len(guards.dealt.misses))


def usual_budget(bounds: Sequence[float]) -> int:
    return math.ceil(round(BUDGET_TIMES_RHO / min(bounds), 6))


def pack_outcomes(counts: bytes | bytearray, largest: int) -> bytes:
    """Store a count from 0 to `largest` for each pair, in the form of `Evidence.outcomes`."""
    return bytes(counts) if largest > 1 else np.packbits(np.frombuffer(counts, np.uint8)).tobytes()


def unpack_outcomes(outcomes: bytes, pairs: int, largest: int) -> NDArray[np.uint8]:
    stored = np.frombuffer(outcomes, np.uint8)
    return stored if largest > 1 else np.unpackbits(stored)[:pairs]

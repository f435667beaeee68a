"""The sections of the records of `check --over`, `check --every-coin`, `hunt` and `sweep`."""

from typing import Any, Literal

from msgspec import Struct

from repaudit.record.parts import Accuracy, Finding, Verdict

Trend = Literal["falling", "not-falling", "too-fast", "saturated", "all-agree", "one-point"]
Bounded = Literal["rho", "loss", "n"]


class Cases(Struct, frozen=True, kw_only=True):
    """A listed family. Its `audits` and `points` are in order, the last name changing fastest."""

    over: dict[str, list[str]]
    """The values of each name, as Python literals."""
    max_pairs: int | None = None
    """For each case, if the user set it."""
    worst: int | None = None
    """The position of the case whose figures the record gives."""


class CoinStep(Struct, frozen=True, kw_only=True):
    """What one audit of `--every-coin` ran on: a round of cells, or else one coin."""

    shared: int = 0
    """The pairs of a round, which all of its `cells` share."""
    cells: list[tuple[int, int]] = []
    """The first and last number of each stretch of neighbouring cells, in order."""
    pairs: dict[int, int] = {}
    """By cell, in a record whose cells share no pairs."""
    p: float | None = None


class Coins(Struct, frozen=True, kw_only=True):
    """A claim about every coin. Its `audits` are its steps, whose own verdicts are not its."""

    shared: bool = False
    """Whether a pair counts in every cell near it. If not, cells were halved as the need arose."""
    counts: bool = False
    """Whether the algorithm got the number of ones, and not the flips."""
    steps: list[CoinStep] = []
    cells: int = 0
    """How many cover [0, 1]. Of C whole cells the first is number C, and k has the halves 2k and
    2k + 1."""
    certified: int = 0
    p: float | None = None
    """The coin on which the claim was refuted."""


class Failure(Struct, frozen=True, kw_only=True):
    """Where the search met an error, with what `check` needs to meet it again."""

    literals: dict[str, str]
    seed: str
    pair: int | None = None
    timeout: float | None = None


class Search(Struct, frozen=True, kw_only=True):
    """What was searched. The search only proposes; the evidence is in the record's `audits`."""

    family: dict[str, str]
    """Each keyword of `sample`, and its values in words."""
    budget: int
    """The most runs that the search may make. Confirmations and guards come on top."""
    shares: int
    """The most confirmations. Each gets this share of the error that `confidence` allows."""
    runs: int = 0
    distributions: int = 0
    """How many were given pairs."""
    boundaries: int = 0
    """How many of those bisection found, as places where the output changes."""
    guard_runs: int = 0
    replayed: int = 0
    """Runs that followed other distributions under the same r, and were then made afresh."""
    outputs_vary: bool = False
    """Whether two of those runs, on different distributions, gave different outputs."""
    findings: list[Finding] = []
    """Those that belong to no confirmation."""
    failure: Failure | None = None
    log: bytes = b""
    """While unfinished: four bytes for each pair or single run so far, in the search's order."""


class Point(Struct, frozen=True, kw_only=True):
    parameters: dict[str, Any]
    n: int | None
    pairs: int
    disagreements: int | float | None
    estimate: float | None
    low: float | None
    high: float | None
    loss: float | None
    accuracy: Accuracy | None = None
    verdict: Verdict | None = None
    """Null in a sweep, which decides nothing."""


class ChurnLaw(Struct, frozen=True, kw_only=True):
    """How churn goes with n. Each size is null where the points do not show it."""

    exponent: float | None
    n_mean: int | None = None
    """Where mean churn falls to the record's `churn`."""
    n_claim: int | None = None
    """Where no more than a share rho of the pairs are above that."""


class Law(Struct, frozen=True, kw_only=True):
    """How rho goes with n. The record's `exponent` and `n_needed` belong to it."""

    trend: Trend
    fitted: list[int] = []
    """The sizes that the power law was fitted to."""
    log_scale: float | None = None
    """ln rho = log_scale + exponent * ln n."""
    exponent_low: float | None = None
    exponent_high: float | None = None
    fits: bool = True
    """False if the points stray from the law by more than chance allows."""
    n_low: int | None = None
    n_high: int | None = None
    extrapolated: bool = False
    """Whether `n_needed` lies outside the fitted sizes."""
    n_enough: int | None = None
    """The least size measured from which on every interval lies at or below the target."""
    n_replicable: int | None = None
    """With an accuracy claim, what `n_needed` would be for rho alone."""
    n_accurate: int | None = None
    """The least size measured from which on no more than a share delta of the runs miss."""
    churn: ChurnLaw | None = None


class Curve(Struct, frozen=True, kw_only=True):
    """The points of a sweep that share one value of its second parameter."""

    value: str
    exponent: float | None = None
    n_needed: int | None = None


class Complexity(Struct, frozen=True, kw_only=True):
    """How the n that a claim needs goes with the second parameter of a sweep."""

    fitted: list[str]
    """The values, of those in `curves`, that the power law was fitted to."""
    exponent: float
    log_scale: float
    """ln n_needed = log_scale + exponent * ln value."""
    low: float | None
    high: float | None
    """An approximate interval for the exponent."""
    fits: bool
    """False if the values stray from the law by more than chance allows."""


class Sweep(Struct, frozen=True, kw_only=True):
    over: str
    values: list[str] = []
    """As Python literals, in the order of the points. An unfinished sweep has fewer points."""
    law: Law | None = None
    """Only for a finished, valid sweep over n alone."""
    by: str | None = None
    """A second parameter. The points then run through `values` once for each of `curves`."""
    curves: list[Curve] = []
    complexity: Complexity | None = None
    bound: str | None = None
    """The name of the author's own bound, which nothing checks."""
    bounded: Bounded = "rho"
    """What it bounds: rho, the mean loss, or the n that the claim needs."""
    bounds: list[float] = []
    """Its value at each point."""

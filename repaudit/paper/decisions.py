"""Decisions and building blocks. They are not the paper's: docs/proofs.md proves their bounds."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from repaudit import algorithms
from repaudit.algorithms import bounds
from repaudit.paper.lab import Array, Lab, Trial
from repaudit.paper.statement import stated

_stated = partial(
    stated, cases=30, trials=1000, note="This is not in the paper. The manual proves it."
)
_SCORES = {
    "m": (2, 3, 5, 8, 20),
    "gap": (0.0, 0.1, 1.0, 3.0),
    "moved": (0.5, 0.1, 0.3, 0.9),
    "spread": (0.4, 0.1, 0.03, 1.0),
    "temperature": (1.0, 1e-3, 50.0),
}
_TIES = {"m": 2, "gap": 0.0, "moved": 0.5, "spread": 0.8, "temperature": 1.0}
_CLAIMS = {"rho": (0.5, 0.2, 0.1), "delta": (0.2, 0.05), "tolerance": (0.05, 0.01, 0.002)}
_CLAIM = {"rho": 0.5, "delta": 0.2, "tolerance": 0.01}
_SPREAD = "s is max - min of the change in the scores, and T the temperature"
_BOTH: dict[str, Any] = {
    "bound": "P[two runs differ] <= rho, and P[it misses its tolerance] <= delta",
    "latex": r"$\Pr[\mbox{two runs differ}] \le \rho$, and "
    r"$\Pr[\mbox{it misses its tolerance}] \le \delta$",
}
_ITS_N = "the n that `bounds` gives"


def _two_runs(m: int, gap: float, moved: float, spread: float, temperature: float) -> Array:
    """The scores of two runs: m candidates `gap` apart, a share of which move by `spread`.

    The gap and the spread are multiples of the temperature.
    """
    change = spread * (np.arange(m) < np.clip(round(moved * m), 1, m - 1))
    return np.asarray(temperature * (gap * np.arange(m) + np.outer([-0.5, 0.5], change)))


def _agree(lab: Lab, decide: Callable[..., Any], runs: Array, bound: float, *options: Any) -> None:
    def differ(trial: Trial) -> bool:
        first, second = (decide(scores, *options, trial.shared()) for scores in runs)
        return bool(first != second)

    lab.probability(differ, bound, what="the two decisions differed")


@_stated(
    id="choose",
    title="choose agrees",
    assumptions=f"m candidates; {_SPREAD}",
    bound="P[two runs differ] <= s / (4 T), and E regret <= T ln m",
    latex=r"$\Pr[\mbox{two runs differ}] \le s/(4T)$, and E regret $\le T\ln m$",
    strategy=_SCORES,
    anchors=[_TIES, _TIES | {"m": 20, "gap": 0.1}],
)
def choose(lab: Lab, *, temperature: float, **case: Any) -> None:
    runs = _two_runs(temperature=temperature, **case)
    bound = bounds.choose_disagreement(spread=np.ptp(runs[0] - runs[1]), temperature=temperature)
    _agree(lab, algorithms.choose, runs, bound, temperature)
    regrets = runs[0].max() - runs[0]
    lab.mean(
        lambda trial: regrets[algorithms.choose(runs[0], temperature, trial.shared())],
        bounds.choose_regret(candidates=len(regrets), temperature=temperature),
        within=(0, regrets.max()),
        what="the regret",
    )


@_stated(
    id="top_k",
    title="top_k agrees",
    assumptions="as for choose",
    bound="P[two runs differ] <= k s / (4 T)",
    latex=r"$\Pr[\mbox{two runs differ}] \le ks/(4T)$",
    strategy=_SCORES | {"kept": (0.5, 0.1, 0.25, 0.9)},
    anchors=[_TIES | {"kept": 0.5}, _TIES | {"m": 20, "spread": 0.1, "kept": 0.5}],
)
def top_k(lab: Lab, *, kept: float, temperature: float, **case: Any) -> None:
    runs, k = _two_runs(temperature=temperature, **case), max(1, int(kept * case["m"]))
    bound = bounds.top_k_disagreement(
        spread=np.ptp(runs[0] - runs[1]), k=k, temperature=temperature
    )
    _agree(lab, algorithms.top_k, runs, bound, k, temperature)


@_stated(
    id="ranking",
    title="ranking agrees",
    assumptions="as for choose",
    bound="P[two runs differ] <= floor(m^2 / 4) s / (4 T)",
    latex=r"$\Pr[\mbox{two runs differ}] \le \lfloor m^2/4\rfloor s/(4T)$",
    strategy=_SCORES | {"spread": (0.1, 0.01, 0.4)},
    anchors=[_TIES, _TIES | {"m": 20, "spread": 0.01}],
)
def ranking(lab: Lab, *, temperature: float, **case: Any) -> None:
    runs = _two_runs(temperature=temperature, **case)
    bound = bounds.ranking_disagreement(
        spread=np.ptp(runs[0] - runs[1]), candidates=case["m"], temperature=temperature
    )
    _agree(lab, algorithms.ranking, runs, bound, temperature)


@_stated(
    id="above",
    title="above agrees",
    assumptions="any scores that do not depend on the cut",
    bound="P[two runs differ] <= the sum of |score - score'| / width",
    latex=r"$\Pr[\mbox{two runs differ}] \le \sum |\mathrm{score} - "
    r"\mathrm{score}'|/\mathrm{width}$",
    strategy={
        "m": (1, 2, 20),
        "distance": (0.3, 0.05, 0.7),
        "threshold": (0.0, -3.0, 1e3),
        "width": (1.0, 1e-3, 50.0),
    },
    anchors=[{"m": 1, "distance": 0.3, "threshold": 0.0, "width": 1.0}],
)
def above(lab: Lab, *, m: int, distance: float, threshold: float, width: float) -> None:
    places = (np.arange(m) + 0.5) / m - 0.5
    runs = threshold + width * (places + np.array([[-0.5], [0.5]]) * distance / m)
    bound = bounds.above_disagreement(distance=np.abs(runs[0] - runs[1]).sum(), width=width)
    _agree(lab, algorithms.above, runs, bound, threshold, width)


def _block(
    lab: Lab,
    block: Callable[..., Any],
    masses: Array,
    n: int,
    is_right: Callable[[Any], Any],
    claim: dict[str, Any],
) -> None:
    """Hold a block to its rho and delta, on samples of 0, 1, 2, ... with these masses."""

    def answer(trial: Trial) -> Any:
        counts = trial.multinomial(n, masses)
        return block(np.arange(len(masses)), trial.shared(), counts=counts, **claim)

    differed, wrong = "the two answers differed", "the answer missed its tolerance"
    lab.probability(lambda trial: answer(trial) != answer(trial), claim["rho"], what=differed)
    lab.probability(lambda trial: not is_right(answer(trial)), claim["delta"], what=wrong)


@_stated(
    id="statistical_query",
    title="A query replicates",
    assumptions=_ITS_N,
    **_BOTH,
    strategy=_CLAIMS | {"p": (0.5, 0.0, 1.0, 0.1, 0.77)},
    anchors=[_CLAIM | {"p": 0.5}],
)
def statistical_query(lab: Lab, *, p: float, **claim: float) -> None:
    def is_right(mean: float) -> bool:
        return abs(mean - p) <= claim["tolerance"]

    n = bounds.statistical_query_samples(**claim)
    _block(lab, algorithms.statistical_query, np.array([1 - p, p]), n, is_right, claim)


@_stated(
    id="heavy_hitters",
    title="Heavy hitters replicate",
    assumptions=_ITS_N,
    **_BOTH,
    strategy=_CLAIMS | {"threshold": (0.25, 0.1, 0.5), "off": (0.0, 0.3, 1.001)},
    anchors=[_CLAIM | {"threshold": 0.1, "off": off} for off in (0.0, 1.001)],
)
def heavy_hitters(lab: Lab, *, threshold: float, off: float, **claim: float) -> None:
    """As many items as fit lie `off` tolerances from the threshold, on alternate sides."""
    tolerance, claim = claim["tolerance"], claim | {"threshold": threshold}
    masses = threshold + off * tolerance * (-1) ** np.arange(int(1 / threshold) - 1)
    masses = np.append(masses, 1 - masses.sum())
    heavy = set(np.flatnonzero(masses >= threshold + tolerance))
    allowed = set(np.flatnonzero(masses > threshold - tolerance))
    n = bounds.heavy_hitters_samples(**claim)
    _block(lab, algorithms.heavy_hitters, masses, n, lambda got: heavy <= got <= allowed, claim)


@_stated(
    id="quantile",
    title="A quantile replicates",
    assumptions=_ITS_N,
    **_BOTH,
    strategy=_CLAIMS | {"m": (2, 5, 64), "q": (0.5, 0.2, 0.8), "within": (1.0, 0.0, 3.0)},
    anchors=[_CLAIM | {"m": 64, "q": 0.5, "within": within} for within in (0.0, 3.0)],
)
def quantile(lab: Lab, *, m: int, q: float, within: float, **claim: float) -> None:
    """The distribution function climbs evenly over `within` tolerances on either side of q."""
    tolerance = claim["tolerance"]
    below = np.array([0, *(q + within * tolerance * np.linspace(-1, 1, m + 1)[1:-1]), 1])

    def is_right(x: int) -> Any:
        return below[x + 1] >= q - tolerance and below[x] <= q + tolerance

    n = bounds.quantile_samples(candidates=m, **claim)
    asked = claim | {"q": q, "candidates": np.arange(m)}
    _block(lab, algorithms.quantile, np.diff(below), n, is_right, asked)


STATEMENTS = (choose, top_k, ranking, above, statistical_query, heavy_hitters, quantile)

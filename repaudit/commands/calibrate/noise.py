"""From a finished pilot to a decision: the least noise that an audit is likely to certify."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from repaudit.errors import RepauditError
from repaudit.grids import Decision
from repaudit.grids.linear import Array
from repaudit.record.calibration import Regret

# These are choices. More trials or a wider margin make a failed audit rarer, for time or for noise.
_DISAGREEMENTS_WANTED = 6_000  # The simulated rate is then right to about 1.3%.
_MOST_NUMBERS_TRIED = 2_000_000  # 16 MB an array
_STANDARD_ERRORS = 2  # added to the pilot's disagreement


@dataclass(frozen=True)
class Tuned:
    decision: Decision
    expected_rho: float
    plain_rho: float
    regret: Regret


def parse_decision(text: Any) -> Decision:
    """The value of `--decide`, as a decision with no noise yet."""
    try:
        match text.split(":"):
            case ["best" | "ranking" as rule]:
                return Decision(rule=rule)
            case ["top", k] if int(k) >= 1:
                return Decision(rule="top", k=int(k))
            case ["above", threshold] if math.isfinite(float(threshold)):
                return Decision(rule="above", threshold=float(threshold))
    except (AttributeError, TypeError, ValueError):
        pass
    raise RepauditError(
        "--decide takes best, ranking, top:K for a whole K of 1 or more, or above:T for a number "
        f"T, not {text!r}."
    )


def tune_noise(
    decision: Decision,
    first: Array,
    second: Array,
    aim: float,
    most: float,
    rng: np.random.Generator,
    tick: Callable[[], None] = lambda: None,
) -> Tuned:
    """Find the least noise. `first` and `second` have a row of scores for each pair.

    The pilot's disagreement must be within `aim`, and within `most` with two standard errors added.
    It is not monotone in the noise, so the search climbs from none and takes the first that passes.
    `tick` is called before each trial, and may raise to stop the search.
    """
    trials = _NoisyPairs(decision, first, second, aim, rng)

    def passes(temperature: float) -> bool:
        tick()
        rate, error = trials.disagreement(temperature)
        return rate <= aim and rate + _STANDARD_ERRORS * error <= most

    low = high = 0.0
    while not passes(high):
        low, high = high, 1.5 * high or trials.spread / 4
    while low and high > 1.01 * low:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if passes(middle) else (middle, high)
    return Tuned(
        structs.replace(decision, temperature=high),
        expected_rho=trials.disagreement(high)[0],
        plain_rho=trials.disagreement(0.0)[0],
        regret=trials.regret(high),
    )


class _NoisyPairs:
    """Pairs of the pilot's fits, each with a draw of the noise that serves every temperature."""

    def __init__(
        self, decision: Decision, first: Array, second: Array, aim: float, rng: np.random.Generator
    ) -> None:
        self._decision, self._fits = decision, np.vstack([first, second])
        fits, m = self._fits.shape
        each = max(4, min(int(_DISAGREEMENTS_WANTED / aim), _MOST_NUMBERS_TRIED // m) // fits)
        self._one = np.repeat(np.arange(fits), each)
        strangers = (self._one + rng.integers(1, fits, fits * each)) % fits
        mates = (self._one + len(first)) % fits
        # If fits that share r are no closer than others, to within 2.5 standard errors, then any
        # two fits can stand for a pair. That gives many more pairs, and so a smaller error.
        near, far = (self._distances(other).reshape(fits, each) for other in (mates, strangers))
        self._pooled = far.mean() <= near.mean() + 2.5 * near.std() / math.sqrt(len(first))
        self._other = strangers if self._pooled else mates
        self.spread = float(self._distances(self._other).mean() or np.ptp(self._fits) or 1)
        if decision.rule == "above":
            self._noise = 0.5 - rng.random((fits * each, 1))
        else:
            self._noise = rng.gumbel(size=(fits * each, m))

    def disagreement(self, temperature: float) -> tuple[float, float]:
        """The rate and its standard error, which for pooled fits is that of a U-statistic."""
        one, other = (self._decide(self._fits[k], temperature) for k in (self._one, self._other))
        differs, ends = (one != other).any(axis=1), np.concatenate([self._one, self._other])
        by_fit = np.bincount(ends, np.tile(differs, 2)) / np.bincount(ends)
        variance = (4 if self._pooled else 2) * by_fit.var(ddof=1) / len(by_fit)
        return float(differs.mean()), math.sqrt(variance)

    def regret(self, temperature: float) -> Regret:
        scores, rule = self._fits[self._one], self._decision.rule
        made = self._decide(scores, temperature)
        if rule == "above":
            chosen, blind = made.mean(axis=0), np.array([[True], [False]])
        else:
            picks = made[:, :1] if rule == "ranking" else made
            chosen = np.bincount(picks.ravel(), minlength=scores.shape[1]) / len(made)
            blind = self._decide(0 * scores, 1.0)
        return Regret(
            with_noise=self._shortfall(made),
            without_noise=self._shortfall(self._decide(self._fits, 0.0)),
            blind=self._shortfall(blind),
            chosen=chosen.tolist(),
        )

    def _distances(self, other: NDArray[np.intp]) -> Array:
        """How far apart the fits of each trial are. A common shift counts only for a threshold."""
        change = self._fits[self._one] - self._fits[other]
        if self._decision.rule != "above":
            change -= change.mean(axis=1, keepdims=True)
        return np.asarray(np.abs(change).mean(axis=1))

    def _decide(self, scores: Array, temperature: float) -> NDArray[Any]:
        """A row for each trial: truth values for `above`, and otherwise positions."""
        decision = self._decision
        noisy = scores + temperature * self._noise if temperature else scores
        if decision.rule == "above":
            return noisy > decision.threshold
        if decision.rule == "best":
            return np.asarray(noisy.argmax(axis=1))[:, None]
        order = np.argsort(-noisy, axis=1, kind="stable")
        return order if decision.rule == "ranking" else np.sort(order[:, : decision.k], axis=1)

    def _shortfall(self, made: NDArray[Any]) -> float:
        means, decision = self._fits.mean(axis=0), self._decision
        if decision.rule == "above":
            margins = means - decision.threshold
            return float(((made != (margins > 0)) @ np.abs(margins)).mean())
        got = means[made] if decision.rule == "ranking" else -np.sort(-means[made], axis=1)
        return float(np.abs(-np.sort(-means)[: got.shape[1]] - got).mean())

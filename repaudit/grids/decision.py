"""A decision with a frozen amount of noise. The noise itself comes from the shared randomness."""

from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from repaudit.algorithms import decisions
from repaudit.algorithms._scores import is_one_number, read_scores
from repaudit.errors import RepauditError
from repaudit.grids.linear import Array
from repaudit.grids.stored import Count, Stored

Names = tuple[str, ...]


class Decision(Stored, frozen=True, kw_only=True):
    """What `repaudit calibrate --decide` chose. Read one with `load_grid`."""

    kind: Literal["decision"] = "decision"
    rule: Literal["best", "top", "ranking", "above"]
    k: Count = 1
    threshold: float = 0.0
    temperature: Annotated[float, Meta(ge=0)] = 0.0
    """For `above`, the width of the interval from which the cut is drawn."""
    candidates: Names | None = None
    """Their names in order, and none for a single score. Null until a pilot has seen them."""

    def round(self, scores: Any, rng: np.random.Generator) -> Any:
        """The decision on these scores, as `choose`, `top_k`, `ranking` or `above` returns it.

        `rng` is the shared randomness: runs that should agree need generators in the same state.
        """
        require_same_candidates(self._read(scores)[0], self.candidates)
        match self.rule:
            case "best":
                return decisions.choose(scores, self.temperature, rng)
            case "top":
                return decisions.top_k(scores, self.k, self.temperature, rng)
            case "ranking":
                return decisions.ranking(scores, self.temperature, rng)
        return decisions.above(scores, self.threshold, self.temperature, rng)

    def _read(self, scores: Any) -> tuple[Names, Array]:
        if self.rule == "above" and is_one_number(scores):
            return (), read_scores([scores]).values
        if not (hasattr(scores, "items") or isinstance(scores, list | tuple) or np.ndim(scores)):
            raise RepauditError(
                "A decision needs a score for each candidate, as an array, a dict or a Series, "
                f"but the output is one {type(scores).__name__}. Return the scores, higher for "
                "better, and leave the choice to repaudit."
            )
        _, names, values = read_scores(scores)
        return tuple(names), values

    @property
    def _flag(self) -> str:
        """The value of `--decide` that asks for this rule."""
        threshold = repr(self.threshold).removesuffix(".0")
        return {"top": f"top:{self.k}", "above": f"above:{threshold}"}.get(self.rule, self.rule)

    @property
    def _noise(self) -> str:
        name = "width" if self.rule == "above" else "temperature"
        return f"{name} {self.temperature:.3g}" if self.temperature else "no noise"

    @property
    def _scope(self) -> str:
        return f"decided as {self._flag} with {self._noise}"

    def _check(self) -> None:
        if self.candidates is None:
            raise RepauditError("It names no candidates.")

    def __repr__(self) -> str:
        return f"<Decision {self._flag} with {self._noise}>"


def require_same_candidates(names: Names, earlier: Names | None) -> None:
    if earlier is None or set(names) == set(earlier):
        return
    odd = min(set(names) ^ set(earlier))
    raise RepauditError(
        f"The candidates have changed: {odd} is {'new' if odd in names else 'missing'}. Every run "
        "must score the same ones, so give a fixed low score to one that a sample lacks."
    )

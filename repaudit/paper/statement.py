"""A statement: what it says, the cases it covers, and how to check one."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from hypothesis import strategies as st

from repaudit.engine import validation
from repaudit.errors import RepauditError
from repaudit.paper.cases import Case as Case
from repaudit.paper.lab import Lab, Reading
from repaudit.record.paper import Rate
from repaudit.report.mathematics import fault_in

Choices = st.SearchStrategy[Any] | Sequence[Any]


@dataclass(frozen=True, kw_only=True)
class Statement:
    """A bound to try to break. `repaudit paper --statements FILE` checks a list of these."""

    id: str
    bound: str
    """The statement in words."""
    strategy: Any = field(repr=False)
    """A strategy of cases that meet the assumptions. A case is a dict of the check's arguments.

    It may be given as a dict that has a strategy, or a list of values, for each argument.
    """
    check: Callable[..., Reading | None] = field(repr=False)
    """`check(lab, **case)` states the bound with `lab.always`, `lab.probability` or `lab.mean`."""
    title: str = ""
    latex: str = ""
    """The bound for a .tex report: text, with mathematics between dollar signs."""
    assumptions: str = ""
    anchors: Sequence[Case] = field(default=(), repr=False)
    """Cases known to be tight or awkward. Every run checks them, and with more trials."""
    cases: int = 200
    trials: int = 2000
    """How many cases to generate, and the most trials for each, at an effort of 1."""
    mechanism: str | None = None
    """The function that a user may replace with their own."""
    note: str | None = None
    rates: Callable[[Lab], list[Rate]] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not (isinstance(self.id, str) and self.id.strip() and self.id.isprintable()):
            raise RepauditError(f'An id must be a line of text, such as "2.1", not {self.id!r}.')
        if self.id.startswith("-"):
            raise RepauditError(f"The id {self.id!r} would be read as a flag. Leave out its dash.")
        for name in ("bound", "title", "latex", "assumptions"):
            self._require(isinstance(getattr(self, name), str), name, "text")
        if fault := fault_in(self.latex):
            raise RepauditError(f"`latex` of {self.id} {fault}.")
        self._require(isinstance(self.note, str | None), "note", "text")
        self._require(callable(self.check), "check", "a function")
        listed = isinstance(self.anchors, list | tuple)
        self._require(listed and all(isinstance(a, dict) for a in self.anchors), "anchors", "dicts")
        for name in ("cases", "trials"):
            count = validation.count(f"`{name}` of {self.id}", getattr(self, name))
            object.__setattr__(self, name, count)
        if isinstance(self.strategy, Mapping):
            object.__setattr__(self, "strategy", cases_from(**self.strategy))
        is_strategy = isinstance(self.strategy, st.SearchStrategy)
        self._require(is_strategy, "strategy", "a dict of Hypothesis strategies")

    def misfit(self, case: Case) -> str | None:
        """Why the check cannot be called with this case, if it cannot."""
        try:
            inspect.signature(self.check).bind(None, **case)
        except TypeError as error:
            return f"the check is called as check({', '.join(['lab', *case])}), but: {error}."
        return None

    def _require(self, holds: bool, name: str, kind: str) -> None:
        if not holds:
            raise RepauditError(
                f"`{name}` of {self.id} must be {kind}, not {getattr(self, name)!r}."
            )


def stated(**fields: Any) -> Callable[[Callable[..., Reading | None]], Statement]:
    """Turn a check into the Statement with these fields, so that the two stand together."""
    return lambda check: Statement(check=check, **fields)


def cases_from(build: Callable[..., Case] = dict, /, **choices: Choices) -> st.SearchStrategy[Case]:
    """`build`, given a value for each keyword. A list of values shrinks towards its first."""
    chosen = st.tuples(*(_strategy(name, values) for name, values in choices.items()))
    return chosen.map(lambda values: build(**dict(zip(choices, values, strict=True))))


def _strategy(name: str, values: Choices) -> st.SearchStrategy[Any]:
    if isinstance(values, st.SearchStrategy):
        return values
    if isinstance(values, np.ndarray) and values.ndim:
        values = list(values)
    if not (isinstance(values, list | tuple | range) and values):
        raise RepauditError(
            f"`{name}` needs a Hypothesis strategy or a list of values, not {values!r}."
        )
    return st.sampled_from(values)

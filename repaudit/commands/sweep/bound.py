"""The author's own bound, worked out at one point of a sweep."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, cast, get_args

from repaudit.engine import validation
from repaudit.engine.process.failures import users_traceback
from repaudit.engine.subject.contract import Subject, signatures
from repaudit.engine.subject.loading import functions_in
from repaudit.errors import RepauditError
from repaudit.record.sections import Bounded

Formula = str | Callable[..., float]
"""A function, or its name in the audit file."""
Bound = Formula | Mapping[str, Formula]


def read_bound(bound: Any) -> tuple[Bounded, Formula]:
    """What is bounded and by which function, from NAME, WHAT=NAME or {WHAT: function}."""
    what, formula = "rho", bound
    if isinstance(bound, Mapping):
        what, formula = next(iter(bound.items())) if len(bound) == 1 else ("", None)
    elif isinstance(bound, str) and "=" in bound:
        what, formula = (part.strip() for part in bound.split("=", 1))
    if what not in get_args(Bounded):
        raise RepauditError(
            "--bound takes one function, which bounds rho, the mean loss or the n needed. Write "
            "rho=NAME, loss=NAME or n=NAME, or in Python bound={'n': function}."
        )
    return cast("Bounded", what), formula


def bound_at(subject: Subject, what: Bounded, bound: Formula) -> float:
    """Its parameters are filled by name, from n, rho, the settings and the audit's defaults."""
    source, job = subject.source, subject.job
    function = source.namespace.get(bound) if isinstance(bound, str) else bound
    if not callable(function):
        raise RepauditError(
            f"--bound names a function, such as `def theorem(n, width):`, and {source.where} "
            f"has no function {bound!r}. It has: {functions_in(source.namespace)}."
        )
    known = {k: v for each in signatures(source).values() for k, v in each.defaults.items()}
    known |= {"n": job.n, **({} if job.rho is None else {"rho": job.rho}), **job.parameters}
    if what == "n":
        del known["n"]
    try:
        taken = inspect.signature(function).parameters
        value = function(**{name: known[name] for name in taken if name in known})
    except Exception as error:
        raise RepauditError(
            f"The bound failed. It can take {', '.join(known)}.\n{users_traceback(error)}"
        ) from None
    if not (validation.is_real(value) and value >= 0):
        raise RepauditError(f"The bound must return a finite number of 0 or more, not {value!r}.")
    return float(value)

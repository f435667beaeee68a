"""The checks as assertions, for another repository's tests. They run in the caller's process."""

from collections.abc import Callable
from typing import Any

from repaudit.engine import validation
from repaudit.errors import RepauditError
from repaudit.paper import cases
from repaudit.paper.catalogue import STATEMENTS, require_case, select
from repaudit.paper.search import CaseSearch
from repaudit.paper.statement import Case, Statement
from repaudit.record.paper import StatementResult


def assert_holds(
    id: str | Statement,
    implementation: Callable[..., Any] | None = None,
    *,
    seed: int | str = 0,
    effort: float = 1.0,
) -> list[StatementResult]:
    """Search for a case that breaks a statement, and fail with the simplest one found.

    `id` is one of the paper's, or a Statement of your own.
    `implementation` takes the place of the statement's mechanism; without it, ours is checked.
    Correct code fails with probability at most 1e-6, over all statements together.

    >>> [each.status for each in assert_holds("3.6.1", effort=0.1)]
    ['holds']
    """
    __tracebackhide__ = True
    results = []
    for statement in _chosen(id, implementation):
        search = CaseSearch(
            statement=statement, implementation=implementation, seed=seed, effort=effort
        )
        results.append(result := search.run())
        if result.status != "holds":
            raise _failure(statement, result.status, result.counterexample, result.message)
    return results


def assert_case_holds(
    id: str | Statement,
    case: Case,
    implementation: Callable[..., Any] | None = None,
    *,
    seed: int | str = 0,
    effort: float = 1.0,
    error: float = 1e-10,
) -> None:
    """Check one case, such as one from `STATEMENTS[id].strategy` in a `@given` test.

    The same case always gets the same answer, so it can be shrunk. Correct code fails with
    probability at most `error` for each distinct case: by default, 1e-6 over 10,000 of them.

    >>> def check(lab, x):
    ...     return lab.always(x * (1 - x), 0.25)
    >>> variance = Statement(id="1", bound="x (1 - x) <= 1/4", strategy={"x": [0.1]}, check=check)
    >>> assert_case_holds(variance, {"x": 0.5})
    """
    __tracebackhide__ = True
    statements = _chosen(id, implementation)
    given = cases.plain(case) if isinstance(id, Statement) else case
    case, statement = require_case(statements, given), statements[0]
    search = CaseSearch(
        statement=statement, implementation=implementation, seed=seed, effort=effort
    )
    seen = search.read(case, validation.probability("error", error, 1e-10))
    if seen.status != "holds":
        raise _failure(statement, seen.status, case, seen.message)


def _chosen(id: str | Statement, implementation: object) -> list[Statement]:
    statements = [id] if isinstance(id, Statement) else select([id])
    if implementation is None:
        return statements
    if not callable(implementation):
        raise RepauditError(f"The implementation must be a function, not {implementation!r}.")
    if statements[0].mechanism is None:
        open_ids = ", ".join(each.id for each in STATEMENTS.values() if each.mechanism)
        raise RepauditError(
            f"{statements[0].id} takes no implementation of yours. These do: {open_ids}."
        )
    return statements


def _failure(
    statement: Statement, status: str, case: Case | None, message: str | None
) -> AssertionError:
    return AssertionError(f"{statement.id} {status}: {statement.bound}\ncase: {case}\n{message}")

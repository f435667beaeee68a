"""Assertions for a test suite. They work under any test runner, and inside Hypothesis's `@given`.

The pytest plugin imports this package in every run, so numpy and the engine load on first use.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from repaudit.errors import RepauditError
from repaudit.testing.running import Asserted, current_test

if TYPE_CHECKING:
    from numpy.random import Generator

    from repaudit.commands.check.run import CheckOptions
    from repaudit.record import Result
    from repaudit.testing.events import Frequency

__all__ = [
    "assert_churn_at_most",
    "assert_not_refuted",
    "assert_probability_at_most",
    "assert_replicable",
]

# These make pytest and unittest leave this module's frames out of a traceback.
__tracebackhide__ = __unittest = True

T = TypeVar("T")


def assert_replicable(
    algorithm: Any = None, sample: Any = None, **options: Unpack[CheckOptions]
) -> Result:
    """Pass only if the claim `rho` is certified, and return the result.

    An inconclusive audit fails, and says what budget would settle it. The arguments are those of
    `repaudit.check`. Unless `seed` is given, it follows from the run's seed and the test's name.

    >>> def sample(n, rng):
    ...     return rng.random(n)
    >>> assert_replicable(lambda data: round(3 * data.mean() - 0.5), sample, rho=0.3).verdict
    'certified'
    """
    from repaudit.testing.audits import audit

    return _passed(lambda site: audit(algorithm, sample, options, site, must_certify=True))


def assert_not_refuted(
    algorithm: Any = None, sample: Any = None, **options: Unpack[CheckOptions]
) -> Result:
    """Fail if the claim `rho` is refuted or the audit is invalid, and return the result.

    A true claim fails at most once in a million seeds; inside `@given`, that holds for the whole
    test. A pass proves nothing, and the result says how large a violation would have been caught.
    A budget too small to catch any fails. The arguments are those of `repaudit.check`.

    >>> def sample(n, rng):
    ...     return rng.random(n)
    >>> assert_not_refuted(lambda data: data.mean() > 0.5, sample, rho=0.7).verdict
    'not-refuted'
    """
    from repaudit.testing.audits import audit

    return _passed(lambda site: audit(algorithm, sample, options, site, must_certify=False))


def assert_probability_at_most(
    event: Callable[[Generator], Any],
    bound: float,
    *,
    max_trials: int | None = None,
    seed: int | str | None = None,
) -> Frequency:
    """Fail if `event(rng)`, which returns True or False, is true more often than `bound`.

    False alarms are as rare as for `assert_not_refuted`, and too small a budget fails here too.
    `max_trials` is by default 200 / bound, or the fewest that can refute if that is more, up to
    20,000. A bound of 0 fails at the first occurrence, and one of 1 or more passes untried.

    Each trial gets a new generator, and the global ones are seeded too. Trials run in this process
    and are taken to be independent. Any other value, or an exception, fails the test. The result
    has `verdict`, `trials`, `occurrences`, `estimate`, `low`, `high` and `detectable`.

    >>> assert_probability_at_most(lambda rng: rng.random() < 0.01, 0.05).verdict
    'not-refuted'
    """
    from repaudit.testing.events import try_event

    return _passed(lambda _: try_event(event, bound, max_trials, seed))


def assert_churn_at_most(subject: Any, limit: float, **options: Any) -> Result:
    """Fail if the mean churn is above the share `limit`, and return the result.

    `subject` is saved predictions, with the options of `repaudit.churn`. Or it is a model, with
    `data` or `sample` and the options of `repaudit.compare`. `max_loss` limits the loss too.

    A model that is no better than a trivial guess fails, and so does a figure that could not be
    measured. The gate judges an estimate, so a pass certifies nothing.

    >>> assert_churn_at_most([[1, 1, 0, 0]], 0.3, baseline=[1, 0, 0, 0]).estimate
    0.25
    """
    from repaudit.testing.gates import try_gate

    return _passed(lambda _: try_gate(subject, limit, options))


def _passed(attempt: Callable[[str], tuple[T, Asserted]]) -> T:
    """Make an assertion, tell the plugin, and raise if it failed. `attempt` is told its line."""
    from repaudit.engine.audit.checkpoints import default_save
    from repaudit.testing.examples import current_examples

    caller, examples = sys._getframe(2), current_examples()
    site = f"{caller.f_code.co_filename}:{caller.f_lineno}"
    token = default_save.set(current_test().checkpoint)
    try:
        result, asserted = attempt(site)
        if examples is not None:
            examples.has_failed |= bool(asserted.failure)
            asserted = asserted._replace(site=site)
        failure = current_test().conclude(asserted)
    except RepauditError as error:
        raise error.with_traceback(None) from None
    finally:
        default_save.reset(token)
    if failure is not None:
        raise AssertionError(failure)
    return result

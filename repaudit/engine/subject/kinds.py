"""The kinds of subject, by their names in an audit file. The first one found is used."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from repaudit.engine.job import Job
from repaudit.engine.subject.binding import arguments_for, bind, signature_of
from repaudit.engine.subject.learner import Learner
from repaudit.engine.subject.models import estimators
from repaudit.engine.subject.programs import running


class Kind(NamedTuple):
    """One kind of subject. Both functions get what the audit file defines under its name."""

    settable: Callable[[Any], set[str]]
    """The names that `--set` may use, beyond the parameters of the audit's functions."""
    learner: Callable[[Any, Job, Collection[str]], Learner]
    """Its last argument is the parameters of the audit's other functions."""


def _function_learner(function: Any, job: Job, taken: Collection[str]) -> Learner:
    signature = signature_of("algorithm", function)
    arguments = arguments_for(signature, job)
    chooses_size = signature.first == "draw"
    return Learner(
        fit=bind(signature, arguments),
        reads_seed=any(signature.reads(name) for name in signature.random_names if name != "rng"),
        chooses_size=chooses_size,
        takes_n=not chooses_size or "n" in arguments,
    )


KINDS = {
    "algorithm": Kind(lambda _: set(), _function_learner),
    "estimator": Kind(estimators.settable, estimators.learner),
    "command": Kind(running.settable, running.learner),
}

"""A Python function as an algorithm."""

from collections.abc import Collection
from typing import Any

from repaudit.engine.job import Job
from repaudit.engine.subject.binding import arguments_for, bind, signature_of
from repaudit.engine.subject.learner import Learner


def settable(function: Any) -> set[str]:
    signature = signature_of("algorithm", function)
    return set(signature.rest) - set(signature.random_names)


def learner(function: Any, job: Job, taken: Collection[str]) -> Learner:
    signature = signature_of("algorithm", function)
    arguments = arguments_for(signature, job)
    chooses_size = signature.first == "draw"
    return Learner(
        fit=bind(signature, arguments),
        reads_seed=any(signature.reads(name) for name in signature.random_names if name != "rng"),
        chooses_size=chooses_size,
        takes_n=not chooses_size or "n" in arguments,
    )

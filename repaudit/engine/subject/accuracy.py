"""A claim of accuracy whose `eps` or `mean` is a function of the case."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import structs

from repaudit.engine import validation
from repaudit.engine.job import IN_THE_FILE, Job
from repaudit.engine.process.failures import users_traceback
from repaudit.engine.source import LoadedSource
from repaudit.engine.streams import LOSS, Stream, Streams
from repaudit.engine.subject.binding import Instances, Signature, signature_of
from repaudit.engine.subject.learner import Stage
from repaudit.errors import RepauditError
from repaudit.record.parts import Accuracy

PerPair = Callable[[Stream], float]


def bound_function(source: LoadedSource, job: Job) -> dict[str, Signature]:
    """The function under the role `bound`, or nothing if the claim has none."""
    function = job.bound
    if job.accuracy is None or function is None:
        return {}
    if function == IN_THE_FILE:
        stated = source.namespace.get("accuracy")
        function = stated.get(job.accuracy._key) if isinstance(stated, dict) else None
    if not callable(function):
        raise RepauditError(
            f"In this claim `{job.accuracy._key}` is a function, and {source.where} states no such "
            "claim. Write it there, as `accuracy = {...}`."
        )
    return {"bound": signature_of("bound", function)}


def at_this_case(
    claim: Accuracy,
    function: Signature,
    call: Stage,
    arguments: Mapping[str, Any],
    streams: Streams,
) -> tuple[Accuracy, PerPair | None]:
    """The claim with the function's value. If that varies with the instance, how to get it."""
    name = "bound" if function.name == "<lambda>" else function.name
    claim = structs.replace(claim, function=f"{name}({', '.join(function.rest)})")
    needed = "a number of 0 or more" if claim.within is None else "a finite number"

    def value_for(stream: Stream) -> float:
        value = call(None, stream)
        value = value.item() if getattr(value, "shape", None) == () else value
        if not validation.is_real(value) or (claim.within is None and value < 0):
            raise ValueError(f"{claim.function} must return {needed}, not {value!r:.40}")
        return float(value)

    if isinstance(arguments.get("instance"), Instances):
        return structs.replace(claim, by_instance=True, **{claim._key: 0.0}), value_for
    try:
        return structs.replace(claim, **{claim._key: value_for(streams(LOSS))}), None
    except Exception as error:
        trace = users_traceback(error)
        raise RepauditError(f"The function for `{claim._key}` failed.\n{trace}") from None

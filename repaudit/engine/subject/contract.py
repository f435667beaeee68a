"""The user's functions, bound to the settings of one job and ready to run."""

import difflib
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from msgspec import structs

from repaudit.engine import validation
from repaudit.engine.job import IN_THE_FILE, Job
from repaudit.engine.process.failures import users_traceback
from repaudit.engine.source import LoadedSource
from repaudit.engine.streams import LOSS, Stream, Streams
from repaudit.engine.subject.binding import (
    Instances,
    Signature,
    arguments_for,
    as_called,
    bind,
    signature_of,
    taking_arrays,
    with_vectors,
)
from repaudit.engine.subject.kinds import KINDS
from repaudit.engine.subject.learner import Learner, Stage
from repaudit.engine.subject.loading import functions_in
from repaudit.engine.subject.models import comparing, predictions, table_samples
from repaudit.engine.subject.models.losses import HeldOut
from repaudit.engine.subject.programs.results import Predicted
from repaudit.errors import RepauditError
from repaudit.outputs import Captured, difference
from repaudit.record.parts import Accuracy

REPEATS = 64
"""The values of r for each pair of fits with a second stage. A choice: a pair's score then has a
standard error of 1/16 at most, and its count fits in a byte. Stored records depend on it."""
_ROLES = ("algorithm", "instance", "sample", "first_stage", "output", "loss")


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What is audited: a loaded source, bound to one job.

    One run is `view(output(second_stage(fit(sample))), probes)`, without the stages that are None.
    """

    source: LoadedSource
    job: Job
    streams: Streams
    sample: Stage | None
    """Draws k points. None when the samples come from a table."""
    instance: Instances | None = None
    table_rows: Callable[[int, int], Any] | None
    """The table's rows for a pair and a role: FIRST, SECOND or PROBES."""
    probe_rows: Callable[[int], Any] | None = None
    """The positions of a pair's probes in the table, where a row can be a probe more than once."""
    fit: Stage
    """The costly part, which `runs` counts."""
    second_stage: Stage | None = None
    """A cheap part that is run on each fit with REPEATS values of r."""
    output: Callable[[Any], Any] | None = None
    view: Callable[[Any, Any], Any] | None = None
    """What `--compare` looks at, given the output and the probe rows."""
    loss: Stage | None = None
    held_out: HeldOut | None = None
    accuracy: Accuracy | None = None
    """The job's claim, with the eps or mean of this case."""
    bound_of_instance: Callable[[Stream], float] | None = None
    """The eps or mean for a pair, where that varies with the instance."""
    margins: Callable[[Any, Any], Any] | None = None
    """How far each probe row lies from a result's decision boundary, or None."""
    chooses_size: bool = False
    interacts: bool = False
    """Whether `sample` is an environment, which builds a world that the algorithm calls."""
    is_round: bool = False
    """Whether its pairs may help to certify a claim that they are too few to decide alone."""
    reads_seed: bool = False
    sampler_reads_stream: bool = False
    calls: Mapping[str, str]
    """Each role's function as it is called, such as `sample(p=0.5)`."""
    learner: Learner
    """The algorithm as the user gave it, before any grid changed the stages above."""

    @property
    def repeats(self) -> int:
        return 1 if self.second_stage is None or self.job.list_size else REPEATS

    def agree(self, one: Captured, other: Captured) -> bool:
        """Whether two outputs count as the same."""
        job = self.job
        if one == other:
            return True
        if job.churn or (job.compare == "probabilities" and job.tolerance):
            found = comparing.gap_between(job, one, other)
            return found is not None and found.value <= (job.churn or 0)
        return bool(job.tolerance) and difference(one, other, tolerance=job.tolerance) is None

    def compared(self, result: Any, probes: Any) -> Any:
        """The part of a result that must be the same in both runs."""
        value = result if self.output is None else self.output(result)
        value = Predicted.of(value) if self.learner.takes_probes else value
        return value if self.view is None else self.view(value, probes)


def signatures(source: LoadedSource) -> dict[str, Signature]:
    """The functions that an audit will call, after checking that none is missing."""
    names = dict(source.names)
    if names.keys().isdisjoint(KINDS):
        raise RepauditError(
            f"{source.where} has no `algorithm`. Add `def algorithm(data, rng):` or "
            f"`estimator = ...` or `command = ...`, or name a function as {source.where}:NAME "
            f"(it has: {functions_in(source.namespace)})."
        )
    if source.table is not None:
        names.pop("sample", None)
    elif "sample" not in names:
        raise RepauditError(
            f"{source.where} has no `sample`. Add a function that draws n points, or audit "
            "on a table with --data:\ndef sample(n, rng):\n    return rng.normal(size=n)"
        )
    called = {"sample": "environment"} if "environment" in names else {}
    return {r: signature_of(called.get(r, r), names[r]) for r in _ROLES if r in names}


def prepare(source: LoadedSource, job: Job) -> Subject:
    """Bind a loaded source to the settings of a job."""
    functions, streams = signatures(source) | _bound_function(source, job), Streams(job.seed)
    instance = _instances(source, functions, job, streams)
    kind = next(name for name in KINDS if name in source.names)
    _check_settings(job.parameters, functions, KINDS[kind].settable(source.names[kind]))
    taken = {name for each in functions.values() for name in each.rest}
    learner = KINDS[kind].learner(source.names[kind], job, taken)
    arguments, sampler = _arguments(functions, job, instance), functions.get("sample")
    passed = {role: with_vectors(arguments[role], source.names.get("family")) for role in arguments}
    bound = {role: bind(functions[role], passed[role]) for role in arguments}
    calls = {role: as_called(functions[role], arguments[role], job, source.text) for role in bound}
    if instance is not None:
        calls["sample"] += f", mean over instances from {calls['instance']}"
    if learner.chooses_size and (sampler is None or "first_stage" in functions):
        raise RepauditError(
            "`algorithm(draw, ...)` chooses its own sample size, so it needs `sample`, and cannot "
            "be used with --data or `first_stage`. Name its first parameter `data` instead."
        )
    interacts = "environment" in source.names
    if interacts and (kind != "algorithm" or learner.chooses_size or job.probes):
        raise RepauditError(
            "An `environment` is called by `def algorithm(env, rng):`. It has no rows to give to "
            "an estimator, a command, `draw` or probes. For those, write `sample`."
        )
    if learner.takes_probes and (not job.probes or "first_stage" in functions):
        raise RepauditError(
            "With {probes} the program's output is its predictions, so it goes with --compare "
            "predictions or clusters, and with no `first_stage`."
        )
    output = None
    if "output" in functions:  # It has no stream, so it is not bound as a stage is.
        function = taking_arrays(functions["output"].function, passed["output"])
        output = functools.partial(function, **passed["output"])
    predicts_labels = (job.compare, job.answers) == ("predictions", "labels")
    table_rows, probe_rows = table_samples.table_rows(source, job, streams)
    subject = Subject(
        source=source,
        job=job,
        streams=streams,
        sample=bound.get("sample"),
        instance=instance,
        table_rows=table_rows,
        probe_rows=probe_rows,
        fit=bound.get("first_stage", learner.fit),
        second_stage=learner.fit if "first_stage" in bound else None,
        output=output,
        view=comparing.view_for(job.compare) or learner.view,
        loss=bound.get("loss"),
        held_out=None if "loss" in bound else comparing.held_out_for(source, job),
        accuracy=job.accuracy,
        margins=predictions.margins if predicts_labels else None,
        chooses_size=learner.chooses_size,
        interacts=interacts,
        reads_seed=learner.reads_seed,
        sampler_reads_stream=bool(sampler and any(map(sampler.reads, sampler.random_names))),
        calls={"algorithm": learner.call, **calls},
        learner=learner,
    )
    if "bound" in functions:
        subject = _with_bound(subject, functions["bound"], bound["bound"], arguments["bound"])
    return subject if job.adapt is None else job.adapt(subject)


def _instances(
    source: LoadedSource, functions: Mapping[str, Signature], job: Job, streams: Streams
) -> Instances | None:
    """None if the audit has no `instance`, or `--set` has fixed one."""
    if "instance" not in functions or "instance" in job.parameters:
        return None
    for role in ("algorithm", "first_stage", "output"):
        if role in functions and "instance" in (functions[role].first, *functions[role].rest):
            raise RepauditError(
                f"`{role}` has the parameter `instance`, but only `sample`, `environment` and "
                "`loss` may see the instance. An algorithm that is told its distribution needs no "
                "data. Remove that parameter, or rename it if it is something else."
            )
    arguments = with_vectors(arguments_for(functions["instance"], job), source.names.get("family"))
    return Instances(bind(functions["instance"], arguments), streams)


def _arguments(
    functions: Mapping[str, Signature], job: Job, instance: Instances | None
) -> dict[str, dict[str, Any]]:
    """For each function, the values of its parameters."""
    declared: dict[str, Any] = {}
    for role in ("algorithm", "instance", "sample"):
        declared |= functions[role].defaults if role in functions else {}
    drawn = {} if instance is None else {"instance": instance}
    # These may take the defaults of `sample`. The algorithm must not learn them.
    fallbacks = {"sample": drawn, "output": declared}
    fallbacks |= dict.fromkeys(("loss", "bound"), declared | drawn)
    return {
        role: arguments_for(signature, job, fallbacks.get(role))
        for role, signature in functions.items()
        if role != "instance" or instance is not None
    }


def _check_settings(
    settings: Mapping[str, Any], functions: Mapping[str, Signature], own: set[str]
) -> None:
    known = own | {name for each in functions.values() for name in each.rest}
    known -= {name for each in functions.values() for name in each.random_names}
    for name in settings.keys() - known:
        close = difflib.get_close_matches(name, known, n=1)
        hint = f"Did you mean `{close[0]}`?" if close else ""
        listed = ", ".join(sorted(known)[:20])
        hint = hint or (f"You can set: {listed}." if known else "None of them has a setting.")
        raise RepauditError(f"Cannot set `{name}`: no function of this audit takes it. {hint}")


def _bound_function(source: LoadedSource, job: Job) -> dict[str, Signature]:
    """The function that gives the claim's eps or mean, if it has one, under the role `bound`."""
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


def _with_bound(
    subject: Subject, function: Signature, call: Stage, arguments: Mapping[str, Any]
) -> Subject:
    """Put that function's value into the claim, or leave it to each pair if it takes `instance`."""
    assert subject.accuracy is not None
    name = "bound" if function.name == "<lambda>" else function.name
    claim = structs.replace(subject.accuracy, function=f"{name}({', '.join(function.rest)})")
    needed = "a number of 0 or more" if claim.within is None else "a finite number"

    def value_for(stream: Stream) -> float:
        value = call(None, stream)
        value = value.item() if getattr(value, "shape", None) == () else value
        if not validation.is_real(value) or (claim.within is None and value < 0):
            raise ValueError(f"{claim.function} must return {needed}, not {value!r:.40}")
        return float(value)

    if isinstance(arguments.get("instance"), Instances):
        claim = structs.replace(claim, by_instance=True, **{claim._key: 0.0})
        return replace(subject, accuracy=claim, bound_of_instance=value_for)
    try:
        claim = structs.replace(claim, **{claim._key: value_for(subject.streams(LOSS))})
    except Exception as error:
        trace = users_traceback(error)
        raise RepauditError(f"The function for `{claim._key}` failed.\n{trace}") from None
    return replace(subject, accuracy=claim)

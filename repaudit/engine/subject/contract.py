"""The user's functions, bound to the settings of one job and ready to run."""

import difflib
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from repaudit.engine.job import Job
from repaudit.engine.source import LoadedSource
from repaudit.engine.streams import Streams
from repaudit.engine.subject.accuracy import PerPair, at_this_case, bound_function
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
from repaudit.outputs import Captured, Gap, difference
from repaudit.record.parts import ON_PROBES, Accuracy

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
    gap: Callable[[Any, Any], Gap | None]
    loss: Stage | None = None
    held_out: HeldOut | None = None
    accuracy: Accuracy | None = None
    """The job's claim, with the eps or mean of this case."""
    bound_of_instance: PerPair | None = None
    explain: Callable[[BaseException, Any], str]
    """A hint on why a fit raised, given its data."""
    is_flat: Callable[[Any], bool] | None = None
    """Whether what was compared gives every probe the same answer."""
    margins: Callable[[Any, Any], Any] | None = None
    """How far each probe row lies from a result's decision boundary, or None."""
    chooses_size: bool = False
    takes_probes: bool = False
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
            found = self.gap(one, other)
            return found is not None and found.value <= (job.churn or 0)
        return bool(job.tolerance) and difference(one, other, tolerance=job.tolerance) is None

    def compared(self, result: Any, probes: Any) -> Any:
        """The part of a result that must be the same in both runs."""
        value = result if self.output is None else self.output(result)
        value = Predicted.of(value) if self.takes_probes else value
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
    functions, streams = signatures(source) | bound_function(source, job), Streams(job.seed)
    instance = _instances(source, functions, job, streams)
    kind = next(name for name in KINDS if name in source.names)
    _check_settings(job.parameters, functions, KINDS[kind].settable(source.names[kind]))
    taken = {name for each in functions.values() for name in each.rest}
    learner = KINDS[kind].learner(source.names[kind], job, taken)
    arguments, sampler = _arguments(functions, job, instance), functions.get("sample")
    passed = {role: with_vectors(arguments[role], source.names.get("family")) for role in arguments}
    bound = {role: bind(functions[role], passed[role]) for role in arguments}
    text = source.text
    calls = {role: as_called(functions[role], arguments[role], job, text) for role in arguments}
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
    output = functions.get("output")
    predicts_labels = (job.compare, job.answers) == ("predictions", "labels")
    table_rows, probe_rows = table_samples.table_rows(source, job, streams)
    accuracy, bound_of_instance = job.accuracy, None
    if accuracy is not None and "bound" in functions:
        accuracy, bound_of_instance = at_this_case(
            accuracy, functions["bound"], bound["bound"], arguments["bound"], streams
        )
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
        output=_partial(output, passed["output"]) if output else None,
        view=comparing.view_for(job.compare) or learner.view,
        gap=functools.partial(comparing.gap_between, job),
        loss=bound.get("loss"),
        held_out=None if "loss" in bound else comparing.held_out_for(source, job),
        accuracy=accuracy,
        bound_of_instance=bound_of_instance,
        explain=functools.partial(comparing.explain, source),
        is_flat=predictions.is_flat if job.compare in (*ON_PROBES, "clusters") else None,
        margins=predictions.margins if predicts_labels else None,
        chooses_size=learner.chooses_size,
        takes_probes=learner.takes_probes,
        interacts=interacts,
        reads_seed=learner.reads_seed,
        sampler_reads_stream=bool(sampler and any(map(sampler.reads, sampler.random_names))),
        calls={"algorithm": learner.call, **calls},
        learner=learner,
    )
    return subject if job.adapt is None else job.adapt(subject)


def _partial(signature: Signature, arguments: Mapping[str, Any]) -> Callable[[Any], Any]:
    return functools.partial(taking_arrays(signature.function, arguments), **arguments)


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

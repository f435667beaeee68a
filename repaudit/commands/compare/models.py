"""The models of a comparison: their names, and the check that all get the same data."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from repaudit.engine.audit.plan import Plan, plan_audit, require_use_of_holdout
from repaudit.engine.audit.request import resolved
from repaudit.engine.guards.sampler import is_seeded
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.run import run_once
from repaudit.engine.pairs.samples import draw_apart
from repaudit.engine.privacy import encodable
from repaudit.engine.process import heartbeat
from repaudit.engine.source import split_entry
from repaudit.engine.streams import FIRST, PROBES, SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.engine.subject.models import anatomy
from repaudit.engine.subject.models.churn import holds_labels
from repaudit.engine.subject.models.estimators import label
from repaudit.engine.subject.models.predictions import can_predict
from repaudit.engine.values.rows import fingerprint
from repaudit.errors import RepauditError
from repaudit.outputs.gaps import matching_blocks, members
from repaudit.record.comparison import Comparison
from repaudit.studies.options import OpenStudy
from repaudit.studies.series import PlannedAudit

Models = dict[str, OpenStudy]
"""Each model's loaded code and request, by its name."""


def named(given: Sequence[Any] | Mapping[str, Any]) -> tuple[list[Any], Comparison]:
    """The algorithms, and a section with a name for each that no other has."""
    algorithms = list(given.values() if isinstance(given, Mapping) else given)
    if not algorithms:
        raise RepauditError("There is nothing to compare. Name one model or more.")
    paths = _from_common_folder(algorithms)
    wanted = given if isinstance(given, Mapping) else paths or map(_name, algorithms)
    names: list[str] = []
    for name in (encodable(str(each)) for each in wanted):
        numbered = (f"{name} ({k})" if k > 1 else name for k in range(1, len(names) + 2))
        names.append(next(each for each in numbered if each not in names))
    return algorithms, Comparison(names=names, paths=paths)


def _from_common_folder(algorithms: list[Any]) -> list[str]:
    if not all(isinstance(each, str | os.PathLike) for each in algorithms):
        return []
    files, entries = zip(*(split_entry(os.fspath(each)) for each in algorithms), strict=True)
    whole = [Path(os.path.abspath(file)) for file in files]
    if len({path.anchor for path in whole}) > 1:
        return []
    root = os.path.commonpath([path.parent for path in whole])
    return [
        encodable(path.relative_to(root).as_posix()) + (f":{entry}" if entry else "")
        for path, entry in zip(whole, entries, strict=True)
    ]


def _name(algorithm: Any) -> str:
    if isinstance(algorithm, str | os.PathLike):
        return Path(algorithm).name
    if anatomy.is_estimator(algorithm):
        return label(algorithm)
    function = getattr(algorithm, "func", algorithm)
    return str(getattr(function, "__name__", type(function).__name__))


@contextmanager
def speaking_of(name: str | None) -> Iterator[None]:
    """Make bad usage say which model it is about."""
    try:
        yield
    except RepauditError as error:
        if name is None or name in str(error):
            raise
        raise RepauditError(f"{name}: {error}") from None


def matched(models: Models, rounds: int) -> list[PlannedAudit]:
    """An audit of each model, with one request for all. Raises if they cannot be compared."""
    n, planned, traits = _one_size(models), [], []
    models = {name: asking(model, n=n) for name, model in models.items()}
    compare, labels = _default_comparison(models)
    for name, model in models.items():
        model = asking(model, compare=model.request.compare or compare)
        with speaking_of(name):
            if model.request.pairs is None:
                most = _plan(model).rule.budget if model.request.resample == "blocks" else rounds
                model = asking(model, pairs=min(rounds, most))
            planned.append(PlannedAudit(model, _plan(model)))
        traits.append(_traits(name, planned[-1], labels.get(name)))
    for name, own in zip(models, traits, strict=True):
        for what, value in own.items():
            if None not in (value, traits[0][what]) and value != traits[0][what]:
                raise RepauditError(
                    f"The probes of {name} do not match those of {next(iter(models))}: {what}. "
                    "Models can be compared only on the same rows, by the same kind of answer."
                )
    return planned


def asking(model: OpenStudy, **changes: Any) -> OpenStudy:
    return replace(model, request=replace(model.request, **changes))


def _plan(model: OpenStudy) -> Plan:
    return plan_audit(model.session, model.request)


def _one_size(models: Models) -> int | None:
    """An n that one file states holds for those that state none."""
    sizes = {name: resolved(each.session, each.request).n for name, each in models.items()}
    stated = {name: n for name, n in sizes.items() if n is not None}
    if len(set(stated.values())) > 1:
        listed = ", ".join(f"{n:,} in {name}" for name, n in stated.items())
        raise RepauditError(f"The models must get the same samples, but n is {listed}. Give -n.")
    return next(iter(stated.values()), None)


def _default_comparison(models: Models) -> tuple[str | None, dict[str, int | None]]:
    """The default `--compare`, and how many labels each model returned, if it was run to see."""
    for model in models.values():
        if model.session.description.is_estimator:
            return resolved(model.session, model.request).compare, {}
    predicts, labels = {}, {}
    for name, model in models.items():
        if model.request.compare in (None, "exact"):
            plain = asking(model, compare="exact", churn=None, metric=None, probes=None, pairs=1)
            # If the run fails, so will the first round, which is reported in full.
            with speaking_of(name), suppress(RunFailure):
                predicts[name], labels[name] = model.session.call(_look, _plan(plain).job)
    return "predictions" if predicts.get(next(iter(models))) else "exact", labels


def _look(subject: Subject) -> tuple[bool, int | None]:
    """Whether a run returns something that predicts, and otherwise how many labels, if any."""
    predicts = []

    def unless_a_model(value: Any, _: Any) -> Any:
        predicts.append(can_predict(value))
        return None if predicts[-1] else value

    output = run_once(replace(subject, view=unless_a_model, loss=None), 0, SECOND).outputs[0]
    heartbeat.rest()
    has_labels = holds_labels(output) and members(output) is None
    blocks = matching_blocks(output, output) if has_labels else None
    return predicts[0], blocks and len(blocks[0].cells)


def _traits(name: str, audit: PlannedAudit, labels: int | None) -> dict[str, Any]:
    """What must be alike, each under the words for its not being so. None is unknown."""
    job, data = audit.plan.job, None
    require_use_of_holdout(audit.opened.session, job)
    with speaking_of(name), suppress(RunFailure):
        data = audit.opened.session.call(_data_marks, job, local=True)
    return {
        "they have other sizes, so give -n and --probes": (job.n, job.probes),
        "their `sample` functions draw other points": data,
        "one predicts labels and the other numbers": job.answers,
        "they return other numbers of labels": labels,
    }


def _data_marks(subject: Subject) -> list[bytes | None] | None:
    if subject.sample is None or subject.interacts:
        return None
    if not is_seeded(subject):
        raise RepauditError(
            "`sample` cannot draw the same points twice, so models and seeds cannot be compared on "
            "them. Draw everything from the `rng` that it is given."
        )
    sizes = {FIRST: subject.job.n, SECOND: subject.job.n, PROBES: subject.job.probes}
    draws = ((size, subject.streams(role)) for role, size in sizes.items() if size)
    return [fingerprint(draw_apart(subject, size, 0, stream)) for size, stream in draws]

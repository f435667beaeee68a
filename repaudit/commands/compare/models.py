"""The models of a comparison: their names, and the check that all get the same data."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from repaudit.engine.audit.plan import Plan, plan_audit
from repaudit.engine.audit.request import Request, resolved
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


class Model(NamedTuple):
    name: str
    study: OpenStudy
    request: Request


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


def matched(models: list[Model], rounds: int) -> tuple[list[Model], list[Plan]]:
    """The models with one request for all, and their plans. Raises if they cannot be compared."""
    models = _with_one_size(models)
    looks = [_Look()] * len(models)
    if any(model.study.session.description.is_estimator for model in models):
        by_default = resolved(*_first_estimator(models)).compare
    elif models[0].request.compare in (None, "exact"):
        looks = [_looked_at(model) for model in models]
        by_default = "predictions" if looks[0].predicts else "exact"
    else:
        by_default = None
    models = [_asking(each, compare=each.request.compare or by_default) for each in models]
    models = [_asking(each, pairs=_rounds(each, rounds)) for each in models]
    plans = [_planned(model) for model in models]
    traits = [_traits(*each) for each in zip(models, plans, looks, strict=True)]
    for model, own in zip(models, traits, strict=True):
        for what, value in own.items():
            if None not in (value, traits[0][what]) and value != traits[0][what]:
                raise RepauditError(
                    f"The probes of {model.name} do not match those of {models[0].name}: {what}. "
                    "Models can be compared only on the same rows, by the same kind of answer."
                )
    return models, plans


def _asking(model: Model, **changes: Any) -> Model:
    return model._replace(request=replace(model.request, **changes))


def _first_estimator(models: list[Model]) -> tuple[Any, Request]:
    model = next(each for each in models if each.study.session.description.is_estimator)
    return model.study.session, model.request


def _with_one_size(models: list[Model]) -> list[Model]:
    """An n that one file states holds for those that state none."""
    sizes = {each.name: resolved(each.study.session, each.request).n for each in models}
    stated = {name: n for name, n in sizes.items() if n is not None}
    if len(set(stated.values())) > 1:
        listed = ", ".join(f"{n:,} in {name}" for name, n in stated.items())
        raise RepauditError(f"The models must get the same samples, but n is {listed}. Give -n.")
    return [_asking(model, n=next(iter(stated.values()), None)) for model in models]


def _rounds(model: Model, usual: int) -> int:
    request = model.request
    if request.pairs is not None:
        return request.pairs
    if request.resample != "blocks":
        return usual
    return min(usual, _planned(model).rule.budget)  # As many as the table gives.


def _planned(model: Model) -> Plan:
    with speaking_of(model.name):
        return plan_audit(model.study.session, model.request)


@dataclass(frozen=True)
class _Look:
    """What one run returned."""

    predicts: bool = False
    labels: int | None = None


def _looked_at(model: Model) -> _Look:
    plain = _asking(model, compare="exact", churn=None, metric=None, probes=None, pairs=1)
    with suppress(RunFailure):  # Its first round will fail too, and is reported in full.
        return model.study.session.call(_look, _planned(plain).job)
    return _Look()


def _look(subject: Subject) -> _Look:
    predicts = []

    def unless_a_model(value: Any, _: Any) -> Any:
        predicts.append(can_predict(value))
        return None if predicts[-1] else value

    output = run_once(replace(subject, view=unless_a_model, loss=None), 0, SECOND).outputs[0]
    heartbeat.rest()
    has_labels = holds_labels(output) and members(output) is None
    blocks = matching_blocks(output, output) if has_labels else None
    return _Look(predicts[0], blocks and len(blocks[0].cells))


def _traits(model: Model, plan: Plan, look: _Look) -> dict[str, Any]:
    """What must be alike, each under the words for its not being so. None is unknown."""
    job, data = plan.job, None
    if job.replaced and not round(job.replaced * job.n):
        raise RepauditError(f"--replace {job.replaced} of n = {job.n:,} replaces no row. Raise it.")
    with speaking_of(model.name), suppress(RunFailure):
        data = model.study.session.call(_data_marks, job, local=True)
    return {
        "they have other sizes, so give -n and --probes": (job.n, job.probes),
        "their `sample` functions draw other points": data,
        "one predicts labels and the other numbers": job.answers,
        "they return other numbers of labels": look.labels,
    }


def _data_marks(subject: Subject) -> list[bytes | None] | None:
    if subject.interacts and subject.job.replaced:
        raise RepauditError("An environment has no rows for --replace to replace.")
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

"""Fit several models on the same samples and seeds. Each is an audit whose pairs are rounds."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, Unpack, get_args

from repaudit.commands.compare.models import Models, asking, matched, named, speaking_of
from repaudit.commands.compare.report import document
from repaudit.commands.compare.summary import conclude, plan, problems
from repaudit.engine import validation
from repaudit.engine.audit.plan import Plan
from repaudit.engine.audit.resuming import changes, require_same
from repaudit.engine.source import split_entry
from repaudit.errors import RepauditError
from repaudit.record.comparison import Comparison, Retraining, Vary
from repaudit.record.gate import Gate
from repaudit.record.kinds import ComparisonRecord
from repaudit.record.parts import ON_PROBES
from repaudit.record.replacing import require_own_record
from repaudit.record.result import Result
from repaudit.review.reproduce import note_limits_of_fresh, reopened, replay_all, request_of
from repaudit.review.rerun import require_same_code, require_same_files
from repaudit.studies.gate import NEEDS_TOLERANCE, gate_of, require_room_to_differ
from repaudit.studies.options import Observer, Options, files_among, open_study, subject_for
from repaudit.studies.series import Series
from repaudit.studies.study import Rerun, Study

ROUNDS = 30
"""The usual least number for a t-interval."""
NOT_FOR_COMPARE = ("list", "eps", "delta", "accuracy", "max_pairs", "command")


def compare(  # type: ignore[misc]  # `replace` is also among the options.
    *models: Any,
    sample: Any = None,
    vary: str | Iterable[str] = "data",
    replace: float | None = None,
    limit: float | None = None,
    max_loss: float | None = None,
    **options: Unpack[Options],
) -> ComparisonRecord:
    """Measure how much each model changes on retraining, on the same samples and seeds.

    Each model is what `check` takes: an audit file, an estimator or a function. They may come as
    one list, or as a dict by name, and `sample` may then follow it.

    `vary` is any of `data`, `seed` and `both`. With `replace`, two samples differ in that share of
    their rows only. `pairs` is the number of rounds, by default 30. The other options are those of
    `check`, but no claim is decided. The result has `rows` and `differences`.

    `limit` and `max_loss` set a gate on every model's churn and loss. The result is true only if
    it passes, and `result.gate` has the figures.

    >>> models = {"mean": lambda data: data.mean(), "size": lambda data: len(data)}
    >>> result = compare(models, lambda n, rng: rng.random(n), pairs=3)
    >>> [(row.name, row.estimate) for row in result.rows]
    [('mean', 1.0), ('size', 0.0)]
    """
    given: Any = models
    if models and isinstance(models[0], list | tuple | Mapping):
        if len(models) > 1 + (sample is None):
            raise RepauditError("Give the models as one list or dict, and then at most `sample`.")
        given, sample = models[0], models[1] if len(models) > 1 else sample
    own = {"vary": vary, "replace": replace, "limit": limit, "max_loss": max_loss}
    return run_compare(given, sample, {**options, **own})


def run_compare(
    given: Sequence[Any] | Mapping[str, Any],
    sample: Any,
    options: Mapping[str, Any],
    observer: Observer | None = None,
) -> ComparisonRecord:
    options = dict(options)
    retraining = _retraining(options.pop("vary", None), options.pop("replace", None))
    gate = gate_of(options.pop("limit", None), options.pop("max_loss", None))
    for name in NOT_FOR_COMPARE:
        if options.get(name) is not None:
            raise RepauditError(f"`{name}` has no use in `compare`, which decides no claim.")
    algorithms, section = named(given)
    if options.get("json") is not None and not options.get("resume"):
        subject = " and ".join(subject_for(each, None) for each in algorithms)
        files, force = files_among(algorithms), options.get("force", False)
        require_own_record(options["json"], subject, files, force=force)
        options["force"] = True  # The first model's study would check for that model alone.
    with ExitStack() as stack:
        models: Models = {}
        for name, algorithm in zip(section.names, algorithms, strict=True):
            own = options | ({"json": None, "resume": None} if models else {})
            with speaking_of(name if models else None):
                study = stack.enter_context(open_study("compare", algorithm, sample, own, observer))
            models[name] = asking(study, retraining=retraining, decide=False, accuracy={})
        return compare_in(models, section, gate)


def compare_in(models: Models, section: Comparison, gate: Gate | None) -> ComparisonRecord:
    planned = matched(models, ROUNDS)
    if gate is not None:
        _require_measurable(gate, planned[0].plan)
    first, audits = planned[0].opened, [each.unstarted for each in planned]
    previous = first.record_file.resumed(ComparisonRecord)
    if previous is not None and previous.comparison.names == section.names:
        for name, before, now in zip(models, previous.audits, audits, strict=True):
            with speaking_of(name):
                require_same(changes(models[name].session, before, now))
    blank = planned[0].plan.record._as(ComparisonRecord, comparison=section, audits=audits)
    result = Series(STUDY, first, blank._with(gate=gate), planned).run()
    if result is previous and (gate or result.gate):  # Finished fits are judged by today's limits.
        result = conclude(result._with(gate=gate))
        first.record_file.finish(result)
    return result


def _require_measurable(gate: Gate, plan: Plan) -> None:
    """Refuse before the fits a gate that is sure to have no figure."""
    job = plan.job
    if gate.limit is not None and job.compare in ON_PROBES and job.answers and not job.flips_rows:
        raise RepauditError(NEEDS_TOLERANCE)
    if gate.limit is not None and job.compare == "probabilities":
        require_room_to_differ(plan.record.tolerance)
    if gate.max_loss is not None and plan.record.loss_name is None:
        raise RepauditError(
            "--max-loss needs a loss. Give a `loss`, or a --target that any --holdout has too."
        )


def _retraining(vary: Any, share: Any) -> Retraining:
    words = "data" if vary is None else vary
    words = [word.strip() for word in words.split(",")] if isinstance(words, str) else words
    words = list(words) if isinstance(words, Iterable) else [words]
    for word in words or [""]:
        validation.choice("--vary", word, get_args(Vary))
    if share is not None:
        share = validation.probability("--replace", share, 0.1)
        if set(words) == {"seed"}:
            raise RepauditError(
                "--vary seed keeps the sample, so --replace has no use. Add data or both to --vary."
            )
    return Retraining(vary=tuple(each for each in get_args(Vary) if each in words), replace=share)


def _reruns(record: ComparisonRecord, rerun: Rerun) -> list[Rerun]:
    """The referee names the first file. The others lie as they did beside it, with their hashes."""
    paths = [split_entry(path)[0] for path in record.comparison.paths]
    if not paths and len(record.audits) > 1:
        raise RepauditError(
            "This comparison was made from Python objects, so it names no files to run again."
        )
    root = Path(split_entry(rerun.file)[0]).parent
    for _ in PurePosixPath(paths[0]).parts[1:] if paths else ():
        root = root / ".."
    reruns = [rerun, *(replace(rerun, file=str(root / path)) for path in paths[1:])]
    for each, audit in zip(reruns, record.audits, strict=True):
        if each is not rerun and audit.audited.file is None:
            raise RepauditError(f"The record holds no hash of {each.file}, so that is not run.")
        require_same_files(each, audit.provenance, audit.audited.file)
    return reruns


def _replay(record: ComparisonRecord, rerun: Rerun) -> None:
    every = list(zip(record.audits, _reruns(record, rerun), strict=True))
    begun = [(audit, own) for audit, own in every if audit.pairs or audit.verdict == "invalid"]
    for audit, own in begun or every:  # With none begun, the first says so.
        replay_all(audit, own)


def _fresh(record: ComparisonRecord, rerun: Rerun, seed: str) -> Result:
    reruns, models = _reruns(record, rerun), Models()
    unsaved = {name: value for name, value in rerun.options.items() if name != "json"}
    with ExitStack() as stack:
        for name, audit, own in zip(record.comparison.names, record.audits, reruns, strict=True):
            own = replace(own, options=unsaved) if models else own
            study = stack.enter_context(reopened(audit, own))
            request = replace(request_of(study, audit, own), seed=seed, replay=True)
            models[name] = replace(study, request=request)
        result = compare_in(models, record.comparison, record.gate)
    for own, audit, again in zip(reruns, record.audits, result.audits, strict=True):
        require_same_code(own, audit, again)
    note_limits_of_fresh(record, rerun)
    return result


STUDY = Study(
    record=ComparisonRecord,
    section="comparison",
    plan=plan,
    conclude=conclude,
    document=document,
    noun="model",
    problems=problems,
    replay=_replay,
    fresh=_fresh,
)

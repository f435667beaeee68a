"""Fit several models on the same samples and seeds. Each is an audit whose pairs are rounds."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Unpack, get_args

from repaudit.commands.compare.models import Model, matched, named, speaking_of
from repaudit.commands.compare.summary import conclude_comparison
from repaudit.engine import validation
from repaudit.engine.audit.checkpoints import Checkpointer
from repaudit.engine.audit.plan import Plan
from repaudit.engine.audit.resuming import changes, require_same
from repaudit.engine.audit.running import run_audit
from repaudit.engine.audit.timing import turns
from repaudit.engine.scoring.state import AuditState
from repaudit.errors import RepauditError
from repaudit.record.comparison import Comparison, Retraining, Vary
from repaudit.record.replacing import require_own_record
from repaudit.record.result import Result
from repaudit.record.typed import AuditRecord, as_audit
from repaudit.studies.options import Observer, Options, open_study, subject_for

ROUNDS = 30
NOT_FOR_COMPARE = ("eps", "delta", "accuracy", "max_pairs", "command")


def compare(
    *models: Any,
    sample: Any = None,
    vary: str | Iterable[str] = "data",
    replace: float | None = None,
    **options: Unpack[Options],
) -> Result:
    """Measure how much each model changes on retraining, on the same samples and seeds.

    Each model is what `check` takes: an audit file, an estimator or a function. They may come as
    one list, or as a dict by name, and `sample` may then follow it.

    `vary` is any of `data`, `seed` and `both`. With `replace`, two samples differ in that share of
    their rows only. `pairs` is the number of rounds, by default 30. The other options are those of
    `check`, but no claim is decided. The result has `rows` and `differences`.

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
    return run_compare(given, sample, {**options, "vary": vary, "replace": replace})


def run_compare(
    given: Sequence[Any] | Mapping[str, Any],
    sample: Any,
    options: Mapping[str, Any],
    observer: Observer | None = None,
) -> Result:
    options = dict(options)
    retraining = _retraining(options.pop("vary", None), options.pop("replace", None))
    for name in NOT_FOR_COMPARE:
        if options.get(name) is not None:
            raise RepauditError(f"`{name}` has no use in `compare`, which decides no claim.")
    algorithms, section = named(given)
    if options.get("json") is not None and not options.get("resume"):
        subject = " and ".join(subject_for(each, None) for each in algorithms)
        require_own_record(options["json"], subject, force=options.get("force", False))
        options["force"] = True  # The first model's study would check for that model alone.
    with ExitStack() as stack:
        models: list[Model] = []
        for name, algorithm in zip(section.names, algorithms, strict=True):
            own = options | ({"json": None, "resume": None} if models else {})
            with speaking_of(name if models else None):
                study = stack.enter_context(open_study("compare", algorithm, sample, own, observer))
            request = replace(study.request, retraining=retraining, decide=False, accuracy={})
            models.append(Model(name, study, request))
        return compare_in(models, section)


def compare_in(models: list[Model], section: Comparison) -> Result:
    models, plans = matched(models, ROUNDS)
    return _Rounds(models, plans, section).run()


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


class _Rounds:
    """The models' audits, one after another, saved as they grow."""

    def __init__(self, models: list[Model], plans: list[Plan], section: Comparison) -> None:
        self._models, self._section = models, section
        self._file = file = models[0].study.record_file
        self._audits = [AuditState(plan.record).result([]) for plan in plans]
        if file.previous is not None:
            self._resume(file.previous)
        self._checkpointer = Checkpointer(self._record, file.checkpoint)

    def _resume(self, previous: Result) -> None:
        before, now = previous.comparison and previous.comparison.names, self._section.names
        if before != now:
            require_same([f"the models have changed from {before} to {now}"])
        for index, (model, audit) in enumerate(zip(self._models, previous.audits, strict=True)):
            blank = self._audits[index]
            with speaking_of(model.name):
                require_same(changes(model.study.session, as_audit(audit), blank))
            audit.__dict__["_unsaved"] = blank._unsaved
            self._audits[index] = as_audit(audit)

    def run(self) -> Result:
        if self._record().finished:
            return self._record()
        deadline = self._models[0].study.session.workers.deadline
        with self._checkpointer.saving_on_interrupt():
            for index, own_deadline in turns(deadline, self._unfinished):
                if self._advance(index, own_deadline).verdict == "invalid":
                    break
        result = self._record()
        self._file.save(result)
        return result

    def _unfinished(self) -> list[int]:
        """Those with the fewest rounds first, since only rounds that all have can be compared."""
        waiting = [index for index, audit in enumerate(self._audits) if not audit.finished]
        return sorted(waiting, key=lambda index: self._audits[index].pairs)

    def _advance(self, index: int, deadline: float) -> AuditRecord:
        name, study, request = self._models[index]
        audit, show = self._audits[index], study.show

        def keep(audit: Result) -> None:
            self._audits[index] = as_audit(audit)
            self._checkpointer.tick(soon=True)

        with study.session.workers.until(deadline):
            done = run_audit(
                study.session,
                request,
                previous=audit,
                checkpoint=keep,
                show=show and (lambda now: show(replace(now, phase=f"{name}: {now.phase}"))),
            )
        keep(done)
        return done

    def _record(self) -> Result:
        return conclude_comparison(list(self._audits), self._section)

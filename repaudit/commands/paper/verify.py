"""Verifying a record of `repaudit paper`. Only a rerun can check its measurements.

`repaudit.paper` loads Hypothesis, so it is imported late: --help and reports do not need it.
"""

from collections.abc import Iterator
from typing import Any

from repaudit.commands.paper.report import document
from repaudit.errors import RepauditError
from repaudit.record.kinds import PaperRecord
from repaudit.record.paper import StatementResult, Suite, own_tightest, verdict_of
from repaudit.review.consistency import provenance_problems
from repaudit.review.figures import agree, differences
from repaudit.review.rerun import mismatch, require_same_files, require_same_files_used
from repaudit.studies.study import Rerun, Study

OURS = "repaudit.algorithms"
"""Stands for FILE where the record is of repaudit's own implementations."""

_GIVEN = ("edition", "seed", "findings", "provenance", "statements", "suite")
_OPTIONS = {"jobs", "timeout", "executor", "scheduler", "json", "force"}
_FINDINGS = ("status", "cases", "vacuous", "counterexample", "tightness")
_WORDING = ("title", "bound", "latex", "note")


def _conclude(record: PaperRecord) -> PaperRecord:
    return PaperRecord(
        verdict=verdict_of(record.statements, record.suite),
        finished=not record.suite.pending,
        **{name: getattr(record, name) for name in _GIVEN},
    )


def _problems(record: PaperRecord) -> Iterator[str]:
    from repaudit.paper.search import FALSE_ALARM, require_effort

    statements, suite, provenance = record.statements, record.suite, record.provenance
    ids = [*(each.id for each in statements), *suite.pending]
    if not ids:
        yield "It lacks `statements`."
    if suite.file is not None and (suite.using is not None or len(ids) > (suite.listed or 0)):
        yield "It holds more than its file of statements can give."
    if len(set(ids)) < len(ids):
        yield "It lists a statement twice."
    if suite.false_alarm != FALSE_ALARM:
        yield f"It gives {suite.false_alarm:g} as the chance of a false alarm, not {FALSE_ALARM:g}."
    if suite.source is not None and suite.source not in provenance.files:
        yield "It holds no hash of the file that it checked."
    if suite.case is not None and (len(ids) > 1 or any(each.cases > 1 for each in statements)):
        yield "It is the check of one case, but it counts more."
    for statement in statements:
        found = _statement_problems(statement, suite)
        yield from (f"Statement {statement.id} {problem}." for problem in found)
    yield from provenance_problems(provenance)
    require_effort(suite.effort)


def _statement_problems(statement: StatementResult, suite: Suite) -> Iterator[str]:
    from repaudit.paper import STATEMENTS

    if suite.file is None and statement.id not in STATEMENTS:
        yield "is not in the paper"
    elif suite.file is None and suite.using and STATEMENTS[statement.id].mechanism is None:
        yield "cannot be checked on a user's file"
    if statement.status == "holds" and (statement.counterexample or statement.message):
        yield "is said to hold, but has a counterexample"
    if statement.status == "violated" and statement.counterexample is None:
        yield "is said to be violated, but has no counterexample"
    if statement.status in ("holds", "violated") and statement.cases < 1:
        yield "was judged on no case"
    if statement.status == "holds" and statement.vacuous >= statement.cases > 0:
        yield "is said to hold, but all its cases were vacuous"
    if statement.status == "untested" and statement.vacuous != statement.cases:
        yield "is said to be untested, but not all its cases were vacuous"
    own = own_tightest(statement.tightest)
    if not agree(statement.tightness, own and own.tightness):
        yield "has a tightness other than that of its tightest case"
    for rate in statement.rates:
        if not rate.low <= rate.exponent <= rate.high or len(rate.sizes) != len(rate.excess):
            yield f"has figures for {rate.learner} that do not go together"


def _replay(record: PaperRecord, rerun: Rerun) -> None:
    if not record.statements:
        raise RepauditError("This record holds no finished statement, so nothing can be replayed.")
    again = _run(record, rerun, record.seed, with_pending=False)
    found = list(differences(record.suite, again.suite, ("listed",), "the replay gives"))
    # The wording of our own statements may improve. A file's is fixed by its hash.
    compared = _FINDINGS if record.suite.file is None else (*_FINDINGS, *_WORDING)
    outcomes = {each.id: each for each in again.statements}
    for stated in record.statements:
        due = outcomes.get(stated.id)
        changes = list(differences(stated, due, compared, "the replay gives"))
        if not changes and due and not agree(_measurements(stated), _measurements(due)):
            changes = ["its measurements are not those that the replay gives."]
        found += [f"Statement {stated.id}: {change}" for change in changes[:1]]
    if found:
        same = [each.status for each in record.statements] == [s.status for s in outcomes.values()]
        raise mismatch(found, record, again.provenance, slight=same)


def _measurements(statement: StatementResult) -> Any:
    cases = [(each.case, each.tightness, each.standard_error) for each in statement.tightest]
    rates = [
        (each.sizes, each.excess, each.exponent, each.low, each.high) for each in statement.rates
    ]
    return cases, rates


def _run(
    record: PaperRecord, rerun: Rerun, seed: int | str, with_pending: bool = True
) -> PaperRecord:
    from repaudit.paper import run

    suite, provenance = record.suite, record.provenance
    for name in rerun.options.keys() - _OPTIONS:
        flag = name.replace("parameters", "set")
        raise RepauditError(f"--{flag} has no use with a record of `paper`. Leave it out.")
    if suite.source is None and rerun.file != OURS:
        raise RepauditError(
            f"This record is of repaudit's own implementations. Give {OURS} in place of FILE."
        )
    if suite.source is not None:
        require_same_files(rerun, provenance, suite.source)
    again = run(
        *(statement.id for statement in record.statements),
        *(suite.pending if with_pending else ()),
        statements=suite.file and rerun.file,
        using=suite.using and rerun.file,
        seed=seed,
        effort=suite.effort,
        case=suite.case,
        _show=rerun.observer.show if rerun.observer else None,
        **{"timeout": suite.timeout, **rerun.options},
    )
    require_same_files_used(rerun, provenance, again.provenance, suite.source)
    return again


STUDY = Study(
    record=PaperRecord,
    conclude=_conclude,
    document=document,
    noun="statement",
    problems=_problems,
    replay=_replay,
    fresh=_run,
)

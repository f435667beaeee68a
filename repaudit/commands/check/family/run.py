"""Running `check --over`."""

from dataclasses import replace

from repaudit.commands.check.family.report import document
from repaudit.commands.check.family.summary import conclude, plan, problems
from repaudit.engine.audit.request import resolved
from repaudit.record.forms import Cases
from repaudit.record.kinds import FamilyRecord
from repaudit.record.result import Result
from repaudit.review.reproduce import afresh
from repaudit.studies import cases
from repaudit.studies.options import OpenStudy
from repaudit.studies.series import run_study
from repaudit.studies.study import Rerun, Study


def family_in(study: OpenStudy, over: cases.Over) -> FamilyRecord:
    request, previous = study.request, study.record_file.resumed(FamilyRecord)
    if request.max_pairs is None and previous is not None:
        request = replace(request, max_pairs=previous.cases.max_pairs)
    literals = {name: cases.as_literals(values) for name, values in over.items()}
    section = Cases(over=literals, max_pairs=resolved(study.session, request).max_pairs)
    return run_study(STUDY, replace(study, request=request), section, over)


def _fresh(record: FamilyRecord, rerun: Rerun, seed: str) -> Result:
    over = {name: cases.from_literals(texts) for name, texts in record.cases.over.items()}

    def run(study: OpenStudy) -> FamilyRecord:
        request = study.request
        if not record.rule.may_certify:  # An `assert_not_refuted`, which has a level of its own.
            error = record.rule.refute_error * len(record._bounds) * cases.count_of(over)
            request = replace(request, may_certify=False, refute_error=error)
        return family_in(replace(study, request=request), over)

    return afresh(record, rerun, seed, run)


STUDY = Study(
    record=FamilyRecord,
    section="cases",
    plan=plan,
    conclude=conclude,
    document=document,
    noun="case",
    problems=problems,
    fresh=_fresh,
)

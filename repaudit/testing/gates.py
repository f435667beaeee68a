"""The gate as an assertion. It is `churn`'s for saved predictions, and otherwise `compare`'s."""

import os
from collections.abc import Mapping
from typing import Any

from repaudit.commands.churn.run import churn
from repaudit.commands.compare.run import compare
from repaudit.engine.source import split_entry
from repaudit.errors import RepauditError
from repaudit.outputs.libraries import is_estimator
from repaudit.record.result import Result
from repaudit.report import phrases
from repaudit.report.gate import figures, is_unjudged
from repaudit.testing import messages
from repaudit.testing.audits import keep_warm_parents, with_defaults
from repaudit.testing.running import Asserted, SummaryRow, current_test


def try_gate(subject: Any, limit: Any, given: Mapping[str, Any]) -> tuple[Result, Asserted]:
    if limit is None:
        raise RepauditError("An assertion needs a limit, such as 0.05 for a churn of 5%.")
    result: Result
    if given.keys() & {"data", "sample"} or _holds_model(subject):
        keep_warm_parents()
        result = compare(subject, limit=limit, **with_defaults(given, seed=current_test().seed))
    else:
        result = churn(subject, limit=limit, **given)
    assert result.gate is not None
    warnings = tuple(dict.fromkeys(each.name for each in result.findings if each.level != "note"))
    evidence = figures(result.gate) + phrases.whose(result)
    evidence += "; a useless model could pass" * is_unjudged(result.gate)
    row = SummaryRow(result._outcome, "", evidence, warnings, is_seeded=result.kind != "churn")
    return result, Asserted(row, [] if result else messages.report(result), result)


def _holds_model(subject: Any) -> bool:
    """Whether it is, or begins with, an estimator, a function or an audit file."""
    if isinstance(subject, Mapping | list | tuple):
        members = subject.values() if isinstance(subject, Mapping) else subject
        return _holds_model(next(iter(members), None))
    if isinstance(subject, str | os.PathLike):
        return split_entry(os.fspath(subject))[0].endswith(".py")
    return callable(subject) or is_estimator(subject)

"""A step of the control: outputs that agree whatever the data, since they hold nothing."""

from repaudit.engine.guards.contract import Audit, Checked, judged
from repaudit.engine.pairs.pair import PAIRS_WITH_NAN_CHECK
from repaudit.record.parts import Finding, found
from repaudit.record.progress import Sign


def check(audit: Audit) -> Checked:
    state, findings = audit.state, []
    empty = state.count_with(Sign.NO_OUTPUT)
    if empty == state.pairs:
        return judged([found("no-output", "Every run returned None or NaN, which always agree.")])
    if 2 * empty > state.pairs:
        seen = f"In {empty:,} of {state.pairs:,} pairs both runs returned None or NaN"
        findings.append(Finding("no-output", "warning", f"{seen}, and so agreed."))
    if 2 * state.count_with(Sign.NAN_PART) > min(state.pairs, PAIRS_WITH_NAN_CHECK):
        seen = "Most outputs hold an array of nothing but NaN, and those always agree."
        findings.append(Finding("no-output", "warning", f"{seen} Did the fit diverge?"))
    return judged(findings)

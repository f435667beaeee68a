"""Steps of the control, for outputs that cannot show a difference: None or NaN."""

from repaudit.engine.guards.contract import NOT_APPLICABLE, Audit, Checked, judged
from repaudit.engine.pairs.pair import PAIRS_WITH_NAN_CHECK
from repaudit.engine.pairs.run import run_once
from repaudit.engine.streams import FIRST, SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.engine.values.nan_entries import in_both, nan_entries, without
from repaudit.record.parts import Finding, found
from repaudit.record.progress import Sign

_MOST_PAIRS_WITH_NAN = 50
"""An entry that is NaN in all their runs is so in 97% of all runs, at 95% confidence."""


def empty_outputs(audit: Audit) -> Checked:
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


def always_nan(audit: Audit) -> Checked:
    state = audit.state
    if not state.count_with(Sign.NAN_ENTRY):
        return NOT_APPLICABLE
    pairs = min(state.pairs, _MOST_PAIRS_WITH_NAN)
    rest, runs = audit.session.call(_without_nan, audit.job, pairs, local=audit.serial)
    state.extra_runs += runs
    if rest is None:
        return NOT_APPLICABLE
    is_the_result = audit.job.compare == "exact" and "output" not in audit.outline.calls
    add = "add this" if is_the_result else "let `output` do the like for what is compared"
    imports = "import numpy as np\n" if "np." in rest else ""
    message = (
        f"An entry of the output was NaN in each of {runs} runs. NaN always agrees with NaN, so "
        f"that entry compares nothing. Mend the code or, if the NaN is meant, {add}:\n"
        f"{imports}def output(result): return {rest}"
    )
    return judged([Finding("no-output", "error" if audit.claim_stands else "warning", message)])


def _without_nan(subject: Subject, pairs: int) -> tuple[str | None, int]:
    """Code that leaves out what is NaN in every run, if anything is, and the runs that it took."""
    entries = None
    for run in range(2 * pairs):
        side = (FIRST, SECOND)[run % 2]
        output = run_once(subject, run // 2, side, replaying=True).outputs[0]
        entries = in_both(entries, nan_entries(output)) if run else nan_entries(output)
        if entries is None:
            return None, run + 1
    return without(entries, output, "result"), 2 * pairs

"""The words of a failed assertion, and of a row in the summary."""

import re

from repaudit.commands.records import lines_of
from repaudit.record import Result
from repaudit.report import phrases
from repaudit.report.text import plain
from repaudit.testing.running import SummaryRow

_NUMBER_FLAG = re.compile(r"--(max-pairs|tolerance|churn) (\d+(?:\.\d+)?(?:e[-+]?\d+)?)(?![\d.]*%)")
_WORD_FLAG = re.compile(r"--(compare|resample|tolerance(?= \d)) (\w+(?:[.:]\d+)?%?)")
_BARE_FLAG = re.compile(
    r"--(max-pairs|pairs|timeout|data|group|order|holdout|weights|replace|eps|delta)\b"
)


def report(result: Result, *, earlier: bool = False) -> list[str]:
    """What `repaudit check` would print, with keywords where it advises a flag."""
    texts = [_in_keywords(plain(line)) if line.wraps else plain(line) for line in lines_of(result)]
    if earlier:
        texts.append(
            "  This is the audit of the example on which the replay failed. From then on every "
            "example fails, so the one that Hypothesis shows may be another."
        )
    return texts


def _in_keywords(text: str) -> str:
    text = _NUMBER_FLAG.sub(lambda flag: f"{flag[1].replace('-', '_')}={flag[2]}", text)
    text = _WORD_FLAG.sub(r'\1="\2"', text)
    return _BARE_FLAG.sub(lambda flag: f"`{flag[1].replace('-', '_')}`", text)


def row_of(result: Result) -> SummaryRow:
    comparison = "" if result.exact else phrases.comparison(result)
    evidence = ""
    if result.disagreements is not None:
        each = 2 if result.list_size else 1  # A list counts runs.
        evidence = counted(
            each * result.disagreements, each * result.pairs, result.low, result.high
        )
    if result.audits:
        evidence = phrases.plural(result.pairs, "pair")
    elif (found := result.accuracy) is not None and found.within and found.estimate is not None:
        evidence += (
            f", {phrases.miss(result)} {phrases.accuracy_figure(found)} {phrases.ends(found)}"
        )
    elif found is not None and found.estimate is not None:
        runs = 2 * result.pairs
        evidence += f", misses {counted(found.estimate * runs, runs, found.low, found.high)}"
    evidence += phrases.whose(result) * bool(evidence)
    flagged = [finding.name for finding in result.findings if finding.level != "note"]
    if result.guards and result.guards.replay == "skipped" and result.verdict == "certified":
        # Inside `@given`, a note says that another example was replayed.
        if all(finding.name != "not-replayed" for finding in result.findings):
            flagged.append("not-replayed")
    flagged += ["dependent rows"] * (not result.independent_rows)
    warnings = tuple(dict.fromkeys(flagged))
    return SummaryRow(result.verdict, phrases.claim(result), evidence, warnings, comparison)


def counted(count: float, total: int, low: float | None, high: float | None) -> str:
    interval = "" if low is None or high is None else f" {phrases.bounds(low, high)}"
    return f"{round(count, 2):.12g}/{total}{interval}"

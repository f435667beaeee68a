"""The words of a failed assertion, and of a row in the summary."""

import re

from repaudit.commands.records import lines_of
from repaudit.engine.scoring.means import mean_churn
from repaudit.record import Result
from repaudit.record.parts import Accuracy
from repaudit.record.result import for_publishing
from repaudit.report import evidence, phrases
from repaudit.report.text import plain
from repaudit.testing.running import SummaryRow, current_test

_NUMBER_FLAG = re.compile(r"--(max-pairs|tolerance|churn) (\d+(?:\.\d+)?(?:e[-+]?\d+)?)(?![\d.]*%)")
_WORD_FLAG = re.compile(r"--(compare|resample|tolerance(?= \d)) (\w+(?:[.:]\d+)?%?)")
_BARE_FLAG = re.compile(
    r"--(max-pairs|pairs|timeout|data|group|order|holdout|weights|replace|eps|delta)\b"
)


def shown(result: Result) -> Result:
    """The result as a failure may quote it. A JUnit file may be published, so it gets no data."""
    return for_publishing(result) if current_test().is_published else result


def report(result: Result, *, earlier: bool = False) -> list[str]:
    """What `repaudit check` would print, with keywords where it advises a flag."""
    lines = lines_of(shown(result))
    texts = [_in_keywords(plain(line)) if line.wraps else plain(line) for line in lines]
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
    said = []
    if (mean := mean_churn(result)) is not None:
        said.append(f"churn {phrases.share(mean.estimate)}")
    if result.audits:
        said.append(phrases.plural(result.pairs, "pair"))
    elif result.estimate is not None:
        said += [evidence.counted(result), _named(phrases.rho_name(result), result)]
    if (found := result.accuracy) is not None and found.estimate is not None:
        said.append(_named(phrases.miss(result), found))
    figures = ", ".join(said) + phrases.whose(result) * bool(said)
    flagged = [finding.name for finding in result.findings if finding.level != "note"]
    if result.guards and result.guards.replay == "skipped" and result.verdict == "certified":
        # Inside `@given`, a note says that another example was replayed.
        if all(finding.name != "not-replayed" for finding in result.findings):
            flagged.append("not-replayed")
    flagged += ["dependent rows"] * (not result.independent_rows)
    warnings = tuple(dict.fromkeys(flagged))
    return SummaryRow(result.verdict, phrases.claim(result), figures, warnings, comparison)


def _named(name: str, figure: Result | Accuracy) -> str:
    return f"{name} = {figure.estimate:.3g} {phrases.ends(figure)}".strip()

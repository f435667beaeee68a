"""The reports of `--every-coin`: the verdict, the coin that refutes, and the bound over p."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from repaudit.commands.check import report as check
from repaudit.commands.check.coins.cells import Cell
from repaudit.commands.check.coins.dealing import cells_by_pair
from repaudit.commands.check.coins.ledger import Ledger
from repaudit.commands.check.coins.strategy import pairs_to_go
from repaudit.commands.check.coins.summary import refutation
from repaudit.record.result import Result
from repaudit.record.typed import AuditRecord, CoinsRecord, as_coins
from repaudit.report import phrases
from repaudit.report.command_lines import verify_commands
from repaudit.report.document import AT_MOST, RHO, Chart, Document, as_sentences, facts_of
from repaudit.report.figure import BAND, INK, TARGET_LINE
from repaudit.report.text import Line, finding_lines, lines_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COVERS = "This covers every distribution on {0, 1}, at this n."


def lines(result: Result) -> list[Line]:
    result = as_coins(result)
    claim = f"{phrases.claim(result)}{_where(result)}  for {phrases.scope(result)}"
    said = [
        phrases.headline(result, claim),
        *lines_for(*_paragraphs(result), check.audited(result)),
    ]
    said += finding_lines(result.findings)
    if result.verdict in ("refuted", "invalid") and result.audits:
        said += check.last_printed(result.audits[-1]) + check.first_difference(result.audits[-1])
    return said + lines_for(_COVERS if result.verdict == "certified" else None, tone="aside")


def _where(result: CoinsRecord) -> str:
    return "" if result.coins.p is None else f" (fails at p = {result.coins.p})"


def _failed_near(result: CoinsRecord) -> str | None:
    """Where a run failed. Only the process that ran the audit knows its pair."""
    pair = result.audits[-1]._unsaved.failed_pair if result.audits else None
    if pair is None:
        return None
    if (step := result.coins.steps[-1]).p is not None:
        return f"it went wrong at p = {step.p}"
    numbers = cells_by_pair(step)
    return f"it went wrong near p = {Cell(result.n, int(numbers[pair % len(numbers)])).coin}"


def _refuting(result: CoinsRecord) -> AuditRecord | None:
    found = refutation(result) if result.verdict == "refuted" else None
    return None if found is None else found[1]


def _paragraphs(result: CoinsRecord, *, in_document: bool = False) -> list[str | None]:
    if result.verdict == "invalid":
        return [_failed_near(result)]
    said: list[str | None] = [_cells(result), *_left_open(result)]
    if (coin := _refuting(result)) is not None:
        said = [f"at p = {result.coins.p}: on fresh pairs, {phrases.evidence(coin)}"]
    caveats = (
        []
        if in_document
        else [phrases.caveat(result), phrases.unclaimed(result), phrases.checks(result)]
    )
    return [*said, *caveats, phrases.replay(result)]


def _cells(result: CoinsRecord) -> str:
    coins, pairs = result.coins, phrases.plural(result.pairs, "pair")
    return f"{coins.certified:,} of {coins.cells:,} cells of p in [0, 1] are certified, in {pairs}"


def _left_open(result: CoinsRecord) -> list[str | None]:
    if result.verdict != "inconclusive":
        return []
    if not result.finished:
        return [f"{result.reason} {phrases.HOW_TO_RESUME}"]
    ledger = Ledger(result)
    undecided = [cell for cell in ledger.cover() if not ledger.is_certified(cell)]
    if not undecided:
        return [result.reason]
    worst, more = max(undecided, key=ledger.rate), pairs_to_go(ledger)
    return [
        f"{result.reason} Near p = {worst.coin}, a share {phrases.rate(ledger.rate(worst))} of "
        f"{phrases.plural(ledger.pairs(worst), 'pair')} differ, the most of any open cell. "
        f"Try --max-pairs {result.pairs + 2 * more}. {phrases.HOW_TO_RESUME}"
    ]


def document(result: Result) -> Document:
    result = as_coins(result)
    coin, row = _refuting(result), check.row(result)
    row["Scope"] += _where(result)
    return Document(
        verdict=result.verdict,
        headline=f"{check.claim(result)}{_where(result)} for {phrases.scope(result)}",
        subject=check.subject(result),
        caveats=check.caveats(result),
        sentence=_sentence(result, coin),
        paragraphs=as_sentences(*_paragraphs(result, in_document=True)),
        rows=[row],
        legend=f"{check.LEGEND}\nFor every coin, the interval is that of the worst, or of the one "
        "that fails.",
        data=[check.data(result)],
        findings=result.findings,
        commands=verify_commands(result),
        facts=facts_of(result, Method="a sequential test in each cell", Runs=f"{result.runs:,}"),
        chart=None if result.verdict == "invalid" else _chart(result, coin),
    )


def _sentence(result: CoinsRecord, coin: AuditRecord | None) -> str:
    if result.verdict == "invalid":
        return check.sentence(result)
    found = check.what_was_found(result, check.claim(result))
    what = f"{check.subject(result)} on {phrases.scope(result)}"
    opening = f"An audit with repaudit {found} for {what}"
    if coin is not None:
        return f"{opening}: at p = {result.coins.p}, {check.evidence(coin)}."
    limit = f" {_COVERS}" if result.verdict == "certified" else ""
    return f"{opening}, at {phrases.level(result)} confidence: {_cells(result)}.{limit}"


def _chart(result: CoinsRecord, coin: AuditRecord | None) -> Chart:
    def draw(axes: Axes) -> None:
        ledger = Ledger(result)
        cover = ledger.cover()
        bounds, edges = list(map(ledger.bound, cover)), [*(cell.at(0) for cell in cover), 1.0]
        axes.stairs(bounds, edges, fill=True, color=BAND, label=f"bound on {RHO}(p)")
        tried = list(filter(ledger.pairs, cover))
        places, rates = [cell.at(0.5) for cell in tried], list(map(ledger.rate, tried))
        axes.plot(
            places, rates, ".", color=INK, markersize=2, label="rate in a cell", clip_on=False
        )
        claim = f"claim {RHO} {AT_MOST} {phrases.number(result.rho)}"
        axes.axhline(result.rho, label=claim, **TARGET_LINE)
        if coin is not None:
            style: dict[str, Any] = {
                "color": TARGET_LINE["color"],
                "clip_on": False,
                "label": "fresh pairs",
            }
            axes.plot([result.coins.p or 0] * 2, [coin.low or 0, coin.high or 1], "_-", **style)
        axes.set(xlim=(0, 1), ylim=(0, min(1.0, 1.3 * max(result.rho, *bounds, *rates))))
        axes.set(xlabel="p, the chance of a one", ylabel=f"{RHO}, the chance of differing")
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderaxespad=0.1)

    return Chart(
        draw,
        f"The upper confidence bound on {RHO} at each p. A cell stops as soon as it is certified, "
        "so its bound lies near the claim.",
    )

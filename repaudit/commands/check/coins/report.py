"""The report of `--every-coin`: the verdict, the coin that refutes, and the bound over p."""

from __future__ import annotations

from typing import TYPE_CHECKING

from repaudit.commands.check.coins.cells import Cell
from repaudit.commands.check.coins.dealing import cells_by_pair
from repaudit.commands.check.coins.ledger import Ledger
from repaudit.commands.check.coins.strategy import pairs_to_go
from repaudit.commands.check.coins.summary import refutation
from repaudit.record.kinds import AuditRecord, CoinsRecord
from repaudit.report import defaults, phrases, rows
from repaudit.report.charts import ABOVE, ACCENT, BAND, INK, RHO_AXIS, draw_claim
from repaudit.report.document import Chart, Document
from repaudit.report.phrases import RHO
from repaudit.report.text import lines_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def document(result: CoinsRecord) -> Document:
    found = refutation(result) if result.verdict == "refuted" else None
    coin, p = found and found[1], result.coins.p
    where = "" if p is None else f" (fails at p = {p})"
    covers = "This covers every distribution on {0, 1}, at this n." * (
        result.verdict == "certified"
    )
    body: defaults.Body = [_cells(result), _left_open(result)]
    ending = f", at {phrases.level(result)} confidence: {_cells(result)}. {covers}".rstrip()
    if coin is not None:
        body = [f"at p = {p}: on fresh pairs, {phrases.evidence(coin)}"]
        ending = f": at p = {p}, {defaults.evidence(coin)}."
    body = [*body, *defaults.limits(result), *defaults.conduct(result)]
    if result.verdict == "invalid":
        body = [_failed_near(result)]
    advice = lines_for(covers, tone="aside")
    if result.verdict in ("refuted", "invalid") and result.audits:
        last = result.audits[-1]
        advice = defaults.last_printed(last) + defaults.first_difference(last)
    return defaults.document_for(
        result,
        claim=lambda notation: phrases.claim(result, notation) + where,
        body=[*body, *defaults.audited(result)],
        advice=advice,
        sentence=defaults.sentence(result, ending=ending),
        rows=[rows.row(result) | {"Scope": phrases.scope(result) + where}],
        legend=f"{rows.LEGEND}\nFor every coin, the interval is that of the worst, or of the one "
        "that fails.",
        data=[rows.data(result)],
        facts=defaults.facts(result, Method="a sequential test in each cell"),
        chart=None if result.verdict == "invalid" else _chart(result, coin),
    )


def _failed_near(result: CoinsRecord) -> str | None:
    """Where a run failed. Only the process that ran the audit knows its pair."""
    pair = result.audits[-1]._unsaved.failed_pair if result.audits else None
    if pair is None:
        return None
    if (step := result.coins.steps[-1]).p is not None:
        return f"it went wrong at p = {step.p}"
    numbers = cells_by_pair(step)
    return f"it went wrong near p = {Cell(result.n, int(numbers[pair % len(numbers)])).coin}"


def _cells(result: CoinsRecord) -> str:
    coins, pairs = result.coins, phrases.plural(result.pairs, "pair")
    return f"{coins.certified:,} of {coins.cells:,} cells of p in [0, 1] are certified, in {pairs}"


def _left_open(result: CoinsRecord) -> str | None:
    if result.verdict != "inconclusive" or not result.finished:
        return phrases.why_undecided(result)
    ledger = Ledger(result)
    undecided = [cell for cell in ledger.cover() if not ledger.is_certified(cell)]
    if not undecided:
        return result.reason
    worst, more = max(undecided, key=ledger.rate), pairs_to_go(ledger)
    return (
        f"{result.reason} Near p = {worst.coin}, a share {phrases.rate(ledger.rate(worst))} of "
        f"{phrases.plural(ledger.pairs(worst), 'pair')} differ, the most of any open cell. "
        f"Try --max-pairs {result.pairs + 2 * more}. {phrases.HOW_TO_RESUME}"
    )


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
        draw_claim(axes, RHO, result.rho)
        if coin is not None:
            place, ends = [result.coins.p or 0] * 2, [coin.low or 0, coin.high or 1]
            axes.plot(place, ends, "_-", color=ACCENT, clip_on=False, label="fresh pairs")
        axes.set(xlim=(0, 1), ylim=(0, min(1.0, 1.3 * max(result.rho, *bounds, *rates))))
        axes.set(xlabel="p, the chance of a one", ylabel=RHO_AXIS)
        axes.legend(ncols=4, **ABOVE)

    return Chart(
        draw,
        f"The upper confidence bound on {RHO} at each p. A cell stops as soon as it is certified, "
        "so its bound lies near the claim.",
    )

"""The report of `--every-coin`: the verdict, the coin that refutes, and the bound over p."""

from __future__ import annotations

from typing import TYPE_CHECKING

from repaudit.commands.check.coins.dealing import law_by_pair
from repaudit.commands.check.coins.ledger import Ledger
from repaudit.commands.check.coins.strategy import pairs_to_go
from repaudit.commands.check.coins.summary import refutation
from repaudit.engine.streams import ROWS, Streams
from repaudit.record.kinds import AuditRecord, CoinsRecord
from repaudit.report import advice, defaults, evidence, phrases, rows
from repaudit.report.charts import ACCENT, BAND, INK, RHO_AXIS, draw_claim, draw_legend
from repaudit.report.document import Chart, Document
from repaudit.report.phrases import RHO

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_STEPS = 500  # In the chart of the bound. More would be narrower than a printed line.


def document(result: CoinsRecord) -> Document:
    found = refutation(result) if result.verdict == "refuted" else None
    coin, p = found and found[1], result.coins.p
    where = "" if p is None else f" (fails at p = {p})"
    covers, is_open = "", result.verdict == "inconclusive" and result.finished
    if result.verdict == "certified":
        covers = "This covers every distribution on {0, 1}, at this n."
    body: defaults.Body = [_cells(result), covers]
    ending = f", at {phrases.level(result)} confidence: {_cells(result)}. {covers}".rstrip()
    if coin is not None:
        body = [f"on fresh pairs at p = {p}, {evidence.of_rho(coin)}"]
        ending = f": at p = {p}, {defaults.figures(coin)}."
    return defaults.document_for(
        result,
        where=" for every coin" if p is None else f" for a coin with p = {p}",
        body=[_failed_near(result)] if result.verdict == "invalid" else body,
        culprit=result.audits[-1] if result.audits and not covers and not is_open else None,
        steps=[_left_open(result) if is_open else None, *advice.if_refuted(coin)],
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
    rng = Streams(result.audits[-1].seed)(ROWS, pair).generator()
    ones = law_by_pair(result.n, step)(pair).draw(rng)
    return f"it went wrong near p = {ones / (2 * result.n):.3g}"


def _cells(result: CoinsRecord) -> str:
    coins, pairs = result.coins, phrases.plural(result.pairs, "pair")
    return f"{coins.certified:,} of {coins.cells:,} cells of p in [0, 1] are certified, in {pairs}"


def _left_open(result: CoinsRecord) -> str | None:
    ledger = Ledger(result)
    if not (undecided := ledger.open_cells()):
        return None
    worst, more = max(undecided, key=ledger.rate), pairs_to_go(ledger)
    rate, limit, way_on = ledger.rate(worst), ledger.limit(worst), "Try"
    if rate >= limit:
        way_on = (
            f"A cell is certified only below {phrases.rate(limit)}, {1 - limit / ledger.rho:.0%} "
            "under the claim. If that share stays, no number of pairs will certify it, so raise "
            "rho or n. If it may be chance, try"
        )
    return (
        f"Near p = {worst.coin}, a share {phrases.rate(rate)} of the pairs differ, the most of "
        f"any open cell. {way_on} --max-pairs {result.pairs + 2 * more}. {advice.RESUME}"
    )


def _chart(result: CoinsRecord, coin: AuditRecord | None) -> Chart:
    def draw(axes: Axes) -> None:
        ledger = Ledger(result)
        cover = ledger.cover()
        width = 1 + len(cover) // _MOST_STEPS
        groups = [cover[start : start + width] for start in range(0, len(cover), width)]
        bounds = list(map(ledger.highest_bound, groups))
        edges = [*(group[0].at(0) for group in groups), 1.0]
        axes.stairs(bounds, edges, fill=True, color=BAND, label=f"bound on {RHO}(p)")
        tried = [cell for cell in cover[::width] if ledger.test(cell).weight]
        places, rates = [cell.at(0.5) for cell in tried], list(map(ledger.rate, tried))
        axes.plot(places, rates, ".", color=INK, label="rate in a cell", clip_on=False)
        draw_claim(axes, RHO, result.rho)
        if coin is not None:
            place, ends = [result.coins.p or 0] * 2, [coin.low or 0, coin.high or 1]
            axes.plot(place, ends, "_-", color=ACCENT, clip_on=False, label="fresh pairs")
        axes.set(xlim=(0, 1), ylim=(0, min(1.0, 1.3 * max(result.rho, *bounds, *rates))))
        axes.set(xlabel="p, the chance of a one", ylabel=RHO_AXIS)
        draw_legend(axes)

    return Chart(
        draw,
        f"The upper confidence bound on {RHO} at each p. A cell stops as soon as it is certified, "
        "so its bound is the claim, or near it.",
    )

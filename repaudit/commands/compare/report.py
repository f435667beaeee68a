"""The report of a comparison: its answers first, then its tables, then what changes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import msgspec

from repaudit.commands.compare import answers
from repaudit.commands.compare.summary import is_share, loss_name, mean_loss, with_figures
from repaudit.record.comparison import Row
from repaudit.record.kinds import ComparisonRecord
from repaudit.record.parts import Figure
from repaudit.report import charts, churn, defaults, evidence, phrases
from repaudit.report.command_lines import compare_command, verify_commands
from repaudit.report.document import Chart, Document, Value
from repaudit.report.text import Line, lines_for, table_lines

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FILLS: dict[str, Any] = {"data": "left", "seed": "none", "both": "full"}
_HOW_TO_BLAME = "To learn whether the data or the seed is to blame, add --vary data,seed,both."


def document(result: ComparisonRecord) -> Document:
    record = with_figures(result)
    names, tables = record.comparison.names, _tables(record)
    of = names[0] if len(names) == 1 else f"{len(names)} models"
    what = f"{answers.measure(record) if tables else 'comparison'} of {of}"
    said = answers.answers(record)
    leads = bool(said) and record.verdict == "estimated"
    body = lines_for(*said[leads:])
    for table in tables:
        body += [Line(""), *table_lines(table)]
    if tables:
        body += [Line(""), Line(_legend(record))]
    ended = "gave these figures" if leads else f"was {record.verdict}"
    knows_blame = {"data", "seed"} <= set(record.retraining.vary)
    return defaults.document_for(
        record,
        claim=lambda _: what,
        answer=said[0].removesuffix(".") if leads else None,
        scope=f"{', '.join(names)} on {phrases.scope(record)}",
        body=[*body, *_changes(record)],
        steps=lines_for(_HOW_TO_BLAME * (leads and not (knows_blame or record.gate))),
        headline=f"{what} for {phrases.scope(record)}",
        subject=", ".join(names),
        caveats=phrases.about_resampling(record),
        sentence=" ".join([*said, f"The comparison with {phrases.release(record)} {ended}."]),
        rows=[
            {heading[0].upper() + heading[1:]: cell for heading, cell in row.items()}
            for table in tables
            for row in table
        ],
        legend=_legend(record),
        data=[_data(record, row) for row in record.rows],
        commands=verify_commands(result) | {"Run the same comparison": compare_command(record)},
        facts=_facts(record),
        chart=_chart(record),
    )


def _legend(record: ComparisonRecord) -> str:
    what = f"Means of {phrases.plural(record.pairs, 'round')}"
    if record.comparison.measure == "churn":
        what = f"Churn: the share of {churn.what_changes(record, 'that ')}. {what}"
    paired = " Differences are paired." * (len(record.audits) > 1)
    return f"{what}{phrases.with_intervals(record)}.{paired}"


def _differences(record: ComparisonRecord, row: Row) -> dict[str, Figure]:
    """How a row's churn and loss differ from those of the first model."""
    own = (each for each in record.differences if (each.name, each.vary) == (row.name, row.vary))
    return {each.measure: Figure(each.estimate, each.low, each.high) for each in own}


def _tables(record: ComparisonRecord) -> list[list[dict[str, str]]]:
    """A table of churn, and one of loss if there is any."""
    as_share, less = is_share(record), f"difference from {record.comparison.names[0]}"
    of_churn, of_loss = [], {}
    for row in record.rows:
        against = {
            what: answers.with_ends(figure, as_share=as_share and what == "churn", sign="+")
            for what, figure in _differences(record, row).items()
        }
        own = answers.with_ends(Figure(row.churn, row.low, row.high), as_share=as_share)
        cells = {"varied": row.vary, answers.measure(record): own, less: against.get("churn", "")}
        if record.churn is not None:
            cells[f"pairs above {phrases.percent(record.churn)}"] = f"{row.estimate:.0%}"
        of_churn.append({"model": row.name, **cells})
        if name := loss_name(record):
            loss = "none" if row.loss is None else answers.loss_amount(row.loss)
            of_loss[row.name] = {"model": row.name, name: loss, less: against.get("loss", "")}
    return [table for table in (of_churn, list(of_loss.values())) if table]


def _changes(record: ComparisonRecord) -> list[str]:
    """What changes on retraining: first what holds of every model, then what is each one's own."""
    if record.verdict == "invalid":
        return []
    every = zip(record.comparison.names, record.audits, strict=True)
    said = {name: [*filter(None, [evidence.commonest(a)]), *churn.changes(a)] for name, a in every}
    first, *others = said.values()
    shared = [text for text in first if all(text in texts for texts in others)]
    own = [f"in {name}, {text}" for name in said for text in said[name] if text not in shared]
    return shared + own


def _data(record: ComparisonRecord, row: Row) -> dict[str, Value]:
    own = {"kind": "compare", "verdict": record.verdict, **msgspec.structs.asdict(row)}
    own |= churn.columns(Figure(row.churn, row.low, row.high))
    for what, each in _differences(record, row).items():
        ends = {"": each.estimate, "_low": each.low, "_high": each.high}
        own |= {f"{what}_difference{end}": value for end, value in ends.items()}
    about = {"measure": record.comparison.measure, "pairs": record.pairs, "n": record.n}
    return {**own, **about, "scope": phrases.scope(record)}


def _facts(record: ComparisonRecord) -> dict[str, str]:
    """The hashes are listed by model, since the models' files may have the same name."""
    facts = {k: fact for k, fact in defaults.facts(record).items() if not k.startswith("SHA-256")}
    for model, audit in zip(record.comparison.names, record.audits, strict=True):
        facts[f"Model {model}"] = audit.audited.algorithm.removesuffix("()")
        for name, digest in audit.provenance.files.items():
            facts[f"SHA-256 of {model if name == audit.audited.file else name}"] = digest
    return facts


def _chart(record: ComparisonRecord) -> Chart | None:
    if not record.rows:
        return None
    has_losses = all(row.loss is not None for row in record.rows)
    what = f"Each model's {answers.measure(record)}"
    what += f" against its {loss_name(record)}" * has_losses
    caption = f"{what}{phrases.with_intervals(record)}. Lower is better."
    return Chart(lambda axes: _draw(axes, record, has_losses), caption)


def _draw(axes: Axes, record: ComparisonRecord, has_losses: bool) -> None:
    names, varied = record.comparison.names, record.retraining.vary
    for model, (name, style) in enumerate(zip(names, charts.series_styles(), strict=False)):
        style.update(markersize=5.5, linestyle="")
        if has_losses:  # The space keeps a name such as _old in the legend.
            axes.plot([], [], label=f" {name}", **style)
        height, ends = float(-model), None
        if has_losses and (loss := mean_loss(record, model)):
            height, ends = loss.estimate, [end for end in (loss.low, loss.high) if end is not None]
        bar: dict[str, Any] = {"color": style["color"], "linewidth": 0.8}
        for row in (row for row in record.rows if row.name == name):
            fill = _FILLS[row.vary] if len(varied) > 1 else "full"
            axes.plot([row.churn], [height], fillstyle=fill, clip_on=False, zorder=3, **style)
            if row.low is not None and row.high is not None:
                axes.plot([row.low, row.high], [height] * 2, "|-", **bar)
            if ends and row.vary == answers.main_vary(record):
                axes.plot([row.churn] * 2, ends, "_-", **bar)
    if has_losses:
        axes.set_ylabel(str(loss_name(record)))
    else:
        axes.set_yticks([-model for model in range(len(names))], list(map(charts.fitted, names)))
        axes.set_ylim(0.5 - len(names), 0.5)
    for vary in varied if len(varied) > 1 else ():
        axes.plot([], [], "ko", markersize=5.5, fillstyle=_FILLS[vary], label=f"{vary} varied")
    axes.set(xlabel=answers.measure(record), xlim=(0, None))
    if is_share(record):
        charts.show_percent(axes.xaxis)
    charts.draw_legend(axes)

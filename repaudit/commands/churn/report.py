"""The report of saved predictions: the churn first, then who gains and loses, then each model."""

from repaudit.commands.churn.summary import FEWEST_MODELS
from repaudit.record.files import name_of
from repaudit.record.kinds import ChurnRecord
from repaudit.record.parts import Figure, top_of
from repaudit.report import churn, defaults, phrases, shell
from repaudit.report.charts import rows_chart
from repaudit.report.command_lines import churn_command
from repaudit.report.document import Chart, Document, one_line
from repaudit.report.gate import MEASURES
from repaudit.report.phrases import plural, share
from repaudit.report.text import Line, lines_for, table_lines

_ROWS_SHOWN = 20  # Of a table in a terminal or a chart: about a screen. A sheet has them all.
_TO_GATE = "To fail a build when the churn is too high, give --limit."


def document(record: ChurnRecord) -> Document:
    section = record.predictions
    answer, basis, caveat = _answer(record), _basis(record), _caveat(record)
    body: list[str | Line | None] = [Line(basis), *_findings(record)]
    tables = [_segment_rows(record), _model_rows(record)]
    for table in (each for each in tables if len(each) > 1):
        body += [Line(""), *table_lines(table[:_ROWS_SHOWN])]
        body += lines_for(f"And {len(table) - _ROWS_SHOWN:,} more." * (len(table) > _ROWS_SHOWN))
    changes = churn.changes(record, has_baseline=section.baseline is not None)
    body += [Line(""), *changes, *section.notes, *lines_for(caveat)]
    about = {"kind": record.kind, "verdict": record.verdict, "scope": _scope(record)}
    files = filter(None, [*section.compared, section.truth])
    facts = {k: v for k, v in defaults.facts(record).items() if k != "Seed"}
    verify = shell.join(["repaudit", "verify", name_of(record)])
    return defaults.document_for(
        record,
        claim=lambda _: f"{_measure(record)} {share(record.estimate or 0)}",
        answer=answer,
        scope=_scope(record),
        body=body,
        steps=[_hint(record), *lines_for(_TO_GATE * (record.gate is None))],
        subject=_subject(record),
        caveats=[caveat],
        sentence=f"By {phrases.release(record)}, {answer}. {basis}",
        rows=[{k[0].upper() + k[1:]: row[k] for k in row} for table in tables for row in table],
        legend=f"{_measure(record).capitalize()}: the share of {_what(record, 'that ')}.",
        data=[about | row for row in record._figures()],
        commands={"Check the record": verify, "Measure it again": churn_command(record)},
        facts=facts | {f"Digest of {each.name}": each.sha256 for each in files},
        chart=_chart(record),
    )


def _measure(record: ChurnRecord) -> str:
    return MEASURES[record.predictions.measure]


def _what(record: ChurnRecord, link: str = "") -> str:
    if record.predictions.form == "selections":
        return f"the features selected by either model {link}are selected by only one"
    return churn.what_changes(record, link)


def _subject(record: ChurnRecord) -> str:
    models, baseline = record.predictions.models, record.predictions.baseline
    names = " and ".join(each.name for each in models)
    names = names if len(models) <= 2 else plural(len(models), "model")
    return names if baseline is None else f"{names} against {baseline.name}"


def _scope(record: ChurnRecord) -> str:
    form, rows = record.predictions.form, record.predictions.rows or 0
    what = f"{form} on {plural(rows, 'row')}"
    if form == "selections":
        what = f"selections from {plural(rows, 'feature')}" if rows else "selected features"
    elif form == "rankings":
        what = f"the top {top_of(record.compare)} of {plural(rows, 'ranked list')}"
    within = f", within {phrases.number(record.tolerance)}" if record.tolerance else ""
    return f"{_subject(record)}, {what}{within}"


def _answer(record: ChurnRecord) -> str:
    baseline = record.predictions.baseline
    between = " between two models" if baseline is None else f" from {baseline.name}"
    said = f"{share(record.estimate or 0)} of {_what(record)}"
    return said + between * (record.predictions.form != "selections")


def _basis(record: ChurnRecord) -> str:
    section, said = record.predictions, f"That is the mean of {plural(record.pairs, 'pair')}"
    if record.pairs == 1 and section.form not in ("selections", "rankings"):
        said = f"That is {section.changed[0]:,.0f} of {plural(section.rows or 0, 'row')}"
    if ends := churn.ends(Figure(0, record.low, record.high)):
        rough = "approximate " * (record.interval_over == "models")
        said += f"; {rough}{phrases.percent(record.confidence)} interval over "
        said += f"{record.interval_over} {ends}"
    return f"{said}."


def _findings(record: ChurnRecord) -> list[str]:
    section, said = record.predictions, []
    if record.right_to_wrong is not None and record.wrong_to_right is not None:
        said.append(
            f"{share(record.right_to_wrong)} of rows go from right to wrong, and "
            f"{share(record.wrong_to_right)} from wrong to right"
            + ", by the likeliest class"
            * (section.form == "probabilities")
        )
    if record.loss is not None:
        others = {
            "the baseline": record.baseline_loss,
            "the best constant guess": record.trivial_loss,
        }
        against = [f"{loss:.4g} for {whose}" for whose, loss in others.items() if loss is not None]
        said.append(
            f"the {'mean ' * (len(section.models) > 1)}{record.loss_name} is {record.loss:.4g}"
            + f", against {' and '.join(against)}" * bool(against)
        )
    elif section.truth is not None:
        said.append("the loss is too large to be a finite number")
    if record.agreement is not None:
        said.append(
            f"agreement corrected for chance is {record.agreement:.2f}, where 1 is the same "
            "selection and 0 is no better than chance"
        )
    if constant := [each.name for each in section.compared if each.is_constant]:
        said.append(f"every row gets the same answer in {', '.join(constant)}")
    return said


def _caveat(record: ChurnRecord) -> str:
    """What the interval is true of, or why there is none."""
    count = len(record.predictions.models)
    if count < FEWEST_MODELS:
        these = "The interval is for these models on other rows like these. "
        return these * (record.interval_over == "rows") + (
            f"To see how much another training could differ, give {FEWEST_MODELS} models or more."
        )
    unseen = f"These models cannot show a failure rarer than one fit in {count}."
    if record.interval_over is None:
        return f"There is no interval, since too few of the models differ in their churn. {unseen}"
    rows = ", on these rows" * (record.predictions.form != "selections")
    return f"The interval is for this way of training{rows}. {unseen}"


def _hint(record: ChurnRecord) -> str | None:
    section = record.predictions
    if section.form in ("numbers", "probabilities") and record.estimate and not record.tolerance:
        return "Any difference in a number counted as a change. Allow for some with --tolerance."
    if section.form == "selections" and section.rows is None:
        return "For agreement corrected for chance, give the number of features with --out-of."
    if any(each.name is None for each in section.segments):
        return "The record names its segments only if it is written with --show-rows."
    return None


def _flips(broken: float | None, mended: float | None) -> dict[str, str]:
    if broken is None or mended is None:
        return {}
    return {"right to wrong": share(broken), "wrong to right": share(mended)}


def _segment_rows(record: ChurnRecord) -> list[dict[str, str]]:
    heading = str(record.predictions.options.get("by", "segment"))
    return [
        {
            f"by {heading}": one_line(each.label),
            "rows": f"{each.rows:,}",
            "churn": share(each.churn),
        }
        | _flips(each.right_to_wrong, each.wrong_to_right)
        for each in record.predictions.segments
    ]


def _model_rows(record: ChurnRecord) -> list[dict[str, str]]:
    """Each model, with its mean churn against the baseline or the others."""
    rows = []
    for each in record.predictions.figures_by_model():
        row = {"model": one_line(each["model"]), _measure(record): share(each["churn"])}
        if each["loss"] is not None:
            row[str(record.loss_name)] = f"{each['loss']:.4g}"
        if each["selected"] is not None:
            row["selected"] = f"{each['selected']:,}"
        rows.append(row | _flips(each["right_to_wrong"], each["wrong_to_right"]))
    return rows


def _chart(record: ChurnRecord) -> Chart:
    section = record.predictions
    bars = [(each.label, each.churn) for each in section.segments]
    what = "The worst segments" if bars else "Each model"
    bars = bars or [(each["model"], each["churn"]) for each in section.figures_by_model()]
    entries = [(name, Figure(own), record.estimate) for name, own in bars[:_ROWS_SHOWN]]
    caption = f"{what}. The dashed line is the mean of all."
    return rows_chart(entries, caption, _measure(record), in_percent=True)

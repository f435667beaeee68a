"""A gate in words: its figures beside their limits, why it failed, and what to try."""

from collections.abc import Iterator
from dataclasses import replace

from repaudit.record.comparison import Vary
from repaudit.record.gate import Cause, Gate, GateReading, exceeds
from repaudit.record.parts import ON_PROBES
from repaudit.record.result import Result
from repaudit.report import advice, phrases
from repaudit.report.document import Document
from repaudit.report.text import Line

MEASURES = {
    "churn": "churn",
    "differing": "share of pairs that differ",
    "overlap": "Jaccard distance",
    "distance": "distance",
    "rms-distance": "root mean square change",
}
VARIED: dict[Vary, str] = {
    "data": "other data",
    "seed": "another seed",
    "both": "other data and seed",
}
_CAUSES: dict[Cause, str] = {
    "trivial": "a model is no better than a trivial guess",
    "churn": "too many answers change",
    "loss": "the loss is too high",
}
_RARE_CLASS = (
    "If one class is rare, a useful model can make more errors than a constant. "
    "--metric balanced_accuracy judges it by another loss."
)
_SEED = "fix the seed, or average the models of several seeds."
_UNFINISHED = "has not passed, since it judges nothing until all rounds and checks are done"
_UNJUDGED = "Give the true answers or a loss too. Without them, a useless model could pass."


def led_by_gate(document: Document, record: Result) -> Document:
    """The report with the gate's outcome for its answer, if the record has a gate."""
    if (gate := record.gate) is None:
        return document
    head, scope, *rest = document.lines
    if record.verdict == "inconclusive":
        outcome, said = "inconclusive", _UNFINISHED
        lines = [head._replace(text=f"the gate {said}"), scope, *rest]
    else:
        outcome, line = "passed" if gate.passed else "failed", _outcome_line(gate)
        said = f"{outcome}: {line.text}"
        lines = [head, scope, line._replace(indent=2), *rest]  # INVALID matters more.
        if record.verdict == "estimated":
            lines = [line, scope, Line(f"{head.text}."), *rest]
    return replace(
        document,
        lines=lines,
        caveats=[f"The gate {said}.", *document.caveats],
        data=[row | {"gate": outcome} for row in document.data],
    )


def _outcome_line(gate: Gate) -> Line:
    if gate.passed:
        said = f"every figure is within its limit: {figures(gate)}"
        return Line(said, "GATE PASSED", "good", indent=0)
    causes = {cause for each in gate.readings for cause in gate.causes(each)}
    why = " and ".join(words for cause, words in _CAUSES.items() if cause in causes)
    return Line(f"{why or 'a figure is missing'}: {figures(gate)}", "GATE FAILED", "bad", indent=0)


def figures(gate: Gate) -> str:
    """Such as "churn 9.7%, limit 1%". Of several readings, it gives the highest."""
    said = []
    if gate.limit is not None:
        worst = max(gate.readings, key=lambda each: each.churn or 0, default=GateReading())
        what, churn = MEASURES.get(worst.measure, worst.measure), "not measured"
        if worst.churn is not None:
            churn = _beside(100 * worst.churn, 100 * gate.limit, phrases.share(worst.churn), "%")
        has_several = len({each.vary for each in gate.readings}) > 1
        varied = f", with {VARIED[worst.vary]}" if worst.vary and has_several else ""
        said.append(f"{what} {churn}, limit {phrases.percent(gate.limit)}{_of(worst)}{varied}")
    if gate.max_loss is not None:
        losses = [(each.loss, _of(each)) for each in gate.readings if each.loss is not None]
        loss, whose = max(losses, default=(None, ""))
        shown = "not measured" if loss is None else _beside(loss, gate.max_loss, f"{loss:.4g}")
        said.append(f"loss {shown}, limit {phrases.number(gate.max_loss)}{whose}")
    return "; ".join(said)


def _of(reading: GateReading) -> str:
    return reading.name and f", for {reading.name}"


def _beside(value: float, limit: float, shown: str, unit: str = "") -> str:
    """The value as `shown`, or with more digits if that seems to be across the limit."""
    longer = (f"{value:.{digits}g}{unit}" for digits in range(3, 18))
    side = exceeds(value, limit)
    return next(t for t in (shown, *longer) if exceeds(float(t.rstrip("%")), limit) == side)


def is_unjudged(gate: Gate) -> bool:
    """Whether it passed with nothing to show that a model is of any use."""
    return gate.passed and any(each.trivial_loss is None for each in gate.readings)


def steps(record: Result) -> list[str]:
    """What a pass leaves open, or the remedies that fit a failure."""
    if (gate := record.gate) is None or record.verdict == "inconclusive":
        return []
    if gate.passed:
        return [_UNJUDGED] * (is_unjudged(gate) and record.compare in (*ON_PROBES, "exact"))
    said = (text for each in gate.readings for text in _remedies(record, gate, each))
    return list(dict.fromkeys(said)) or ["The gate could not measure, so it has not passed."]


def _remedies(record: Result, gate: Gate, reading: GateReading) -> Iterator[str]:
    causes, model = gate.causes(reading), reading.name or "the model"
    if "trivial" in causes:
        seen = "gives one answer whatever the data"
        if reading.loss is not None and reading.trivial_loss is not None:
            seen = f"has a loss of {reading.loss:.4g}, against {reading.trivial_loss:.4g}"
            seen += " for a guess that ignores the features"
        yield f"Steady answers would show nothing here, since {model} {seen}. First make it learn."
        losses = (each.loss_name or "" for each in (record, *record.audits))
        if not reading.is_constant and any("error rate" in name for name in losses):
            yield _RARE_CLASS
        return
    if "churn" in causes and reading.vary == "seed":
        yield f"The seed alone moves {model} past the limit: {_SEED}"
    elif "churn" in causes:
        yield advice.to_steady(record, has_churn=reading.measure == "churn")
        if reading.vary != "data":
            yield f"If another seed alone changes the answers, {_SEED}"
    if "loss" in causes:
        yield (
            f"The loss of {model} is above its limit. If it is anchored, lower the strength. "
            "Otherwise it needs more rows, better features or other settings."
        )
    if "no-churn" in causes:
        yield "These outputs are numbers. Say with --tolerance how far one may move unchanged."
    if "no-loss" in causes:
        yield f"No finite loss was measured for {model}. Check its `loss` or --metric."

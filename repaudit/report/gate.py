"""A gate in words: its figures beside their limits, why it failed, and what to try."""

from collections.abc import Iterator
from dataclasses import replace

from repaudit.record.comparison import Vary
from repaudit.record.gate import Gate, GateReading, exceeds
from repaudit.record.parts import ON_PROBES
from repaudit.record.result import Result
from repaudit.report import phrases
from repaudit.report.document import Document
from repaudit.report.text import Line, lines_for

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
_ANCHOR = (
    "To change fewer predictions, anchor each fit to the model in production, with "
    "repaudit.estimators.AnchoredEstimator. More rows or a simpler model also help."
)
_SHARED_NOISE = (
    "To steady a selection, ranking or other output, use more rows. If it is made from scores, "
    "`repaudit calibrate --decide` finds shared noise that makes it repeat."
)
_RARE_CLASS = (
    "If one class is rare, a useful model can make more errors than a constant. "
    "`repaudit compare --metric roc_auc` judges it by another loss."
)
_SEED = "fix the seed, or average the models of several seeds."
_UNJUDGED = "No loss was set against a trivial guess, so a useless model could pass this gate."


def led_by_gate(document: Document, record: Result) -> Document:
    """The report with the gate's outcome first and its advice last, if the record has a gate."""
    if (gate := record.gate) is None:
        return document
    outcome = "passed" if gate.passed else "failed"
    said, advice = figures(gate), _advice(gate, predicts=record.compare in (*ON_PROBES, "exact"))
    line = Line(said, f"GATE {outcome.upper()}", "good" if gate.passed else "bad", indent=0)
    lines = [*document.lines, *lines_for(*advice)]
    lines.insert(0 if record.verdict == "estimated" else 1, line)  # INVALID, say, matters more.
    return replace(
        document,
        lines=lines,
        caveats=[f"The gate {outcome}: {said}.", *document.caveats],
        paragraphs=[*document.paragraphs, *advice],
        data=[row | {"gate": outcome} for row in document.data],
    )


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
    if any(each.is_trivial for each in gate.readings):
        said.append("a model is no better than a trivial guess")
    return "; ".join(said)


def _of(reading: GateReading) -> str:
    return reading.name and f", for {reading.name}"


def _beside(value: float, limit: float, shown: str, unit: str = "") -> str:
    """The value as `shown`, or with more digits if that seems to be across the limit."""
    longer = (f"{value:.{digits}g}{unit}" for digits in range(3, 18))
    side = exceeds(value, limit)
    return next(t for t in (shown, *longer) if exceeds(float(t.rstrip("%")), limit) == side)


def _advice(gate: Gate, *, predicts: bool) -> list[str]:
    """What a pass leaves open, or the remedies that fit a failure. Only a predictor can anchor."""
    if gate.passed:
        return [_UNJUDGED] if any(each.trivial_loss is None for each in gate.readings) else []
    said = (text for each in gate.readings for text in _remedies(gate, each, predicts))
    return list(dict.fromkeys(said)) or ["The gate could not measure, so it has not passed."]


def _remedies(gate: Gate, reading: GateReading, predicts: bool) -> Iterator[str]:
    causes, model = gate.causes(reading), reading.name or "the model"
    if "trivial" in causes:
        seen = "gives one answer whatever the data"
        if reading.loss is not None and reading.trivial_loss is not None:
            seen = f"has a loss of {reading.loss:.4g}, against {reading.trivial_loss:.4g}"
            seen += " for a guess that ignores the features"
        yield f"A low churn shows nothing here, since {model} {seen}. First make it learn."
        if not reading.is_constant:
            yield _RARE_CLASS
        return
    if "churn" in causes and reading.vary == "seed":
        yield f"The seed alone moves {model} past the limit: {_SEED}"
    elif "churn" in causes:
        yield _ANCHOR if predicts and reading.measure == "churn" else _SHARED_NOISE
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

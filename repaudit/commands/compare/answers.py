"""The answers of a comparison in words: which is steadiest, at what cost, and what is to blame."""

import math

from repaudit.commands.compare.summary import is_share, loss_name, mean_churn, mean_loss, usefulness
from repaudit.record.comparison import Vary
from repaudit.record.kinds import ComparisonRecord
from repaudit.record.parts import Figure
from repaudit.report import phrases
from repaudit.report.churn import what_changes
from repaudit.report.gate import MEASURES, VARIED

_PLAIN_SIZES = (1e-6, 1e12)  # Outside these, a number without an exponent is too long for a cell.
_MOSTLY = 0.6  # The share of the blame from which one cause is named, as docs/churn.md states.
_HELPS_LITTLE = 0.9  # A fixed seed that removes under a tenth of the churn is not worth advising.


def measure(record: ComparisonRecord) -> str:
    return MEASURES.get(record.comparison.measure, record.comparison.measure)


def amount(value: float, *, as_share: bool, sign: str = "", scale: float = 0) -> str:
    """The last place shown is the third digit of `scale`, by default of the value itself."""
    if as_share:
        return phrases.share(value, sign)
    size = abs(scale or value)
    if not _PLAIN_SIZES[0] <= size < _PLAIN_SIZES[1]:
        return f"{value:{sign * bool(value)}.3g}"
    return f"{value:{sign * bool(value)},.{max(0, 2 - math.floor(math.log10(size)))}f}"


def loss_amount(value: float) -> str:
    return amount(value, as_share=False, scale=value / 10)


def with_ends(figure: Figure, *, as_share: bool, sign: str = "") -> str:
    values = (figure.estimate, figure.low or 0, figure.high or 0)
    scale = max(map(abs, values))
    mean, low, high = (amount(each, as_share=as_share, sign=sign, scale=scale) for each in values)
    return mean if figure.low == figure.high else f"{mean} [{low}, {high}]"


def main_vary(record: ComparisonRecord) -> Vary:
    """What the headline figures vary: both data and seed as a retraining does, if that was run."""
    vary = record.retraining.vary
    return "both" if "both" in vary else vary[0]


def answers(record: ComparisonRecord) -> list[str]:
    if not record.rows:
        return []
    names, losses = record.comparison.names, {row.name: row.loss for row in record.rows}
    every = zip(names, record.audits, strict=True)
    trivial = [name for name, audit in every if usefulness(audit, losses[name]).is_trivial]
    useful = [model for model, name in enumerate(names) if name not in trivial]
    said = _steadiest(record, useful) if useful else []
    if trivial:
        said.append(f"Do not choose {' or '.join(trivial)}: a trivial guess does as well.")
    return [*said, *_blame(record)]


def _steadiest(record: ComparisonRecord, candidates: list[int]) -> list[str]:
    names, vary, as_share = record.comparison.names, main_vary(record), is_share(record)
    every = [mean_churn(record, model, vary).estimate for model in range(len(names))]
    best, *others = sorted(candidates, key=every.__getitem__)
    means = [amount(each, as_share=as_share) for each in every]
    own = f"{measure(record)} with {VARIED[vary]} is {means[best]}"
    if not others:
        if record.comparison.measure == "churn":
            own = f"{means[best]} of {what_changes(record)} on retraining with {VARIED[vary]}"
        else:
            own = f"the {own}"
        return [f"For {names[best]}, {own}."]
    figures = f"{own}, against {means[others[0]]} for {names[others[0]]}"
    if record.resample == "bootstrap":
        return [
            "The bootstrap repeats rows, so it cannot tell which is steadiest on new data, as "
            f"halves can. For {names[best]} the {figures}{phrases.whose(record)}."
        ]
    if all(_shown_sign(record, mean_churn(record, other, vary, best)) > 0 for other in others):
        return [f"{names[best]} is steadiest: its {figures}.", *_cost(record, best)]
    unsure = f"These rounds cannot tell which is steadiest. For {names[best]} the {figures}."
    return [unsure, *_cost(record, best)]


def _shown_sign(record: ComparisonRecord, difference: Figure) -> int:
    """1 or -1 if the interval lies on that side of 0, and otherwise 0.

    Rounds that all gave one value leave an interval of no width. That counts only once equal
    models would seldom fall to one side so many times running.
    """
    low, high = difference.low, difference.high
    if low is None or high is None:
        return 0
    if math.isclose(low, high) and 2 * 0.5**record.pairs > 1 - record.confidence:
        return 0
    return (low > 0) - (high < 0)


def _cost(record: ComparisonRecord, steadiest: int) -> list[str]:
    """What choosing the steadiest model costs, against the most accurate of the others."""
    names = record.comparison.names
    losses = {k: each.estimate for k in range(len(names)) if (each := mean_loss(record, k))}
    rival = min(sorted(losses.keys() - {steadiest}), key=losses.__getitem__, default=None)
    if rival is None or (cost := mean_loss(record, steadiest, less=rival)) is None:
        return []
    what = {-1: "costs nothing", 0: "has no cost that these rounds can tell", 1: "has a cost"}
    return [
        f"Choosing {names[steadiest]} {what[_shown_sign(record, cost)]}: its {loss_name(record)} "
        f"is {loss_amount(losses[steadiest])}, against {loss_amount(losses[rival])} for "
        f"{names[rival]}, a difference of {with_ends(cost, as_share=False, sign='+')}."
    ]


def _blame(record: ComparisonRecord) -> list[str]:
    if not {"data", "seed"} <= set(record.retraining.vary):
        return []
    causes: dict[str, list[str]] = {}
    for name in record.comparison.names:
        churn = {row.vary: row.churn for row in record.rows if row.name == name}
        causes.setdefault(_cause(churn), []).append(name)
    return [f"To blame in {' and '.join(names)}: {cause}." for cause, names in causes.items()]


def _cause(churn: dict[Vary, float]) -> str:
    """Whether data or seed is to blame. Small independent changes add in their squares."""
    data, seed = churn["data"], churn["seed"]
    if not seed:
        return "the data alone" if data else "nothing, for nothing changed"
    whole = churn.get("both") or math.hypot(data, seed)
    of_seed = (seed / whole) ** 2
    if of_seed < 1 - _MOSTLY:
        return "mostly the data"
    cause = "mostly the seed" if of_seed > _MOSTLY else "the data and the seed alike"
    # In a forest, say, one seed picks other splits as soon as the rows are others.
    if "both" in churn and data > _HELPS_LITTLE * (seed if of_seed > _MOSTLY else whole):
        return f"{cause}, but a fixed seed helps little once the data change"
    return cause

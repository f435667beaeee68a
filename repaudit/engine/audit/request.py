"""One audit as the user asked for it, and the checks of those values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from repaudit import limits
from repaudit.engine import validation
from repaudit.engine.subject.contract import Subject
from repaudit.engine.workers.session import Session
from repaudit.errors import RepauditError
from repaudit.record.comparison import Retraining
from repaudit.record.parts import Resample, Sameness, top_of

SUBSPACE_TOLERANCE = 1e-9
"""Another basis of the same subspace changes the last bits of its projector. The value is a
choice, far above such rounding and far below any real difference."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """One audit, as asked for. None leaves a choice to the audit file or to the default."""

    n: int | None = None
    rho: float | None = None
    eps: float | None = None
    delta: float | None = None
    accuracy: Mapping[str, float] | None = None
    """In place of the audit file's, so an empty one claims none. `eps` and `delta` override it."""
    parameters: Mapping[str, Any] | None = None
    seed: int | str = 0
    confidence: float = 0.95
    pairs: int | None = None
    max_pairs: int | None = None
    compare: Sameness | None = None
    probes: int | None = None
    tolerance: float | str = 0.0
    churn: float | None = None
    metric: str | None = None
    resample: Resample | None = None
    independent_rows: bool | None = None
    replay: bool = True
    show_rows: bool = False

    # The rest is for commands that are built from audits.
    decide: bool = True
    """False estimates, even where there is a rho to pass to the user's functions."""
    may_certify: bool = True
    certify_error: float | None = None
    refute_error: float | None = None
    """For all the claims together."""
    adapt: Callable[[Subject], Subject] | None = None
    grid: str | None = None
    grid_scope: str | None = None
    retraining: Retraining | None = None
    reserved: Sequence[int] | None = None
    """Units of the table that no pair may use."""

    @property
    def bounds(self) -> list[float]:
        """The bound of each claim to decide, once the request is resolved."""
        return [bound for bound in (self.rho, self.delta) if bound is not None and self.decide]


def resolved(session: Session, request: Request) -> Request:
    """The claim with the audit file's values filled in, and every value checked."""
    if not isinstance(request.parameters or {}, Mapping):
        raise RepauditError("`parameters` must be a dict, such as {'p': 0.3}.")
    parameters = dict(request.parameters or {})
    values: dict[str, Any] = {}
    for name in ("n", "rho"):
        flag, setting = getattr(request, name), parameters.pop(name, None)
        if flag is not None and setting is not None and flag != setting:
            raise RepauditError(f"{name} is given twice, as {flag!r} and as {setting!r}. Keep one.")
        options = (flag, setting, getattr(session.description, name))
        values[name] = next((value for value in options if value is not None), None)
    for name, value in [
        ("pairs", request.pairs),
        ("max_pairs", request.max_pairs),
        ("n", values["n"]),
    ]:
        values[name] = None if value is None else validation.count(name.replace("_", "-"), value)
    limits.PAIRS.check(values["pairs"] or 0)
    values |= _accuracy(session, request)
    for name, example in (("rho", 0.1), ("delta", 0.01)):
        if values[name] is not None:
            values[name] = validation.probability(name, values[name], example)
            if values[name] < limits.SMALLEST_CLAIM:
                raise RepauditError(
                    f"{name} is below the limit of {limits.SMALLEST_CLAIM:g}, where a certificate "
                    "already takes millions of pairs. Claim less."
                )
    if not isinstance(request.metric, str | None):
        raise RepauditError("`metric` is the name of a scikit-learn scorer, such as 'roc_auc'.")
    compare, tolerance = _sameness(session, request)
    return replace(
        request,
        **values,
        parameters=parameters,
        seed=validation.seed(request.seed),
        confidence=validation.probability("The confidence", request.confidence, 0.95),
        probes=None if request.probes is None else validation.count("probes", request.probes),
        tolerance=tolerance,
        churn=_churn(request, compare),
        compare=compare,
        independent_rows=_independent_rows(session, request),
    )


def _independent_rows(session: Session, request: Request) -> bool:
    """The option, or else the file's declaration, which holds for its `sample` and no table."""
    given, has_table = request.independent_rows, session.source.table is not None
    if not isinstance(given, bool | None):
        raise RepauditError(f"`independent_rows` is True or False, not {given!r}.")
    if given is False and has_table:
        raise RepauditError(
            "--dependent-rows is for a `sample`. If rows of a table belong together, name the "
            "column that says so with --group."
        )
    return (has_table or session.description.independent_rows) if given is None else given


def _accuracy(session: Session, request: Request) -> dict[str, Any]:
    stated = session.description.accuracy if request.accuracy is None else request.accuracy
    if not (isinstance(stated, Mapping) and stated.keys() <= {"eps", "delta"}):
        raise RepauditError("`accuracy` must be a dict, such as {'eps': 0.05, 'delta': 0.01}.")
    eps = stated.get("eps") if request.eps is None else request.eps
    delta = stated.get("delta") if request.delta is None else request.delta
    if eps is None and delta is not None:
        raise RepauditError("delta bounds how often the loss is above eps. Give --eps too.")
    if eps is not None and not (validation.is_real(eps) and eps >= 0):
        raise RepauditError(f"eps must be a number of 0 or more, such as 0.05, not {eps!r}.")
    return {"eps": None if eps is None else float(eps), "delta": delta}


def _sameness(session: Session, request: Request) -> tuple[Sameness, float | str]:
    usual = "predictions" if session.description.gives_a_model else "exact"
    compare = validation.sameness(request.compare or usual)
    tolerance = validation.tolerance(request.tolerance)
    if tolerance and (compare in ("support", "clusters") or top_of(compare)):
        raise RepauditError(
            f"--compare {compare} compares no real numbers, so --tolerance has no meaning. "
            "Leave it out; to drop small values first, do so in `output`."
        )
    if isinstance(tolerance, str) and compare == "subspace":
        raise RepauditError(
            "A subspace has entries near 0, which no percentage covers. Give --tolerance a number."
        )
    return compare, tolerance or (SUBSPACE_TOLERANCE if compare == "subspace" else 0.0)


def _churn(request: Request, compare: Sameness) -> float | None:
    if request.churn is None:
        return None
    churn = validation.probability("--churn", request.churn, 0.02)
    if compare in ("support", "subspace", "params"):
        raise RepauditError(
            f"--churn is a share of predictions or labels, and --compare {compare} looks at "
            "neither. Leave one of them out."
        )
    if compare == "probabilities" and not validation.tolerance(request.tolerance):
        raise RepauditError(
            "Probabilities always differ a little. Say with --tolerance how far one may move "
            "before its row counts towards --churn."
        )
    return churn

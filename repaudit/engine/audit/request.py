"""One audit as the user asked for it, and the checks of those values."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from repaudit import limits
from repaudit.engine import validation
from repaudit.engine.job import IN_THE_FILE, Settings
from repaudit.engine.workers.session import Session
from repaudit.errors import RepauditError
from repaudit.record.parts import Accuracy, Resample, Sameness, top_of

SUBSPACE_TOLERANCE = 1e-9
"""Another basis of the same subspace changes the last bits of its projector. The value is a
choice, far above such rounding and far below any real difference."""
_STAND_IN = 0.1
"""For a mean that a function will give, as a share of its range. It only sizes a hunt."""


@dataclass(frozen=True, kw_only=True)
class Request(Settings):
    """One audit, as asked for. None leaves a choice to the audit file or to the default."""

    n: int | None = None
    eps: float | Callable[..., float] | None = None
    delta: float | None = None
    accuracy: Mapping[str, Any] | None = None
    """In place of the audit file's, so an empty one claims none. `eps` and `delta` override it."""
    loss_claim: Accuracy | None = None
    """What `resolved` makes of those three and the audit file, along with `bound`. Until a worker
    has called that function, the claim holds a stand-in for its value."""
    confidence: float = 0.95
    pairs: int | None = None
    max_pairs: int | None = None
    compare: Sameness | None = None
    probes: int | None = None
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
    grid: str | None = None
    grid_scope: str | None = None
    reserved: Sequence[int] | None = None
    """Units of the table that no pair may use."""

    @property
    def loss_bound(self) -> float | None:
        return self.loss_claim._bound if self.loss_claim else None

    @property
    def bounds(self) -> list[float]:
        """The bound of each claim to decide, once the request is resolved."""
        return [each for each in (self.rho, self.loss_bound) if each is not None and self.decide]


def resolved(session: Session, request: Request) -> Request:
    """The claim with the audit file's values filled in, and every value checked."""
    if not isinstance(request.parameters or {}, Mapping):
        raise RepauditError("`parameters` must be a dict, such as {'p': 0.3}.")
    parameters = dict(request.parameters or {})
    n, rho = (_given_once(session, request, name, parameters) for name in ("n", "rho"))
    pairs, max_pairs = _count("pairs", request.pairs), _count("max-pairs", request.max_pairs)
    limits.PAIRS.check(pairs or 0)
    if not isinstance(request.metric, str | None):
        raise RepauditError("`metric` is the name of a scikit-learn scorer, such as 'roc_auc'.")
    compare, tolerance = _sameness(session, request)
    return replace(
        request,
        pairs=pairs,
        max_pairs=max_pairs,
        n=_count("n", n),
        **_accuracy(session, request),
        rho=_claimed("rho", rho, 0.1),
        parameters=parameters,
        seed=validation.seed(request.seed),
        confidence=validation.probability("The confidence", request.confidence, 0.95),
        probes=_count("probes", request.probes),
        tolerance=tolerance,
        replace=_share("--replace", request.replace, 0.1),
        churn=_churn(request, compare, tolerance),
        compare=compare,
        list_size=_list_size(session, request, is_loose=bool(tolerance or request.churn)),
        independent_rows=_independent_rows(session, request),
    )


def _given_once(session: Session, request: Request, name: str, parameters: dict[str, Any]) -> Any:
    """n or rho, from its option, from `parameters`, which loses it, or else from the file."""
    flag, setting = getattr(request, name), parameters.pop(name, None)
    if flag is not None and setting is not None and flag != setting:
        raise RepauditError(f"{name} is given twice, as {flag!r} and as {setting!r}. Keep one.")
    options = (flag, setting, getattr(session.description, name))
    return next((value for value in options if value is not None), None)


def _count(name: str, value: Any) -> int | None:
    return None if value is None else validation.count(name, value)


def _share(name: str, value: Any, example: float) -> float | None:
    return None if value is None else validation.probability(name, value, example)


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


def _claimed(name: str, value: Any, example: float) -> float | None:
    if (chance := _share(name, value, example)) and chance < limits.SMALLEST_CLAIM:
        raise RepauditError(
            f"{name} is below the limit of {limits.SMALLEST_CLAIM:g}, where a certificate "
            "already takes millions of pairs. Claim less."
        )
    return chance


def _list_size(session: Session, request: Request, *, is_loose: bool) -> int | None:
    if request.list_size is None:
        return None
    if is_loose:
        raise RepauditError(
            "--list counts equal outputs, so it takes no --tolerance, --churn or --compare "
            "subspace: two outputs can both be near a third, and not near each other. Round the "
            "result in `output` instead."
        )
    if "instance" in session.description.used and "instance" not in (request.parameters or {}):
        raise RepauditError(
            "A list belongs to one distribution, and `instance` draws another for each pair. "
            "List the distributions with --over, or search them with `repaudit hunt`."
        )
    if request.replace is not None:
        raise RepauditError("--list is about runs on independent samples. Leave out --replace.")
    return validation.count("--list", request.list_size, "2")


def _accuracy(session: Session, request: Request) -> dict[str, Any]:
    """The options `eps` and `delta` override those of `accuracy`, and replace a claimed mean."""
    stated = session.description.accuracy if request.accuracy is None else request.accuracy
    keys = stated.keys() if isinstance(stated, Mapping) else {None}
    if not (keys <= {"eps", "delta"} or keys == {"mean", "within"}):
        raise RepauditError(
            "`accuracy` must be a dict, such as {'eps': 0.05, 'delta': 0.01} or "
            "{'mean': 0.05, 'within': (0, 1)}."
        )
    eps = stated.get("eps") if request.eps is None else request.eps
    delta = stated.get("delta") if request.delta is None else request.delta
    if eps is None and delta is not None:
        raise RepauditError("delta bounds how often the loss is above eps. Give --eps too.")
    given = stated.get("mean") if eps is None else eps
    function = given if callable(given) or given == IN_THE_FILE else None
    if eps is None:
        claim = _mean_claim(given, stated["within"], bool(function)) if "mean" in keys else None
    elif function or (validation.is_real(eps) and cast(float, eps) >= 0):
        eps = 0.0 if function else float(cast(float, eps))
        claim = Accuracy(eps=eps, delta=_claimed("delta", delta, 0.01))
    else:
        raise RepauditError(f"eps must be a number of 0 or more, such as 0.05, not {eps!r}.")
    return {"loss_claim": claim, "bound": function}


def _mean_claim(mean: Any, within: Any, is_function: bool) -> Accuracy:
    ends = list(within) if isinstance(within, Iterable) else []
    are_numbers = len(ends) == 2 and all(map(validation.is_real, ends))
    if not (are_numbers and 0 < float(ends[1]) - float(ends[0]) < math.inf):
        raise RepauditError(
            "`within` is the range of the loss: two finite numbers, the lower first, such as "
            f"(0, 1). It is {within!r}."
        )
    low, high = map(float, ends)
    if is_function:
        mean = low + _STAND_IN * (high - low)
    elif not (validation.is_real(mean) and low < mean < high):
        raise RepauditError(
            f"`mean` must lie strictly inside `within`, ({low:g}, {high:g}), and it is {mean!r}."
        )
    return require_testable(Accuracy(mean=float(mean), within=(low, high)))


def require_testable(claim: Accuracy) -> Accuracy:
    if claim.within and claim._as_share(claim.mean or 0.0) < limits.SMALLEST_CLAIM:
        raise RepauditError(
            f"The claimed mean is {claim.mean:g}, and the range of the loss starts at "
            f"{claim.within[0]:g}. No number of pairs could show a mean as low as that. Claim more "
            "than a millionth of the range above its start."
        )
    return claim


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


def _churn(request: Request, compare: Sameness, tolerance: float | str) -> float | None:
    churn = _share("--churn", request.churn, 0.02)
    if churn and compare in ("support", "subspace", "params"):
        raise RepauditError(
            f"--churn is a share of predictions or labels, and --compare {compare} looks at "
            "neither. Leave one of them out."
        )
    if churn and compare == "probabilities" and not tolerance:
        raise RepauditError(
            "Probabilities always differ a little. Say with --tolerance how far one may move "
            "before its row counts towards --churn."
        )
    return churn

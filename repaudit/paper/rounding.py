"""Proposition 3.6 and foams: how far rounding moves a point, and how often two round apart."""

import math

import numpy as np

from repaudit.algorithms import bounds, round_to_foam
from repaudit.errors import RepauditError
from repaudit.paper.lab import INPUT_ALLOWANCE, Array, Lab, Reading, Trial, differ, norm
from repaudit.paper.statement import Case, cases_from, stated

_DIMENSIONS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 17, 24, 32, 33, 64)
_SIDES = (1.0, 0.1, 10.0, 0.3, 7.0, 1e-3, 1e3, 1e-6, 1e6, 1e-9)
_CELLS_OUT = (0, 0.25, 0.5, 0.75, 1, 0.1, 2.5, 10.3, 100, 1000.6, 3e4, 1e5 + 0.5, 1e6)
_DIRECTIONS = ("diagonal", "first axis", "last axis", "alternating", "scattered")


def _direction(name: str, d: int) -> Array:
    index = np.arange(d)
    vectors = {
        "diagonal": np.ones(d),
        "first axis": index == 0,
        "last axis": index == d - 1,
        "alternating": (-1) ** index,
        "scattered": np.sin(1 + 1.7 * index**2).round(2),
    }
    return np.asarray(vectors[name], dtype=float)


def _point(d: int, a: float, cells: float, sign: int = 1, towards: str = "diagonal") -> Case:
    return {"x": (sign * cells * a * _direction(towards, d) + 0.0).tolist(), "a": a}


def _pair(
    d: int,
    a: float,
    cells: float,
    step: float,
    along: str = "diagonal",
    sign: int = 1,
    towards: str = "diagonal",
) -> Case:
    """Two points on either side of `_point`, with sqrt(d) |x - y| / a = step."""
    middle, unit = np.array(_point(d, a, cells, sign, towards)["x"]), _direction(along, d)
    half = step * a / (2 * math.sqrt(d) * norm(unit)) * unit
    return {"x": (middle - half).tolist(), "y": (middle + half).tolist(), "a": a}


def _foam_pair(d: int, a: float, cells: float, t: float, along: str = "diagonal") -> Case:
    return _pair(d, a, cells, t * math.sqrt(d), along)


@stated(
    id="3.6.1",
    title="Rounding error",
    assumptions="any x and a > 0",
    bound="|R(x) - x| <= a sqrt(d) / 2",
    latex=r"$\|R(x) - x\| \le a\sqrt{d}/2$",
    strategy=cases_from(
        _point, d=_DIMENSIONS, a=_SIDES, cells=_CELLS_OUT, sign=(1, -1), towards=_DIRECTIONS
    ),
    anchors=[
        _point(1, 1.0, 0),
        _point(1, 1e-6, 1e6, -1),
        _point(1, 1e6, 1e6),
        _point(1, 1.0, 999_999.03),  # single precision cannot hold it
        _point(2, 1.0, 0.5),
        _point(2, 0.3, 1e6, towards="alternating"),
        _point(32, 1e3, 1e6, towards="scattered"),
    ],
    cases=300,
    trials=200,
    mechanism="round_to_grid",
)
def error(lab: Lab, *, x: list[float], a: float) -> Reading:
    point, d = np.array(x, float), len(x)

    def distance(trial: Trial) -> float:
        return norm(lab.call(d, point.copy(), a, trial.shared()) - point)

    bound, allowance = bounds.rounding_error(a=a, d=d), INPUT_ALLOWANCE * norm(point)
    return lab.always(distance, bound, what="|R(x) - x|", allowance=allowance, cost=1 + d // 8)


def _points(x: list[float], y: list[float]) -> Array:
    if len(x) != len(y):
        raise RepauditError("x and y must be equally long.")
    return np.array([x, y], float)


@stated(
    id="3.6.2",
    title="Rounding agrees",
    assumptions="x and y do not depend on the grid",
    bound="P[R(x) != R(y)] <= sqrt(d) |x - y| / a",
    latex=r"$\Pr[R(x) \ne R(y)] \le \sqrt{d}\,\|x - y\|/a$",
    strategy=cases_from(
        _pair,
        d=_DIMENSIONS,
        a=_SIDES,
        cells=_CELLS_OUT,
        step=(0.5, 0.25, 0.75, 0.1, 0.9, 0.02, 1e-4, 1e-8, 0),
        along=_DIRECTIONS,
        sign=(1, -1),
        towards=_DIRECTIONS,
    ),
    anchors=[
        # A grid's walls must be as likely in each part of a cell as in any other.
        *(_pair(1, 1.0, cells, 0.5) for cells in (0, 0.25, 0.5, 0.75)),
        _pair(1, 1e-3, 1e6, 0.9, sign=-1),
        _pair(1, 1e3, 0, 1e-4),
        _pair(2, 10.0, 0.5, 0.15),
        _pair(2, 0.1, 0, 0.15, "last axis"),
        _pair(32, 1.0, 1e6, 0.25, towards="alternating"),
    ],
    cases=100,
    trials=2000,
    mechanism="round_to_grid",
)
def disagreement(lab: Lab, *, x: list[float], y: list[float], a: float) -> Reading:
    (first, second), d = _points(x, y), len(x)
    differs = lab.outputs_differ(d, (first, second), a)
    bound = bounds.rounding_disagreement(distance=norm(first - second), a=a, d=d)
    noise = bounds.rounding_disagreement(distance=INPUT_ALLOWANCE * norm(first), a=a, d=d)
    what, among = "R(x) and R(y) differed", "d >= 2" if d > 1 else ""
    return lab.probability(differs, bound, what=what, allowance=noise, cost=d**0.5, among=among)


@stated(
    id="foams",
    title="Foams agree",
    assumptions="x and y do not depend on the shift",
    bound="P[R(x) != R(y)] <= 2 pi |x - y| / a, and |R(x) - x| <= a sqrt(d) / 2",
    latex=r"$\Pr[R(x) \ne R(y)] \le 2\pi\|x - y\|/a$, and $\|R(x) - x\| \le a\sqrt{d}/2$",
    strategy=cases_from(
        _foam_pair,
        d=range(1, 8),
        a=_SIDES,
        cells=(*_CELLS_OUT, -0.4, -1e6),
        t=(0.1, 0.05, 0.15, 0.01, 0),
        along=_DIRECTIONS,
    ),
    anchors=[_foam_pair(1, 10.0, 0, 0.04), _foam_pair(4, 0.1, 0.5, 0.04)],
    cases=50,
    trials=800,
    note="The paper leaves the constant open. 2 pi is that of our construction.",
)
def foams(lab: Lab, *, x: list[float], y: list[float], a: float) -> Reading:
    (first, second), d = _points(x, y), len(x)
    noise = INPUT_ALLOWANCE * norm(first)

    def differs(trial: Trial) -> bool:
        return differ(*(round_to_foam(point, a, trial.shared()) for point in (first, second)))

    def distance(trial: Trial) -> float:
        return norm(round_to_foam(first, a, trial.first()) - first)

    bound = bounds.foam_disagreement(distance=norm(first - second), a=a)
    allowance = bounds.foam_disagreement(distance=noise, a=a)
    lab.always(
        distance, bounds.rounding_error(a=a, d=d), what="|R(x) - x|", allowance=noise, cost=50
    )
    what = "R(x) and R(y) differed"
    return lab.probability(differs, bound, what=what, allowance=allowance, cost=d)

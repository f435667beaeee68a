"""The n that each value of a parameter needs, its exponent, and the author's own bound."""

import math

import numpy as np
import pytest
from matplotlib.figure import Figure
from msgspec import structs

import repaudit
from repaudit.cli import run
from repaudit.commands.records import document_of, problems_in
from repaudit.commands.sweep.power_law import Fit, fit_complexity, fit_law
from repaudit.errors import RepauditError
from repaudit.record.sections import Law, Point
from repaudit.report.formats import render
from tests.engine.support import ROUNDED_MEAN
from tests.sweep.support import coin_mean, exact_rho, rounded, sweep_here

SIZES, WIDTHS = [100, 1_000, 10_000], [0.1, 0.2, 0.4]


def simulated(rates, pairs, rng):
    """The fit of one curve, whose pairs differ at these rates."""
    blank = {"parameters": {}, "estimate": None, "low": None, "high": None, "loss": None}
    points = [
        Point(n=n, pairs=pairs, disagreements=int(rng.binomial(pairs, rate)), **blank)
        for n, rate in rates.items()
    ]
    return fit_law(points, 0.1, 0.95)


def any_of_many(n, width):
    """The chance that any of many rounded means differs. It bends sooner than that of one."""
    return -math.expm1(-1 / (width * math.sqrt(math.pi * n)))


@pytest.mark.slow
@pytest.mark.parametrize(("pairs", "widest"), [(500, 1.2), (5_000, 0.7)])
@pytest.mark.parametrize("rho_at", [exact_rho, any_of_many])
def test_the_intervals_cover_the_exponents_of_a_law_that_bends(rho_at, pairs, widest):
    """n goes like width^-2, and rho like n^-1/2. At 95%, under 84 of 100 has a chance below 1e-5.

    With no allowance for the bend, 5,000 pairs cover the first in 60% and the second in under 20%.
    """
    sizes, rng = [100, 300, 1_000, 3_000, 10_000], np.random.default_rng(0)
    rates = {repr(width): {n: rho_at(n, width) for n in sizes} for width in (0.05, 0.1, 0.2)}
    sweeps = [[(k, simulated(rates[k], pairs, rng)) for k in rates] for _ in range(100)]
    laws = [fit_complexity(curves, sizes, 0.95, independent=True) for curves in sweeps]
    assert sum(law.low <= -2 <= law.high for law in laws) >= 84
    assert np.median([law.high - law.low for law in laws]) < widest
    over_n = [curves[0][1].law for curves in sweeps]
    assert sum(law.exponent_low <= -0.5 <= law.exponent_high for law in over_n) >= 84


def known(n, low=None, high=None, **more):
    return Fit(Law(trend="falling", n_low=low, n_high=high, **more), -0.5, n)


def fit(needs, independent=True):
    curves = [(repr(value), need) for value, need in needs.items()]
    return fit_complexity(curves, SIZES, 0.95, independent=independent)


def test_two_values_give_the_line_through_them_and_the_error_of_their_difference():
    law = fit({1: known(200, 100, 400), 4: known(3_200, 1_600, 6_400)})
    assert (law.exponent, math.exp(law.log_scale)) == pytest.approx((2, 200))
    assert law.high - 2 == pytest.approx(math.sqrt(2) * math.log(2) / math.log(4)) == 2 - law.low


def test_a_value_whose_n_is_bounded_on_one_side_only_is_left_out():
    needs = {1: known(100), 2: known(400, 300, 500), 4: known(1_600), 8: known(9_000, 5_000)}
    assert fit({**needs, 16: known(None)}).fitted == ["2", "4"]
    assert fit(needs, independent=False).low is None


def test_where_accuracy_needs_more_than_rho_the_n_is_known_only_to_a_step_of_the_sweep():
    needs = {x: known(n, 99, 101, n_replicable=100) for x, n in ((1, 1_000), (10, 10_000))}
    assert fit(needs).high - 1 == pytest.approx(1.96 * math.sqrt(2 / 12), rel=1e-3)


def test_values_that_stray_are_said_to_and_widen_the_interval():
    straight, bent = (
        fit({x: known(n, n - n // 20, n + n // 20) for x, n in ((1, 200), (2, middle), (4, 3_200))})
        for middle in (800, 2_000)
    )
    assert straight.fits and not bent.fits
    assert bent.high - bent.low > 10 * (straight.high - straight.low)


@pytest.mark.parametrize("values", [("a", "b"), (0, 1), (False, True), (2,)])
def test_only_two_or_more_positive_numbers_have_an_exponent(values):
    assert fit({value: known(400, 300, 500) for value in values}) is None


def drawn(result):
    """The lines of each panel of the chart, by their labels."""
    document_of(result).chart.draw((figure := Figure()).subplots())
    return [{line.get_label(): line for line in axes.lines} for axes in figure.axes]


def by_width(**options):
    options = {"by": {"width": WIDTHS}, "pairs": 300, "rho": 0.1, **options}
    return sweep_here(rounded, coin_mean, "n", SIZES, **options)


@pytest.mark.slow
def test_a_sweep_gives_the_n_of_each_value_beside_the_bound():
    result = by_width(bound={"n": lambda width, rho: 1 / (2 * (rho * width) ** 2)})
    # Five standard errors: a false alarm is rarer than one in a million.
    assert result.sweep.complexity.exponent == pytest.approx(-2, abs=1.3)
    assert "The n that rho <= 0.1 needs goes like width^-" in str(result)
    assert "your bound on n" in str(result) and "5,000" in str(result)
    (panel,) = drawn(result)
    assert panel["bound on n: <lambda>"].get_ydata() == pytest.approx([5_000, 1_250, 312.5])
    assert [*panel["n needed"].get_ydata()] == [curve.n_needed for curve in result.sweep.curves]
    assert all(render([document_of(result)], ending) for ending in ("html", "tex", "csv", "pdf"))
    assert problems_in(result) == []
    steeper = structs.replace(result.sweep.complexity, exponent=-3.0)
    assert problems_in(result._with(sweep=structs.replace(result.sweep, complexity=steeper)))
    unbounded = result._with(sweep=structs.replace(result.sweep, bound=None, bounds=[]))
    assert ["n needed" in panel for panel in drawn(unbounded)] == [True, False]


def test_a_bound_on_the_loss_is_drawn_beside_the_loss():
    options = {"pairs": 3, "loss": lambda result: 2.5}
    result = sweep_here(rounded, coin_mean, "n", [4, 9], bound={"loss": lambda n: n}, **options)
    (panel,) = drawn(result)
    assert [*panel["loss"].get_ydata()] == [2.5, 2.5]
    assert any([*line.get_ydata()] == [4, 9] for line in panel.values())
    assert "says nothing" not in " ".join(str(result).split())


def test_a_bound_that_is_no_probability_says_how_to_name_what_it_bounds():
    result = sweep_here(rounded, coin_mean, "n", [4, 9], bound=lambda n: n, pairs=3)
    assert "--bound loss=" in " ".join(str(result).split())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"bound": {"regret": max}}, "rho=NAME, loss=NAME or n=NAME"),
        ({"bound": {"n": max, "rho": max}}, "takes one function"),
        ({"bound": {"loss": max}}, "needs a loss"),
        ({"bound": {"n": max}, "by": None}, "a second --over"),
        ({"bound": {"n": max}, "rho": None}, "Give --rho"),
        ({"bound": {"n": lambda n: n}}, "The bound failed"),
    ],
)
def test_a_bad_bound_is_refused_before_any_run(options, words):
    with pytest.raises(RepauditError, match=words):
        by_width(**options)


@pytest.mark.slow
def test_the_command_takes_rho_as_the_parameter_and_its_record_verifies(write):
    file = write(ROUNDED_MEAN + "def enough(rho):\n    return 50 / rho**2\n")
    flags = ["--over", "n=100,1000", "--over", "rho=0.2,0.1", "--bound", "n=enough"]
    assert run(["sweep", file, *flags, "--pairs", "200", "--json", "out.json"]) == 0
    section = repaudit.load("out.json").sweep
    assert section.complexity is not None
    assert (section.bounded, section.bounds) == ("n", pytest.approx([1_250] * 2 + [5_000] * 2))
    assert repaudit.verify("out.json").problems == []

"""Hunts over a Simplex or a Box, and the way of a vector to the user's code."""

import math
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

import repaudit
from repaudit.cli import run
from repaudit.commands.hunt.run import hunt_in
from repaudit.commands.hunt.spaces import BoxSpace, SimplexSpace
from repaudit.commands.records import problems_in
from repaudit.engine.audit.checkpoints import Interrupted
from repaudit.errors import RepauditError
from repaudit.families import Box, Simplex
from repaudit.record.literals import Vector, is_literal, value_of
from repaudit.record.result import to_json
from repaudit.studies.options import open_study
from tests.hunt.support import differs_at_its_rate, hunt_here

AUDITS = Path(__file__).parents[2] / "audits"
HEAVY_HITTERS = """
import numpy as np
from repaudit.families import Box, Simplex

n, rho = 10**6, 0.1
family = {"p": Simplex(100)}

def sample(n, rng, p):
    p *= 2
    return rng.multinomial(n, p / 2) / n

def algorithm(shares):
    return set(np.flatnonzero(shares > 0.25).tolist())

def loss(found, p):
    return float(p.max() > 0.3 and not found)
"""


def shares(n, rng, p):
    return rng.multinomial(n, p) / n


def means(n, rng, p):
    return p + rng.normal(size=p.size) / n**0.5


def heavy_hitters(data):
    return set(np.flatnonzero(data > 0.25).tolist())


# Each of these is found in the first of many rounds. benchmarks/hunt.py has the rates.
@pytest.mark.parametrize("k", [5, 100])
def test_a_fixed_threshold_is_shown_in_a_few_plain_numbers(k):
    result = hunt_here(heavy_hitters, shares, {"p": Simplex(k)})
    assert result.verdict == "refuted" and problems_in(result) == []
    p = np.array(result.parameters["p"])
    assert abs(p - 0.25).min() < 0.002 and len(set(p)) <= 3
    assert f"on shares(p={Vector(p.tolist())!r})" in " ".join(str(result).split())


def test_simplifying_keeps_and_rounds_the_one_coordinate_that_matters():
    masses, accepted = np.random.default_rng(0).dirichlet(np.ones(100)) * (1 - 0.01503), []
    masses[0] += masses[60]
    masses[60] = 0.01503

    def accepts(point):
        accepted.extend([point] * any(abs(mass - 0.015) < 4e-5 for mass in point))
        return point in accepted

    SimplexSpace(Simplex(100), 10**6).simplify(Vector(masses.tolist()), accepts)
    assert repr(accepted[-1]) == "np.array([0.985, 0.015] + [0.0] * 98)"


@pytest.mark.parametrize(
    ("space", "algorithm", "margin"),
    [
        (Simplex(30), lambda d: d[17] > 0.93, lambda p: p[17] - 0.93),
        (Simplex(3), lambda d: int(d.argmax()), lambda p: np.diff(np.sort(p))[-1]),
        (Simplex(8), lambda d: np.ptp(d) > 0.02, lambda p: np.ptp(p) - 0.02),
        (Simplex(8), lambda d: np.count_nonzero(d), lambda p: p[p > 0].min()),
        (Box(1, 0, 1), lambda d: d[0] > 0.3, lambda p: p[0] - 0.3),
        (Box(50, -1, 2), lambda d: d[31] > 0.37, lambda p: p[31] - 0.37),
        (Box(2, [0, 5], [1, 9]), lambda d: d.sum() > 6.3, lambda p: p.sum() - 6.3),
    ],
)
def test_corners_ties_and_rare_outcomes_are_found_and_shrunk(space, algorithm, margin):
    result = hunt_here(algorithm, shares if isinstance(space, Simplex) else means, {"p": space})
    p = np.array(result.parameters["p"])
    assert result.verdict == "refuted" and abs(margin(p)) < 0.003 and len(set(p)) <= 3


def test_a_vector_is_searched_beside_other_keys():
    def sample(n, rng, p, w, mode="a", gate=0.0):
        return means(n, rng, p)[0] + w[1], mode == "a" and gate > 0.6

    family = {"p": Simplex(4), "w": Box(2, 0, 1), "mode": ["a", "b"], "gate": (0.0, 1.0)}
    result = hunt_here(lambda data: data[1] and data[0] > 0.9, sample, family, 100_000)
    found = result.parameters
    assert result.verdict == "refuted" and abs(found["p"][0] + found["w"][1] - 0.9) < 0.003


def test_a_list_a_mean_loss_and_an_instance_are_hunted_over_vectors():
    family = {"p": Simplex(4)}
    listed = hunt_here(lambda data: int(data.argmax()), shares, family, list=2)
    assert listed.verdict == "refuted" and np.ptp(sorted(listed.parameters["p"])[-3:]) < 0.003

    claim = {"rho": None, "accuracy": {"mean": 0.5, "within": (0, 1)}}
    costly = hunt_here(lambda data: 0, shares, family, loss=lambda k, p: p.max() - p[k], **claim)
    assert costly.verdict == "refuted" and max(costly.parameters["p"][1:]) > 0.5

    def shuffled(n, rng, instance):
        return shares(n, rng, instance)

    drawn = hunt_here(heavy_hitters, shuffled, family, instance=lambda rng, p: rng.permutation(p))
    assert drawn.verdict == "refuted" and problems_in(drawn) == []


@pytest.mark.parametrize("as_means", [False, True])
def test_coins_that_are_certain_at_a_corner_are_no_broken_sampler(as_means):
    def coins(n, rng, p):
        return rng.binomial(n, p) / (n if as_means else 1)

    result = hunt_here(lambda data: 0, coins, {"p": Box(60, 0, 1)}, 800, rho=0.5)
    assert result.verdict == "not-refuted"


def test_a_sampler_that_returns_the_vector_itself_is_broken():
    result = hunt_here(lambda data: 0, lambda n, rng, p: p, {"p": Box(3, 0, 1)}, 200, rho=0.5)
    assert result.verdict == "invalid"


@pytest.mark.parametrize("declared", [Simplex(2), Simplex(57), Box(3, [-1, 0.11, 5], [0, 0.19, 9])])
def test_every_point_that_is_tried_lies_in_the_set(declared):
    is_simplex, rng = isinstance(declared, Simplex), np.random.default_rng(0)
    space = (SimplexSpace if is_simplex else BoxSpace)(declared, 10**6)
    points = space.landmarks(range(space.size))
    for k in range(100):
        ends = space.corner(rng), space.anywhere(rng, evenly=k % 2)
        points.extend([*ends, middle := space.between(*ends, rng.random())])
        space.simplify(middle, lambda each: points.append(each) or rng.random() < 0.3)
    low, high = (0, 1) if is_simplex else (declared.low, declared.high)
    assert np.all((np.array(points) >= low) & (np.array(points) <= high))
    assert not is_simplex or np.abs(np.sum(points, axis=1) - 1).max() < 1e-13
    assert all(value_of(repr(point)) == point for point in points[::10])


@pytest.mark.slow
def test_a_claim_that_is_just_true_on_a_whole_simplex_is_seldom_refuted():
    """A hunt may refute it 5% of the time. This fails by chance once in a million, at most."""
    hunts, options = 24, {"rho": 0.5, "confidence": 0.9, "max_pairs": 30, "replay": False, "n": 1}
    options["family"] = {"p": Simplex(3)}

    def sample(n, rng, p):
        return rng.random(), 0.5

    with open_study("hunt", differs_at_its_rate, sample, options, in_place=True) as study:
        claims = (replace(study.request, seed=seed) for seed in range(hunts))
        results = [hunt_in(replace(study, request=claim), 200) for claim in claims]
    assert sum(r.verdict == "refuted" for r in results) <= binom.isf(1e-6, hunts, 0.05)
    assert all(math.fsum(a.rule.refute_error for a in r.audits) <= 0.05 for r in results)


@pytest.mark.parametrize(
    ("space", "words"),
    [
        ("Simplex(1)", "from 2 up to"),
        ("Simplex(2.5)", "whole number"),
        ("Simplex(10**9)", "limit of 1,000"),
        ("Box(0, 0, 1)", "from 1 up to"),
        ("Box(1_001, 0, 1)", "limit of 1,000"),
        ("Box(2, 1, 0)", "nothing to search"),
        ("Box(2, [0, 1], 1)", "nothing to search"),
        ("Box(2, 0, [1, 2, 3])", "a list of d = 2"),
        ("Box(2, 0, math.inf)", "finite number"),
        ("Box(2, math.nan, 1)", "finite number"),
        ("Box(2, 0, 10**400)", "finite number"),
        ("Box(2, '0', 1)", "finite number"),
    ],
)
def test_a_set_that_cannot_be_searched_is_refused(space, words):
    with pytest.raises(RepauditError, match=words):
        eval(space)


@pytest.mark.slow
def test_a_bad_set_in_a_file_gets_one_message(write, capsys):
    assert run(["hunt", write(HEAVY_HITTERS.replace("Simplex(100)", "Box(3, 1, 0)"))]) == 2
    said = capsys.readouterr().err
    assert "Box(3, 1, 0) has nothing to search" in said and "Traceback" not in said


@pytest.mark.parametrize(
    "text",
    [
        *("np.array([0] * 10**9)", "np.array([0] * 2000)", "np.array([0] * 999 + [1] * 999)"),
        *("np.array(['a'])", "np.array([1e999])", "np.array(open('x'))", "np.zeros([1])"),
    ],
)
def test_only_a_short_list_of_numbers_is_read_as_a_vector(text):
    assert not is_literal(text)
    assert type(value_of("[np.array([1] + [0.5] * 2)]")[0]) is Vector


@pytest.mark.slow
def test_the_command_and_the_record_give_an_array_though_the_file_has_no_family(write, capsys):
    file = write(HEAVY_HITTERS.replace("family =", "unused ="))
    hunt = repaudit.hunt(file, family={"p": Simplex(100)}, json="hunt.json", jobs=1)
    line = str(hunt).splitlines()[-1]
    assert "'p=np.array([" in line and len(line) < 250
    assert run([*shlex.split(line)[1:], "--json", "check.json", "--jobs", "1"]) == 1
    assert repaudit.load("check.json").evidence == hunt.audits[-1].evidence
    assert repaudit.verify("check.json", replay=file, jobs=1).status == "replayed"
    found = repaudit.verify("hunt.json", replay=file, fresh=file, jobs=1)
    assert found.status == "replayed" and found.fresh.verdict == "refuted"


@pytest.mark.slow
def test_a_list_for_a_key_of_the_family_arrives_as_an_array(write):
    result = repaudit.check(write(HEAVY_HITTERS), parameters={"p": [1, 0]}, jobs=1)
    assert (result.verdict, result.loss) == ("certified", 0) and problems_in(result) == []


def test_a_stopped_hunt_ends_as_if_it_never_was(folder):
    calls, family = [], {"p": Simplex(40)}

    def stopping(data):
        calls.append(data)
        if len(calls) in stops:
            raise KeyboardInterrupt
        return heavy_hitters(data)

    stops = ()
    whole = hunt_here(stopping, shares, family)
    stops = [len(calls) + k for k in (30, 300, whole.search.runs + 6)]
    for _ in stops:
        with pytest.raises(Interrupted):
            hunt_here(stopping, shares, family, json="out.json", resume=True)
        assert repaudit.verify("out.json").problems == []
    assert to_json(hunt_here(stopping, shares, family, json="out.json", resume=True)) == to_json(
        whole
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "settings", "verdict"),
    [
        ("uniformity", {}, "not-refuted"),
        ("uniformity", {"fixed": True}, "refuted"),
        ("fixed_grid", {}, "refuted"),
        ("fixed_grid", {"shifted": True}, "not-refuted"),
    ],
)
def test_the_verdicts_of_our_audits(name, settings, verdict):
    """The sound ones have rho below 0.06, where a refutation of 0.1 has a chance below 1e-4."""
    result = repaudit.hunt(AUDITS / f"{name}.py", parameters=settings, budget=1_000, jobs=1)
    assert result.verdict == verdict and repaudit.verify(result).ok

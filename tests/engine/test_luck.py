"""The check `luck`, on worlds that have some luck of their own beside what they may share.

Every algorithm rounds the mean of its answers. As measured, its pairs all but never differ. With
fresh luck a mistaken one differs more than nine times in ten, and an honest one as rarely as
before. For a claim of 0.3 a wrong verdict has a chance below 1e-4.
"""

import copy
import functools
import itertools
import random
import sys

import numpy as np
import pytest

from tests.engine.support import check_here, named

CALLS = 40
TAPE = np.random.default_rng(0).normal(size=CALLS)
ROWS = np.random.default_rng(1).normal(size=(300, 2)).tolist()


class World:
    """`draw(world, what the algorithm passed)` is its luck, apart from a trace of its own."""

    def __init__(self, rng, draw, start=None):
        self.own, self.draw, self.start = rng, draw, start
        self.clock = itertools.count()

    def reset(self, number):
        if self.start:
            self.start(self, number)

    def pull(self, given=None):
        return self.draw(self, given) + self.own.normal(0, 1e-9)


def audit(draw, start=None, passes=lambda rng: None, role="environment", **options):
    def algorithm(world, rng):
        world.reset(int(rng.integers(1_000)))
        mean = np.mean([world.pull(passes(rng)) for _ in range(CALLS)])
        return round(mean / 0.01 - rng.random())

    world = {role: lambda n, rng: World(rng, draw, start)}
    return check_here(algorithm, **world, **{"n": CALLS, "rho": 0.3, **options})


def keeps(make):
    return lambda world, number: setattr(world, "kept", make(number))


def from_a_local(world, given):
    rng = np.random.default_rng(given)
    return rng.normal()


def restarts_numpy(world, number):
    np.random.seed(7)


def restarts_random(world, number):
    world.kept = random.Random(number)


def restarts_in_place(world, number):
    world.kept = world.kept if hasattr(world, "kept") else np.random.RandomState()
    world.kept.seed(number)


def of_kept(world, _):
    return world.kept.normal()


def a_number(rng):
    return int(rng.integers(1_000))


FROM_R = {
    "a lent generator": {"draw": lambda _, rng: rng.normal(), "passes": lambda rng: rng},
    "a lent method": {"draw": lambda _, normal: normal(), "passes": lambda rng: rng.normal},
    "a child of r": {"draw": lambda _, rng: rng.normal(), "passes": lambda rng: rng.spawn(1)[0]},
    "a number that seeds a local": {"draw": from_a_local, "passes": a_number},
    "a number that seeds an attribute": {"draw": of_kept, "start": keeps(np.random.default_rng)},
    "a number that seeds `random`": {"draw": lambda w, _: w.kept.gauss(), "start": restarts_random},
    "a number that seeds in place": {"draw": of_kept, "start": restarts_in_place},
}
FIXED = {
    "a seed at each reset": {"draw": of_kept, "start": keeps(lambda _: np.random.default_rng(7))},
    "a global seed": {"draw": lambda *_: np.random.normal(), "start": restarts_numpy},
}


class Policy:
    def __init__(self, rng):
        self.rng = rng

    def act(self):
        return self.rng.normal()


def act(rng):
    return rng.normal()


HONEST = {
    "a policy that is called back": {
        "draw": lambda _, policy: policy(),
        "passes": lambda rng: lambda: rng.normal(),
    },
    "a partial policy": {
        "draw": lambda _, policy: policy(),
        "passes": lambda rng: functools.partial(act, rng),
    },
    "a list of policies": {
        "draw": lambda _, policies: policies[0](),
        "passes": lambda rng: [lambda: rng.normal()],
    },
    "an agent": {"draw": lambda _, agent: agent.act(), "passes": Policy},
    "an action from r": {"draw": lambda _, action: action, "passes": act},
    "a generator that is lent and not used": {"draw": lambda *_: 0, "passes": lambda rng: rng},
    "the means of many arms": {"draw": lambda _, arm: ROWS[arm % 300][0], "passes": a_number},
    "a population": {"draw": lambda world, _: world.own.choice(TAPE) / 1e6},
}


@pytest.mark.slow
@pytest.mark.parametrize("role", ["environment", "sample"])
@pytest.mark.parametrize("name", FROM_R)
def test_luck_from_r_fails(name, role):
    result = audit(**FROM_R[name], role=role)
    assert (result.checks["luck"], named(result, "error")) == ("failed", {"shared-luck"})


@pytest.mark.slow
@pytest.mark.parametrize("name", FIXED)
def test_fixed_luck_fails_unless_it_is_declared(name):
    result = audit(**FIXED[name])
    assert (result.checks["luck"], named(result, "error")) == ("failed", {"shared-luck"})
    assert audit(**FIXED[name], independent_rows=False).checks["luck"] == "declared"


@pytest.mark.parametrize("name", ["a lent generator", "a number that seeds an attribute"])
def test_no_declaration_excuses_luck_from_r(name):
    assert audit(**FROM_R[name], independent_rows=False).checks["luck"] == "failed"


@pytest.mark.parametrize("role", ["environment", "sample"])
@pytest.mark.parametrize("name", HONEST)
def test_an_honest_world_passes_with_no_second_test(name, role):
    result = audit(**HONEST[name], role=role)
    assert (result.checks["luck"], "shared-luck" in named(result)) == ("passed", False)
    assert result.runs <= 2 * result.pairs + 3


def test_an_estimate_is_held_to_the_upper_end_of_its_interval():
    result = audit(**FROM_R["a lent generator"], rho=None, pairs=20)
    assert (result.verdict, named(result, "error")) == ("invalid", {"shared-luck"})


@pytest.mark.slow
def test_shared_luck_that_begins_after_many_calls_is_seen():
    def algorithm(pull, rng):
        return [pull(rng) for _ in range(400)][-1]

    def world(n, rng):
        clock = itertools.count(1)
        return lambda lent: (rng if next(clock) < 400 else lent).random()

    assert check_here(algorithm, environment=world, rho=0.3).checks["luck"] == "failed"


def test_a_data_set_may_be_batched_from_r_and_may_not_draw_its_outcomes_from_it():
    class Cohort:
        def __init__(self, n, rng):
            self.ages = rng.normal(0, 1e-6, n)

        def batch(self, rng):
            return rng.choice(self.ages, 20)

        def outcomes(self, rng):
            return rng.normal(self.ages)

    def luck(method):
        def algorithm(cohort, rng):
            return round(method(cohort, rng).mean() / 0.01 - rng.random())

        result = check_here(algorithm, lambda n, rng: Cohort(n, rng), n=CALLS, rho=0.3)
        return result.checks["luck"], "shared-luck" in named(result)

    assert (luck(Cohort.batch), luck(Cohort.outcomes)) == (("passed", False), ("failed", True))


def test_a_part_that_gets_no_stand_in_may_not_draw_from_r():
    def world(n, rng):
        part = World(rng, lambda *_: np.random.normal())
        return lambda: [*range(20), part]

    result = check_here(lambda parts: round(parts()[-1].pull(), 3), environment=world, rho=0.3)
    assert (result.checks["luck"], named(result, "error")) == ("failed", {"shared-luck"})


def test_a_run_that_fails_with_fresh_luck_is_no_pass():
    def draw(world, rng):
        assert rng.normal() == draw.expected
        return 0

    def passes(rng):
        draw.expected = copy.deepcopy(rng).normal()
        return rng

    result = audit(draw, passes=passes)
    assert (result.checks["luck"], result.verdict == "certified") == ("not-made", False)


def test_nor_is_a_run_that_turns_tracing_off():
    result = audit(lambda *_: sys.settrace(None) or 0)
    assert (result.checks["luck"], result.verdict == "certified") == ("not-made", False)


@pytest.mark.slow
@pytest.mark.parametrize(("noise", "outcome"), [(1, "failed"), (1e-6, "passed")])
def test_a_data_set_may_draw_from_a_global_generator_only_if_the_claim_bears_it(noise, outcome):
    class Augmented:
        def __init__(self, n, rng):
            self.x = rng.normal(0, 1e-6, n)

        def __getitem__(self, k):
            return self.x[k] + np.random.normal(0, noise)

    def algorithm(data, rng):
        return round(np.mean(list(data)) / 0.01 - rng.random())

    result = check_here(algorithm, lambda n, rng: Augmented(n, rng), n=CALLS, rho=0.3)
    assert (result.checks["luck"], result.verdict == "certified") == (outcome, outcome == "passed")


def test_a_plain_sample_costs_no_run():
    result = check_here(len, lambda n, rng: [{"x": x} for x in rng.random(n)], n=30, pairs=3)
    assert (result.checks["luck"], result.runs) == ("not-applicable", 6)

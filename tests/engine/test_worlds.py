"""Samples that draw as they are used, and environments.

Two independent worlds give equal sequences of 60 coin flips with a chance of 2**-60, so the tests
that count differing pairs cannot fail by chance.
"""

import functools
import random
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import repaudit
from repaudit.commands.check.report import document
from tests.engine.support import check_here, named

AUDITS = Path(__file__).parents[2] / "audits"
FLIPS = 60


class Coin:
    def __init__(self, draw):
        self.draw = draw

    def flip(self):
        return self.draw() < 0.5


class OfNumpy:
    def __init__(self, seed):
        self.seed = seed
        np.random.seed(seed)

    def flip(self):
        return np.random.rand() < 0.5


class OfRandom:
    def __init__(self, seed, after=0):
        self.seed, self.wait = seed, after

    def flip(self):
        self.wait -= 1
        return self.wait < 0 and random.random() < 0.5


class OfScipy(OfNumpy):
    def flip(self):
        from scipy import stats

        return stats.bernoulli.rvs(0.5)


class Own:
    def __init__(self, rng):
        self.rng = rng

    def reset(self, seed=None):
        self.rng = np.random.default_rng(seed)

    def flip(self):
        return self.rng.random() < 0.5


class Lends(Own):
    def flip(self, rng):
        return rng.random() < 0.5


def flips(coin):
    return [bool(coin.flip()) for _ in range(FLIPS)]


def seeds_its_world(coin, seed):
    coin.reset(seed)
    return flips(coin)


def replaces_the_generator(coin, rng):
    coin.rng = rng
    return flips(coin)


def lends_its_generator(coin, rng):
    return [coin.flip(rng) for _ in range(FLIPS)]


def seeds_numpy(coin, seed):
    np.random.seed(seed)
    return flips(coin)


GLOBAL = {
    "numpy": lambda n, seed: OfNumpy(seed),
    "random": lambda n, seed: OfRandom(seed),
    "random, late": lambda n, seed: OfRandom(seed, after=20),
    "scipy": lambda n, seed: OfScipy(seed),
    "a bound method": lambda n, seed: Coin(np.random.random),
}


@pytest.mark.parametrize("world", GLOBAL.values(), ids=GLOBAL)
def test_a_sample_that_draws_later_from_a_global_generator_is_invalid(world):
    result = check_here(flips, world, rho=0.2, n=FLIPS)
    assert (result.verdict, named(result, "error")) == ("invalid", {"shared-luck"})


@pytest.mark.parametrize("algorithm", [flips, seeds_numpy])
@pytest.mark.parametrize("world", GLOBAL.values(), ids=GLOBAL)
def test_an_environment_has_its_own_luck_in_a_global_generator(world, algorithm):
    result = check_here(algorithm, environment=world, pairs=5)
    assert (result.disagreements, result.drawn_most) == (5, FLIPS)
    assert "seeded-world" in named(result, "note")
    assert not named(result, "error", "warning")


def test_a_function_or_an_endless_generator_is_a_world():
    def endless(n, rng):
        while True:
            yield np.random.random()

    for algorithm, world in [
        (lambda pull: [pull() for _ in range(9)], lambda n, rng: lambda: rng.random()),
        (lambda stream: [next(stream) for _ in range(9)], endless),
    ]:
        result = check_here(algorithm, environment=world, pairs=3)
        assert (result.disagreements, result.drawn_most, result.parting.median) == (3, 9, 0)


def test_the_algorithms_global_draws_stay_shared_however_many_the_world_makes():
    def world(n, rng):
        return lambda: [(np.random.random(), random.random()) for _ in range(rng.integers(9))]

    def algorithm(step):
        return [(step(), np.random.normal(), random.random())[1:] for _ in range(30)]

    assert check_here(algorithm, environment=world, pairs=5).disagreements == 0


@pytest.mark.parametrize("as_sample", [True, False])
@pytest.mark.parametrize(
    ("algorithm", "world"),
    [
        (replaces_the_generator, lambda n, rng: Own(rng)),
        (lends_its_generator, lambda n, rng: Lends(rng)),
        (flips, lambda n, rng: Own(np.random.default_rng(0))),
    ],
)
def test_luck_that_both_runs_share_is_an_error(algorithm, world, as_sample):
    result = check_here(algorithm, **{"sample" if as_sample else "environment": world}, rho=0.2)
    # A sample that has nothing but a fixed seed is also the same every time, which is seen first.
    name = "repeated-sample" if as_sample and algorithm is flips else "shared-luck"
    assert (result.verdict, named(result, "error")) == ("invalid", {name})


def test_a_seed_from_r_is_refused_in_a_sample_and_mixed_in_an_environment():
    def world(n, rng):
        return Own(rng)

    assert named(check_here(seeds_its_world, world, rho=0.2), "error") == {"shared-luck"}
    result = check_here(seeds_its_world, environment=world, pairs=5)
    assert result.disagreements == 5
    assert "seeded-world" in named(result, "note")


class Seeded(Own):
    def __init__(self, seed, p=0.5):
        self.rng, self.p = np.random.default_rng(seed), p

    def flip(self):
        return self.rng.random() < self.p


class DrawsAhead:
    def __init__(self, rng):
        self.rng = rng
        self.start(rng.integers(2**31))

    def start(self, number):
        self.flips = (np.random.default_rng(number).random(FLIPS) < 0.5).tolist()

    def flip(self):
        return self.flips.pop()


@pytest.mark.parametrize("maker", [Seeded, functools.partial(Seeded, p=0.4)])
def test_a_class_may_be_handed_out_as_the_world(maker):
    def audit(algorithm):
        return check_here(algorithm, environment=lambda n, rng: maker, pairs=3)

    mixed = audit(lambda make, seed: flips(make(seed)))
    assert (mixed.disagreements, named(mixed, "error", "warning")) == (3, set())
    assert named(audit(lambda make, rng: flips(make(rng))), "error") == {"shared-luck"}


def test_luck_from_a_generator_that_is_made_and_dropped():
    def restarts(coin, rng):
        coin.start(int(rng.integers(1_000)))
        return flips(coin)

    def audit(algorithm):
        return check_here(algorithm, environment=lambda n, rng: DrawsAhead(rng), pairs=3)

    assert named(audit(restarts), "error") == {"shared-luck"}
    assert not named(audit(flips), "error", "warning")


@pytest.mark.parametrize(
    ("algorithm", "errors"),
    [
        (lambda coin, rng: (rng.random(FLIPS) < coin.p).tolist(), {"shared-luck"}),
        (lambda coin, seed: [flips(Seeded(seed)), coin.flip()][0], {"shared-luck"}),
        (lambda coin: (coin.rng.random(FLIPS) < coin.p).tolist(), set()),
        (lambda coin, seed: flips(Seeded(seed, p=0.01 + np.mean(flips(coin)))), set()),
    ],
)
def test_simulating_the_true_world_from_r_is_an_error_and_a_fitted_model_is_not(algorithm, errors):
    result = check_here(algorithm, environment=lambda n, rng: Seeded(rng), pairs=2)
    assert named(result, "error") == errors


def test_worlds_that_are_often_equal_by_chance_are_not_accused():
    class Rare(DrawsAhead):  # Half of the pairs are equal, and 22 worlds with a chance of 5e-4.
        def __init__(self, n, rng):
            self.flips = (rng.random(n) < 0.35 / n).tolist()

    for seed in range(6):
        result = check_here(
            flips, environment=lambda n, rng: Rare(n, rng), n=FLIPS, pairs=1, seed=seed
        )
        assert not named(result, "error")


def test_a_sample_with_a_generator_of_its_own_is_not_accused():
    result = check_here(flips, lambda n, rng: Own(rng), pairs=5)
    assert (result.disagreements, named(result, "error", "warning")) == (5, set())


def test_a_data_set_may_be_shuffled_from_r():
    class Rows:
        def __init__(self, x):
            self.x = x

        def batch(self):
            return self.x[np.random.default_rng(0).permutation(len(self.x))[:8]]

    result = check_here(
        lambda rows: rows.batch().sum(), lambda n, rng: Rows(rng.normal(size=n)), pairs=3
    )
    assert not named(result, "error", "warning")


def lake(n, rng):
    return gym.make("FrozenLake-v1", desc=["FFFFF", "FFFFF", "FFSFF", "FFFFF", "FFFFF"])


@pytest.mark.parametrize("seeded", [True, False])
@pytest.mark.slow
def test_gymnasium_slips_independently_and_samples_actions_from_r(seeded):
    def walk(env, seed):
        env = gym.wrappers.RecordEpisodeStatistics(env)
        env.reset(seed=seed if seeded else None)
        actions = [env.action_space.sample() for _ in range(FLIPS)]
        return {"actions": actions, "states": [env.step(action)[0] for action in actions]}

    def audit(part):
        return check_here(walk, environment=lake, output=lambda both: both[part], pairs=3)

    states = audit("states")
    assert (states.disagreements, audit("actions").disagreements) == (3, 0)
    assert states.evidence == audit("states").evidence
    assert not named(states, "error", "warning")


@pytest.mark.slow
@pytest.mark.parametrize("resets_ours", [False, True])
def test_an_agent_that_trains_on_its_own_copy_of_the_world_is_not_certified(resets_ours):
    def walk(env, seed):
        own = gym.make(env.spec)
        own.reset(seed=seed)
        if resets_ours:
            env.reset()
        return [own.step(0)[0] for _ in range(FLIPS)]

    result = check_here(walk, environment=lake, rho=0.2)
    assert (result.checks["luck"], named(result, "error")) == ("failed", {"shared-luck"})


class Spaces(gym.Env):
    observation_space = gym.spaces.Discrete(2)

    def __init__(self, action_space):
        self.action_space = action_space

    def step(self, action):
        return int(self.np_random.integers(2)), 0.0, False, False, {}


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("seeds", [(), ("reset",), ("actions",), ("reset", "actions")])
def test_what_the_audit_seeds_or_mixes_is_named(seeds, nested):
    def world(n, rng):
        space = gym.spaces.Discrete(9)
        return Spaces(gym.spaces.Dict(move=space) if nested else space)

    def agent(env, seed):
        env.reset(seed=seed if "reset" in seeds else None)
        if "actions" in seeds:
            env.action_space.seed(seed)
        return env.action_space.sample(), env.step(0)[1]

    result = check_here(agent, environment=world, pairs=2)
    said = "\n".join(line.text for line in document(result).lines)
    assert ("`action_space`" in said) == ("actions" not in seeds)
    assert ("`reset()`" in said) == ("reset" not in seeds)
    assert ("mixed" in said) == ("reset" in seeds)
    assert not named(result, "error", "warning")


@pytest.mark.slow
def test_a_vector_environment_is_seeded_and_samples_actions_from_r():
    def lakes(n, rng):
        return gym.vector.SyncVectorEnv([lambda: lake(n, rng)] * 2)

    def act(envs, seed):
        envs.reset(seed=seed)
        return [(envs.single_action_space.sample(), envs.action_space.sample()) for _ in range(30)]

    result = check_here(act, environment=lakes, pairs=3)
    assert (result.disagreements, named(result, "error", "warning")) == (0, set())


def test_the_name_of_a_world_is_not_one():
    (finding,) = check_here(flips, environment=lambda n, rng: "FrozenLake-v1").findings
    assert "Return the world itself" in finding.message


def test_the_report_counts_calls_and_says_where_sequences_part():
    def algorithm(pull):
        return {"arms": [0] * 11 + [pull()], "name": "fixed"}

    result = check_here(algorithm, environment=lambda n, rng: rng.random, pairs=4, n=12)
    text = "\n".join(line.text for line in document(result).lines)
    assert "A run made 1 call to its environment" in text
    assert "first part at position 11" in text
    assert "n = 12" in text
    assert repaudit.verify(result).ok


@pytest.mark.parametrize(
    ("calls", "said"),
    [(lambda first: 2_000, ", 2,000 calls"), (lambda first: 2_000 - first, "up to 2,000 calls")],
)
def test_the_scope_and_the_citable_sentence_give_the_calls(calls, said):
    def algorithm(pull):
        return sum(pull() for _ in range(calls(pull() < 0.5) - 1))

    # All 20 runs make the same number of calls with a chance of 2e-6.
    result = check_here(algorithm, environment=lambda n, rng: rng.random, n=5, pairs=10)
    assert f"{said} a run (given n = 5)" in document(result).lines[1].text
    assert f"{said} a run (given n = 5)" in document(result).sentence


def test_the_name_counts_only_without_a_sample(write):
    path = write(
        """
        environment = "staging"
        def sample(n, rng): return rng.random(n)
        def algorithm(data): return len(data)
        """
    )
    assert check_here(path, pairs=2).audited.used == []
    with pytest.raises(repaudit.RepauditError, match="Give only one"):
        check_here(flips, lake, environment=lake)
    with pytest.raises(repaudit.RepauditError, match="has no rows"):
        check_here(lambda draw: draw(3), environment=lake)


@pytest.mark.slow
@pytest.mark.parametrize("control", ["passed", "unmoved"])
def test_the_control_changes_what_a_world_answers(control):
    def best_arm(pull):
        totals = [sum(pull(arm) for _ in range(20)) for arm in range(2)]
        return int(np.argmax(totals)) if control == "passed" else 1

    def arms(n, rng):
        return lambda arm: rng.normal(arm * 10)

    assert repaudit.check(best_arm, environment=arms, rho=0.4).guards.control == control


@pytest.mark.slow
def test_torchs_global_generator_is_kept_apart_too():
    torch = pytest.importorskip("torch")

    def algorithm(step):
        return [(step(), torch.rand(1).item()) for _ in range(30)]

    def audit(column):
        options = {"output": lambda rows: [row[column] for row in rows], "pairs": 3}
        return check_here(algorithm, environment=lambda n: lambda: torch.rand(1).item(), **options)

    assert (audit(0).disagreements, audit(1).disagreements) == (3, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("bandit.py", "certified"),
        ("bandit.py:ucb1", "refuted"),
        ("frozen_lake.py", "certified"),
        ("frozen_lake.py:greedy", "refuted"),
    ],
)
def test_our_audits(name, verdict):
    result = repaudit.check(f"{AUDITS / name}")
    assert (result.verdict, named(result, "error", "warning")) == (verdict, set())
    assert repaudit.verify(result, replay=AUDITS / name.partition(":")[0]).ok


@pytest.mark.slow
@pytest.mark.parametrize("answer", ["DRAWN[arm, self.time]", "int(COINS[arm][self.time])"])
def test_rewards_drawn_once_at_the_top_level_are_named_in_the_scope(answer, write):
    path = write(f"""
        import numpy as np
        DRAWN = np.random.default_rng(7).normal(size=(2, 300))
        COINS = (DRAWN > 0).tolist()
        class World:
            time = 0
            def pull(self, arm):
                self.time += 1
                return {answer}
        def environment(n, rng):
            return World()
        def algorithm(world, n):
            return np.argmax([sum(world.pull(arm) for _ in range(n)) for arm in range(2)])
    """)
    result = repaudit.check(path, n=100, rho=0.5)
    assert "shared-luck" in named(result, "warning")
    assert all("luck that runs may share" in line for line in str(result).splitlines()[:2])

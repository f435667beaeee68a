"""`instance(rng)`, and the hint for a sampler that draws its own."""

from pathlib import Path

import numpy as np
import pytest

import repaudit
from repaudit import RepauditError
from repaudit.commands.calibrate.fits import PilotStreams
from repaudit.engine.audit.plan import plan_audit
from repaudit.engine.streams import FIRST
from repaudit.studies.options import open_study
from repaudit.testing import assert_replicable
from tests.engine.support import ROUNDED_MEAN, check_here, named, rounded_mean

COINS = Path(__file__).parents[2] / "audits" / "random_coins.py"
ON_INSTANCES = ROUNDED_MEAN.replace("p=0.5", "instance").replace("< p", "< instance")
ON_INSTANCES += "\ndef instance(rng, top=1.0):\n    return top * rng.random()\n"


def instance(rng, top=1.0):
    return top * rng.random()


def flips(n, rng, instance):
    return rng.random(n) < instance


def test_both_runs_and_the_loss_of_a_pair_share_an_instance_that_no_other_pair_has():
    seen = []

    def sample(n, rng, instance):
        return instance + rng.random(n) * 1e-9

    def loss(result, instance=None):
        seen.append(instance)
        return abs(result - instance)

    result = check_here(lambda data: data[0], sample, instance=instance, loss=loss, n=5, pairs=30)
    assert seen[::2] == seen[1::2] and len(set(seen)) == 30 and result.loss < 1e-9
    assert "mean over instances from instance(top=1.0)" in str(result)


def test_dealt_samples_share_an_instance_and_hidden_dependence_is_still_found():
    options = {"instance": instance, "rho": 0.2, "n": 400}
    honest = check_here(rounded_mean, flips, **options)
    assert (honest.verdict, honest.checks["dealing"]) == ("certified", "passed")

    def balanced(n, rng, instance):
        return rng.permutation(n) < n * instance

    narrow = check_here(rounded_mean, balanced, parameters={"width": 0.02}, **options)
    assert narrow.verdict == "invalid"


def test_a_run_that_changes_its_instance_changes_no_other():
    def sample(n, rng, instance):
        instance += 1
        return instance + rng.random(n) * 1e-9

    result = check_here(
        lambda data: data[0].round(3), sample, instance=lambda rng: rng.random(1), n=5, pairs=20
    )
    assert result.disagreements == 0 and not named(result, "error", "warning")


def test_a_world_has_an_instance_and_may_not_take_its_luck_from_it():
    def honest(n, rng, instance):
        return lambda: rng.random() < instance

    def lucky(n, instance):
        return lambda: instance.random() < 0.5

    def algorithm(env, rng, width):
        return rounded_mean(np.array([env() for _ in range(100)]), rng, width)

    def audit(environment, instance, width):
        options = {"environment": environment, "instance": instance, "rho": 0.3}
        return check_here(algorithm, parameters={"width": width}, **options)

    assert audit(honest, instance, 1).verdict == "certified"
    assert "shared-luck" in named(audit(lucky, lambda rng: rng, 0.02), "error")


def test_the_pilot_of_a_calibration_has_other_instances_than_the_audit():
    def both(subject):
        return [subject.sample(1, each(FIRST, 3)) for each in (subject.streams, PilotStreams(0))]

    options = {"instance": instance, "replay": False}
    with open_study("check", max, lambda n, instance: instance, options, in_place=True) as study:
        one, other = study.session.call(both, plan_audit(study.session, study.request).job)
    assert one != other


@pytest.mark.parametrize(
    ("algorithm", "sample", "options", "said"),
    [
        (lambda data, instance: 0, flips, {}, "`algorithm` has the parameter `instance`"),
        (lambda data, instance=1: 0, flips, {}, "`algorithm` has the parameter `instance`"),
        (max, flips, {"output": lambda result, instance: 0}, "`output` has the parameter"),
        (max, lambda n, rng: rng.random(n), {}, "that has the parameter `instance`"),
        (max, flips, {"instance": None}, r"Add `def instance\(rng\):`"),
        (max, flips, {"instance": lambda rng, k: 0}, "needs `k`"),
    ],
)
def test_bad_input(algorithm, sample, options, said):
    with pytest.raises(RepauditError, match=said):
        check_here(algorithm, sample, **{"instance": instance, **options})


def test_an_instance_with_randomness_of_its_own_is_invalid():
    result = check_here(max, flips, instance=lambda rng: np.random.default_rng().random(), pairs=5)
    assert result.verdict == "invalid" and "`instance` gave two different" in str(result)


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (ROUNDED_MEAN + "def instance(rng): raise ValueError", {}),
        (ON_INSTANCES.replace("rng, instance)", "rng, instance=0.5)"), {}),
        (ON_INSTANCES + "instance = 'mine'", {"instance": 0.5}),
        (ON_INSTANCES.replace("width=0.5", "width=0.5, instance=0"), {"instance": 0.5}),
    ],
)
def test_the_word_may_mean_something_else_or_be_set(write, text, settings):
    plain = check_here(write(ROUNDED_MEAN, "plain.py"), pairs=10)
    result = check_here(write(text), parameters=settings, pairs=10)
    assert result.evidence == plain.evidence and "mean over" not in str(result)


def regression(n, rng, drawn):
    X = rng.normal(size=(n, 3))
    return X, X @ (rng.normal(size=3) if drawn else np.ones(3)) + rng.normal(size=n)


def bandit(n, rng, drawn):
    mean = rng.random() if drawn else 0.5
    return lambda: mean + rng.normal()


@pytest.mark.parametrize("drawn", [True, False])
@pytest.mark.parametrize(
    "sample",
    [
        lambda n, rng, drawn: rng.random((n, 4)) < (rng.random(4) if drawn else 0.3),
        lambda n, rng, drawn: rng.binomial(n, rng.random(4) if drawn else [0.3] * 4),
        lambda n, rng, drawn: rng.lognormal(5 * rng.random() * drawn, size=n),
        regression,
        bandit,
    ],
)
def test_a_sampler_that_draws_its_own_instance_is_told_so(sample, drawn):
    """Chance gives the hint less than once in a million."""
    given = {"environment" if sample is bandit else "sample": sample}
    result = check_here(
        lambda data: data() if callable(data) else data,
        **given,
        parameters={"drawn": drawn},
        rho=0.1,
    )
    assert result.verdict == "refuted" and ("own-instance" in named(result)) == drawn


@pytest.mark.slow
def test_the_coins_are_certified_and_the_record_resumes_and_replays(folder):
    options = {"json": "r.json", "resume": True, "jobs": 1}
    assert repaudit.check(COINS, max_pairs=20, **options).verdict == "inconclusive"
    result = repaudit.check(COINS, max_pairs=2_000, **options)
    assert result.verdict == "certified" and not named(result, "warning")
    assert repaudit.verify("r.json", replay=COINS, jobs=1).status == "replayed"


@pytest.mark.slow
def test_the_settings_of_an_instance_can_be_varied(write):
    file, options = write(ON_INSTANCES), {"jobs": 1, "rho": 0.3, "replay": False}
    cases = repaudit.check(file, over={"top": [0.5, 1.0]}, **options)
    assert cases.verdict == "certified" and repaudit.verify(cases).ok
    assert "mean over instances from instance(top in" in str(cases)
    swept = repaudit.sweep(file, over={"top": [0.5, 1.0]}, pairs=10, jobs=1, replay=False)
    assert swept.verdict == "estimated" and repaudit.verify(swept).ok
    narrow = {"parameters": {"width": 0.02}, "family": {"top": (0.0, 1.0)}}
    hunted = repaudit.hunt(file, **narrow, **options)
    assert hunted.verdict == "refuted" and "mean over instances" in str(hunted)
    assert repaudit.verify(hunted).ok


@pytest.mark.slow
def test_an_assertion_takes_an_instance():
    result = assert_replicable(rounded_mean, flips, instance=instance, rho=0.4, jobs=1)
    assert "mean over instances" in str(result)


@pytest.mark.slow
def test_every_coin_refuses_an_algorithm_for_many_coins():
    with pytest.raises(RepauditError, match="other than n numbers"):
        repaudit.check(COINS, every_coin=True, accuracy={}, jobs=1)


SHARING = """
import numpy as np

n, rho, KEPT, BUFFER = 400, 0.3, {}, np.zeros(400)

def instance(rng):
    KEPT["drawn"] = p = rng.uniform(0.2, 0.8)
    return p

def sample(n, rng, instance, reused=False):
    KEPT["sampled"] = instance
    flips = BUFFER[:n] if reused and n <= 400 else np.zeros(n)
    flips[:] = rng.random(n) < instance
    return flips

def algorithm(data, rng):
    return round(data.mean() * 2 + rng.random())

def peeks(data, key="drawn"):
    return round(KEPT[key] if abs(data.mean() - KEPT[key]) < 0.1 else data.mean(), 2)

def peeks_as_it_draws(draw):
    return peeks(draw(400))
"""
IN_A_WORLD = """
n, rho, KEPT = 400, 0.3, {}

def instance(rng):
    return rng.uniform(0.2, 0.8)

def environment(n, rng, instance):
    KEPT["p"] = instance
    return lambda: rng.binomial(n, instance) / n

def algorithm(env, rng):
    return round(env() * 2 + rng.random())

def peeks(env):
    return round(KEPT["p"] if abs(env() - KEPT["p"]) < 0.1 else -1, 2)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "entry", "settings"),
    [
        (SHARING, "peeks", {"key": "drawn"}),
        (SHARING, "peeks", {"key": "sampled", "reused": True}),
        (SHARING, "peeks_as_it_draws", {}),
        (IN_A_WORLD, "peeks", {}),
    ],
    ids=["from instance", "from sample", "draw", "world"],
)
def test_an_algorithm_that_reads_its_instance_from_a_global_is_invalid(
    write, text, entry, settings
):
    result = repaudit.check(f"{write(text)}:{entry}", parameters=settings)
    assert (result.verdict, named(result, "error")) == ("invalid", {"leaked-instance"})
    assert result.checks["replay"] == "failed" and repaudit.verify(result).ok


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "settings"),
    [(SHARING, {}), (SHARING, {"reused": True}), (IN_A_WORLD, {})],
    ids=["sample", "one buffer", "world"],
)
def test_an_instance_that_is_kept_and_never_read_does_no_harm(write, text, settings):
    assert repaudit.check(write(text), parameters=settings).verdict == "certified"

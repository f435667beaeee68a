import itertools
import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from repaudit.algorithms import above, bounds, choose, ranking, top_k
from repaudit.errors import RepauditError
from tests.algorithms.laws import assert_frequency, disagreements

MODELS = {"ridge": 0.3, "lasso": 0.1, ("forest", 100): 0.5, 7: -0.6}
DECISIONS = [
    lambda scores, rng: choose(scores, 0.4, rng),
    lambda scores, rng: top_k(scores, 2, 0.4, rng),
    lambda scores, rng: ranking(scores, 0.4, rng),
    lambda scores, rng: above(scores, 0.2, 0.4, rng),
]


def seeded(seed=0):
    return np.random.default_rng(seed)


def differing(decide, first, second, trials):
    def run(scores):
        return lambda rng: np.array(decide(scores, rng))

    return disagreements(run(first), run(second), trials)


@pytest.mark.slow
@pytest.mark.parametrize("scores", [MODELS, list(MODELS.values())], ids=["dict", "array"])
def test_the_law_of_choose_is_the_softmax(scores):
    rng, trials = seeded(), 6000
    wins = Counter(choose(scores, 0.4, rng) for _ in range(trials))
    keys = MODELS if scores is MODELS else range(4)
    for key, p in zip(keys, softmax(np.array(list(MODELS.values())) / 0.4), strict=True):
        assert_frequency(wins[key], trials, p)


def test_rankings_and_their_heads_follow_plackett_luce():
    rng, trials, weights = seeded(), 4000, np.array([1, 2, 4])
    orders = Counter(tuple(ranking(np.log(weights), 1, rng)) for _ in range(trials))
    for a, b, c in itertools.permutations(range(3)):
        p = weights[a] / 7 * weights[b] / (weights[b] + weights[c])
        assert_frequency(orders[a, b, c], trials, p)
    for seed in range(20):
        order = ranking(MODELS, 1, seeded(seed))
        assert top_k(MODELS, 2, 1, seeded(seed)) == set(order[:2])
        assert choose(MODELS, 1, seeded(seed)) == order[0]


@pytest.mark.parametrize(("gap", "other"), [(-0.2, 0.2), (0.5, 1.5)])
def test_two_candidates_disagree_as_often_as_their_softmaxes_differ(gap, other):
    hits = differing(lambda scores, rng: choose(scores, 0.5, rng), [0, gap], [0, other], 3000)
    exact = expit(other / 0.5) - expit(gap / 0.5)
    assert_frequency(hits, 3000, exact)
    assert exact <= bounds.choose_disagreement(spread=other - gap, temperature=0.5)


def test_the_cut_of_above_is_uniform_and_shared():
    rng = seeded()
    sets = Counter(frozenset(above([0.9, 1.15, 1.3, 0.7], 1, 0.5, rng)) for _ in range(2000))
    expected = {(2,): 0.2, (1, 2): 0.5, (0, 1, 2): 0.3}
    assert set(sets) == set(map(frozenset, expected))
    for kept, p in expected.items():
        assert_frequency(sets[frozenset(kept)], 2000, p)
    assert above(2, 1, 0.5, rng) is True
    assert above(np.float32(1), 1, 0, rng) is False
    assert above({"a": 0}, 1, 0.5, rng) == set()


@pytest.mark.parametrize("decide", DECISIONS)
def test_neither_the_order_nor_the_container_matters(decide):
    for seed in range(10):
        shuffled = dict(list(MODELS.items())[i] for i in seeded(seed).permutation(4))
        series = pd.Series(list(shuffled.values()), index=list(shuffled))
        assert decide(shuffled, seeded(seed)) == decide(MODELS, seeded(seed))
        assert decide(series, seeded(seed)) == decide(MODELS, seeded(seed))
        by_position = {np.int64(2): 0.2, 1.0: 0.3, 0: 0.1}
        assert decide(by_position, seeded(seed)) == decide([0.1, 0.3, 0.2], seeded(seed))


def test_a_key_keeps_its_noise_when_others_come_and_go():
    for seed in range(20):
        first, second = seeded(seed), seeded(seed)
        more = ranking({"boosting": 0.2, **MODELS}, 1, first)
        assert [key for key in more if key != "boosting"] == ranking(MODELS, 1, second)
        assert first.random() == second.random()


def test_the_noise_is_the_same_in_another_process():
    call = "ranking({'a': 0, frozenset('xyz'): 1e-9, 'b': 0, 'c': 0}, 1, np.random.default_rng(5))"
    code = f"import numpy as np; from repaudit.algorithms import *; print(*map(len, {call}))"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    here = eval(call, {"ranking": ranking, "np": np})
    assert printed.stdout.decode().split() == [str(len(key)) for key in here]
    assert ranking(dict.fromkeys("abcdef", 0), 1, seeded(5)) == list("dacefb")


def test_no_noise_is_the_plain_decision_on_every_seed():
    for seed in range(5):
        assert ranking([1, 3, 3, 2], 0, seeded(seed)) == [1, 2, 3, 0]
        assert choose({"b": 1, "a": 1}, 0, seeded(seed)) == "a"


def test_ties_between_huge_scores_are_still_broken_at_random():
    rng = seeded()
    assert_frequency(sum(choose([1e20, 1e20], 1, rng) for _ in range(200)), 200, 0.5)


@pytest.mark.parametrize("decide", DECISIONS)
@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ({"a": 1, "b": np.nan}, "candidate 'b' is NaN"),
        ([0, -np.inf], "candidate 1 is infinite"),
        ([], "no candidates"),
        ({}, "no candidates"),
        (pd.Series([1, 2], index=["a", "a"]), "Two candidates are called 'a'"),
        ({object(): 1, "a": 2}, "no name that two runs share"),
        ({"a": [1, 2], "b": [2, 3]}, "one number for each"),
        (pd.DataFrame({"a": [1]}), "not a table"),
        (["a", "b"], "real numbers"),
        (pd.Series([1, None], dtype="Float64"), "missing entries"),
    ],
)
def test_bad_scores_are_named(decide, scores, message):
    with pytest.raises(RepauditError, match=message):
        decide(scores, seeded())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: choose([1, 2], -1, seeded()), "temperature must be a finite number >= 0"),
        (lambda: choose([1, 2], 1, 7), "rng must be"),
        (lambda: top_k([1, 2], 3, 1, seeded()), "k = 3 is more than the number of candidates, 2"),
        (lambda: top_k([1, 2], 0, 1, seeded()), "k must be"),
        (lambda: above([1, 2], 1, -1, seeded()), "width must be"),
        (lambda: above(np.nan, 1, 1, seeded()), "is NaN"),
    ],
)
def test_bad_settings_are_named(call, message):
    with pytest.raises(RepauditError, match=message):
        call()

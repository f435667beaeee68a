"""A replicable bandit: batched elimination with shared random thresholds, beside UCB1.

The idea is that of Esfandiari, Kalavasis, Karbasi, Krause, Mirrokni and Velegkas, Replicable
Bandits (2023). The batches and thresholds are chosen for this horizon, and are not their
constants. The output is the whole sequence of arms, and the loss is its regret for each pull.
The claim is that sequences seldom differ, and that the mean regret is at most 30/sqrt(n).

    repaudit check audits/bandit.py         certified
    repaudit check audits/bandit.py:ucb1    refuted: the sequences part within a few pulls
"""

import numpy as np

MEANS = np.array([0.2, 0.45, 0.8])
GAPS = MEANS.max() - MEANS

n = 20_000
rho = 0.2
accuracy = {"mean": lambda n: 30 / n**0.5, "within": (0, 1)}


class Bandit:
    arms = len(MEANS)

    def __init__(self, rng):
        self.rng = rng

    def pull(self, arm, times=1):
        """The total reward of that many pulls."""
        return self.rng.binomial(times, MEANS[arm])


def environment(n, rng):
    return Bandit(rng)


def algorithm(bandit, rng, n, batches=3, first_batch=1_000):
    thresholds = rng.uniform(0.5, 1, batches) * 0.5 ** np.arange(batches)
    active, played = np.arange(bandit.arms), []
    for batch, threshold in enumerate(thresholds):
        times = min(first_batch * 2**batch, (n - len(played)) // len(active))
        if len(active) == 1 or times == 0:
            break
        means = np.array([bandit.pull(arm, times) / times for arm in active])
        played += np.repeat(active, times).tolist()
        leader, active = active[means.argmax()], active[means >= means.max() - threshold]
    bandit.pull(leader, n - len(played))
    return np.concatenate([played, np.full(n - len(played), leader)])


def ucb1(bandit, n):
    pulls, rewards, played = np.zeros(bandit.arms), np.zeros(bandit.arms), []
    for t in range(n):
        arm = t if t < bandit.arms else np.argmax(rewards / pulls + np.sqrt(2 * np.log(t) / pulls))
        pulls[arm] += 1
        rewards[arm] += bandit.pull(arm)
        played.append(arm)
    return np.array(played)


def loss(played):
    return GAPS[played].mean()

"""What the joint claims cost, in pairs. These are counts, so the machine's speed does not matter.

python benchmarks/claims.py [SEEDS] [family | accuracy | coins]
"""

import sys
from statistics import fmean

from measuring import report

import repaudit

CLAIM = {"n": 10_000, "rho": 0.1}
COINS = [0.01, 0.1, 0.3, 0.5, 0.9]


def sample(n, rng, p=0.5):
    return rng.random(n) < p


def algorithm(data, rng, width=0.12):
    offset = rng.uniform(0, width)
    return offset + width * round((data.mean() - offset) / width)


def loss(result, p):
    return abs(result - p)


def family(seeds):
    together = apart = 0
    for seed in seeds:
        together += certified(seed, over={"p": COINS}).pairs
        apart += sum(certified(seed, parameters={"p": p}).pairs for p in COINS)
    report("Pairs for a family of 5 / its audits made apart", together / apart, "<= 1")


def accuracy(seeds):
    claim, both, slower = {"eps": 0.08, "delta": 0.02, "loss": loss}, 0, 0
    for seed in seeds:
        both += certified(seed, **claim).runs
        slower += max(certified(seed).runs, certified(seed, **claim, rho=None).runs)
    report("Runs for rho and accuracy / the slower half alone", both / slower, "<= 1")


def coins(seeds):
    pairs = [certified(seed, every_coin=True).pairs for seed in seeds]
    print(f"Pairs on every coin: {fmean(pairs):,.0f} on average, {max(pairs):,} at most")
    report("The most / 45,000", max(pairs) / 45_000, "<= 1")


def certified(seed, **options):
    result = repaudit.check(algorithm, sample, seed=seed, **CLAIM | options)
    assert result.verdict == "certified", str(result)
    return result


if __name__ == "__main__":
    count, *chosen = sys.argv[1:] or [3]
    for measure in (family, accuracy, coins):
        if not chosen or measure.__name__ in chosen:
            measure(range(int(count)))

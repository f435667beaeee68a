"""A simulation of 10 to 1,000 workers, using the real dispatcher and the real stopping rule.

The claim is rho <= 0.01 and the truth is 0.005. A pair's time is log-normal with sigma 0.5, and
each worker has a speed of its own between 0.7 and 1.3. Messages and the replay take no time.
"""

import heapq

import numpy as np

from repaudit.engine.workers.batching import Batcher
from repaudit.stats import SequentialTest

RHO, TRUTH, BUDGET, AUDITS = 0.01, 0.005, 20_000, 40


def simulate(workers, rng):
    """The time that one worker would take, the time taken, and pairs used and started."""
    scores, costs = rng.random(BUDGET) < TRUTH, rng.lognormal(0, 0.5, BUDGET)
    test = SequentialTest(RHO, certify_error=0.025, refute_error=0.025)
    batcher = Batcher(0, BUDGET, (), batch_seconds=0)
    idle, running, finished = list(rng.uniform(0.7, 1.3, workers)), [], set()
    now = started = 0
    while test.decision is None and test.pairs < BUDGET:
        likely = test.fewest_to_certify()
        sure = min(likely, test.fewest_to_refute())
        while idle and (span := batcher.next_batch(test.pairs, workers, sure, likely)):
            speed, started = idle.pop(), started + 1
            heapq.heappush(running, (now + costs[span[0]] / speed, span[0], speed))
        now, pair, speed = heapq.heappop(running)
        idle.append(speed)
        finished.add(pair)
        while test.pairs in finished and test.add([float(scores[test.pairs])]):
            pass
    return costs[: test.pairs].sum(), now, test.pairs, started


if __name__ == "__main__":
    print(
        "| Workers | Speed-up | Pairs used | Pairs wasted | Wasted share |\n|---|---|---|---|---|"
    )
    for workers in (10, 30, 100, 300, 1_000):
        audits = [simulate(workers, np.random.default_rng(audit)) for audit in range(AUDITS)]
        alone, together, used, started = np.mean(audits, axis=0)
        wasted = f"{started - used:,.0f} | {1 - used / started:.0%}"
        print(f"| {workers:,} | {alone / together:.1f} | {used:,.0f} | {wasted} |")

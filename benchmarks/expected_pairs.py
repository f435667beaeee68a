"""Expected pairs to a verdict, at confidence 0.95 and a budget of 200 / rho.

Every figure is an exact sum over all paths. For the last two columns,
`pip install pytest-probability==0.3.0`: they come from its own sequential gate.
"""

import math

from repaudit.stats import exact_outcome

ERROR = 0.025


def wald_limit(rho, truth):
    """The pairs that a test tuned to the true rate would need."""
    divergence = (1 - truth) * math.log((1 - truth) / (1 - rho))
    divergence += truth * math.log(truth / rho) if truth else 0
    return math.log(1 / ERROR) / divergence


def pytest_probability_runs(rho, truth, budget):
    try:
        from pytest_probability.plugin import Gate, StatsConfig
    except ImportError:
        return None
    gate = Gate("rate", StatsConfig(level=1 - 2 * ERROR), min_rate=1 - rho, runs=budget)
    return gate.as_sequential().expected_runs(budget, 1 - truth)


def main():
    print("claim  true rho  repaudit  Wald's limit  pytest-probability  ratio")
    for rho in (0.1, 0.05, 0.01):
        budget = round(200 / rho)
        for truth in (0, rho / 2, 2 * rho):
            ours = exact_outcome(
                rho, truth, certify_error=ERROR, refute_error=ERROR, max_pairs=budget
            ).expected_pairs
            theirs = pytest_probability_runs(rho, truth, budget)
            beside = f"{theirs:18.0f}  {ours / theirs:5.2f}" if theirs else "     not installed"
            print(f"{rho:5}  {truth:8}  {ours:8.0f}  {wald_limit(rho, truth):12.0f}  {beside}")
    print("\nWith the true rho exactly at the claim:")
    for rho in (0.1, 0.05, 0.01):
        outcome = exact_outcome(
            rho, rho, certify_error=ERROR, refute_error=ERROR, max_pairs=round(200 / rho)
        )
        print(f"{rho:5}  certified {outcome.certified:.1%}, refuted {outcome.refuted:.1%}")
    print("\nChance to certify a claim of 0.1:")
    for truth in (0.05, 0.07, 0.08, 0.09):
        outcome = exact_outcome(0.1, truth, certify_error=ERROR, refute_error=ERROR, max_pairs=2000)
        print(f"true rho {truth}: {outcome.certified:.1%}")


if __name__ == "__main__":
    main()

"""A user's program, on public names alone. It prints what it found as JSON."""

import json

import numpy as np

import repaudit
from repaudit import algorithms, grids, outputs, paper, problems, stats, tables, testing
from repaudit.algorithms import bounds
from repaudit.certificate import Verification
from repaudit.record import FORMAT, Finding, Result, load


def sample(n, rng, p=0.5):
    return rng.random(n) < p


def rounded_mean(data, rng):
    return algorithms.round_to_grid(np.array([data.mean()]), 0.5, rng)


def figures(result):
    assert isinstance(result, Result) and result.format == FORMAT
    counts = [result.verdict, result.pairs, result.disagreements, result.low, result.high]
    return [*counts, result.evidence.digest]


def main():
    found = {}
    claim = {"n": 400, "rho": 0.3, "seed": "a text", "jobs": 1}

    result = repaudit.check(rounded_mean, sample, parameters={"p": 0.3}, **claim)
    result.save("saved.json")
    found["check"] = figures(load("saved.json"))
    found["frame"] = result.to_frame()["pairs"].tolist()
    found["assertion"] = figures(testing.assert_replicable(rounded_mean, sample, **claim))
    found["debug"] = [x.tolist() for x in repaudit.debug(rounded_mean, sample, pair=3, **claim)]
    rare = testing.assert_probability_at_most(lambda rng: rng.random() < 0.05, 0.3, seed=0)
    found["event"] = [rare.verdict, rare.trials, rare.occurrences, rare.low, rare.high]

    verification = repaudit.verify(result)
    assert isinstance(verification, Verification)
    found["verify"] = [verification.ok, verification.status]
    invalid = repaudit.load("invalid.json")
    assert not invalid and all(isinstance(each, Finding) for each in invalid.findings)
    try:
        repaudit.load("table.csv")
    except repaudit.RepauditError:
        found["refuses a table as a record"] = True

    grid = grids.load_grid("grid.json")
    found["grid"] = [grid.sha256, grid.round([5.0, 40.0], np.random.default_rng(0))]

    problem = problems.axes(2)
    h = algorithms.strongly_convex_erm(
        algorithms.mean_loss(),
        problem.sample(10_000, np.random.default_rng(0)),
        np.random.default_rng(1),
        rho=0.3,
        mu=1,
        gradient_bound=2,
        rule="moment",
    )
    found["learner"] = h.tolist()
    found["bound"] = bounds.rounding_disagreement(distance=0.01, a=1.0, d=2)
    found["interval"] = list(stats.clopper_pearson(3, 100, low_error=0.025, high_error=0.025))
    found["statement"] = paper.STATEMENTS["3.12"].id

    first, second = (outputs.capture({"w": np.arange(3.0), "k": {1, k}}) for k in (2, 3))
    found["outputs"] = [outputs.digest(first).hex(), outputs.difference(first, second) is None]
    table = tables.load_table("table.csv", target="label")
    found["table"] = [table.rows, table.columns, table.sha256]
    print(json.dumps(found, indent=2))


if __name__ == "__main__":
    main()

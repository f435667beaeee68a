"""How often the default intervals from one table cover the value for its population.

The product plans each audit, splits the rows, works out the intervals and names the winner. Only
the fits are made here, since starting workers for each of many tables would take hours.

The population has ten standard normal features and a noisy label that treats the first five and
the last five alike. So a model of the first five and its twin, of the last five, are exactly equal.

Run with `python benchmarks/table_intervals.py`.
"""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.datasets import load_breast_cancer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import repaudit
from repaudit.commands.compare.answers import answers
from repaudit.commands.compare.summary import conclude
from repaudit.engine.scoring.means import SHARE, approximate_mean
from repaudit.record.comparison import Round
from repaudit.tables import load_table, plan_resampling

ROWS, TABLES, FRESH_PAIRS, FRESH_PROBES, SEEDS = 300, 200, 1_500, 1_000, 100
FIRST_FIVE, LAST_FIVE = slice(0, 5), slice(5, 10)


def population(rows, rng):
    x = rng.standard_normal((rows, 10))
    signal = sum(x[:, k] + x[:, k + 1] / 2 + x[:, k + 2] * x[:, k + 3] / 2 for k in (0, 5))
    return x, (signal + rng.standard_normal(rows) > 0).astype(int)


def linear(x, y, seed):
    return LogisticRegression(solver="liblinear").fit(x, y).predict


def tree(x, y, seed):
    return DecisionTreeClassifier(random_state=seed).fit(x, y).predict


def booster(x, y, seed):
    import lightgbm

    settings = {"objective": "binary", "num_leaves": 7, "min_data_in_leaf": 5, "learning_rate": 0.2}
    settings |= {"max_bin": 31, "seed": seed, "num_threads": 1, "force_col_wise": True}
    model = lightgbm.train(settings | {"verbose": -1}, lightgbm.Dataset(x, y), num_boost_round=20)
    return lambda probes: model.predict(probes, num_threads=1) > 0.5


def one_round(model, columns, first, second, probes, seed):
    """The churn and the mean error rate of two fits that share a seed."""
    one, other = (model(x[:, columns], y, seed)(probes[0][:, columns]) for x, y in (first, second))
    return np.mean(one != other), np.mean([one != probes[1], other != probes[1]])


def true_values(model, n, pairs, rng):
    """Churn and error on the population, from samples and probes that are all fresh."""
    draws = ([population(size, rng) for size in (n, n, FRESH_PROBES)] for _ in range(pairs))
    return np.mean([one_round(model, FIRST_FIVE, *parts, k) for k, parts in enumerate(draws)], 0)


class Design:
    """What `check` or `compare` does by default with a table of this many rows."""

    def __init__(self, command, rows):
        frame = pd.DataFrame({"x": np.arange(rows), "y": np.arange(rows) % 2})
        models = dict.fromkeys("ab", DummyClassifier())
        subject = models if command is repaudit.compare else models["a"]
        self.record = record = command(subject, data=frame, target="y", replay=False)
        self._resampling = plan_resampling(
            load_table(frame),
            mode=record.resample,
            n=record.n,
            probes=record.probes,
            pairs_needed=None,
            pairs_wanted=record.pairs,
            order=np.random.default_rng(0),
        )

    def rounds(self, models, x, y, rng):
        """For each model with its columns, the churn and the error of each round."""
        found = []
        for pair in range(self.record.pairs):
            parts = [(x[rows], y[rows]) for rows in self._resampling.rows(pair, rng)]
            seed = int(rng.integers(2**31))
            found.append([one_round(*model, *parts, seed) for model in models])
        return np.swapaxes(found, 0, 1)

    def compared(self, *models):
        """The record of a comparison of two models that had these rounds."""
        audits = [
            audit._with(rounds=[Round([float(churn > 0)], [churn], loss) for churn, loss in rounds])
            for audit, rounds in zip(self.record.audits, np.array(models).tolist(), strict=True)
        ]
        return conclude(self.record._with(audits=audits))


def winner(comparison):
    name, found, _ = answers(comparison)[0].partition(" is steadiest:")
    return name if found else None


def simulate(design, models, tables, fresh_pairs, rng):
    """For each model and figure, the share of tables in which its interval covered the truth.

    Under `compare`, each model is also set against its twin and against the next model.
    """
    record, tallies = design.record, defaultdict(list)
    truths = [true_values(model, record.n, fresh_pairs, rng) for model in models]
    sides = (FIRST_FIVE, LAST_FIVE) if record.kind == "compare" else (FIRST_FIVE,)
    fitted = [(model, side) for side in sides for model in models]
    for _ in range(tables):
        rounds = design.rounds(fitted, *population(record.table.rows, rng), rng)
        for k, (model, truth) in enumerate(zip(models, truths, strict=True)):
            found = {
                name: covers(approximate_mean(Counter(values), record, SHARE), value)
                for name, values, value in zip(("churn", "loss"), rounds[k].T, truth, strict=True)
            }
            if record.kind == "compare":
                twins = design.compared(rounds[k], rounds[k + len(models)])
                found |= differences(twins, "twin", (0, 0))
                following = (k + 1) % len(models)
                others = design.compared(rounds[k], rounds[following])
                found |= differences(others, "next", truths[following] - truth)
                found["a winner between twins"] = winner(twins) is not None
            for name, happened in found.items():
                tallies[name, model.__name__].append(happened)
    return {key: np.mean(each) for key, each in tallies.items()}


def differences(comparison, rival, truths):
    both = zip(comparison.differences, truths, strict=True)
    return {f"{each.measure}, against its {rival}": covers(each, truth) for each, truth in both}


def covers(figure, truth):
    return figure.low <= truth <= figure.high


def walk_through(seeds):
    """The share of seeds on which the manual's logistic model is named steadier than its tree."""

    def logistic(x, y, seed):
        return make_pipeline(StandardScaler(), LogisticRegression(C=0.1)).fit(x, y).predict

    x, y = load_breast_cancer(return_X_y=True)
    design, models = Design(repaudit.compare, len(y)), [(tree, slice(30)), (logistic, slice(30))]
    every = (design.rounds(models, x, y, np.random.default_rng(seed)) for seed in range(seeds))
    return np.mean([winner(design.compared(*rounds)) == "b" for rounds in every])


def main():
    rng, models = np.random.default_rng(0), (linear, tree, booster)
    for command in (repaudit.check, repaudit.compare):
        design = Design(command, ROWS)
        found, record = simulate(design, models, TABLES, FRESH_PAIRS, rng), design.record
        print(f"\n{record.kind}: {TABLES} tables of {ROWS} rows, n = {record.n}, ", end="")
        print(f"{record.probes} probe rows, {record.pairs} rounds")
        print(f"{'':<28}", *(f"{model.__name__:>8}" for model in models))
        for name in dict.fromkeys(name for name, _ in found):
            shares = (f"{found[name, model.__name__]:8.1%}" for model in models)
            print(f"{name:<28}", *shares, flush=True)
    print(f"\nThe walk-through names its logistic model on {walk_through(SEEDS):.0%} of seeds.")


if __name__ == "__main__":
    with config_context(assume_finite=True, skip_parameter_validation=True):
        main()

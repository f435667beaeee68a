"""How often the approximate intervals cover the truth, and what `compare` costs.

Run `python benchmarks/churn.py`, or name one part: `coverage`, `fits` or `manual`.
"""

import functools
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from measuring import REPAUDIT, command, report, seconds

import repaudit
from repaudit.engine.scoring.means import SHARE, approximate_mean

ROUNDS, SIZES = 30_000, (10, 30, 100)
AUDITS = Path(__file__).parents[1] / "audits"
COUNTED = """
import os
from sklearn.linear_model import SGDClassifier

def sample(n, rng):
    x = rng.normal(size=(n, 3))
    return x, x[:, 0] + rng.normal(size=n) > 0

def algorithm(data, seed):
    os.write(log, f"{seed} {data[0].sum()!r}\\n".encode())
    return SGDClassifier(random_state=seed).fit(*data)

log = os.open(os.environ["FITS_LOG"], os.O_WRONLY | os.O_APPEND)
"""


def normal(n, rng):
    return rng.normal(size=n)


def threshold(data, rng, s=0.0, collapses=0.0):
    cut = np.mean(data) + s * rng.normal() + 9 * (np.ravel(data)[0] % 1 < collapses)
    return lambda x: np.ravel(x) > cut


def error_rate(model):
    """Against the label x > 0, on a grid."""
    x = np.linspace(-1, 1, 401)
    return np.mean(model(x) != (x > 0))


def coverage():
    """The rounds of one long comparison are cut into short ones. The truth is the mean of all."""
    models = {
        "plain": threshold,
        "noisy": functools.partial(threshold, s=0.1),
        "collapsing": functools.partial(threshold, collapses=0.01),
    }
    options = {"sample": normal, "pairs": ROUNDS, "probes": 100, "replay": False}
    found = repaudit.compare(models, n=100, vary="both", loss=error_rate, **options)
    rare = repaudit.compare(threshold, n=100, replace=0.01, **options)
    plain, noisy, collapsing, seldom = (
        np.array([each.change[0] for each in audit.rounds]) for audit in found.audits + rare.audits
    )
    losses = [np.array([each.loss for each in audit.rounds]) for audit in found.audits]
    print(f"{'Coverage of 95% intervals, by rounds':<44}", *(f"{size:>6}" for size in SIZES))
    for name, values in {
        "churn": plain,
        "churn of under one probe row in a round": seldom,
        "paired difference in churn": noisy - plain,
        "loss": losses[0],
        "paired difference in loss": losses[1] - losses[0],
        "churn, where 1 fit in 100 collapses": collapsing,
    }.items():
        shares = []
        for size in SIZES:
            runs = map(Counter, values.reshape(-1, size))
            means = [approximate_mean(each, found, SHARE.difference) for each in runs]
            shares.append(np.mean([each.low <= values.mean() <= each.high for each in means]))
        print(f"{name:<44}", *(f"{share:6.1%}" for share in shares), flush=True)


def fits():
    """The algorithm itself writes down each fit, so this counts those of the guards too."""
    with tempfile.TemporaryDirectory() as folder:
        file, log = Path(folder, "counted.py"), Path(folder, "fits.log")
        file.write_text(COUNTED)
        os.environ["FITS_LOG"] = str(log)
        for replay in (False, True):
            log.write_text("")
            found = repaudit.compare(
                file, vary="data,seed,both", compare="predictions", replay=replay
            )
            assert found.verdict == "estimated", found
            made = log.read_text().splitlines()
            what = "with the replay" if replay else "with --no-replay"
            report(f"Fits for each of 30 rounds, {what}", len(made) / found.pairs, "<= 4")
            report("  different ones", len(set(made)) / found.pairs, "3")
            assert len(made) <= 4 * found.pairs


def manual():
    command(sys.executable, AUDITS / "write_tables.py")()
    models = [AUDITS / "models" / f"{name}.py" for name in ("logistic", "forest", "boosting")]
    flags = ["--target", "visited", "-n", 2000, "--vary", "data,seed,both"]
    before = sum(os.times()[2:4])
    took = seconds(
        command(*REPAUDIT, "compare", *models, "--data", AUDITS / "data/visits.csv", *flags)
    )
    report("The manual's comparison / two minutes", took / 120, "<= 1")
    report(
        "  its CPU time / two minutes of two cores", (sum(os.times()[2:4]) - before) / 240, "<= 1"
    )


if __name__ == "__main__":
    parts = {"coverage": coverage, "fits": fits, "manual": manual}
    for part in sys.argv[1:] or parts:
        parts[part]()

"""A constant is perfectly replicable, so the audited learners must also be shown to learn."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from repaudit.algorithms import Network

AUDITS = Path(__file__).parents[2] / "audits"


@pytest.mark.parametrize(
    ("name", "options", "trivial"),
    [
        ("nonconvex", {"rho": 0.1}, np.zeros(2)),
        ("strongly_convex", {"rho": 0.1}, np.zeros(3)),
        ("convex", {}, np.zeros(5)),
        ("network", {}, Network(np.array([[1.0, 1.0], [-1.0, -1.0]]), np.ones(2))),
    ],
)
def test_learner_halves_the_trivial_loss(name, options, trivial):
    audit, rng = runpy.run_path(str(AUDITS / f"{name}.py")), np.random.default_rng(0)
    results = [
        audit["algorithm"](audit["sample"](audit["n"], rng), rng, **options) for _ in range(41)
    ]
    # If one run in ten missed the mark, the median would with probability 4e-11.
    assert np.median([audit["loss"](result) for result in results]) < audit["loss"](trivial) / 2

"""Honest audit files in ordinary styles. None may be accused, or be told anything false.

The claim is rho <= 0.5, which is far from each subject's rho. The confidence alone puts the chance
of a wrong verdict under 1 in 2,000.
"""

import pytest

import repaudit
from tests.engine.support import ZOO, named

HONEST = sorted(path.stem for path in (ZOO / "honest").glob("*.py") if path.stem != "helpers")
NOT_REPLICABLE = {"lightgbm_regressor", "plain_mean", "random_forest"}

# The warnings and notes that are true of a subject. It may get no other.
TRUE_OF = {
    "standard_library_only": {"global-rng"},
    "lasso_support": {"global-rng"},
    "correlation_graph": {"constant-output"},
    "heavy_hitters": {"constant-output"},
    "grid_search": {"constant-output", "ignores-data"},
    "text_classifier": {"constant-output"},
    "xgboost_top_feature": {"constant-output"},
    "torch_training_loop": {"global-rng"},
    "plain_mean": {"ignores-randomness"},
}


def test_the_zoo_is_large_and_its_tables_name_its_subjects():
    assert len(HONEST) >= 60
    assert NOT_REPLICABLE | TRUE_OF.keys() <= set(HONEST)


@pytest.mark.slow
@pytest.mark.parametrize("name", HONEST)
def test_an_honest_subject_is_not_accused(name, folder):
    if name.startswith("torch"):
        pytest.importorskip("torch")
    result = repaudit.check(ZOO / "honest" / f"{name}.py", rho=0.5, confidence=0.999)
    assert result.verdict == ("refuted" if name in NOT_REPLICABLE else "certified"), str(result)
    assert named(result) <= TRUE_OF.get(name, set()), str(result)

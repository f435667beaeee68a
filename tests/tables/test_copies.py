"""Copied rows are refused in every mode, and rows that repeat by chance are not."""

import numpy as np
import pandas as pd
import pytest

from repaudit.errors import RepauditError
from repaudit.tables import load_table, plan_resampling


def measured(rng, rows=60):
    return pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc")).assign(
        y=rng.integers(2, size=rows)
    )


def counted(rng, rows=60, levels=9):
    return pd.DataFrame(rng.integers(levels, size=(rows, 4)), columns=list("abcy"))


def times_ten(frame):
    return pd.concat([frame] * 10, ignore_index=True)


def planned(frame, mode=None, **columns):
    table = load_table(frame, target="y", **columns)
    sizes = {"n": 10, "probes": 5, "pairs_needed": None, "pairs_wanted": 30}
    return plan_resampling(table, mode=mode, order=np.random.default_rng(0), **sizes)


COPIED = {
    "ten times": lambda rng: times_ten(measured(rng)),
    "whole numbers": lambda rng: times_ten(counted(rng)),
    "one measurement": lambda rng: times_ten(measured(rng)[["a", "y"]]),
    "text and gaps": lambda rng: times_ten(counted(rng).astype(str).assign(gap=np.nan)),
    "drawn with replacement": lambda rng: measured(rng).sample(600, replace=True, random_state=rng),
    "numbered afterwards": lambda rng: times_ten(measured(rng)).reset_index(),
    "a fifth": lambda rng: measured(rng, 400).iloc[np.arange(500) % 400],
    "an oversampled class": lambda rng: measured(rng, 400).iloc[[*range(400), *[*range(15)] * 9]],
}


@pytest.mark.parametrize("mode", [None, "halves", "bootstrap", "blocks"])
@pytest.mark.parametrize("name", COPIED)
def test_evident_copies_are_refused_in_every_mode(name, mode):
    with pytest.raises(RepauditError, match="rows of DataFrame are copies") as refusal:
        planned(COPIED[name](np.random.default_rng(0)), mode)
    assert "--group" in str(refusal.value) and "bootstrap" not in str(refusal.value)


@pytest.mark.parametrize("rows", [600, 571])
def test_unused_row_numbers_excuse_no_copies(rows):
    frame = COPIED["numbered afterwards"](np.random.default_rng(0))[:rows]
    with pytest.raises(RepauditError, match=f"{rows - 60} of the {rows} rows"):
        planned(frame, features=list("abc"))


def test_each_piece_of_the_advice_works():
    copies = times_ten(measured(np.random.default_rng(0)))
    assert planned(copies.drop_duplicates()).units == 60
    assert planned(copies.assign(row=copies.index), group="row").units == 600
    by_subject = planned(copies.assign(subject=copies.index % 60), group="subject")
    parts = by_subject.rows(0, np.random.default_rng(0))
    assert sum(len(set(part % 60)) for part in parts) == len(set(np.concatenate(parts) % 60)) == 25


def doses(rng):
    dose = rng.choice(np.linspace(0.5, 9, 40), 1_000)
    return pd.DataFrame({"dose": dose, "log": np.log(dose), "y": dose > 4})


HONEST = {
    "a survey": lambda rng: counted(rng, 2_000, levels=3),
    "answers as fractions": lambda rng: counted(rng, 2_000, levels=3) / 4,
    "rounded measurements": lambda rng: measured(rng, 20_000)[["a", "b", "y"]].round(1),
    "a dose and its logarithm": doses,
    "many rows of zeros": lambda rng: measured(rng, 600).mul(rng.random(600) < 0.4, axis=0),
    "a few stray copies": lambda rng: measured(rng, 400).iloc[np.arange(420) % 400],
    "a full design": lambda rng: times_ten(pd.DataFrame(np.ndindex(20, 2), columns=["a", "y"])),
}


@pytest.mark.parametrize("name", HONEST)
def test_rows_that_repeat_by_chance_are_all_used(name):
    frame = HONEST[name](np.random.default_rng(0))
    assert planned(frame).units == len(frame) > len(frame.drop_duplicates())

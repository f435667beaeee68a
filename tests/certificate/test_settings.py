"""What a record keeps of settings and of a table."""

import pandas as pd

import repaudit
from repaudit.record.result import to_json
from tests.engine.support import ROUNDED_MEAN, check_here


def test_a_dict_with_integer_keys_replays_as_it_was_set(write):
    path = write(ROUNDED_MEAN.replace("p=0.5", "p=None").replace("< p", "< p[1]"))
    repaudit.check(path, parameters={"p": {1: 0.3}}, pairs=3, replay=False, json="record.json")
    assert repaudit.verify("record.json", replay=path).ok


def test_a_key_taken_from_a_table_is_shown_but_not_saved():
    table = pd.DataFrame({"name": ["a secret"] * 40, "x": range(40)})
    options = {"data": table, "n": 5, "rho": 0.1, "resample": "bootstrap"}
    result = check_here(lambda rows: {rows["name"][0]: tuple(rows["x"])}, **options)
    assert "a secret" in str(result)
    assert "a secret" not in to_json(result)

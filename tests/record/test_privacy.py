"""A record goes to blind review."""

from pathlib import Path

import pytest

import repaudit
from repaudit.engine.privacy import storable

AUDIT = """
    import os, sys
    sys.path.append(os.path.join(os.path.dirname(__file__), "..", "library"))
    import shared

    def algorithm(data, rng, out=None, weights=None, note=f"see {os.getcwd()}/notes.txt"):
        try:
            data.to_numpy().astype(float)
        except ValueError as error:
            raise RuntimeError(f"In {__file__}:\\n{data}") from error
    """


def test_no_path_user_name_or_row_is_saved(write, folder, monkeypatch):
    home = folder / "ada byron"
    write("", "ada byron/library/shared.py")
    write("who,x\n" + "Patient,7777.25\n" * 40, "ada byron/study/table.csv")
    write(AUDIT, "ada byron/study/audit.py")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(home / "study")
    result = repaudit.check(
        home / "study" / "audit.py",
        data=home / "study" / "table.csv",
        parameters={"out": home, "weights": [7777.25] * 40},
        replay=False,
        json="record.json",
    )
    assert "Patient" in str(result)  # The author does get to see why it failed.
    text = Path("record.json").read_text()
    assert "RuntimeError" in text and "shared.py" in text
    for secret in ("Patient", "7777.25", "byron", folder.name, folder.parent.name):
        assert secret not in text
    assert repaudit.verify("record.json").ok


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        ("/home/ada", "~"),
        (r"C:\Users\ada", "~"),
        ("cache=/Users/ada/runs/a.npy", "cache=a.npy"),
        ("runs/a.npy", "runs/a.npy"),
        ("1 / 2", "1 / 2"),
    ],
)
def test_a_setting_keeps_only_the_last_part_of_a_path(value, stored):
    assert storable(value) == stored

"""Text in a record reaches the referee's code only if the referee repeats it."""

from pathlib import Path

import pytest

import repaudit
import repaudit.paper
from repaudit import RepauditError
from repaudit.commands.records import document_of
from repaudit.record.settings import settings_to_repeat
from tests.certificate.records import saved

LONG = "y ~ " + " + ".join(f"x{k}" for k in range(20)) + " + I(the_end())"
OTHER = "y ~ z"
AUDIT = f"""
    n, rho = 20, 0.3
    family = {{"formula": [{LONG!r}, {OTHER!r}]}}

    def sample(n, rng, formula="y ~ x"):
        return rng.random(n)

    def algorithm(data):
        return data.mean()
    """
QUICK = {"json": "record.json", "replay": False, "jobs": 1}
SET, OVER = {"formula": LONG}, {"formula": [LONG, OTHER]}
KINDS = {
    "check": lambda file: repaudit.check(file, parameters=SET, **QUICK),
    "family": lambda file: repaudit.check(file, over=OVER, **QUICK),
    "sweep": lambda file: repaudit.sweep(file, over=OVER, pairs=3, **QUICK),
    "hunt": lambda file: repaudit.hunt(file, **QUICK),
    "compare": lambda file: repaudit.compare(file, file, parameters=SET, pairs=3, **QUICK),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_text_is_shown_whole_and_must_be_repeated(kind, write, cli):
    file = write(AUDIT)
    texts = settings_to_repeat(KINDS[kind](file))["formula"]
    assert texts and {*texts} <= {LONG, OTHER}
    assert all(text in cli("verify", "record.json")[1] for text in texts)
    flags = [word for text in texts for word in ("--set", f"formula={text}")]
    for mode in ("--replay", "--fresh"):
        code, printed = cli("verify", "record.json", mode, file, *flags[2:])
        assert code == 2 and "repeat it" in printed and texts[0] in printed
        code, printed = cli("verify", "record.json", mode, file, *flags)
        assert code == (mode == "--fresh" and kind in ("check", "family", "hunt")), printed
        assert "FAILED" not in printed and "Error" not in printed
    commands = document_of(repaudit.load("record.json")).commands
    assert texts[0] in commands["Replay its runs"]


@pytest.mark.parametrize(
    ("value", "is_plain"),
    [
        *((value, True) for value in ("rbf", "k-means", "", "1e-3", 0.5, ["l2", {"a": None}])),
        *(
            (value, False)
            for value in ("a b", "-rf", "os.system", "<b; x>", [["f()"]], {"$(x)": 1})
        ),
    ],
)
def test_only_numbers_and_plain_words_are_passed_on(value, is_plain, record):
    changes = {"parameters.label": value, "audited.literals.label": repr(value)}
    found = settings_to_repeat(repaudit.load(saved(record("certified"), changes)))
    assert found == ({} if is_plain else {"label": [value]})


def test_the_file_is_not_even_loaded_until_the_text_is_repeated(record):
    fields = record("certified")
    call = fields["audited"]["sample"].replace("label=''", "label='f()'")
    changes = {"parameters.label": "f()", "audited.literals.label": "'f()'", "audited.sample": call}
    Path("mean.py").unlink()
    for given in (None, {"label": "g()"}):
        with pytest.raises(RepauditError, match=r"repeat it:\n--set .*f\(\)"):
            repaudit.verify(saved(fields, changes), fresh="mean.py", parameters=given)


@pytest.mark.slow
def test_the_case_of_a_statement_must_be_repeated_too(write):
    file = write(
        """
        from hypothesis import strategies as st
        from repaudit.paper import Statement

        def check(lab, text):
            return lab.always(len(text), 99)

        statements = [
            Statement(id="1", bound="short", check=check, strategy={"text": st.text()})
        ]
        """
    )
    record = repaudit.paper.run(statements=file, case={"text": "f()"})
    with pytest.raises(RepauditError, match="repeat it"):
        repaudit.verify(record, replay=file)
    assert repaudit.verify(record, replay=file, parameters={"text": "f()"}).status == "replayed"

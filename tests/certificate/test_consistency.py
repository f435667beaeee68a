"""What `verify` finds without running anything, even when the checksum was made anew."""

import base64
import math

import numpy as np
import pytest

import repaudit
from repaudit.engine.scoring.board import Scoreboard
from repaudit.engine.scoring.claims import Scores, claims_of
from repaudit.engine.scoring.verdict import conclude
from repaudit.record.parts import Evidence, pack_outcomes
from tests.certificate.records import AUDITS, saved


def outcomes(change):
    return lambda text: base64.b64encode(change(base64.b64decode(text))).decode()


def finding(name, level):
    return [{"name": name, "level": level, "message": "."}]


def leaves(value, path=()):
    if not (isinstance(value, dict | list) and value):
        yield path, value
        return
    for key in value if isinstance(value, dict) else range(len(value)):
        yield from leaves(value[key], (*path, key))


def another(value):
    if isinstance(value, str):
        return ("B" if value[:1] == "A" else "A") + value[1:]
    return not value if isinstance(value, bool) else value + 1 if value else 1


@pytest.mark.slow
@pytest.mark.parametrize("name", AUDITS)
def test_a_true_record_stands_and_its_own_verdict_comes_first(record, cli, name):
    fields = record(name)
    code, printed = cli("verify", saved(fields, reseal=False))
    assert (code, printed.split()[0]) == (0, fields["verdict"].upper())
    assert "a hash is not a signature" in printed and "no code was run" in printed
    if fields["verdict"] != "certified":
        assert "not a certificate" in printed and "certified" not in printed.lower()


def test_the_records_cover_the_verdicts(record):
    verdicts = [record(name)["verdict"] for name in AUDITS]
    assert set(verdicts) == {"certified", "refuted", "inconclusive", "invalid", "estimated"}


def test_an_edit_to_any_field_is_seen(record, cli):
    fields = record("certified")
    paths = dict(leaves(fields))
    assert len(paths) > 80
    for path, value in paths.items():
        code, printed = cli("verify", saved(fields, {path: another(value)}, reseal=False))
        assert code in (1, 2) and printed.split()[0] in ("FAILED", "Error:"), path


FORGERIES = [
    ("certified", {"verdict": "refuted"}, "`verdict`"),
    ("refuted", {"verdict": "certified"}, "`verdict`"),
    ("inconclusive", {"verdict": "certified", "reason": None, "progress": None}, "`verdict`"),
    ("invalid", {"verdict": "certified"}, "`verdict`"),
    ("staged", {"verdict": "certified"}, "`verdict`"),
    ("certified", {"reason": "None."}, "`reason`"),
    ("certified", {"finished": False}, "`verdict`"),
    ("certified", {"rho": 0.2, "audited.rho": 0.2}, "`verdict`"),
    ("certified", {"rho": 0.6, "audited.rho": 0.6}, "The rule stops after"),
    ("certified", {"rho": 1.5}, "`rho` has a value"),
    ("certified", {"rho": 5e-324, "audited.rho": 5e-324}, "cannot be recomputed"),
    ("certified", {"audited.rho": 0.9}, "other than claimed"),
    ("certified", {"n": 0}, "`n` has a value"),
    ("certified", {"confidence": 0.99}, "confidence of 0.99 allows"),
    ("certified", {"confidence": 0.5}, "0.9 or more"),
    ("certified", {"pairs": lambda k: k + 8}, "another number of pairs"),
    ("certified", {"pairs": 10**15}, "another number of pairs"),
    ("certified", {"pairs": -1}, "`pairs` has a value"),
    ("certified", {"disagreements": lambda k: k + 1}, "`disagreements`"),
    ("certified", {"estimate": lambda x: x + 1e-4}, "`estimate`"),
    ("certified", {"low": lambda x: x + 1e-5}, "`low`"),
    ("certified", {"high": lambda x: x - 1e-5}, "`high`"),
    ("fixed", {"high": lambda x: x - 1e-5}, "`high`"),
    ("staged", {"high": lambda x: x - 1e-5}, "`high`"),
    ("certified", {"monte_carlo_error": 0.01}, "`monte_carlo_error`"),
    ("inconclusive", {"pairs_needed": 10**6}, "`pairs_needed`"),
    ("certified", {"rows_needed": 6}, "`rows_needed`"),
    ("certified", {"method": "clopper-pearson"}, "`method`"),
    ("certified", {"compare": "support"}, "`exact`"),
    ("certified", {"tolerance": 0.5}, "`exact`"),
    ("staged", {"exact": True}, "`exact`"),
    ("staged", {"exact": True, "output": None}, "`output`"),
    ("certified", {"probes": 5}, "probe rows"),
    ("certified", {"compare": "predictions", "exact": False}, "probe rows"),
    ("certified", {"runs": lambda k: k - 1}, "`runs`"),
    ("certified", {"parameters.p": 0.5}, "setting `p`"),
    ("certified", {"parameters": {}}, "different settings"),
    ("certified", {"audited.sample": "sample(p=0.45)"}, "was set to 0.4"),
    ("certified", {"audited.literals.p": "open('ran', 'w')"}, "not a Python literal"),
    ("certified", {"audited.entry": "os.system"}, "`audited.entry`"),
    ("certified", {"rule.budget": 3}, "more than the budget"),
    ("certified", {"rule.sequential": False}, "marked finished"),
    ("fixed", {"rule.budget": 71}, "marked finished"),
    ("fixed", {"rule.sequential": True}, "The rule stops after"),
    ("staged", {"rule.sequential": True}, "no claim to decide"),
    ("inconclusive", {"rule.budget": 6}, "marked finished"),
    ("fixed", {"rule.certify_error": 0.4}, "`certify_error`"),
    ("fixed", {"rule.refute_error": 0.4}, "`refute_error`"),
    ("certified", {"rule.may_certify": False}, "`verdict`"),
    ("certified", {"rule.repeats": 64}, "another number of pairs"),
    ("staged", {"rule.repeats": 255}, "`estimate`"),
    ("staged", {"audited.used": ["output"]}, "`first_stage`"),
    ("staged", {"evidence.outcomes": outcomes(lambda b: b"\x41" + b[1:])}, "more values of r"),
    ("fixed", {"evidence.outcomes": outcomes(lambda b: bytes(len(b)))}, "`disagreements`"),
    ("fixed", {"evidence.outcomes": outcomes(lambda b: b[:-1] + bytes([b[-1] | 1]))}, "last pair"),
    ("certified", {"evidence.digest": "0" * 64}, "digest"),
    ("certified", {"evidence.digest": "abc"}, "digest"),
    ("refuted", {"witness.pair": lambda k: k + 1}, "witness"),
    ("certified", {"guards.replayed": 13}, "takes 14 runs"),
    ("refuted", {"guards.replay": "passed"}, "runs, not 0"),
    ("refuted", {"guards.replay": "pending"}, "marked finished"),
    ("refuted", {"guards.replay": "failed"}, "no finding says why"),
    ("refuted", {"guards.replay": "impossible"}, "isolation"),
    ("certified", {"guards.isolation": "in-place"}, "isolation"),
    ("certified", {"findings": finding("carried-state", "error")}, "`verdict`"),
    ("certified", {"findings": finding("crash", "note")}, "lower level"),
    ("certified", {"findings": finding("unshared-randomness", "warning")}, "says that it failed"),
    ("certified", {"findings": finding("not-replayed", "warning")}, "impossible"),
    ("certified", {"findings": finding("not-replayed", "note")}, "was skipped"),
    ("refuted", {"findings": finding("constant-output", "warning")}, "constant"),
    ("invalid", {"loss": 0.1}, "gives no figures"),
    ("certified", {"loss_name": None}, "no name"),
    ("certified", {"drawn_most": 10}, "`drawn_mean`"),
    ("refuted", {"spread.pairs": 10**6}, "`spread`"),
    ("certified", {"progress": {}}, "checkpoint"),
    ("certified", {"provenance.files": {}}, "no hash of its audit file"),
    ("certified", {"provenance.files": {"mean.py": "0" * 64, "/a": "0" * 64}}, "absolute"),
    ("certified", {"provenance.canary": {}}, "canary"),
    ("certified", {"exponent": -0.5}, "no place"),
    ("certified", {"resample": "blocks"}, "either from `sample`"),
    ("blocks", {"n": 11}, "By blocks it needs"),
    ("blocks", {"table.rows": 1000}, "units of a table"),
    ("blocks", {"resample": "bootstrap"}, "`verdict`"),
    ("blocks", {"resample": "halves"}, "`verdict`"),
    ("blocks", {"table": None}, "either from `sample`"),
]


@pytest.mark.parametrize(("name", "changes", "words"), FORGERIES)
def test_a_forgery_with_a_new_checksum_fails(record, cli, folder, name, changes, words):
    code, printed = cli("verify", saved(record(name), changes))
    assert (code, printed.split()[0]) == (1, "FAILED")
    assert words in printed and "checksum" not in printed
    assert not (folder / "ran").exists()


def test_going_on_past_a_refutation_fails_though_every_figure_fits(record):
    scores = bytes([1] * 10 + [0] * 190)
    audit = repaudit.load(saved(record("fixed"), {"rule.sequential": True, "rule.budget": 200}))
    audit = audit._with(evidence=Evidence(outcomes=pack_outcomes(scores, 1), digest="1" * 64))
    forged = Scores(claims_of(audit, audit.rule)[0], audit.rule)
    forged.keep(scores)
    standing = forged.standing(audit)._replace(decision="certified")
    audit = conclude(audit._with(runs=audit.runs + 400, witness=None), [standing])
    assert audit.high < audit.rho
    [problem] = repaudit.verify(audit).problems
    assert "refuted, but the record goes on" in problem


def test_last_bits_and_wording_may_differ(record):
    nudged = dict.fromkeys(("low", "high"), lambda x: math.nextafter(x * (1 + 1e-9), 1))
    assert repaudit.verify(saved(record("inconclusive"), {**nudged, "reason": "Other words."})).ok


def test_a_missing_or_wrong_checksum_fails_even_after_loading(record):
    fields = record("certified")
    edited = saved(fields, {"seed": 1}, reseal=False)
    assert "edited" in repaudit.verify(repaudit.load(edited)).problems[0]
    del fields["checksum"]
    assert "no checksum" in repaudit.verify(saved(fields, reseal=False)).problems[0]


def test_a_verification_cannot_be_mistaken_for_a_verdict(record):
    found = repaudit.verify(saved(record("refuted")))
    assert found.ok and found.record.verdict == "refuted" and str(found).startswith("REFUTED")
    with pytest.raises(TypeError, match="verdict"):
        bool(found)


def test_text_in_a_record_cannot_forge_a_line(record, cli):
    forged = saved(record("refuted"), {"audited.sample": "x\nCERTIFIED \x1b[2J"})
    printed = cli("verify", forged)[1]
    assert "\nCERTIFIED" not in printed and "\x1b" not in printed


def test_a_million_pairs_stay_under_a_megabyte_and_verify(record, folder):
    scores = (np.random.default_rng(0).random(10**6) < 0.3).astype(np.uint8)
    audit = repaudit.load(saved(record("fixed"), {"rule.budget": 10**6, "witness": None}))
    evidence = Evidence(outcomes=pack_outcomes(scores.tobytes(), 1), digest="1" * 64)
    audit = audit._with(evidence=evidence, pairs=10**6, runs=audit.runs + 2 * 10**6)
    Scoreboard(audit).conclude(audit).save("large.json")
    assert (folder / "large.json").stat().st_size < 200_000
    assert repaudit.verify("large.json").ok

"""What a release wrote, every later one must read, and must write again from the same seed.

These tests use public names and the command line alone. Never edit a release's folder.
"""

import shutil
import signal
from pathlib import Path

import pytest

import repaudit
from tests.certificate.records import saved
from tests.releases.support import (
    RELEASES,
    audit,
    interrupt,
    machine,
    read,
    records_in,
    run,
    run_program,
    version,
)

# The libraries whose versions may change an output. Any other is no excuse for a difference.
COMPUTING = {"catboost", "hypothesis", "networkx", "numpy", "pandas", "scipy", "sklearn"}
COMPUTING |= {"statsmodels"}
WORDING = {"reason", "message", "meaning", "notes", "note", "title", "among", "family", "path"}
# A new audit compares a graph by value, and seeds CatBoost.
CORRECTED = {("b8d5cef", "graph"), ("b8d5cef", "catboost")}
# Its output, two whole numbers, is no list of labels, and so no longer has a churn.
OTHER_SPREAD = {"catboost-seeded"}
NOW_NOTES = {"constant-output"}
# Intervals from one table now allow for the table's own luck. Its estimates stay.
INTERVALS = {"low", "high", "loss_interval"}
OF_THE_COINS_PAIRS = {"pairs", "high", "audits", "coins"}
BOOKKEEPING = {"runs", "format", "edition", "checksum", "provenance", "progress"}


def cases(section):
    """Those of commands.json."""
    return pytest.mark.parametrize(
        ("release", "name", "case"),
        [
            pytest.param(release, name, case, id=f"{release.name}-{name}")
            for release in RELEASES
            for name, case in read(release / "commands.json")[section].items()
        ],
        indirect=["release"],
    )


each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda p: p.name, indirect=True)
each_record = pytest.mark.parametrize(
    "path",
    [
        pytest.param(path, id=f"{release.name}-{path.stem}")
        for release in RELEASES
        for path in records_in(release)
    ],
)


@pytest.fixture
def release(request, folder):
    """A release's folder. The test works in a copy of it."""
    shutil.copytree(request.param, folder, dirs_exist_ok=True)
    return request.param


def changes(release, packages):
    """How this machine and these packages differ from those that the release was pinned with."""
    pinned = read(release / "environment.json")
    found = [name for name, value in pinned["machine"].items() if machine()[name] != value]
    versions = (pinned["packages"][name] for name in sorted(packages))
    return found + [name for name, then in versions if version(name) != then]


def changes_to_outputs(release, record):
    return changes(release, COMPUTING & record["provenance"]["packages"].keys())


def unequal(old, new, skip=(), path="", slack=0.0):
    """Each value in `old` that `new` lacks or contradicts. `new` may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() - skip):
            if key in new:
                yield from unequal(old[key], new[key], skip, f"{path}.{key}", slack)
            else:
                yield f"{path}.{key} is gone"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for k, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from unequal(before, after, skip, f"{path}[{k}]", slack)
    elif new != (pytest.approx(old, rel=slack, abs=0) if isinstance(old, float) else old):
        yield f"{path} was {old!r}, and is {new!r}"


def results(value):
    """A record without its notes, which are advice, and with its other findings in one order."""
    if isinstance(value, list):
        return list(map(results, value))
    if not isinstance(value, dict):
        return value
    kept = {key: results(item) for key, item in value.items()}
    if "findings" in value:
        found = {(each["name"], each["level"]) for each in value["findings"]}
        kept["findings"] = sorted(f for f in found if f[1] != "note" and f[0] not in NOW_NOTES)
    return kept


def require_same(old, new, changed, skip=()):
    # A fitted line ends in other bits on another processor. Outputs are held by their digests.
    found = list(unequal(old, new, skip, slack=1e-12))
    if found and changed:
        pytest.skip(f"Unconfirmed with another {', '.join(changed)}: {found[0]}")
    assert found == []


def require_same_results(release, name, case, ended, path):
    assert Path(path).exists(), ended.err
    old, new = read(release / f"{name}.json"), read(path)
    assert new["finished"] == old["finished"], ended.out
    changed = changes_to_outputs(release, old)
    if old.get("coins") and not old["coins"].get("shared"):
        # Cells now share their pairs, so the same verdict rests on other pairs.
        assert new["coins"]["shared"] and repaudit.verify(path).ok
        assert new["coins"]["certified"] == new["coins"]["cells"] and new["high"] <= old["rho"]
        old = {name: old[name] for name in old.keys() - OF_THE_COINS_PAIRS}
        del old["guards"]["replayed"], old["guards"]["control"], old["guards"]["control_runs"]
    if old.get("sweep") and (law := old["sweep"]["law"]):
        # Its intervals now allow for a bend too, so they hold the old ones.
        for low, high in (("exponent_low", "exponent_high"), ("n_low", "n_high")):
            wider = new["sweep"]["law"]
            assert wider[low] - 1e-12 <= law.pop(low) < law.pop(high) <= wider[high] + 1e-12
    skip = WORDING | BOOKKEEPING | ({"spread"} if name in OTHER_SPREAD else set())
    skip |= INTERVALS if old.get("table") else set()
    if old.get("loss_interval"):  # It now stays within the range of these losses.
        old["loss_interval"][0] = max(old["loss_interval"][0], 0.0)
    require_same(results(old), results(new), changed, skip)
    assert ended.code == read(release / "exit-codes.json")[name]
    if "writes" in case:
        require_same(read(release / case["writes"]), read(case["writes"]), changed, {"checksum"})


@each_record
def test_a_record_opens_with_all_that_it_holds_and_verifies(path, folder):
    stored, opened = read(path), repaudit.load(path)
    assert [name for name in stored if not hasattr(opened, name)] == ["checksum"]
    opened.save("again.json")
    fields = read("again.json")
    assert list(unequal(stored, fields, {"checksum", "format", "progress"})) == []
    found = repaudit.verify(path)
    assert (found.ok, found.status, found.problems) == (True, "consistent", [])
    ended = run("verify", path)
    assert (ended.code, ended.out.split()[0]) == (0, stored["verdict"].upper())


@pytest.mark.slow
@each_record
def test_a_record_renders(path, folder):
    record = repaudit.load(path)
    assert str(record).startswith(record.verdict.upper())
    shown = record._repr_html_()
    assert record.verdict in shown and "mathdefault" not in shown
    for ending, mark in {"html": "</html>", "tex": "\\begin{", "md": "|", "csv": ","}.items():
        ended = run("report", path, "-o", f"out.{ending}")
        assert ended.code == 0, ended.err
        text = Path(f"out.{ending}").read_text(encoding="utf-8")
        assert mark in text
        if record.kind == "check":
            assert record.verdict in text.lower() and str(record.pairs) in text


def require_replay(release, name, case):
    stored = read(f"{name}.json")
    ended = run("verify", f"{name}.json", "--jobs", 1, "--replay", *case["replay"].split())
    changed = changes_to_outputs(release, stored)
    is_unconfirmed = (ended.code, ended.out.partition(" ")[0]) == (2, "UNCONFIRMED")
    if (release.name, name) in CORRECTED:
        assert is_unconfirmed, ended.out + ended.err
        assert f"Install repaudit 0.1.0 (commit {release.name})" in " ".join(ended.out.split())
        return
    if changed and is_unconfirmed:
        pytest.skip(f"Unconfirmed with another {', '.join(changed)}")
    assert ended.code == 0, ended.out + ended.err
    assert ended.out.startswith(stored["verdict"].upper())


@pytest.mark.slow
@cases("records")
def test_a_record_replays(release, name, case):
    require_replay(release, name, case)


@each_release
def test_an_unfinished_check_replays(release):
    require_replay(release, "unfinished-check", read("commands.json")["records"]["certified"])


@pytest.mark.slow
@cases("records")
def test_the_same_seed_gives_the_same_results(release, name, case):
    if "writes" in case:
        Path(case["writes"]).unlink()
    # Older records hold a grid's frozen levels, which now takes a flag.
    ended = run(*audit(case, "again.json", *["--show-rows"] * (name == "frozen")))
    if (release.name, name) in CORRECTED:
        assert read("again.json")["evidence"] != read(f"{name}.json")["evidence"]
    else:
        require_same_results(release, name, case, ended, "again.json")


@pytest.mark.slow
@cases("unfinished")
def test_unfinished_work_resumes_to_the_results_of_the_whole(release, name, case, caplog):
    path, whole = f"{name}.json", read("commands.json")["records"][case["of"]]
    if "writes" in whole:
        Path(whole["writes"]).unlink()
    stored = read(path)
    assert not stored["finished"]
    ended = run(*audit(whole, path, "--resume"))
    changed = changes(release, stored["provenance"]["packages"])
    if changed and "Cannot resume" in ended.err:
        assert (ended.code, read(path)) == (2, stored)
        pytest.skip(f"--resume refuses another {', '.join(changed)}")
    require_same_results(release, case["of"], whole, ended, path)
    if stored.get("coins"):  # Its pairs are not among today's, so they must be kept.
        assert Path(f"{path}.unfinished").read_bytes() == (release / path).read_bytes()
        assert f"the record is now {path}.unfinished" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("release", [Path(__file__).parent / "7a5f1d5"], indirect=True)
def test_an_older_record_of_every_coin_stays_where_it_is_if_the_audit_is_another(release):
    stored, case = read("unfinished-coins.json"), read("commands.json")["records"]["coins"]
    ended = run(*audit(case, "unfinished-coins.json", "--resume", "--rho", 0.2))
    assert (ended.code, read("unfinished-coins.json")) == (2, stored)
    assert "the claim rho has changed" in " ".join(ended.err.split())


@pytest.mark.slow
@each_release
def test_the_program_finds_the_same(release):
    changed = changes(release, {"numpy", "pandas", "scipy"})
    require_same(read("program.json"), run_program(), changed)


@each_release
def test_the_exit_codes_of_a_false_record_and_of_bad_usage(release):
    Path("edited.json").write_text(
        Path("refuted.json").read_text().replace('"refuted"', '"certified"')
    )
    assert run("verify", "edited.json").code == 1
    with Path("mean.py").open("a") as file:
        file.write("rho = 0.5\n")
    assert run("verify", "certified.json", "--replay", "mean.py").code == 1
    assert run("report", "edited.json", "-o", "out.md").code == 2
    assert run("verify", "table.csv").code == 2
    assert run("check", "missing.py").code == 2
    assert run("check", "mean.py", "--no-such-flag").code == 2


@pytest.mark.slow
@each_release
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_the_exit_code_of_an_interrupted_audit(release, name):
    case = read("commands.json")["records"]["certified"]
    code = interrupt(case, "stopped.json", "pairs", signal.Signals[name])
    assert code == read("exit-codes.json")[name]
    assert repaudit.load("stopped.json").verdict == "inconclusive"


@pytest.mark.slow
@pytest.mark.parametrize("release", [Path(__file__).parent / "7a5f1d5"], indirect=True)
def test_todays_checks_decide_the_replay_of_a_false_certificate(release):
    ended = run("verify", "mistaken/one_table.json", "--replay", "mistaken/one_table.py")
    assert (ended.code, ended.out.split()[0]) == (1, "FAILED")
    assert "Today's checks reject this certificate" in ended.out


@pytest.mark.slow
@pytest.mark.parametrize("release", [Path(__file__).parent / "b8d5cef"], indirect=True)
def test_work_that_is_now_compared_otherwise_is_not_resumed(release):
    stored = read("graph.json")
    case = read("commands.json")["records"]["graph"]
    ended = run(*audit(case, "graph.json", "--resume"))
    assert (ended.code, read("graph.json")) == (2, stored)
    assert "UNCONFIRMED" in ended.err and "commit b8d5cef" in ended.err


@pytest.mark.slow
@pytest.mark.parametrize("release", [Path(__file__).parent / "7a5f1d5"], indirect=True)
@pytest.mark.parametrize("name", ["family", "coins", "hunt"])
def test_audits_that_an_earlier_release_finished_get_todays_checks_on_a_resume(release, name):
    """The pinned record is marked as if it had been stopped just after its last audit."""
    stored, case = read(f"{name}.json"), read("commands.json")["records"][name]
    assert all(each["finished"] and "checks" not in each for each in stored["audits"])
    saved(stored, {"finished": False, "progress": {}}, name="stopped.json")
    ended = run(*audit(case, "stopped.json", "--resume"))
    require_same_results(release, name, case, ended, "stopped.json")
    resumed = repaudit.load("stopped.json")
    assert all(each.checks["replay"] == "passed" for each in (resumed, *resumed.audits))
    assert repaudit.verify(resumed).ok


@pytest.mark.slow
@pytest.mark.parametrize("release", [Path(__file__).parent / "7a5f1d5"], indirect=True)
def test_a_resume_that_runs_out_of_time_keeps_no_case_that_lacks_todays_checks(release):
    case = read("commands.json")["records"]["family"]
    assert read("unfinished-family.json")["audits"][0]["verdict"] == "certified"
    run(*audit(case, "unfinished-family.json", "--resume", "--time", "0.001s"))
    resumed = repaudit.load("unfinished-family.json")
    assert resumed.verdict == "inconclusive" and repaudit.verify(resumed).ok
    assert all(each.checks for each in resumed.audits)


@pytest.mark.parametrize("name", ["family", "coins", "hunt", "sweep"])
def test_a_finished_record_of_today_cannot_rest_on_older_audits(name, folder):
    stored = read(Path(__file__).parent / "7a5f1d5" / f"{name}.json")
    found = repaudit.verify(saved(stored, {"edition": 3}))
    assert stored["finished"] and "another `edition`" in found.problems[0]


def test_verify_says_that_it_did_not_check_the_intervals_of_an_older_comparison():
    found = repaudit.verify(Path(__file__).parent / "7a5f1d5" / "compare.json")
    assert found.ok and "they were not checked" in found.notes[0]

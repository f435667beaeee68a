"""Requests past a limit, full disks and closed pipes: each gets a message, and no traceback."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import openpyxl
import pytest

from repaudit.record.strict_json import checksum

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.slow
RELEASE = Path(__file__).parents[1] / "releases" / "b8d5cef"
AUDIT = """
n, rho, family = 50, 0.3, {"p": (0.4, 0.6)}
def sample(n, rng, p=0.5): return rng.random(n) < p
def algorithm(data, rng): return [data.mean()]
"""


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
    resource.setrlimit(resource.RLIMIT_CPU, (15, 15))


def refusal(*arguments, stdout=subprocess.DEVNULL):
    command = [sys.executable, "-P", "-m", "repaudit", *map(str, arguments)]
    done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, preexec_fn=cap)
    assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("command", "flag", "value", "limit"),
    [
        ("hunt", "--rho", "1e-9", "1e-06"),
        ("check", "--pairs", "1e15", "200,000,000 pairs"),
        ("calibrate", "--pilot", "1e12", "1,000,000 pairs of pilot"),
        ("hunt", "--budget", "1e15", "1,000,000,000 runs"),
    ],
)
def test_a_request_past_a_limit(write, command, flag, value, limit):
    assert f"limit of {limit}" in refusal(command, write(AUDIT), flag, value)


def test_a_small_file_that_spans_a_huge_sheet(write):
    book = openpyxl.Workbook()
    for row in range(1, 4_000):
        book.active.cell(row, 16_384, 1)
    book.save("t.xlsx")
    assert "limit of 50,000,000 cells" in refusal("check", write(AUDIT), "--data", "t.xlsx")


def test_a_workbook_that_unpacks_to_too_much(write):
    with zipfile.ZipFile("t.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.filelist[0].file_size = 15 * 10**8
    assert "limit of 1,000,000,000 bytes" in refusal("check", write(AUDIT), "--data", "t.xlsx")


def test_a_huge_record(folder):
    with open("a.json", "wb") as file:
        file.truncate(2**32)
    assert "64 MB, the limit" in refusal("verify", "a.json")


@pytest.mark.parametrize("key", ["pairs", "rho", "estimate"])
def test_a_huge_number_in_a_record(folder, key):
    fields = json.loads((RELEASE / "certified.json").read_text()) | {key: 10**400}
    Path("a.json").write_text(json.dumps(fields | {"checksum": checksum(fields)}))
    assert "a.json" in refusal("report", "a.json", "-o", "a.md")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("flags", [(), ("--json", "-"), ("--json", "/dev/full")])
def test_a_full_disk(write, flags):
    with open("/dev/full", "w") as full:
        assert "No space left" in refusal("check", write(AUDIT), *flags, stdout=full)


def test_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        assert "pipe" in refusal("verify", RELEASE / "certified.json", stdout=pipe)

"""The examples in the manual run, and print the verdict that the manual shows."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from repaudit import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WALK_THROUGHS = {"author", "engineer", "referee"}
QUICK = {"README", "check", "pytest", "statements"}
PROGRAMS = {"pytest": ["-m", "pytest"], "python": []}


def blocks(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(block):
    for entry in re.split(r"^\$ ", block.replace("\\\n", " "), flags=re.M)[1:]:
        line, _, shown = entry.partition("\n")
        yield (
            shlex.split(line, comments=True),
            shown.split()[: 2 if shown.startswith("GATE") else 1],
        )


def run(program, *arguments, capsys):
    """Our own command runs in this process, which has its libraries loaded already."""
    if program == "repaudit":
        capsys.readouterr()
        return cli.run(arguments), *capsys.readouterr()
    words = [sys.executable, *PROGRAMS[program], *arguments]
    done = subprocess.run(words, capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


# test_extensions.py runs the examples of architecture.md.
WITH_EXAMPLES = [page for page in PAGES if blocks(page) and page.stem != "architecture"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.slow] * (page.stem not in QUICK))
        for page in WITH_EXAMPLES
    ],
)
def test_examples(page, folder, monkeypatch, capsys):
    shutil.copytree(ROOT / "audits", "audits")
    monkeypatch.syspath_prepend(folder)
    namespace = {"__name__": "__main__"}
    for language, block in blocks(page):
        if language == "console":
            for words, first_word in commands(block):
                code, out, errors = run(*words, capsys=capsys)
                assert (out or errors).split()[: len(first_word)] == first_word, out + errors
                assert first_word[:1] != ["GATE"] or code == (first_word[1] == "FAILED")
                assert first_word or code == 0, out + errors
        elif named := re.match(r"# file: (\S+)", block):
            Path(named[1]).write_text(block)
        else:
            exec(compile(block, f"<{page.name}>", "exec"), namespace)
    if page.stem in WALK_THROUGHS:
        (picture,) = re.findall(r"^!\[.*\]\((.*)\)", page.read_text(), re.M)
        assert Path(picture).exists(), "The page's own commands must draw its picture."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}

"""The examples in the manual run, and print what the manual shows.

`tests/excerpts.py` says how a page leaves text out. A command with nothing under it need only
succeed. Figures can change with the processor or a library's version, so they must be equal only
on the set-up that wrote the pages, which `docs/site/examples.txt` names. The words must be equal
everywhere.

`make examples` rewrites the outputs and pictures of the pages from real runs.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from repaudit import cli
from repaudit.engine.process import processor
from repaudit.record.parts import EXIT_CODES
from tests.excerpts import matches, rewritten

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAMS = {"pytest": ["-m", "pytest"], "python": []}
EXITS = {verdict.upper(): code for verdict, code in EXIT_CODES.items()} | {"GATE FAILED": 1}
REWRITE = bool(os.environ.get("REWRITE_EXAMPLES"))
SET_UP_OF_THE_PAGES = ROOT / "docs" / "site" / "examples.txt"


def this_set_up():
    libraries = ("numpy", "scipy", "pandas", "scikit-learn", "hypothesis")
    lines = [processor.described(), *(f"{name} {version(name)}" for name in libraries)]
    return "".join(f"{line}\n" for line in lines)


def figures_must_match():
    return REWRITE or SET_UP_OF_THE_PAGES.read_text() == this_set_up()


def blocks(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(block):
    """Each command of a block, with its continued lines, and the excerpt under it."""
    return re.findall(r"^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", block, re.M)


def run(command, capsys):
    """Our own command runs in this process, which has its libraries loaded already."""
    program, *arguments = shlex.split(command.replace("\\\n", " "), comments=True)
    if program == "repaudit":
        capsys.readouterr()
        return cli.run(arguments), *capsys.readouterr()
    words = [sys.executable, *PROGRAMS[program], *arguments]
    done = subprocess.run(words, capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


def checked(command, excerpt, capsys):
    """The excerpt as the page should have it. Even a rewrite may not change a verdict."""
    code, out, errors = run(command, capsys)
    output = out or errors
    if not excerpt:
        assert code == 0, out + errors
        return excerpt
    if verdict := re.match(r"[A-Z-]{4,}( [A-Z]{4,})?", excerpt):
        assert output.startswith(verdict[0]), out + errors
    assert code == next((n for word, n in EXITS.items() if output.startswith(word)), 0), output
    if REWRITE:
        print(f"$ {command}{output}", file=sys.__stdout__)
        excerpt = rewritten(excerpt, output)
    assert matches(excerpt, output, same_figures=figures_must_match()), (
        f"$ {command}The page shows:\n{excerpt}It prints:\n{output}See `make examples`."
    )
    return excerpt


# test_extensions.py runs the examples of architecture.md.
WITH_EXAMPLES = [page for page in PAGES if blocks(page) and page.stem != "architecture"]


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples(page, folder, monkeypatch, capsys):
    shutil.copytree(ROOT / "audits", "audits")
    monkeypatch.syspath_prepend(folder)
    namespace = {"__name__": "__main__"}
    for language, block in blocks(page):
        if language == "console":
            real = "".join(
                f"$ {command}{checked(command, excerpt, capsys)}"
                for command, excerpt in commands(block)
            )
            if REWRITE and real != block:
                page.write_text(page.read_text("utf-8").replace(block, real), "utf-8")
        elif named := re.match(r"# file: (\S+)", block):
            Path(named[1]).write_text(block)
        else:
            exec(compile(block, f"<{page.name}>", "exec"), namespace)
    for picture in re.findall(r"^!\[.*\]\((.*)\)", page.read_text("utf-8"), re.M):
        drawn = Path(Path(picture).name)
        assert drawn.exists(), "The page's own commands must draw its picture."
        if REWRITE:
            shutil.copyfile(drawn, page.parent / picture)
    if REWRITE:
        SET_UP_OF_THE_PAGES.write_text(this_set_up())
    if not figures_must_match():
        pytest.skip("The words match. The figures are from another set-up, and went unchecked.")


@pytest.mark.parametrize(
    ("script", "excerpt"),
    [
        ("print('CERTIFIED 7 pairs')", "CERTIFIED 8 pairs\n"),
        ("print('CERTIFIED 7 pairs')", "REFUTED ...\n"),
        ("print('REFUTED 7 pairs')", "REFUTED 7 pairs\n"),
        ("raise SystemExit('Error: no file')", "...\n"),
        ("raise SystemExit(1)", ""),
    ],
)
def test_a_wrong_figure_verdict_or_exit_code_fails(script, excerpt, write, capsys, monkeypatch):
    monkeypatch.setitem(globals(), "REWRITE", False)
    monkeypatch.setitem(globals(), "figures_must_match", lambda: True)
    with pytest.raises(AssertionError):
        checked(f"python {write(script)}", excerpt, capsys)


OUTPUT = "REFUTED  it differs\n  7 of 12 pairs differ\n\n  one thread\n  took 0.31 s\n"


@pytest.mark.parametrize(
    ("excerpt", "here", "elsewhere"),
    [
        (OUTPUT, True, True),
        ("REFUTED ...\n...\n took 12 s\n", True, True),
        ("...\n8 of 1,200 pairs differ\n...\n", False, True),
        ("...\n7 of 12 pairs agree\n...\n", False, False),
        ("REFUTED  it differs\n", False, False),
        ("REFUTED ...\n  took 0.31 s\n", False, False),
        ("...\none thread\n...\n7 of 12 pairs differ\n...\n", False, False),
    ],
)
def test_an_excerpt_must_mark_what_it_leaves_out(excerpt, here, elsewhere):
    assert matches(excerpt, OUTPUT) == here
    assert matches(excerpt, OUTPUT, same_figures=False) == elsewhere


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("?\n", OUTPUT),
        ("REFUTED  no\n  5 of 9 differ\n", "REFUTED  it differs\n  7 of 12 pairs differ\n  ...\n"),
        ("REFUTED  ...\n  ...\n  two threads\n", "REFUTED  ...\n  ...\n  one thread\n  ...\n"),
    ],
)
def test_a_rewrite_keeps_the_same_parts_of_the_output(old, new):
    assert rewritten(old, OUTPUT) == new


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

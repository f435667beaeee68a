import csv
import html.parser
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import markdown_it
import pytest

import repaudit
from repaudit.commands.records import document_of
from repaudit.record.files import load
from repaudit.report import latex, markdown
from repaudit.report.defaults import document_for
from repaudit.report.document import labelled
from repaudit.report.formats import ENDINGS, render
from repaudit.review.outcomes import history
from tests.certificate.records import AUDITS, saved
from tests.releases.support import RELEASES, records_in

PAPER = Path(__file__).parents[1] / "releases" / "b8d5cef" / "older" / "paper-1.json"
PINNED = Path(__file__).parents[1] / "releases" / "7a5f1d5"
HOSTILE = (
    '=<script>alert(1)</script> \\input{x} \\end{document} $a^b_c$ 5% ~#& {|} "é中ß" -- `c` '
    "*d* _e_ [f](http://g.h) ![i](j) www.k.org &amp; {{ 7 * 7 }} \n\n# \x1b[0m"
)
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


@pytest.fixture
def hostile(record):
    """A record with markup of every kind wherever a user's text can stand."""
    changes = dict.fromkeys(("seed", "audited.sample", "audited.algorithm", "loss_name"), HOSTILE)
    changes |= {"audited.file": HOSTILE, "provenance.files": {HOSTILE: "0" * 64}}
    changes["findings"] = [{"name": HOSTILE, "level": "warning", "message": f"{HOSTILE}\n```\nx"}]
    return saved(record("staged"), changes, name="hostile.json")


@pytest.fixture
def report(cli):
    def report(out, *records):
        code, printed = cli("report", *records, "-o", out)
        assert code == 0, printed
        return Path(out).read_text(errors="replace")

    return report


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


def from_markdown(text):
    return Page(markdown_it.MarkdownIt().enable(["table", "strikethrough"]).render(text))


def compiled(name):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", name]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_the_page_stands_alone_and_says_everything(record, report):
    fields = record("certified")
    source = report("page.html", saved(fields, name="my record.json"))
    page = Page(source)
    assert "svg" in page.tags and not {"script", "link", "img"} & set(page.tags)
    assert all(link.startswith("#") for link in page.links) and "http:" not in source
    assert f"{fields['disagreements']} of {fields['pairs']} pairs" in page.text
    assert "repaudit verify 'my record.json' --replay mean.py" in page.text
    assert fields["provenance"]["files"]["helper.py"] in page.text


def test_the_command_in_a_report_gives_the_same_evidence(record, cli):
    original = repaudit.load(saved(record("refuted")))
    command = shlex.split(document_of(original).commands["Run the same audit"])
    assert cli(*command[1:], "--json", "again.json")[0] == 1
    assert repaudit.load("again.json").evidence == original.evidence


@pytest.mark.parametrize("name", AUDITS)
def test_only_a_certificate_reads_as_one(record, name):
    result = repaudit.load(saved(record(name)))
    for ending in ("tex", "md", "csv"):
        text = render([document_of(result)], ending).decode().lower()
        assert result.verdict in text and ("certified" in text) == (result.verdict == "certified")
        assert ("definition 2.1" in text) != result.exact


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_record_that_fails_is_not_rendered(record, cli, ending):
    forged = saved(record("refuted"), {"verdict": "certified"})
    code, printed = cli("report", PAPER, forged, "-o", f"out.{ending}")
    assert code == 2 and "fails verification" in printed and not Path(f"out.{ending}").exists()


def test_nor_is_it_shown_in_a_notebook(record):
    page = Page(repaudit.load(saved(record("refuted"), {"verdict": "certified"}))._repr_html_())
    assert "does not verify" in page.text and "svg" not in page.tags


@pytest.mark.parametrize(("out", "words"), [("a.doc", ".html, .tex"), ("no/a.md", "no folder")])
def test_a_bad_output_name(folder, cli, out, words):
    code, printed = cli("report", PAPER, "-o", out)
    assert code == 2 and words in printed


def test_several_records_make_one_table(record, report):
    paths = [saved(record(name), name=f"{name}.json") for name in AUDITS]
    tags = from_markdown(report("all.md", *paths)).tags
    assert (tags.count("table"), tags.count("tr")) == (1, 1 + len(paths))
    assert report("all.tex", *paths[:3]).count(r"\begin{tabular*}") == 1
    rows = list(csv.DictReader(report("all.csv", *paths, PAPER).splitlines()))
    assert [row["verdict"] for row in rows[: len(paths)]] == [record(n)["verdict"] for n in AUDITS]
    assert float(rows[0]["high"]) == record("certified")["high"] and rows[-1]["status"] == "holds"


def test_a_record_with_no_figures_still_has_its_row(record, report):
    paths = saved(record("certified")), PINNED / "unfinished-compare.json"
    assert re.search(r"comparison of 2 models.*\| inconclusive \|", report("all.md", *paths))
    rows = csv.DictReader(report("all.csv", *paths).splitlines())
    assert [row["verdict"] for row in rows] == ["certified", "inconclusive"]


def test_the_defaults_show_each_audit_of_a_study():
    study = load(PINNED / "family.json")
    document = document_for(study)
    table = [line.text.split()[:3] for line in document.lines[2:5]]
    assert table == [
        ["p", "verdict", "pairs"],
        ["0.1", "certified", str(study.audits[0].pairs)],
        ["0.3", "certified", str(study.audits[1].pairs)],
    ]
    assert [row["high"] for row in document.data] == [audit.high for audit in study.audits]
    assert len(document.rows) == 2 and document.sentence.endswith("in 2 audits.")
    assert document.chart is not None
    over_n = document_for(load(PINNED / "sweep.json")).headline
    assert (
        over_n
        == "\N{GREEK SMALL LETTER RHO} for sample(p=0.5), n in {25, 100, 400}, exact comparison"
    )


@pytest.mark.slow
def test_the_terminal_needs_neither_matplotlib_nor_jinja():
    program = (
        "import sys, repaudit; [str(repaudit.load(path)) for path in sys.argv[1:]]; "
        "print({'matplotlib', 'jinja2'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", program, *records_in(PINNED)]
    assert subprocess.check_output(command, text=True).strip() == "set()"


def test_names_stay_text_in_html(hostile, report):
    page = Page(report("page.html", hostile))
    assert "script" not in page.tags and HOSTILE.partition("\x1b")[0] in page.text


def test_names_stay_text_in_markdown(hostile, report):
    page = from_markdown(report("page.md", hostile))
    assert not {"script", "a", "img", "em", "s"} & set(page.tags)
    assert [page.tags.count(tag) for tag in ("h1", "td", "pre")] == [1, 4, 2]
    assert HOSTILE.partition("\n")[0] in page.text


@pytest.mark.parametrize(
    "text", ["- a", "+ a", "1. a", "2024) a", "> a", "[1]: b", "[1](b)", "---"]
)
def test_text_starts_no_block_in_markdown(text):
    page = from_markdown(markdown.escape(text))
    assert (page.tags, page.text.strip()) == (["p"], text)


def test_names_are_no_formulas_in_csv(hostile, report):
    [row] = csv.DictReader(report("page.csv", hostile).splitlines())
    assert row["seed"].startswith("'=<script>")
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in row.values())


def test_names_are_no_commands_in_latex(hostile, report):
    source = report("page.tex", hostile)
    assert source.isascii() and r"\input{" not in source and source.count(r"\end{document}") == 1
    assert latex.escape("5% of é") == r"5\% of \'{e}"


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("‖x‖₂²", r"$\Vert$x$\Vert$$_{2}$$^{2}$"),
        ("√n·Δ ≤ ∞", r"$\surd$n$\cdot$$\Delta$ $\le$ $\infty$"),
        ("n⁻¹ ∈ \N{DOUBLE-STRUCK CAPITAL R}", r"n$^{-}$$^{1}$ $\in$ \textbf{R}"),
        ("A\N{EN DASH}B 中", r"A\textendash{}B {[}U+4E2D{]}"),
    ],
)
def test_latex_prints_the_signs_in_a_statement(text, printed):
    assert latex.escape(text).replace(r"\penalty900{}", "") == printed


@needs_latex
def test_the_latex_compiles_alone_and_inside_a_paper(hostile, record, report):
    report("table.tex", hostile, saved(record("certified")), PAPER)
    assert "Overfull" not in compiled("table.tex")
    Path("paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\begin{document}"
        r"\input{table}\typeout{The paper goes on}\end{document}"
    )
    assert "The paper goes on" in compiled("paper.tex")


@needs_latex
@pytest.mark.slow
@pytest.mark.parametrize("options", ["10pt", "12pt", "twocolumn"])
@pytest.mark.parametrize("copies", [1, 12])
def test_every_row_of_a_long_latex_table_is_on_a_page(folder, options, copies):
    paths = [*Path(__file__).parents[2].glob("audits/**/*.json"), *records_in(RELEASES[0])]
    documents = [document_of(load(path)) for path in sorted(paths)] * copies
    named = [labelled(document, f"Row{k}x") for k, document in enumerate(documents)]
    Path("table.tex").write_bytes(render(named, "tex"))
    Path("paper.tex").write_text(
        rf"\documentclass[{options}]{{article}}\begin{{document}}\input{{table}}\end{{document}}"
    )
    log = compiled("paper.tex")
    assert "too large" not in log and "Overfull \\vbox" not in log
    # Nothing reaches further than a letter into the margin, or into the next cell.
    assert max(map(float, re.findall(r"([\d.]+)pt too wide", log)), default=0) < 5
    source = Path("table.tex").read_text()
    assert all(f"Row{k}x" in source for k in range(len(documents)))
    grids = re.findall(r"\\hline\n.*?\\hline\n(.*?)\\hline", source, re.DOTALL)
    lines = [line for grid in grids for line in grid.splitlines() if r"\rlap" not in line]
    assert sum("tabularnewline" in line for line in lines) == sum(len(d.rows) for d in documents)


@pytest.mark.parametrize(
    ("ending", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89P")]
)
@pytest.mark.slow
def test_a_figure_is_the_same_each_time(hostile, ending, start):
    documents = [document_of(repaudit.load(hostile))]
    content = render(documents, ending)
    assert content.startswith(start) and content == render(documents, ending)
    assert b"/Type3" not in content and not re.search(b"<script", content)


def test_a_figure_names_the_algorithm_and_a_long_scope_keeps_its_end(record):
    result = repaudit.load(saved(record("staged"), {"audited.sample": "many words " * 200}))
    content = render([replace(document_of(result), chart=None)], "svg")
    assert b"staged.py" in content and b"replayed" in content and content.count(b"many") < 60


@pytest.mark.skipif(sys.platform != "linux", reason="File names must be valid text elsewhere")
def test_a_file_name_that_is_no_text(record, report):
    assert "verify 'a?.json'" in report("page.md", saved(record("fixed"), name="a\udcff.json"))


def test_a_document_gives_the_terminals_level_and_the_hash_of_callables(record):
    changes = {"rule.refute_error": 1e-6, "rule.may_certify": False, "provenance.code": "c0de"}
    result = repaudit.load(saved(record("certified"), changes))
    text = render([document_of(result)], "md").decode()
    assert "97.49% interval" in text and "97.49% interval" in str(result) and "c0de" in text


def test_the_chart_ends_at_the_record_and_has_no_early_interval_for_fixed_pairs(record):
    audit = repaudit.load(saved(record("certified")))
    steps = history(audit, 10)
    assert steps[-1] == (audit.pairs, audit.estimate, audit.low, audit.high)
    assert all(step.high > audit.rho for step in steps[:-1])
    *early, last = history(repaudit.load(saved(record("fixed"))), 10)
    assert last.high is not None and all(step.high is None for step in early)

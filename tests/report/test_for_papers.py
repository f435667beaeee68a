"""Figures, tables, frames and citations that an author uses as they are."""

import io
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from matplotlib.image import imread
from matplotlib.text import Text
from msgspec.structs import replace

import repaudit
from repaudit.commands.records import document_of
from repaudit.errors import RepauditError
from repaudit.paper import STATEMENTS, Statement
from repaudit.report.document import labelled
from repaudit.report.figure import figure_of
from repaudit.report.formats import render
from repaudit.report.mathematics import Formula, formula
from repaudit.report.tables import tables_of
from tests.certificate.records import saved
from tests.report.test_formats import PINNED, compiled, needs_latex

ROOT = Path(__file__).parents[2]
KINDS = ["certified", "family", "coins", "hunt", "sweep", "compare", "calibrate", "paper"]


def pinned(name):
    return repaudit.load(PINNED / f"{name}.json")


def of_kind(kind):
    if kind == "churn":
        return repaudit.churn([[0, 1, 1, 0], [0, 1, 0, 0], [1, 1, 0, 0]])
    return pinned(kind)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [*KINDS, "churn"])
def test_a_figure_fits_a_column_untitled_with_true_type(kind):
    figure, content = of_kind(kind).to_figure(), io.BytesIO()
    figure.savefig(content, format="pdf")
    assert b"/FontFile2" in content.getvalue() and b"/Type3" not in content.getvalue()
    assert not any(panel.get_suptitle() for panel in figure.subfigs) and figure.axes
    assert min(text.get_fontsize() for text in figure.findobj(Text) if text.get_text()) >= 7
    assert figure.get_figwidth() == 3.25
    require_nothing_cut_off(figure)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["loss", "held-out error rate", "_very_long$" * 9])
def test_long_names_stay_inside_a_figure(name):
    accuracy_alone = pinned("accuracy")._with(loss_name=name, rho=None)
    require_nothing_cut_off(figure_of([document_of(accuracy_alone)]))


def require_nothing_cut_off(figure):
    figure.savefig(content := io.BytesIO(), format="png")
    pixels = imread(io.BytesIO(content.getvalue()))
    assert (pixels[:, [0, -1]] == 1).all() and (pixels[[0, -1]] == 1).all()


@pytest.mark.parametrize(
    ("kind", "columns"),
    [
        ("certified", "verdict rho n pairs disagreements estimate low high p"),
        ("family", "verdict p pairs estimate low high family_verdict"),
        ("coins", "verdict rho n pairs high"),
        ("hunt", "verdict distribution pairs estimate low high"),
        ("sweep", "n pairs estimate low high loss exponent"),
        ("compare", "name vary churn low high loss churn_difference"),
        ("calibrate", "verdict estimate loss loss_unrounded"),
        ("paper", "id status cases tightness bound counterexample"),
        ("churn", "model churn rows"),
    ],
)
def test_every_result_gives_a_frame(kind, columns):
    result = of_kind(kind)
    frame = result.to_frame()
    assert set(columns.split()) <= set(frame) and frame.columns.is_unique
    parts = result.points or result.rows or result.statements or [result]
    if kind == "churn":
        assert frame["churn"].tolist() == pytest.approx([1 / 3, 3 / 8, 1 / 4, 3 / 8])
    else:
        name = {"paper": "tightness", "compare": "churn"}.get(kind, "pairs")
        assert frame[name].tolist() == [getattr(part, name) for part in parts]


def test_a_parameter_has_its_column_unless_a_figure_has_that_name():
    audit = pinned("certified")
    (row,) = audit._with(parameters={"method": "mine", "low": -1}).to_frame().to_dict("records")
    assert (row["method"], row["low"]) == ("mine", audit.low) and "-1" in row["parameters"]


@pytest.mark.parametrize("kind", [*KINDS, "churn"])
def test_the_sentence_names_the_release(kind):
    result = of_kind(kind)
    assert f"repaudit {result.provenance.repaudit}" in document_of(result).sentence


def test_a_result_with_no_figures_says_so_and_a_forged_one_is_not_drawn(record):
    assert "INVALID" in pinned("invalid").to_figure().subfigs[0].get_suptitle()
    with pytest.raises(RepauditError, match="fails verification"):
        repaudit.load(saved(record("refuted"), {"verdict": "certified"})).to_figure()


def test_a_table_leads_with_the_counts_and_says_once_what_is_shared():
    audits = [pinned("certified"), pinned("accuracy")]
    documents = [labelled(document_of(a), name) for a, name in zip(audits, "AB", strict=True)]
    (table,) = tables_of(documents)
    assert table.headings[:4] == ["Algorithm", "Differ", "Estimate", "Interval"]
    assert [row[1] for row in table.rows] == [f"{a.disagreements}/{a.pairs}" for a in audits]
    assert "exact comparison" in table.caption and "exact" not in str(table.rows)
    assert table.notes.count("stops as soon as") == 1
    assert re.search(r"For A: [^:]*no accuracy claim", table.notes)
    assert "stops as soon as" not in tables_of([document_of(pinned("estimated"))])[0].notes


@pytest.mark.parametrize(
    "latex",
    [
        r"$\input{x}$",
        r"$\def\a{b}$",
        "$^^5cinput x$",
        "$a}$",
        "$}a{$",
        "$a % b$",
        "$a & b$",
        r"$a \\ b$",
        r"$a\$",
        "$a",
        "$$a$$",
        "$a\nb$",
    ],
)
def test_a_statement_holds_only_mathematics(latex):
    with pytest.raises(RepauditError, match="`latex` of 1 "):
        Statement(id="1", bound="b", latex=latex, strategy={"x": [1]}, check=print)
    assert not isinstance(formula("b", latex), Formula)  # As when a record was edited.


@needs_latex
def test_statements_are_set_as_mathematics_and_an_edited_one_as_text(folder):
    record, own = pinned("paper"), r"5% of $\mathbb{E}[\text{loss}] \le 1/\sqrt{n}$"
    sources = [*(each.latex for each in STATEMENTS.values()), own, r"$\input{x}$"]
    statements = [replace(record.statements[0], bound="in words", latex=each) for each in sources]
    source = render([document_of(record._with(statements=statements))], "tex").decode()
    assert all("$" in each and each.split("$")[1] in source for each in sources[:-1])
    assert r"5\% of $" in source and r"\input{" not in source and source.count("in words") == 1
    Path("table.tex").write_text(source)
    assert "Overfull" not in compiled("table.tex")


def test_the_citation_file_is_of_this_release(cli, folder):
    assert cli("report", "-o", "new.bib")[0] == 0
    entry, cff = re.sub("[{}]", "", Path("new.bib").read_text()), ROOT / "CITATION.cff"
    fields = dict(re.findall(r'(\w+): "?([^"\n]+)', cff.read_text()))
    assert fields["version"] == repaudit.__version__ and f"version {fields['version']}," in entry
    assert f"title = {fields['title']}," in entry and f"author = {fields['name']}," in entry
    code, printed = cli("report", "-o", "new.tex")
    assert code == 2 and "Name a RECORD" in printed


@needs_latex
@pytest.mark.skipif(not shutil.which("bibtex"), reason="bibtex is not installed")
def test_the_entry_names_each_records_release_and_compiles(record):
    odd = repaudit.load(saved(record("certified"), {"provenance.repaudit": r"1}\input{x}@"}))
    Path("tool.bib").write_bytes(render([document_of(odd), document_of(pinned("hunt"))], "bib"))
    Path("paper.tex").write_text(
        r"\documentclass{article}\begin{document}\nocite{*}\cite{repaudit-0.1.0}"
        r"\bibliographystyle{plain}\bibliography{tool}\end{document}"
    )
    compiled("paper.tex")
    assert "Warning" not in subprocess.check_output(["bibtex", "paper"], text=True)
    compiled("paper.tex")
    assert "version 0.1.0" in Path("paper.bbl").read_text()
    assert "undefined" not in compiled("paper.tex")

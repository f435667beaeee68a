"""The catalogue of findings, held against the source, and the page on the checks."""

import ast
from pathlib import Path

from repaudit.findings import CATALOGUE
from repaudit.record.checks import CHECK_NAMES

ROOT = Path(__file__).parents[1]


def test_the_source_uses_only_names_and_levels_of_the_catalogue():
    used = set()
    for path in (ROOT / "repaudit").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            maker = getattr(getattr(node, "func", None), "id", None)
            if maker in ("Finding", "found", "RunFailure") and node.args:
                name, *rest = (getattr(each, "value", None) for each in node.args)
                if isinstance(name, str):
                    used.add(name)
                    levels = {"error"} if maker == "RunFailure" else set(rest)
                    assert levels & {"error", "warning", "note"} <= set(CATALOGUE[name].levels)
    assert used == set(CATALOGUE)


def test_the_page_on_the_checks_is_short_and_names_each():
    text = (ROOT / "docs" / "checks.md").read_text(encoding="utf-8")
    assert len(text.replace("|", " ").split()) <= 900
    assert all(f"## {name.title()}\n" in text for name in CHECK_NAMES)

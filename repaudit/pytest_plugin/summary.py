"""The table at the end of a run."""

import json
import re
from collections import Counter
from typing import Any

import pytest

from repaudit.report import shell
from repaudit.testing.running import Asserted, SummaryRow

PROPERTY = "repaudit"

_COLOURS = {"certified": "green", "refuted": "red", "invalid": "red", "inconclusive": "yellow"}
_COLOURS |= {"gate passed": "green", "gate failed": "red"}
_COLUMNS = ("verdict", "claim", "comparison", "evidence", "catches", "test", "warnings")


def table_rows(entries: list[Asserted]) -> list[SummaryRow]:
    """One row for each assertion, however many examples of `@given` it saw."""
    groups: dict[object, list[Asserted]] = {}
    for index, entry in enumerate(entries):
        groups.setdefault(entry.site or index, []).append(entry)
    return [_merged(group) for group in groups.values()]


def _merged(examples: list[Asserted]) -> SummaryRow:
    failures = [entry.row for entry in examples if entry.failure]
    if failures:
        return failures[-1]  # Hypothesis runs the shrunk example last.
    rows, last = [entry.row for entry in examples], examples[-1]
    row = last.row
    if last.site is not None:
        row = row._replace(
            evidence=f"{len(rows)} example{'' if len(rows) == 1 else 's'}",
            # Hypothesis tries trivial examples on purpose, so a warning must hold for them all.
            warnings=tuple(name for name in row.warnings if all(name in r.warnings for r in rows)),
        )
    if any(other.comparison != row.comparison for other in rows):
        row = row._replace(comparison="not always exact")
    if any(other.claim != row.claim for other in rows):
        return row._replace(claim="varies")
    if last.catches is None:
        return row
    rate = last.catches()  # The last example had the strictest level, and so the least power.
    return row._replace(catches="nothing" if rate is None else f"{rate:g}")


class Summary:
    """The hooks of the process that reports. Under xdist, that is the controller."""

    def __init__(self, seed: str) -> None:
        self._seed = seed
        self._rows: dict[tuple[str, int], dict[str, Any]] = {}

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """Give every xdist worker the seed that the controller picked."""
        node.workerinput["repaudit_seed"] = self._seed

    def pytest_report_header(self, config: pytest.Config) -> str | None:
        picked = config.getoption("repaudit_seed") == "random"
        return f"repaudit: --repaudit-seed={self._seed}" if picked else None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for name, value in report.user_properties:
            if name == PROPERTY and isinstance(value, str) and value.startswith('{"test": '):
                row = json.loads(value)
                self._rows[row["test"], row["number"]] = row

    def pytest_terminal_summary(self, terminalreporter: Any, config: pytest.Config) -> None:
        seed = shell.join([f"--repaudit-seed={self._seed}"])
        if not self._rows:
            if config.getoption("repaudit_seed") == "random":
                terminalreporter.write_line(f"repaudit: no audits ran with {seed}")
            return
        rows = [self._cells(*key) for key in sorted(self._rows)]
        columns = [name for name in _COLUMNS if any(row[name] for row in rows)]
        table = [{name: name for name in columns}, *rows]
        widths = {name: max(len(row[name]) for row in table) for name in columns}
        terminalreporter.section("repaudit")
        for row in table:
            text = "  ".join(row[name].ljust(widths[name]) for name in columns).rstrip()
            colour = _COLOURS.get(row["verdict"])
            terminalreporter.write_line(text, **({colour: True} if colour else {}))
        counts = sorted(Counter(row["verdict"] for row in rows).items())
        listed = ", ".join(f"{count} {verdict}" for verdict, count in counts)
        is_seeded = any(row["is_seeded"] for row in self._rows.values())
        terminalreporter.write_line(listed + f", with {seed}" * is_seeded)

    def _cells(self, test: str, number: int) -> dict[str, str]:
        row = self._rows[test, number]
        name = f"{test} #{number}" if (test, 2) in self._rows else test
        catches = re.sub(r"^\d.*", r"a rate of \g<0> or more", row["catches"])
        return {**row, "test": name, "catches": catches, "warnings": ", ".join(row["warnings"])}

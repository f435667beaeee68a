"""The pytest plugin. Every test run of an environment loads it, so it imports nothing heavy.

This module must load under any pytest, or it would break the tests of unrelated projects.
"""

from __future__ import annotations

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("repaudit", "audits of replicability")
    group.addoption(
        "--repaudit-seed",
        default="0",
        metavar="SEED",
        help="Any integer or text (default 0), or 'random' to pick one and print it.",
    )
    group.addoption("--repaudit-dir", metavar="DIR", help="Write each audit's record to DIR.")
    parser.addini(
        "repaudit_files",
        "Glob patterns of audit files to collect as tests. !PATTERN leaves files out.",
        type="args",
        default=[],
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "repaudit: an audit file, or a test that runs an audit.")
    has_our_hooks = int(pytest.__version__.partition(".")[0]) >= 8
    for module in ("recorder", "collection") if has_our_hooks else ("too_old",):
        config.pluginmanager.import_plugin(f"{__name__}.{module}")

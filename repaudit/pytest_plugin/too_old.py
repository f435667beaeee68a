"""Stands in for the plugin under a pytest before 8. Audits fail, and other tests run as ever."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NoReturn

import pytest

from repaudit.testing.running import RunningTest, running


def _refuse(*_: object) -> NoReturn:
    pytest.fail(
        f"repaudit needs pytest 8 or later, and this is {pytest.__version__}. "
        "Run: pip install --upgrade pytest",
        pytrace=False,
    )


class _AuditFiles(pytest.Item):
    """Without it, a run would pass having made none of the audits that it was set up for."""

    def runtest(self) -> None:
        _refuse()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    if session.config.getini("repaudit_files"):
        items.append(_AuditFiles.from_parent(session, name="repaudit_files"))
        items[-1].add_marker("repaudit")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol() -> Iterator[None]:
    with running(RunningTest(keep=_refuse)):
        yield

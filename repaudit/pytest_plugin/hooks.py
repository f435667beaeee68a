"""The hooks that choose the run's seed and collect the audits."""

import os
from collections.abc import Generator
from pathlib import Path

import pytest

from repaudit.pytest_plugin.collection import AuditFile, is_audit_file, is_test_file, uses_assertion
from repaudit.pytest_plugin.recorder import Recorder
from repaudit.pytest_plugin.summary import Summary


def pytest_configure(config: pytest.Config) -> None:
    seed = config.getoption("repaudit_seed")
    if hasattr(config, "workerinput"):
        seed = config.workerinput.get("repaudit_seed", seed)
    elif seed == "random":
        seed = str(int.from_bytes(os.urandom(4)))
    config.pluginmanager.register(Recorder(config, seed), "repaudit-recorder")
    config.pluginmanager.register(Summary(seed), "repaudit-summary")


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(
    file_path: Path, parent: pytest.Collector
) -> Generator[None, list[pytest.Collector], list[pytest.Collector]]:
    others = yield
    if not is_audit_file(file_path, parent.config):
        return others
    if not is_test_file(file_path, parent.config):
        # pytest would import any file named on its command line. Only workers load an audit file.
        others = [other for other in others if type(other) is not pytest.Module]
    return [*others, AuditFile.from_parent(parent, path=file_path)]


def pytest_itemcollected(item: pytest.Item) -> None:
    asserts = isinstance(item, pytest.Function) and uses_assertion(item.obj)
    if asserts or isinstance(item.parent, AuditFile):
        item.add_marker("repaudit")

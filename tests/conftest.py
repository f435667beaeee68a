import gc
import logging
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from repaudit.engine.workers import warm_parents


def pytest_collection_finish():
    """The collector would otherwise walk every imported library again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def _imports_paid_once():
    with warm_parents.kept():
        yield


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder, with a space in its name."""
    path = tmp_path / "my audits"
    path.mkdir()
    monkeypatch.chdir(path)
    return path


@pytest.fixture
def write(folder):
    """Write a file into the working folder, and return its name."""

    def write(text, name="my_algo.py"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(textwrap.dedent(text))
        return name

    return write


@pytest.fixture
def start(folder):
    """Start the real command. Whatever is still running afterwards is killed."""
    started = []

    def start(*arguments, **environment):
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "repaudit", *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, **environment},
        )
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture(autouse=True)
def no_forecasts():
    """The plugin would print those of our own tests, many of which run on a made-up clock."""
    logging.getLogger("repaudit.progress").handlers.clear()

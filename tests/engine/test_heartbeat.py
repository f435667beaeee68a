"""The watchdog reads a worker's heartbeat at any moment, also while it is being written."""

import mmap
import subprocess
import sys
import time

import pytest

from repaudit.engine.process import heartbeat

WORKER = """
import mmap
from repaudit.engine.process import heartbeat

with open("beat", "r+b") as file:
    heartbeat.attach(mmap.mmap(file.fileno(), heartbeat.SIZE))
for pair in range(500_000):
    heartbeat.begin(pair)
    heartbeat.rest()
"""


@pytest.mark.slow
def test_a_busy_worker_never_looks_silent(folder):
    (folder / "beat").write_bytes(bytes(heartbeat.SIZE))
    with open("beat", "r+b") as file, mmap.mmap(file.fileno(), heartbeat.SIZE) as shared:
        heartbeat.rest(shared)
        earliest = start = heartbeat.read(shared).since
        with subprocess.Popen([sys.executable, "-c", WORKER]) as worker:
            while worker.poll() is None:
                earliest = min(earliest, *(heartbeat.read(shared).since for _ in range(1_000)))
        assert start < heartbeat.read(shared).since <= time.monotonic()
    assert (worker.returncode, earliest) == (0, start)

"""What goes on around an audit, and is neither the user's fault nor the user's code."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import repaudit
from tests.engine.support import ROUNDED_MEAN, wait_until

WAITS = (
    ROUNDED_MEAN
    + """
import pathlib, time
REAL = pathlib.Path(__import__("os").environ["REAL"])
(REAL / "started").touch()
while not (REAL / "go").exists():
    time.sleep(0.02)
"""
)


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.slow
def test_a_second_audit_of_one_record_is_refused_while_the_first_runs(killed, write, start):
    first = start("check", write(WAITS, "waits.py"), "--json", "out.json", REAL=os.getcwd())
    wait_until(Path("started").exists)
    with pytest.raises(repaudit.RepauditError, match=r"Another audit is writing .*out\.json"):
        repaudit.check(write(ROUNDED_MEAN), json=Path("out.json").resolve())
    if killed:
        first.kill()
    Path("go").touch()
    assert first.wait() == 0 or killed
    assert repaudit.check("my_algo.py", json="out.json", force=True).verdict == "certified"
    assert not list(Path().glob(".*"))


SCRIPT = """
import functools
import repaudit

@functools.lru_cache(maxsize=8)
def width(depth):
    return 0.5 if depth == 0 else width(depth - 1)

@functools.cache
def memory():
    return []

def honest(data, rng):
    offset = rng.uniform(0, width(3))
    return offset + width(3) * round((data.mean() - offset) / width(3))

def remembers(data, rng):
    memory().append(data.mean())
    return rng.random() + memory()[0]

for algorithm in (honest, remembers):
    print(repaudit.check(algorithm, lambda n, rng: rng.random(n), n=5000, rho=0.1).verdict)
"""


@pytest.mark.slow
def test_a_cached_helper_of_a_script_is_audited(write):
    done = subprocess.run([sys.executable, write(SCRIPT)], capture_output=True, text=True)
    assert done.stdout.split() == ["certified", "invalid"], done.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("failure", ["raise OSError(28, 'No space')", "__import__('os')._exit(1)"])
def test_a_full_temporary_folder_is_our_error(failure, write, monkeypatch):
    def temporary_file():
        return open("/dev/full" if Path("filled").exists() else os.devnull, "wb")

    monkeypatch.setattr(tempfile, "TemporaryFile", temporary_file)
    fill = f"open({os.path.abspath('filled')!r}, 'w')"
    path = write(f"{ROUNDED_MEAN}\ndef algorithm(data):\n    {fill}\n    {failure}")
    for _ in ("during the audit", "before it"):
        with pytest.raises(repaudit.RepauditError, match="No space left") as raised:
            repaudit.check(path)
        assert f"temporary folder {tempfile.gettempdir()}" in str(raised.value)


@pytest.mark.slow
def test_the_font_cache_of_matplotlib_is_no_file_of_the_users(write, folder, monkeypatch):
    monkeypatch.setenv("MPLCONFIGDIR", str(folder.parent / "fonts"))
    subprocess.run([sys.executable, "-c", "import matplotlib.pyplot"], check=True)
    write("0.5", "width.txt")
    path = write(f"import matplotlib.pyplot, numpy\nnumpy.loadtxt('width.txt')\n{ROUNDED_MEAN}")
    result = repaudit.check(path)
    assert result.provenance.files.keys() == {"my_algo.py", "width.txt"}
    (cache,) = (folder.parent / "fonts").glob("fontlist*.json")
    cache.write_text(json.dumps(json.loads(cache.read_text())))
    assert repaudit.verify(result, replay=path).status == "replayed"


def test_what_a_library_keeps_under_its_name_is_not_hashed(write, folder, monkeypatch):
    site, cache = folder.parent / "site-packages", folder.parent / "cache"
    write("def read(path):\n    return open(path).read()", site / "fetcher.py")
    files = [str(write("1", cache / name)) for name in ("fetcher/index.txt", "mine/table.txt")]
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    path = write(f"import fetcher\nlist(map(fetcher.read, {files}))\n{ROUNDED_MEAN}")
    assert repaudit.check(path).provenance.files.keys() == {"my_algo.py", "table.txt"}

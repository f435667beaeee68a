"""What the assertions and the plugin cost, in units of `python -c "import numpy"`.

Run `python benchmarks/plugin.py`. It exits 1 if the target is missed.
"""

import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

AUDITS, EXAMPLES, ROUNDS, TARGET = 20, 50, 3, 6

HEAD = """
from repaudit.testing import assert_replicable

def sample(n, rng, p=0.5):
    return rng.random(n) < p

def algorithm(data, rng, width=1.0):
    offset = rng.uniform(0, width)
    return offset + width * round((data.mean() - offset) / width)
"""
AUDIT = """
def test_{k}():
    result = assert_replicable(algorithm, sample, n=1000 + {k}, rho=0.1)
    assert result.guards.replay == "passed"
"""
GIVEN = """
from hypothesis import given, settings, strategies as st

@settings(max_examples={examples}, derandomize=True, database=None)
@given(st.floats(0, 1))
def test_given(p):
    assert_replicable(algorithm, sample, n=1000, rho=0.1, parameters={{"p": p}})
"""
FILES = {
    "test_one.py": HEAD + AUDIT.format(k=0),
    "test_many.py": HEAD + "".join(AUDIT.format(k=k) for k in range(AUDITS)),
    "test_one_example.py": HEAD + GIVEN.format(examples=1),
    "test_many_examples.py": HEAD + GIVEN.format(examples=EXAMPLES),
    "test_unrelated.py": "def test_sum():\n    assert 1 + 1 == 2\n",
}


def best_times(folder):
    pytest = ["-m", "pytest", "-q", "-p", "no:randomly", "-p", "no:cacheprovider"]
    commands = {name: [*pytest, name] for name in FILES}
    commands["no plugin"] = [*pytest, "-p", "no:repaudit", "test_unrelated.py"]
    commands["numpy"] = ["-c", "import numpy"]
    best = dict.fromkeys(commands, math.inf)
    for _ in range(ROUNDS):
        for name, arguments in commands.items():
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, *arguments], cwd=folder, check=True, capture_output=True
            )
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name, text in FILES.items():
            Path(folder, name).write_text(text)
        best = best_times(folder)
    unit = best["numpy"]
    audit = (best["test_many.py"] - best["test_one.py"]) / (AUDITS - 1) / unit
    example = (best["test_many_examples.py"] - best["test_one_example.py"]) / (EXAMPLES - 1) / unit
    unrelated = best["test_unrelated.py"] / best["no plugin"]
    print(f"each further audit of {AUDITS}, guards included / import numpy: {audit:.2f}", end=" ")
    print(f"(target <= {TARGET})")
    print(f"each further example inside @given / import numpy: {example:.2f}")
    print(f"an unrelated test run, with the plugin / without it: {unrelated:.2f}")
    return int(audit > TARGET)


if __name__ == "__main__":
    sys.exit(main())

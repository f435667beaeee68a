"""A large output must be freed with its pair. The cycle collector counts objects and not bytes."""

import pytest

import repaudit

COUNTS_OUTPUTS = """
import gc

from repaudit.outputs import Captured

def sample(n, rng):
    return rng.normal(size=n)

def algorithm(data):
    gc.disable()
    held = sum(type(each) is Captured and each.kind == "block" for each in gc.get_objects())
    assert held <= 1, f"{{held}} outputs are held, where a pair needs only its first"
    return {output}
"""


@pytest.mark.parametrize(
    ("output", "options"),
    [("data", {}), ("data", {"tolerance": 0.1}), ("{'w': data}", {}), ("data > 0", {})],
)
def test_no_output_outlives_its_pair(write, output, options):
    file = write(COUNTS_OUTPUTS.format(output=output))
    result = repaudit.check(file, n=50, pairs=8, jobs=1, replay=False, **options)
    assert result.verdict == "estimated", str(result)
    assert result.disagreements == 8

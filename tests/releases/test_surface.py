"""What the last release's manual shows may grow. A break needs its step in the changelog."""

from pathlib import Path

import pytest

from tests.releases.support import read
from tests.releases.surface import breaks, describe, surface

HERE = Path(__file__).parent
# Each deliberate break, with words of its upgrade step.
ANNOUNCED = {"/names/repaudit.outputs.capture/arguments/edition is gone": "`outputs.capture`"}


def test_the_surface_of_the_last_release_is_kept():
    (pinned,) = HERE.glob("*/surface.json")
    assert list(breaks(read(pinned), surface())) == list(ANNOUNCED)
    changelog = (HERE.parents[1] / "CHANGELOG.md").read_text()
    assert [words for words in ANNOUNCED.values() if words not in changelog] == []


@pytest.mark.parametrize(
    ("later", "compatible"),
    [
        (lambda a, b=1, *, c=2: 0, True),
        (lambda a=0, b=1, c=2, d=3, *more, e=4: 0, True),
        (lambda a, b=1: 0, False),
        (lambda a, b=2, *, c=2: 0, False),
        (lambda a, b, *, c=2: 0, False),
        (lambda x, b=1, *, c=2: 0, False),
        (lambda a, d=0, b=1, *, c=2: 0, False),
        (lambda a, *, b=1, c=2: 0, False),
        (lambda a, /, b=1, *, c=2: 0, False),
        (lambda a, b=1, *, c=2, d: 0, False),
        (0, False),
    ],
)
def test_only_a_change_that_breaks_a_call_counts(later, compatible):
    found = list(breaks(describe(lambda a, b=1, *, c=2: 0), describe(later)))
    assert (found == []) == compatible, found

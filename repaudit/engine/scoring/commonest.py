"""Which outputs come up most often, where outputs are discrete."""

from collections import Counter
from collections.abc import Sequence

from repaudit.engine.scoring.changes import add_counts, ranked
from repaudit.engine.scoring.lists import key_of
from repaudit.record.parts import CommonOutput
from repaudit.record.progress import OutputCounts, PairOutcome
from repaudit.record.result import Result

SHOWN = 5  # A choice, to keep a report short.
_MOST_COUNTED = 200  # A choice, to keep a checkpoint small. A common output comes early.


def count_outputs(seen: OutputCounts, outcomes: Sequence[PairOutcome]) -> None:
    """Add these pairs' outputs to `seen`. Without `--list`, not every rare one need be counted."""
    digests = Counter(digest for each in outcomes for digest in (each.first, each.second))
    add_counts(seen.runs, {key_of(each): runs for each, runs in digests.items()}, _MOST_COUNTED)


def commonest(record: Result, seen: OutputCounts) -> list[CommonOutput]:
    """The outputs to show: a claimed list, or else a few that recur and cover half the runs."""
    top = ranked(seen.runs, max(SHOWN, record.list_size or 0))
    found = [CommonOutput(seen.names.get(key), runs) for key, runs in top]
    if record.list_size is not None:
        return found
    # The two runs of one pair share r, so they may well agree on an output that never comes again.
    recur = len(seen.runs) < record.pairs + (record.disagreements or 0)
    return found if seen.names and recur and sum(runs for _, runs in top) >= record.pairs else []

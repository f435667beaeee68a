"""What Hypothesis proposes depends on its seed and on the feedback, and on nothing else."""

import time
from types import SimpleNamespace

from hypothesis import strategies as st

from repaudit.commands.hunt.spaces import Drawn
from repaudit.commands.hunt.strategies import Proposer


def proposals(wait):
    family = {"items": st.lists(st.integers(0, 99), min_size=3, max_size=3)}
    definition = SimpleNamespace(names={"family": family})
    session = SimpleNamespace(call=lambda function, _, *given, **how: function(definition, *given))
    proposer, seen = Proposer(session, {"items": Drawn("lists")}), []
    with proposer.running(0) as values:
        while values is not None:
            seen.append(values["items"])
            wait()
            values = proposer.reply(0.0, is_bad=sum(values["items"]) >= 20)
    return seen


def test_slow_measurements_do_not_cut_shrinking_short(monkeypatch):
    quick, hours, clock = proposals(lambda: None), [], time.perf_counter
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + 3600 * len(hours))
    assert proposals(lambda: hours.append(1)) == quick
    assert [0, 0, 20] in quick

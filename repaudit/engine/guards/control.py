"""The control: an audit in which no pair differed must show that it can see a difference.

Under one r, a very different sample must change the output. A cache, a stale checkpoint or a
forgotten argument gives the same output again, whatever library or process keeps it.
"""

import contextlib
import enum
import itertools
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import FunctionType
from typing import Any

from repaudit.engine.guards import contrasts
from repaudit.engine.guards.contract import Audit
from repaudit.engine.guards.contrasts import Contrast
from repaudit.engine.guards.fresh_runs import fork_time_limit
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.run import run_once
from repaudit.engine.pairs.samples import Samples, samples_to_replay
from repaudit.engine.process import file_watch
from repaudit.engine.process.file_changes import changed_at
from repaudit.engine.process.file_watch import watch
from repaudit.engine.streams import PROBES, SECOND
from repaudit.engine.subject.contract import Subject
from repaudit.engine.values.rows import fingerprint
from repaudit.engine.values.walk import Walk
from repaudit.findings import FIXED_DESIGN
from repaudit.record.parts import Finding, found

_MOST_OBJECTS = 1_000
_MORE_R_FOR_A_PROGRAM = 8
"""For a program no change is always an error, and under one r a wide grid may hold every sample."""
_ONLY_THE_DESIGN = found(
    "repeated-sample",
    "No pair differed. The output changed with the columns that are the same in every sample, and "
    "never with the others, so the two runs of a pair in effect see the same data.",
    "error",
)


@dataclass
class _Trials:
    holds_design: bool
    runs: int = 0
    unmoved: int = 0
    """Contrasts that gave the ordinary output."""
    moved: bool = False
    doubts: list[str] = field(default_factory=list)
    """What the runs did that could keep a result, as the ends of sentences."""


def guard(audit: Audit) -> list[Finding]:
    state = audit.state
    if state.guards.control != "pending":
        return []
    if state.progress.unequal_digests or state.guards.replay != "passed":
        state.set_guards(control="unneeded")
        return []
    trials = _experiment(audit, holds_design=False)
    findings, runs = [] if trials.moved else [_finding(trials)], trials.runs
    if trials.moved and any(FIXED_DESIGN in each.message for each in audit.findings):
        held = _experiment(audit, holds_design=True)
        findings, runs = (
            [_ONLY_THE_DESIGN] if held.unmoved and not held.moved else [],
            runs + held.runs,
        )
    control = "passed" if trials.moved else "unmoved" if trials.unmoved else "impossible"
    state.set_guards(control=control, control_runs=runs)
    return findings


def _experiment(audit: Audit, holds_design: bool) -> _Trials:
    trials = _Trials(holds_design)
    how = {"local": audit.serial, "limit": fork_time_limit(audit.state.run_seconds)}
    # In two calls, so that a contrast which crashes or hangs does not end the control.
    last, *earlier = range(audit.state.pairs)[::-1][: 1 + _MORE_R_FOR_A_PROGRAM]
    rounds = [(contrasts.mild, last), (contrasts.harsh, last)]
    if "command" in audit.session.description.used:
        rounds += [(contrasts.mild, pair) for pair in earlier]
    for kind, pair in rounds:
        if not trials.moved:
            with contextlib.suppress(RunFailure):
                arguments = (trials, kind, pair, audit.mode.keep_in)
                trials = audit.session.call(_try, audit.job, *arguments, **how)
    return trials


def _finding(trials: _Trials) -> Finding:
    doubts = " and ".join(trials.doubts[:2])
    if not trials.unmoved:
        seen = (
            "No pair differed, and no very different sample could be built that the code accepts."
        )
        is_needed = bool(doubts) or not trials.runs
        return found("guard-failed", seen, "error" if is_needed else "warning")
    seen = (
        f"No pair differed, and with the same r the output stayed the same on {trials.unmoved} "
        f"very different sample{'s' * (trials.unmoved > 1)}."
    )
    if not doubts:
        return found("ignores-data", seen, "warning")
    return Finding(
        "ignores-data",
        "error",
        f"{seen} The algorithm {doubts}, so a kept result cannot be ruled out. Turn off any cache "
        "or checkpoint, return the result itself, and read inputs at the top level.",
    )


def _try(
    subject: Subject,
    trials: _Trials,
    kind: Callable[[Subject], Iterable[Contrast]],
    pair: int,
    kept_in: Path | None,
) -> _Trials:
    """Make an ordinary run, and then runs on contrasts until one gives another output."""
    file_watch.watch_closely()
    samples = samples_to_replay(subject, pair, kept_in)
    outputs = []

    def kept(value: Any, probes: Any) -> Any:
        outputs.append(value if subject.view is None else subject.view(value, probes))
        return outputs[-1]

    ordinary = run_once(replace(subject, view=kept), pair, SECOND, samples, replaying=True).digest
    trials.runs += 1
    trials.doubts = trials.doubts or [
        *_doubts(),
        *_objects_with_methods(outputs),
    ]

    def attempt(contrast: Contrast) -> None:
        if trials.holds_design:
            contrast = contrasts.beside_the_design(subject, contrast)
        samples = _Contrasting(subject, pair, samples_to_replay(subject, pair, kept_in), contrast)
        with contextlib.suppress(RunFailure):  # A contrast that raises shows nothing.
            digest = run_once(subject, pair, SECOND, samples, replaying=True).digest
            trials.moved = digest != ordinary
            trials.unmoved += samples.differs and not trials.moved
        trials.runs += samples.differs

    for contrast in kind(subject):
        attempt(contrast)
        if trials.moved:
            return trials
    if kind is contrasts.harsh and not trials.unmoved and subject.sample is not None:
        attempt(contrasts.much_smaller(subject))
    return trials


def _doubts() -> list[str]:
    """Logs are no doubt: the replay gave the same outputs without them."""
    run = watch.run
    read = {path for path in run.read if path not in run.logged or file_watch.is_input(path)}
    saved = {path for path in run.saved - run.of_sampler if changed_at(path)}
    unseen = run.reads_unseen or (run.writes_bytes and not run.opens_anything)
    has_handles = watch.handles or watch.written_in_setup or watch.written_by_runs
    return [
        *[f"reads {os.path.basename(path)}" for path in sorted(read)[:1]],
        *[f"saves {os.path.basename(path)}" for path in sorted(saved - read)[:1]],
        *[f"lists the folder {os.path.basename(path)}" for path in sorted(run.listed)[:1]],
        *["starts other processes"] * run.starts_processes,
        *["connects to a server"] * run.calls_servers,
        *["uses files or pipes from compiled code"] * bool(unseen and not has_handles),
    ]


def _objects_with_methods(outputs: list[Any]) -> list[str]:
    """Such an object may keep its fit in a global or in its class, where we do not compare it."""
    walk = Walk()
    for kind in map(type, itertools.islice(walk.reachable(outputs), _MOST_OBJECTS)):
        methods = [
            method
            for parent in kind.__mro__
            for name, member in vars(parent).items()
            if name in ("__call__", "__getitem__") or not name.startswith("_")
            if isinstance(
                method := member.fget if type(member) is property else member, FunctionType
            )
        ]
        if not issubclass(kind, enum.Enum) and any(map(walk.is_own, methods)):
            return [f"returns a {kind.__name__}, whose methods may use state outside it"]
    return []


class _Contrasting(Samples):
    """The samples of a run, each turned into its contrast. The probe rows stay as they are."""

    def __init__(self, subject: Subject, pair: int, ordinary: Samples, contrast: Contrast) -> None:
        super().__init__(subject, pair, SECOND)
        self._ordinary, self._contrast = ordinary, contrast
        self.differs = False

    def _take(self, role: int, size: int, index: int) -> Any:
        points = self._ordinary._take(role, size, index)
        if role == PROBES:
            return points
        before = fingerprint(points)
        changed = self._contrast(points, size)
        self.differs |= fingerprint(changed) != before
        if not self.differs:
            raise ValueError("this contrast is the sample itself, and needs no run")
        return changed

"""The control: can an audit in which no pair differed see a difference at all?

Under one r, a very different sample must change the output. A cache, a stale checkpoint or a
forgotten argument gives the same output again, whatever library or process keeps it.

With a list each run has its own r, so outputs that differ do not show that the data matters.
"""

import contextlib
import enum
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from types import FunctionType
from typing import Any

from repaudit.engine.guards import contrasts
from repaudit.engine.guards.contract import (
    NOT_NEEDED,
    PASSED,
    SKIPPED,
    Audit,
    Checked,
    judged,
    not_made,
)
from repaudit.engine.guards.contrasts import Contrast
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
from repaudit.engine.workers.fresh_runs import fork_time_limit
from repaudit.record.parts import Finding, found

# Under one r a wide grid may hold every sample. A program that never moves is an error, and a
# list's algorithm may use its data for some r only. If half of all r hide it, 1 audit in 512 errs.
_MORE_R = 8
_OR_DIFFER = ", or audit at a smaller n, where some pairs differ"


@dataclass
class _Trials:
    runs: int = 0
    unmoved: int = 0
    """Contrasts that gave the ordinary output."""
    moved: bool = False
    doubt: str | None = None
    """Why an output that never moved may not be the algorithm's own answer, and what to change."""


def check(audit: Audit) -> Checked:
    state = audit.state
    if state.guards.control is None:
        return Checked("not-made") if state.guards.replay == "impossible" else SKIPPED
    # Pairs that differ are a control already. Runs that do not repeat can give none.
    differs, has_list = state.progress.unequal_digests > 0, audit.job.list_size is not None
    if state.guards.replay != "passed" or (differs and not (has_list and audit.claim_stands)):
        state.set_guards(control="unneeded")
        return PASSED if differs and not has_list else NOT_NEEDED
    lead = "The runs had a seed each" if differs else "No pair differed"
    trials = _experiment(audit)
    control = "passed" if trials.moved else "unmoved" if trials.unmoved else "impossible"
    state.set_guards(control=control, control_runs=trials.runs)
    if trials.moved:
        return PASSED
    if not trials.unmoved:
        return not_made(
            f"{lead}, and the code ran on none of the control's very different samples, "
            "so nothing shows that the output follows the data.",
            f"Let it accept repeated rows or a smaller sample{'' if has_list else _OR_DIFFER}.",
        )
    seen = (
        f"{lead}, and with the same seed the output stayed the same on {trials.unmoved} "
        f"very different sample{'s' * (trials.unmoved > 1)}."
    )
    if trials.doubt:
        return judged([Finding("ignores-data", "error", f"{seen} {trials.doubt}")])
    return judged([found("ignores-data", seen, "warning")])  # A constant is replicable.


def _experiment(audit: Audit) -> _Trials:
    """Try contrasts in rounds, so that one which crashes or hangs ends only its own round."""
    last, *earlier = range(audit.state.pairs)[::-1][: 1 + _MORE_R]
    rounds = [(contrasts.mild, last), (contrasts.harsh, last)]
    if "command" in audit.session.description.used or audit.job.list_size:
        rounds += [(contrasts.mild, pair) for pair in earlier]
    trials, how = (
        _Trials(),
        {"local": audit.serial, "limit": fork_time_limit(audit.state.run_seconds)},
    )
    for kind, pair in rounds:
        try:
            arguments = (trials, kind, pair, audit.mode.keep_in)
            trials = audit.session.call(_round, audit.job, *arguments, **how)
        except RunFailure as failure:
            if failure.name not in ("crash", "timeout"):
                raise
        if trials.moved:
            break
    return trials


def _round(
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
    reaches_out = _reaches_out()

    def attempt(contrast: Contrast) -> None:
        samples = _Contrasting(subject, pair, samples_to_replay(subject, pair, kept_in), contrast)
        with contextlib.suppress(RunFailure):  # A contrast that raises counts for nothing.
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
    trials.doubt = trials.doubt or _doubt(subject, reaches_out + _objects_with_methods(outputs))
    return trials


def _doubt(subject: Subject, seen_to_do: list[str]) -> str | None:
    if (program := subject.source.names.get("command")) is None:
        if not seen_to_do:
            return None
        return (
            f"The algorithm {' and '.join(seen_to_do[:2])}, so its result may be kept elsewhere. "
            "Compute it from the sample in each call, return the result itself, and read other "
            "inputs at the top level."
        )
    if "data" in program.command.placeholders:
        return "Make sure that the program reads its sample from {data}, and not from a fixed file."
    return (
        "The command has no {data}, so the sample went to its standard input. If the program "
        "reads a fixed file, give it {data} and let it read that."
    )


def _reaches_out() -> list[str]:
    """What the last run did outside its process that could have brought it a result.

    Appending to a log is left out, since the replay gave the same outputs without the log.
    """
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
    for kind in dict.fromkeys(map(type, walk.reachable(outputs))):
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

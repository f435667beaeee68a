"""Whether a run that moves a global generator relies on the audit's seeding of it.

Code may as well seed `random`, `numpy.random` or torch itself. So the second run of pair 0 is made
again with the generators seeded otherwise. One that the code seeds ends in the same place.
"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from repaudit.engine.guards.contract import Audit
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.run import PAIRS_CHECKED_FOR_STEP, place_in_globals, run_once
from repaudit.engine.pairs.samples import samples_to_replay
from repaudit.engine.streams import SECOND, SECOND_STAGE, SHARED, Stream, Streams
from repaudit.engine.subject.contract import Subject
from repaudit.engine.workers.fresh_runs import fork_time_limit
from repaudit.record.progress import GlobalPlaces, Sign


class UseOfGlobals(NamedTuple):
    relies_on_our_seeding: bool
    seeds_by_chance: bool = False
    """It seeds one anew in each run, as `random.seed()` does, so its place says nothing."""


def use_of_globals(audit: Audit) -> UseOfGlobals:
    state, first = audit.state, audit.first_pair
    if not state.count_with(Sign.GLOBAL_RNG) or first.in_globals is None:
        return UseOfGlobals(bool(state.count_with(Sign.GLOBAL_RNG)))

    def again(otherwise: bool) -> tuple[bytes, GlobalPlaces, GlobalPlaces]:
        state.extra_runs += 1
        how = {"local": audit.serial, "limit": fork_time_limit(state.run_seconds)}
        return audit.session.call(_run_again, audit.job, audit.mode.keep_in, otherwise, **how)

    try:
        digest, starts, ends = again(otherwise=True)
        # If the two runs of any pair ended in one place, chance seeds nothing.
        never_in_step = state.count_with(Sign.OUT_OF_STEP) >= min(
            state.pairs, PAIRS_CHECKED_FOR_STEP
        )
        repeated = again(otherwise=False)[2] if never_in_step else first.in_globals
    except RunFailure:
        return UseOfGlobals(True)
    by_chance = repeated != first.in_globals
    places = zip(starts, ends, first.in_globals, repeated, strict=True)
    drew = any(end not in (start, usual) and usual == twice for start, end, usual, twice in places)
    # It may draw before it seeds, which only the output shows, or draw in other pairs only.
    output_moved = digest != first.second and not by_chance and state.guards.replay != "failed"
    return UseOfGlobals(drew or output_moved or starts == ends, by_chance)


def _run_again(
    subject: Subject, kept_in: Path | None, otherwise: bool
) -> tuple[bytes, GlobalPlaces, GlobalPlaces]:
    """The digest of the output, and where the generators stand before the run and after it."""
    if otherwise:
        subject = replace(subject, streams=_OtherGlobals(subject.job.seed))
    run = run_once(subject, 0, SECOND, samples_to_replay(subject, 0, kept_in), replaying=True)
    subject.streams(SHARED if subject.second_stage is None else SECOND_STAGE).seed_globals()
    assert run.position is not None
    return run.digest, place_in_globals(), run.position[1]


class _OtherGlobals(Streams):
    """The same samples, `rng` and `seed`, while r seeds the global generators otherwise."""

    def __call__(self, role: int, pair: int = 0, index: int = 0) -> Stream:
        stream = super().__call__(role, pair, index)
        return _Elsewhere(stream._state) if role in (SHARED, SECOND_STAGE) else stream


class _Elsewhere(Stream):
    def seed_globals(self) -> None:
        self.branch("other globals").seed_globals()

"""Guards on the sampler: its samples must be fresh, independent, and of the size claimed."""

from typing import Any

import numpy as np

from repaudit.engine.guards import sampler_rows
from repaudit.engine.guards.contract import Audit
from repaudit.engine.guards.lazy_samples import draws_when_read
from repaudit.engine.guards.sampler_rows import check_batches, same_again
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.samples import draw_apart, try_size
from repaudit.engine.process import file_watch
from repaudit.engine.subject.contract import Subject
from repaudit.engine.values.columns import as_rows
from repaudit.engine.values.rows import fingerprint, longest, parts_of, shape_of
from repaudit.findings import Level
from repaudit.record.parts import Finding, found
from repaudit.record.progress import Sign

UNSEEDED_SAMPLER = found(
    "unseeded-sampler",
    "`sample` has randomness or state of its own, so the seed may not fix this result and "
    "nobody can replay it. One worker drew all the samples.",
)


def guard(audit: Audit) -> list[Finding]:
    size = audit.first_pair.largest_draw or audit.job.n
    return audit.session.call(check_sampler, audit.job, size, local=True)


def in_the_pairs(audit: Audit) -> list[Finding]:
    # Two sides may share a 31-bit seed once, by chance.
    if (repeats := audit.state.count_with(Sign.SAME_SAMPLE)) < 2:
        return []
    seen = f"In {repeats:,} pairs both runs were given the very same sample."
    return [found("repeated-sample", seen)]


def is_seeded(subject: Subject) -> bool:
    """Whether the sampler gives the same points again when it is given the same stream."""
    if subject.sample is None:
        return True
    n = subject.job.n
    first = draw_apart(subject, n, 0)
    if first is None:
        name = "environment" if subject.interacts else "sample"
        raise RunFailure("unchecked-sample", f"`{name}` returned None. Is a `return` missing?")
    if subject.interacts and isinstance(first, str | int | float):
        raise RunFailure(
            "unchecked-sample",
            f"`environment` returned {first!r:.40}, which cannot be called. Return the world "
            "itself, such as `gymnasium.make(name)`.",
        )
    mark = fingerprint(first)
    if subject.interacts:  # What it draws later is left to `world_luck` and to the replay.
        return fingerprint(draw_apart(subject, n, 0)) == mark
    if mark is None:
        raise RunFailure(
            "unchecked-sample",
            f"`sample` returns {type(first).__name__}, which cannot be looked into, so nothing "
            "shows that two samples differ. Return arrays, DataFrames or lists.",
        )
    with file_watch.setting_up():
        if draws_when_read(first):
            raise RunFailure(
                "unchecked-sample",
                "The sample draws from a global generator when it is read. During a run that "
                "generator is r, so both runs of a pair would get the same draws. Draw everything "
                "inside `sample`, or from the `rng` that it is given.",
            )
    del first
    # Two small discrete samples are often equal by chance, so those are drawn again and again.
    again = 1 if n >= 100_000 else 3 if n >= 100 else 40
    return all(fingerprint(draw_apart(subject, n, 0)) == mark for _ in range(again))


def check_sampler(subject: Subject, n: int) -> list[Finding]:
    """Draw samples of size n on streams of their own, and look for what they share."""
    if subject.sample is None or subject.interacts or n < 1:
        return []
    sample = draw_apart(subject, n, 0)
    parts = parts_of(as_rows(sample, n), n)
    if any(n in shape_of(part) for part in parts):
        return sampler_rows.check_rows(subject, n, n)
    rows, mark = longest(parts), fingerprint(sample)
    counts = _counts_in(parts, n)
    # Without n rows it may be counts or a summary, but then it has to change with n.
    if rows > 1 and counts is None and fingerprint(try_size(subject, 2 * n)) == mark:
        return sampler_rows.check_rows(subject, n, rows) or [_wrong_size(n, rows, "error")]
    if all(fingerprint(draw_apart(subject, n, index)) == mark for index in range(1, 40)):
        return _about_a_constant(subject, sample, counts, n)
    findings = []
    if counts is None and max(20, n / 4) <= rows <= 4 * n:  # n points, split or filtered.
        findings = sampler_rows.check_rows(subject, n, None)
    if counts is None and not findings:
        findings = check_batches(subject, n)
    if rows > n and longest(parts_of(try_size(subject, 2 * n), 2 * n)) >= 1.5 * rows:
        findings.append(_wrong_size(n, rows, "warning"))
    return findings


def _counts_in(parts: list[Any], n: int) -> Any:
    """The part that holds counts or shares of n points, as counts."""
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype.kind in "iuf" and part.size:
            total = float(part.sum())
            if part.min() >= 0 and (
                total == n or (part.dtype.kind == "f" and abs(total - 1) < 1e-9)
            ):
                return np.round(part * (n / total))
    return None


def _about_a_constant(subject: Subject, summary: Any, counts: Any, n: int) -> list[Finding]:
    """A summary that never changes comes from a point mass, or from a reseeded generator."""
    repeated = same_again("returns the same thing every time")
    doubtful = [Finding(repeated.name, "warning", f"{repeated.message} A point mass is fine.")]
    is_extreme = isinstance(summary, int | float | np.number) and summary in (0, 1, n)
    if is_extreme if counts is None else counts.max() == n:
        return [] if subject.sampler_reads_stream else doubtful
    return doubtful if subject.sampler_reads_stream and counts is None else [repeated]


def _wrong_size(n: int, rows: int, level: Level) -> Finding:
    message = (
        f"`sample` was asked for n = {n:,} points and returned {rows:,}, so the result would "
        "name the wrong n."
    )
    return found("wrong-sample-size", message, level)

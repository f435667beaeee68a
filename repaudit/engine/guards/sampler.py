"""The check `samples`: are they fresh, and of the size claimed?

It makes no run. It has two exact tests: samples that are equal, and values that two samples share
beyond chance. Any other dependence is left to the check `dealing`.
"""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from repaudit.engine.guards.contract import NOT_APPLICABLE, Audit, Checked, judged, out_of_time
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.samples import draw_apart, try_size
from repaudit.engine.streams import SAMPLER_CHECK
from repaudit.engine.subject.binding import Instances
from repaudit.engine.subject.contract import Subject
from repaudit.engine.validation import is_real
from repaudit.engine.values.columns import Column, columns_of, joined
from repaudit.engine.values.overlap import OverlapTest, is_beyond_chance
from repaudit.engine.values.parts import (
    Layout,
    as_rows,
    counts_of,
    layout_of,
    parts_at,
    parts_of,
    shape_of,
)
from repaudit.engine.values.rows import fingerprint
from repaudit.findings import remedy
from repaudit.record.parts import Finding, found
from repaudit.record.progress import Sign

_EQUAL_BY_CHANCE = 40
"""Two samples of one fair coin are equal half the time, and this many once in 10^12."""
_TELLING_SIZE = 1_000
"""At this size a sample that is the same by chance is a point mass, or nearly."""
_MOST_PAIRS, _MOST_COLUMNS = 400, 8  # Choices, which bound the cost of the test of shared values.
_INSTANCES_TRIED = 4  # A choice. What this misses makes the sampler unseeded, or fails the replay.
_SLIGHT_SHARE, _GRAVE_SHARE = 0.01, 0.08
"""Of a table. Taking a share s of it makes rho read low by about s/2: 4% at the second."""
# Choices. The check leaves some of the `--time` to the pairs, so that a resume gets somewhere.
# It gets the seconds even when the time is up, and they are ample for most samplers.
_SHARE_OF_THE_TIME, _LEAST_SECONDS = 0.75, 2.0

OUT_OF_TIME = out_of_time("samples")
UNSEEDED_SAMPLER = found(
    "unseeded-sampler",
    "`sample` has randomness or state of its own, so the seed may not fix this result and "
    "nobody can replay it. One worker drew all the samples.",
)


def check(audit: Audit) -> Checked:
    if "environment" in audit.session.description.used:
        return NOT_APPLICABLE
    findings, rows = audit.of_the_sampler(
        check_sampler, seconds_until(audit.deadline), is_final=lambda got: OUT_OF_TIME not in got[0]
    )
    audit.state.record = audit.state.record._with(sample_rows=rows if rows > audit.size else None)
    if OUT_OF_TIME in findings and judged(findings).outcome == "passed":
        audit.state.ran_out_of_time = True
        return Checked("not-made", findings)
    return judged(findings)


def seconds_until(deadline: float) -> float:
    """How long `check_sampler` may take. It runs in a worker, which may have another clock."""
    return max(_SHARE_OF_THE_TIME * (deadline - time.monotonic()), _LEAST_SECONDS)


def in_the_pairs(audit: Audit) -> Checked:
    # Two sides may share a 31-bit seed once, by chance.
    if (repeats := audit.state.count_with(Sign.SAME_SAMPLE)) < 2:
        return NOT_APPLICABLE
    seen = f"In {repeats:,} pairs both runs were given the very same sample."
    return judged([found("repeated-sample", seen)])


def is_seeded(subject: Subject) -> bool:
    """Whether the sampler gives the same points again when it is given the same stream."""
    if subject.sample is None:
        return True
    if subject.instance is not None:
        _require_seeded_instance(subject, subject.instance)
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
    if subject.interacts:  # What it draws later is left to the check `luck` and to the replay.
        return fingerprint(draw_apart(subject, n, 0)) == mark
    if mark is None:
        raise RunFailure(
            "unchecked-sample",
            f"`sample` returns {type(first).__name__}, which cannot be looked into, so nothing "
            "shows that two samples differ. Return arrays, DataFrames or lists.",
        )
    del first
    # Two small discrete samples are often equal by chance, so those are drawn again and again.
    again = 1 if n >= 100_000 else 3 if n >= 100 else 40
    return all(fingerprint(draw_apart(subject, n, 0)) == mark for _ in range(again))


def _require_seeded_instance(subject: Subject, instances: Instances) -> None:
    """Each use of an instance draws it again, so every draw for one pair must be the same."""
    drawing = replace(subject, sample=lambda _, stream: [instances.of_pair(stream.pair)])
    # A few pairs, since the draws of a small instance may be equal by chance.
    for pair in range(_INSTANCES_TRIED):
        twice = (draw_apart(drawing, 1, 0, subject.streams(SAMPLER_CHECK, pair)) for _ in range(2))
        if len(set(map(fingerprint, twice))) > 1:
            raise RunFailure(
                "unchecked-sample",
                "`instance` gave two different values for one `rng`, so the runs of a pair would "
                "not share it. Draw all of it from that `rng`.",
            )


def survey(subject: Subject, n: int) -> Layout:
    """Where the sampler puts its points. A sample of another size shows what grows with n."""
    for size in (n // 2, 2 * n):
        if size and (other := try_size(subject, size)) is not None:
            return layout_of(draw_apart(subject, n, 0), n, (other, size))
    return layout_of(draw_apart(subject, n, 0), n)


def check_sampler(subject: Subject, n: int, seconds: float = math.inf) -> tuple[list[Finding], int]:
    """What samples of size n share, drawn on streams of their own, and how many rows one holds.

    If that takes over `seconds`, it stops, and OUT_OF_TIME is among the findings.
    """
    deadline = time.monotonic() + seconds
    if subject.table_rows is not None or subject.interacts or n < 1:
        return [], 0
    layout, sample = survey(subject, n), draw_apart(subject, n, 0)
    mark, sizes = fingerprint(sample), []
    rows = 0 if layout.counts else _most_rows(sample, layout)
    if rows > 1 and not layout_of(sample, n).rows:
        # Without n rows it may be a summary, or be filtered, but then it has to change with n.
        seen = f"`sample` was asked for n = {n:,} points and returned {rows:,}"
        if fingerprint(try_size(subject, 2 * n)) == mark:
            layout = layout_of(sample, rows)
            sizes = [found("wrong-sample-size", f"{seen}, so the result would name the wrong n.")]
        elif layout.rows and rows > n:
            sizes = [Finding("wrong-sample-size", "warning", f"{seen}. The scope gives both.")]
    if all(fingerprint(draw_apart(subject, n, k)) == mark for k in range(1, _EQUAL_BY_CHANCE)):
        if subject.sampler_reads_stream and _is_of_certain_coins(sample, subject):
            return [], 0
        return _about_a_constant(subject, n, layout) or sizes, rows
    shared = _shared_values(subject, n, layout, deadline) if subject.job.independent_rows else []
    return (shared if any(each.level == "error" for each in shared) else sizes + shared), rows


def _most_rows(sample: Any, layout: Layout) -> int:
    """Where nothing grows with n, the length of its longest array or list of numbers."""
    if layout.rows:
        parts = {at: as_rows(part) for at, part in parts_at(sample, layout.rows).items()}
    else:
        parts = parts_of(sample, lambda _, part: isinstance(part, list) and len(part) > 8)
    shapes = {at: shape for at, part in parts.items() if (shape := shape_of(part))}
    return max((shape[layout.rows.get(at, 0)] for at, shape in shapes.items()), default=0)


def _is_of_certain_coins(sample: Any, subject: Subject) -> bool:
    """Whether it has one number for each coin of a setting whose biases are all 0 or 1.

    At such a corner of a Box an honest sampler gives the same means or counts, whatever n is.
    """
    numbers = sample.tolist() if isinstance(sample, np.ndarray) else sample
    if not isinstance(numbers, list | tuple) or not all(map(is_real, numbers)):
        return False
    return any(
        isinstance(biases, list)
        and len(biases) == len(numbers)
        and all(is_real(bias) and bias in (0, 1) for bias in biases)
        and len(set(zip(biases, numbers, strict=True))) == len(set(biases))
        for biases in subject.job.parameters.values()
    )


def _about_a_constant(subject: Subject, n: int, layout: Layout) -> list[Finding]:
    """A sample that never changes comes from a point mass, or from a reseeded generator."""
    sample, reads_stream = draw_apart(subject, n, 0), subject.sampler_reads_stream
    seen = "`sample` returns the same thing every time, so both runs of a pair see the same data."
    message = f"{seen} {remedy('repeated-sample')} For a fixed table, use --data."
    repeated = [Finding("repeated-sample", "error", message)]
    doubtful = [Finding("repeated-sample", "warning", f"{message} A point mass is fine.")]
    if layout.rows:
        larger = try_size(subject, _TELLING_SIZE) if n < _TELLING_SIZE else None
        if larger is not None and fingerprint(try_size(subject, _TELLING_SIZE, 1)) == fingerprint(
            larger
        ):
            sample = larger
        columns = columns_of(sample, layout)
        if not reads_stream:
            return repeated * any(column.distinct > 1 for column in columns.values())
        return repeated * is_beyond_chance(columns)
    counts = [counts_of(part, n) for part in parts_at(sample, layout.counts).values()]
    is_extreme = isinstance(sample, int | float | np.number) and sample in (0, 1, n)
    if all(each is not None and each.max() == n for each in counts) if counts else is_extreme:
        return [] if reads_stream else doubtful
    return doubtful if reads_stream and not counts else repeated


def _shared_values(subject: Subject, n: int, layout: Layout, deadline: float) -> list[Finding]:
    rng, findings = subject.streams(SAMPLER_CHECK, 1).generator(), list[Finding]()

    def draw(pair: int) -> list[dict[str, Column]]:
        return [columns_of(draw_apart(subject, n, 2 * pair + side), layout) for side in (0, 1)]

    # The columns are chosen on samples that the test does not use, so that it stays exact.
    views = list(_views(*draw(_MOST_PAIRS))) if layout.rows else []
    tests = {view: OverlapTest(rng, among=len(views)) for view in views}
    for pair in range(_MOST_PAIRS):
        if tests and time.monotonic() > deadline:
            return [*findings[:1], OUT_OF_TIME]
        samples = draw(pair) if tests else []
        for view, test in list(tests.items()):
            if all(sample.keys() >= set(view) for sample in samples):
                keys = [joined(sample[name] for name in view) for sample in samples]
                size = min(map(len, keys))
                test.add(
                    *(
                        each if len(each) == size else rng.choice(each, size, replace=False)
                        for each in keys
                    )
                )
            if test.repeated or (test.accused and test.share >= _SLIGHT_SHARE):
                findings.append(_accusation(test, view, is_whole=len(view) == len(samples[0])))
                if findings[-1].level == "error":
                    return findings[-1:]
            if test.accused or test.cleared:
                del tests[view]
    return findings[:1]


def _views(ours: dict[str, Column], theirs: dict[str, Column]) -> Iterator[tuple[str, ...]]:
    """The sets of columns to test: whole rows, and each column of measurements.

    Row numbers, a fixed X and balanced arms recur by design, so rows that hold one are not tested.
    """
    names = tuple(name for name in ours if name in theirs)
    if len(names) == 1:
        yield names
        return
    varied = [name for name in names if ours[name].distinct > 1]
    is_designed = any(ours[k].is_sorted or ours[k].has_the_values_of(theirs[k]) for k in varied)
    if names and not is_designed:
        yield names
    elif names and len(varied) == len(names):
        rows = [Column(joined(sample[name] for name in names)) for sample in (ours, theirs)]
        if rows[0].has_the_values_of(rows[1]):
            yield names
    for name in varied[:: 1 + len(varied) // _MOST_COLUMNS]:
        own, other = ours[name], theirs[name]
        is_measured = own.values.dtype.kind == "f" and 2 * own.distinct > len(own.values)
        is_laid_out = own.is_sorted or own.is_evenly_spaced
        shortest = min(len(own.keys), len(other.keys))
        is_fixed = 2 * np.count_nonzero(own.keys[:shortest] == other.keys[:shortest]) > shortest
        if is_measured and (np.modf(own.values)[0] != 0).any() and not (is_laid_out or is_fixed):
            yield (name,)


def _accusation(test: OverlapTest, view: tuple[str, ...], *, is_whole: bool) -> Finding:
    what = "rows" if is_whole else f"values in `sample(...){view[0]}`"
    if test.repeated or test.always_tied:
        seen = f"The rows of a sample do not look independent: two samples hold the same {what}."
        return Finding("repeated-sample", "error", f"{seen} {remedy('overlapping-samples')}")
    seen = (
        f"A check drew pairs of samples, and they had too many {what} in common: as many as if "
        f"each took about {test.share:.0%} of a pool without replacement. So the rows do not look "
        "independent, and runs may agree too easily."
    )
    return found("overlapping-samples", seen, "error" if test.share >= _GRAVE_SHARE else "warning")

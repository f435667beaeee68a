"""Whether the rows of a sample look like independent draws, apart from a design."""

from collections.abc import Callable
from functools import partial

import numpy as np

from repaudit.engine.guards.copied_rows import about_copies
from repaudit.engine.guards.fixed_noise import about_fixed_noise
from repaudit.engine.guards.seed_shift import seeds_shifted
from repaudit.engine.job import RunFailure
from repaudit.engine.pairs.samples import draw_apart
from repaudit.engine.streams import SAMPLER_CHECK
from repaudit.engine.subject.contract import Subject
from repaudit.engine.values.columns import (
    Column,
    Columns,
    Name,
    as_rows,
    columns_of,
    pooled_columns,
    together,
)
from repaudit.engine.values.design import Design, design_of, fixed_part, is_balanced, is_tied
from repaudit.engine.values.overlap import OverlapTest
from repaudit.engine.values.rows import longest, parts_of
from repaudit.engine.values.views import View, views_of
from repaudit.findings import FIXED_DESIGN, RESEEDED, remedy
from repaudit.record.parts import Finding, found

_MOST_PAIRS, _MOST_PAIRS_FOR_A_PART = 400, 40
_PILOT = 2 * _MOST_PAIRS  # The index of the first sample that the test itself does not use.
_LONGEST_PILOT = 40
_LARGE_SAMPLE = 100_000
_TELLING_SIZE = 1_000
_GRAVE_SHARE = 0.08
_FEWEST_ROWS, _SHIFTS, _TIES_BEYOND_CHANCE = 20, 4, 20

Read = Callable[[int, int], Columns]
"""The columns of the sample of a size and an index."""


def check_rows(subject: Subject, n: int, rows: int | None) -> list[Finding]:
    """Test the parts that have `rows` rows or, with None, the longest parts."""

    def read(size: int, index: int) -> Columns:
        wanted = size if rows == n else rows
        parts = parts_of(as_rows(draw_apart(subject, size, index), size), wanted or size)
        return columns_of(parts, wanted or longest(parts))

    check = _Check(subject, n, read, pooled=False)
    findings = check.findings()
    if not findings and not check.varied and n < _TELLING_SIZE and rows == n:
        # A point mass, or a reseeded sample too small to show it? A larger one tells.
        if _tried(read, _TELLING_SIZE, 0):
            larger = _Check(subject, _TELLING_SIZE, read, pooled=False).findings()
            return [finding for finding in larger if finding.name == "repeated-sample"]
    return findings


def check_batches(subject: Subject, n: int) -> list[Finding]:
    """Test a sample that comes in pieces, with like arrays put end to end."""

    def read(size: int, index: int) -> Columns:
        return pooled_columns(draw_apart(subject, size, index), size)

    return _Check(subject, n, read, pooled=True).findings()


def same_again(what: str) -> Finding:
    message = f"`sample` {what}, so the two runs of a pair can see the same data."
    advice = f"{remedy('repeated-sample')} For a fixed table, use --data."
    return Finding("repeated-sample", "error", f"{message} {advice}")


def _tried(read: Read, size: int, index: int) -> Columns:
    """The user never asked for this size, and so need not support it."""
    try:
        return read(size, index) if size else {}
    except RunFailure:
        return {}


class _Check:
    def __init__(self, subject: Subject, n: int, read: Read, *, pooled: bool) -> None:
        self._subject, self._n, self._read, self._pooled = subject, n, read, pooled
        self._rng = subject.streams(SAMPLER_CHECK, 1).generator()
        self._pilot = self._draw_pilot()
        self.varied = True

    def findings(self) -> list[Finding]:
        if not self._pilot[0] or self._is_a_rare_event():
            return []
        design = design_of(self._pilot)
        findings = self._overlap(design)
        if any(finding.level == "error" for finding in findings):
            return findings
        fixed = self._about_fixed_columns(design) or about_fixed_noise(
            self._pilot, design, partial(_tried, self._read), self._place
        )
        return findings + fixed + self._about_copies(design)

    def _draw_pilot(self) -> list[Columns]:
        """A few samples, with the columns that they all have."""
        samples = [self._read(self._n, _PILOT)]
        count = 4 if self._n < _LARGE_SAMPLE else 2
        for index in range(1, _LONGEST_PILOT):
            # Counts can tie by chance, so go on until some column has changed.
            if not samples[0] or (index >= count and (len(samples[0]) == 1 or _moves(samples))):
                break
            samples[min(index, count - 1) :] = [self._read(self._n, _PILOT + index)]
        names = [name for name in samples[0] if all(name in sample for sample in samples)]
        return [{name: sample[name] for name in names} for sample in samples]

    def _is_a_rare_event(self) -> bool:
        """Whether all that is drawn never happened, beside row numbers or balanced labels."""
        first = self._pilot[0]
        varied = [name for name, column in first.items() if column.distinct > 1]
        if not (self._subject.sampler_reads_stream and 0 < len(varied) < len(first)):
            return False
        return all(
            is_balanced([first[name]]) and np.array_equal(first[name].keys, sample[name].keys)
            for name in varied
            for sample in self._pilot
        ) and not _moves(self._pilot)

    def _overlap(self, design: Design) -> list[Finding]:
        views = views_of(self._pilot, design, pooled=self._pooled)
        tests = {
            view: OverlapTest(self._rng, among=len(views), paired=bool(view.given))
            for view in views
        }
        whole, findings = tests[views[0]], list[Finding]()
        for pair in range(_MOST_PAIRS):
            samples = self._read(self._n, 2 * pair), self._read(self._n, 2 * pair + 1)
            for view, test in list(tests.items()):
                keys = view.keys(*samples, self._rng)
                if keys is not None:
                    test.add(*keys)
                    if test.accused and (
                        said := self._accusation(view, test, np.array_equal(keys[0], keys[1]))
                    ):
                        if said.level == "error":
                            return [said]
                        findings = findings or [said]
                is_late = pair + 1 >= _MOST_PAIRS_FOR_A_PART and (keys is None or not view.is_whole)
                if test.accused or test.cleared or is_late:
                    del tests[view]
            if not tests:
                break
        self.varied = whole.varied or bool(design.given)
        return findings

    def _accusation(self, view: View, test: OverlapTest, in_one_order: bool) -> Finding | None:
        if view.is_whole and not view.given and (test.repeated or test.always_tied):
            return (
                same_again("returns the same rows again and again") if in_one_order else _REORDERED
            )
        if test.share < view.least_share:
            return None
        what = "rows" if view.is_whole else f"values of {self._place(view.names)}"
        scale = " once they are put on one scale" if view.scaled or view.levels else ""
        message = (
            f"The rows of a sample do not look independent. Two samples have more {what} in common"
            f"{scale} than independent draws would, as if each held about {test.share:.0%} of all "
            "that there are, or that share came from a fixed seed. So rho can read low."
        )
        return found(
            "overlapping-samples", message, "error" if test.share >= _GRAVE_SHARE else "warning"
        )

    def _about_fixed_columns(self, design: Design) -> list[Finding]:
        names, is_shuffled = fixed_part(self._pilot, design.fixed) or ([], False)
        reseeded = [] if is_shuffled else self._reseeded(design.fixed)
        if not (names or reseeded):
            return []
        seen = f"Every sample has the same values in {self._place(tuple(reseeded or names))}"
        if is_shuffled:
            message = (
                f"{seen}, in another order, so its rows do not look independent. "
                f"{remedy('overlapping-samples')} If they are a fixed design, do not shuffle them."
            )
            return [Finding("repeated-sample", "error", message)]
        seen += f", from {RESEEDED}" * bool(reseeded)
        message = f"{seen}, {FIXED_DESIGN}. If that is not meant: {remedy('repeated-sample')}"
        return [Finding("repeated-sample", "warning", message)]

    def _reseeded(self, fixed: list[Name]) -> list[Name]:
        """The columns that hold other values under other seeds, as strata and grids do not."""
        first, moved = self._pilot[0], set[Name]()
        fixed = [name for name in fixed if len(first[name]) >= _FEWEST_ROWS]

        def untied(sample: Columns) -> set[Name]:
            return {k for k in fixed if k in sample and not is_tied([first[k], sample[k]])}

        for shift in range(_SHIFTS):
            if len(moved) < len(fixed):
                with seeds_shifted(shift + 1):
                    moved |= untied(_tried(self._read, self._n, _PILOT))
        # Counts of a few values can tie by chance.
        for index in range(_TIES_BEYOND_CHANCE):
            if moved and not all(first[name].is_fine for name in moved):
                moved -= untied(self._read(self._n, index))
        return sorted(moved)

    def _about_copies(self, design: Design) -> list[Finding]:
        def draw(size: int, index: int) -> Column | None:
            sample = _tried(self._read, size, index)
            return together(sample, design.drawn) if sample.keys() >= set(design.drawn) else None

        seen = [together(sample, design.drawn) for sample in self._pilot]
        return [] if is_tied(seen) else about_copies(seen, draw, self._n)

    def _place(self, names: tuple[Name, ...]) -> str:
        """Words for some columns, such as "column 2 of part 1"."""
        everything, part = self._pilot[0], names[0].part
        if any(name.part != part for name in names):
            return "some columns"
        has_parts = any(name.part != part for name in everything)
        if len(names) == sum(name.part == part for name in everything):
            return f"part {part + 1}" if has_parts else "its rows"
        label = names[0].label
        words = "some columns" if len(names) > 1 or label.endswith("...") else f"column {label}"
        return f"{words} of part {part + 1}" if has_parts else words


def _moves(samples: list[Columns]) -> bool:
    return not all(
        all(name in sample for sample in samples) and is_tied([sample[name] for sample in samples])
        for name in samples[0]
    )


_REORDERED = Finding(
    "repeated-sample",
    "error",
    "The rows of a sample do not look independent: two samples hold the same rows, in another "
    f"order. {remedy('overlapping-samples')}",
)

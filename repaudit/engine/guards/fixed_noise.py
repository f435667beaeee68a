"""Noise that every sample has at the same row, though fresh draws are mixed into it.

No value recurs then, but row i of one sample still foretells row i of another. Trends, seasons and
arms do that too. Unlike them, noise does not foretell the other rows.
"""

from collections.abc import Callable
from contextlib import ExitStack

import numpy as np

from repaudit.engine.guards.seed_shift import seeds_shifted
from repaudit.engine.values.columns import Array, Columns, Name
from repaudit.engine.values.design import Design
from repaudit.findings import FIXED_DESIGN, RESEEDED
from repaudit.record.parts import Finding

SHARED_NOISE = "some of the noise at each row is the same in every sample"

_ROWS, _SAMPLES = 1_000, 16
_LEAST_ROWS, _MOST_ROWS, _MOST_COLUMNS = 20, 5_000, 16
_SUSPECT = 0.1
_ACCUSED = 0.32
"""By Hoeffding's inequality, independent rows of 16 columns reach this with a chance below 1e-9."""
_MOST_ECHO = 0.25


def about_fixed_noise(
    pilot: list[Columns],
    design: Design,
    draw: Callable[[int, int], Columns],
    place: Callable[..., str],
) -> list[Finding]:
    """`draw` gives the sample of a size and an index, or nothing if that size is not supported."""
    rows = len(next(iter(pilot[0].values())))
    shared = _shared_by_row(pilot) if rows >= _LEAST_ROWS else {}
    suspects = {name for name in design.drawn if shared.get(name, 0) > _SUSPECT + rows**-0.5}
    # A fixed design that looks like noise explains whatever depends on it.
    if not suspects or any(
        looks_like_noise(centred_ranks(pilot[0][name].sortable)) for name in design.fixed
    ):
        return []

    def accused(shifts: bool) -> list[Name]:
        samples = []
        for index in range(_SAMPLES):
            with seeds_shifted(index + 1) if shifts else ExitStack():
                samples.append(draw(max(rows, _ROWS), index))
        if not all(sample.keys() >= suspects for sample in samples):
            return sorted(suspects) if shifts else []
        shared = _shared_by_row(samples, least_rows=_ROWS)
        return [name for name in sorted(suspects) if shared.get(name, 0) > _ACCUSED]

    if not (names := accused(shifts=False)):
        return []
    seen = f"In {place(tuple(names))}, {SHARED_NOISE}"
    if accused(shifts=True):
        message = f"{seen}, {FIXED_DESIGN}."
        return [Finding("repeated-sample", "warning", message)]
    message = (
        f"{seen}. It comes from {RESEEDED}. Draw it from `rng` or, if those rows are meant to be "
        "fixed, at the top level."
    )
    return [Finding("repeated-sample", "error", message)]


def _shared_by_row(samples: list[Columns], least_rows: int = 0) -> dict[Name, float]:
    """How far two halves of the samples agree on which rows are high: 0 by chance, 1 at most."""
    names = [
        name
        for name in list(samples[0])[-_MOST_COLUMNS:]
        if all(name in each and each[name].numbers is not None for each in samples)
    ]
    lengths = {len(each[name]) for each in samples for name in names}
    if len(lengths) != 1 or min(lengths) < least_rows:
        return {}
    tables = [
        np.column_stack([each[name].sortable[:_MOST_ROWS] for name in names]) for each in samples
    ]
    ranks = np.array([_unexplained(np.nan_to_num(table, posinf=0, neginf=0)) for table in tables])
    one, two = ranks[::2].sum(axis=0), ranks[1::2].sum(axis=0)
    return {
        name: float(np.mean(np.sign(centred_ranks(one[k], 1)) * np.sign(centred_ranks(two[k], 2))))
        for k, name in enumerate(names)
        if looks_like_noise(one[k] + two[k])
    }


def _unexplained(table: Array) -> list[Array]:
    """Each column less its linear fit on the others, as ranks."""
    with np.errstate(all="ignore"):
        table = np.nan_to_num((table - table.mean(axis=0)) / table.std(axis=0))
    precision = np.linalg.inv(table.T @ table / len(table) + 1e-9 * np.eye(table.shape[1]))
    return [centred_ranks(column) for column in (table @ precision).T]


def centred_ranks(values: Array, shuffle: int | None = None) -> Array:
    """Centred on 0. Ties get their mean rank or, with `shuffle`, ranks in a random order."""
    if shuffle is not None:
        ties = np.random.default_rng(shuffle).random(len(values))
        return np.argsort(np.lexsort((ties, values))) - (len(values) - 1) / 2
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Array = (counts.cumsum() - counts / 2)[places] - len(values) / 2
    return ranks


def looks_like_noise(ranks: Array) -> bool:
    echoes = np.fft.irfft(np.abs(np.fft.rfft(ranks)) ** 2, len(ranks))
    return bool(np.abs(echoes[1:]).max() < (_MOST_ECHO + 2 * len(ranks) ** -0.5) * echoes[0])

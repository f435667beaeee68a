"""Counting what differs between the models. A record keeps these counts, and no prediction."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from repaudit.commands.churn.forms import Arrays
from repaudit.commands.churn.reading import SavedFile
from repaudit.engine.pairs.changes import may_name_classes
from repaudit.engine.privacy import encodable
from repaudit.engine.scoring.changes import changes_in, flipping_most
from repaudit.limits import SEGMENTS
from repaudit.outputs.tolerance import Tolerance, beyond
from repaudit.record.changes import ChangeLog, Changes, FlippingRow
from repaudit.record.predictions import SavedModel, Segment, pairs_of


class Counts:
    """All the pairs of models, compared row by row. A baseline is the last of the arrays."""

    def __init__(
        self, arrays: Arrays, tolerance: Tolerance, metric: str | None, *, has_baseline: bool
    ) -> None:
        self._scorer = None
        if metric is not None:
            from repaudit.commands.churn.scorer import Scorer  # Only this needs scikit-learn.

            self._scorer = Scorer(metric, arrays)
        self._arrays, self._tolerance, self._has_baseline = arrays, tolerance, has_baseline
        values = arrays.values
        self._pairs = pairs_of(len(values) - has_baseline, has_baseline=has_baseline)
        # Most rows are the same in every model, and can be left out of each pair.
        self._varying = np.flatnonzero(self._differ(values.min(axis=0), values.max(axis=0)))
        self._values = values.take(self._varying, axis=1)
        is_ranked = arrays.form == "rankings"
        change, self.changed = _lacking if is_ranked else self._differ, []
        self._times = np.zeros(len(self._varying), float if is_ranked else np.int32)
        for one, other in self._pairs:
            by_row = change(self._values[one], self._values[other])
            self.changed.append(float(by_row.sum() if is_ranked else np.count_nonzero(by_row)))
            self._times += by_row
        self.by_row = np.zeros(values.shape[1])
        self.by_row[self._varying] = self._times / len(self._pairs)

    def _differ(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        moved = beyond(one, other, self._tolerance) if self._tolerance else one != other
        return np.asarray(moved[:, 0] if moved.shape[1] == 1 else moved.any(axis=1))

    def tally(self) -> dict[float, int]:
        churns, times = np.unique(self.by_row.round(12), return_counts=True)
        return dict(zip(churns.tolist(), times.tolist(), strict=True))

    def model(self, place: int, file: SavedFile) -> SavedModel:
        arrays, values = self._arrays, self._arrays.values[place]
        if arrays.form == "selections":
            return _saved(file, selected=int(values.sum()))
        own: dict[str, Any] = {"is_constant": len(values) > 1 and bool((values == values[0]).all())}
        if arrays.truth is not None:
            own["loss"] = self._scorer.of_model(place) if self._scorer else self._loss(values)
        if self._has_baseline and arrays.is_right is not None and place < len(self._pairs):
            before, after = arrays.is_right[-1], arrays.is_right[place]
            own["right_to_wrong"] = int(np.count_nonzero(before & ~after))
            own["wrong_to_right"] = int(np.count_nonzero(~before & after))
        return _saved(file, **own)

    def truth(self, file: SavedFile) -> SavedModel:
        right = self._arrays.truth
        assert right is not None
        if self._scorer:
            return _saved(file, loss=self._scorer.of_trivial())
        if self._arrays.form == "labels":
            commonest = (
                pd.DataFrame(right).value_counts().index[0]
                if right.shape[1] > 1
                else np.bincount(right[:, 0]).argmax()
            )
            return _saved(file, loss=self._loss(np.array(commonest)))
        return _saved(file, loss=self._loss(right.mean(axis=0)))

    def _loss(self, guesses: Any) -> float | None:
        if self._arrays.form == "labels":
            return float(np.mean((self._arrays.truth != guesses).any(axis=1)))
        with np.errstate(over="ignore"):
            loss = float(np.mean((guesses - self._arrays.truth) ** 2))
        return loss if math.isfinite(loss) else None

    def segments(self, file: SavedFile) -> list[Segment]:
        assert file.segments is not None
        codes, names = pd.factorize(file.segments, use_na_sentinel=False)
        SEGMENTS.check(len(names))
        sizes, firsts = np.bincount(codes), np.flatnonzero(~pd.Index(codes).duplicated())
        by_row = {"churn": self.by_row}
        if self._has_baseline and (is_right := self._arrays.is_right) is not None:
            after = is_right[:-1].mean(axis=0)
            by_row["right_to_wrong"] = is_right[-1] * (1 - after)
            by_row["wrong_to_right"] = ~is_right[-1] * after
        means = {what: (np.bincount(codes, each) / sizes).tolist() for what, each in by_row.items()}
        found = [
            Segment(
                name="(missing)" if pd.isna(name) else encodable(str(name)),
                place=f"{file.where(firsts[k])} of {file.name}",
                rows=int(sizes[k]),
                **{what: each[k] for what, each in means.items()},
            )
            for k, name in enumerate(names)
        ]
        return sorted(found, key=lambda each: (-each.churn, -each.rows))

    def changes(self, first: SavedFile) -> Changes | None:
        """What changes, as `compare` reports it."""
        arrays, log, rows = self._arrays, ChangeLog(), []
        if arrays.form == "selections":
            chosen = arrays.values[: len(arrays.values) - self._has_baseline, :, 0]
            log.selections = len(chosen)
            log.chosen = dict(zip(arrays.names, chosen.sum(axis=0).tolist(), strict=True))
        elif arrays.form != "rankings":
            worst = flipping_most(
                self._varying, self._times, np.full(len(self._times), len(self._pairs))
            )
            rows = [
                FlippingRow(f"{first.where(row)} of {first.name}", row, times, of)
                for row, times, of in worst
            ]
        if arrays.form == "labels" and may_name_classes(len(arrays.names), len(self.by_row)):
            log.swaps = self._swaps(arrays.names)
        found = changes_in(log, None, with_values=False)
        return structs.replace(found or Changes(), rows=rows) if rows else found

    def _swaps(self, names: Sequence[str]) -> dict[str, dict[str, int]]:
        """How often each class gives way to each other one. Only a baseline gives a direction."""

        def votes(models: np.ndarray) -> np.ndarray:
            flat = models.reshape(len(models), -1)
            return np.array([(flat == k).sum(axis=0, dtype=np.uint16) for k in range(len(names))])

        after = votes(self._values[:-1] if self._has_baseline else self._values)
        before = votes(self._values[-1:]) if self._has_baseline else after
        times = np.einsum("ir,jr->ij", before, after, dtype=np.int64)
        swaps: dict[str, dict[str, int]] = {}
        for one, other in zip(*times.nonzero(), strict=True):
            if one != other and (self._has_baseline or names[one] < names[other]):
                swaps.setdefault(names[one], {})[names[other]] = int(times[one, other])
        return swaps


def _lacking(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each row, the share of the longer list that the other lacks."""
    both = np.sort(np.hstack([one, other]))
    shared = ((both[:, 1:] == both[:, :-1]) & (both[:, 1:] >= 0)).sum(axis=1)
    longer = np.maximum((one >= 0).sum(axis=1), (other >= 0).sum(axis=1))
    return np.asarray((longer - shared) / np.maximum(longer, 1))


def _saved(file: SavedFile, **figures: Any) -> SavedModel:
    return SavedModel(name=file.name, sha256=file.sha256, **figures)

"""`--replace`: a sample with some of its rows taken from another."""

from typing import Any

import numpy as np

from repaudit.engine.job import RunFailure
from repaudit.engine.values.parts import layout_of, parts_at, parts_of, shape_of, with_parts
from repaudit.engine.values.taking import can_take, pooled, take
from repaudit.outputs.libraries import is_instance


def spliced(kept: Any, fresh: Any, is_fresh: np.ndarray) -> Any:
    """`kept`, with the rows of `fresh` where `is_fresh` is true. All rows keep their places."""
    n = len(is_fresh)
    rows = layout_of(kept, n).rows
    ours, theirs = parts_of(kept, lambda place, _: place in rows), parts_at(fresh, rows)
    changed = {}
    for place, part in ours.items():
        lengths = {shape_of(each)[:1] for each in (part, theirs.get(place))}
        if lengths != {(n,)} or not can_take(part):
            raise RunFailure(
                "run-error",
                f"--replace cannot find {n:,} rows in a sample's {type(part).__name__}. Let "
                "`sample` return arrays, lists or tables of n rows, alone or in a tuple or dict.",
            )
        changed[place] = take(pooled(part, theirs[place]), np.arange(n) + n * is_fresh)
        if is_instance(part, "pandas", "DataFrame", "Series"):
            changed[place] = changed[place].set_axis(part.index)
    return with_parts(kept, changed)

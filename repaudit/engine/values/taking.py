"""Taking rows from an array, a frame, a tensor, a sparse matrix or a list, and pooling two.

No library is imported here. If a part comes from one, it is already in `sys.modules`.
"""

import sys
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from repaudit.outputs.libraries import is_instance, is_sparse

Index = NDArray[np.intp]

_SEQUENCES = (list, tuple, deque, bytes, str)


def can_take(part: Any) -> bool:
    """Whether `take` and `pooled` know its kind."""
    return (
        isinstance(part, _SEQUENCES)
        or (_is_an_array(part) and not isinstance(part, np.generic))
        or is_sparse(part)
        or is_instance(part, "torch", "Tensor")
        or is_instance(part, "pandas", "DataFrame", "Series", "Index", "Categorical")
        or is_instance(part, "polars", "DataFrame", "Series")
        or is_instance(part, "pyarrow", "Table", "RecordBatch", "Array", "ChunkedArray")
    )


def _is_an_array(part: Any) -> bool:
    """numpy's own, or one that numpy's functions work on, as those of Dask and JAX."""
    return hasattr(type(part), "__array_function__") or hasattr(type(part), "__array_namespace__")


def take(part: Any, index: Index, axis: int = 0) -> Any:
    """A part of the same kind with these rows, which may repeat."""
    if isinstance(part, _SEQUENCES):
        return _sequence_like(part, [part[place] for place in index.tolist()])
    if is_sparse(part):
        return part.tocsr()[(slice(None),) * axis + (index,)].asformat(part.format)
    if is_instance(part, "torch", "Tensor"):
        return part.index_select(axis, sys.modules["torch"].as_tensor(index, device=part.device))
    if _is_an_array(part):
        return np.take(part, index, axis=axis)
    if is_instance(part, "pandas", "DataFrame"):
        return part.take(index, axis=axis)
    if is_instance(part, "polars", "DataFrame", "Series"):
        return part[index]
    return part.take(index)


def pooled(first: Any, second: Any, axis: int = 0) -> Any:
    """The rows of one part and then those of another, as a part of the same kind."""
    both = [first, second]
    if isinstance(first, _SEQUENCES):
        return _sequence_like(first, [*first, *second])
    if is_sparse(first):
        sparse = sys.modules["scipy.sparse"]
        return (sparse.hstack if axis else sparse.vstack)(both, format=first.format)
    if is_instance(first, "torch", "Tensor"):
        return sys.modules["torch"].cat(both, axis)
    if is_instance(first, "numpy.ma", "MaskedArray"):
        return np.ma.concatenate(both, axis)  # type: ignore[no-untyped-call]
    if _is_an_array(first):
        joined = np.concatenate(both, axis)
        return joined.view(type(first)) if isinstance(first, np.ndarray) else joined
    if is_instance(first, "polars", "DataFrame", "Series"):
        how = "vertical_relaxed" if len(first.shape) == 2 else "vertical"
        return sys.modules["polars"].concat(both, how=how)
    is_arrow = is_instance(first, "pyarrow", "Table", "RecordBatch", "Array", "ChunkedArray")
    return _pooled_arrow(first, second) if is_arrow else _pooled_pandas(first, second, axis)


def _sequence_like(part: Any, items: list[Any]) -> Any:
    return "".join(items) if isinstance(part, str) else type(part)(items)


def _pooled_arrow(first: Any, second: Any) -> Any:
    arrow = sys.modules["pyarrow"]
    if isinstance(first, arrow.ChunkedArray):
        return arrow.chunked_array([*first.chunks, *second.chunks])
    if isinstance(first, arrow.Table):
        return arrow.concat_tables([first, second], promote_options="permissive")
    join = arrow.concat_arrays if isinstance(first, arrow.Array) else arrow.concat_batches
    return join([first, second])


def _pooled_pandas(first: Any, second: Any, axis: int) -> Any:
    pandas = sys.modules["pandas"]
    if isinstance(first, pandas.Index):
        return first.append(second)
    if isinstance(first, pandas.Categorical):
        return _pooled_pandas(pandas.Series(first), pandas.Series(second), 0).array
    joined = pandas.concat([first, second], axis=axis)
    # pandas gives up a categorical type where two samples happen to have other categories.
    if first.ndim == 1:
        return joined.astype("category") if first.dtype == "category" else joined
    return joined.astype(
        {name: "category" for name, kind in first.dtypes.items() if kind == "category"}
    )

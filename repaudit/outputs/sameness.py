"""Coarser kinds of sameness. Each maps an output to a plain value that is then captured.

Each also refuses input on which it would call everything the same.
"""

from collections.abc import Hashable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from repaudit.outputs.libraries import is_instance, is_sparse, refuse_fitted_model
from repaudit.outputs.snapshot import Uncomparable

# Choices, of memory against how closely a sketch keeps distances. Stored digests depend on both.
_LARGEST_FULL_PROJECTOR, _SKETCH_COLUMNS = 256, 48
_MOST_DIMENSIONS = 1_000_000  # The sketch then takes 384 MB.
_A_RANKING = "a list of names or whole numbers, best first, such as np.argsort(-scores)"


def support(value: Any, names: Iterable[Hashable] | None = None) -> frozenset[Hashable]:
    """The names, or else positions, of the entries that are non-zero or True.

    A Series, a DataFrame or a dict brings its own names. For a matrix these are the columns that
    hold any non-zero. A set, or a list of strings, already names its members.

    >>> support({"age": 0.4, "sex": 0.0})
    frozenset({'age'})
    """
    if isinstance(value, set | frozenset):
        return frozenset(value)
    own_names = None
    if isinstance(value, Mapping):
        own_names, value = list(value), list(value.values())
    elif is_instance(value, "pandas", "Series", "DataFrame"):
        own_names = value.axes[-1].tolist()
    entries = _as_array(value, "coefficients, a mask or a set of names")
    if entries.size == 0:
        return frozenset()
    if entries.ndim == 1 and all(isinstance(entry, str) for entry in entries):
        return frozenset(entries.tolist())
    if entries.dtype.kind not in "biufc" or entries.ndim not in (1, 2):
        raise Uncomparable("is not a vector or matrix of coefficients, a mask or a set of names")
    if np.isnan(entries).any():
        raise Uncomparable("holds NaN, which is neither selected nor left out")
    counting = entries.dtype.kind in "iu" and entries.min() >= 0 and entries.max() > 1
    if counting and (own_names is None or own_names == list(range(len(own_names)))):
        raise Uncomparable(
            "holds whole numbers that may be positions or coefficients: "
            "return positions as a set, or coefficients as floats"
        )
    selected = np.asarray(np.atleast_2d(entries != 0).any(axis=0))
    labels = own_names or (range(len(selected)) if names is None else list(names))
    if len(labels) != len(selected):
        raise Uncomparable(f"has {len(selected)} entries, but there are {len(labels)} names")
    if not isinstance(labels, range) and len(set(labels)) < len(labels):
        raise Uncomparable("has entries that share a name")
    return frozenset(labels[position] for position in np.flatnonzero(selected).tolist())


def partition(labels: Any) -> np.ndarray:
    """Cluster labels renumbered 0, 1, 2, ... in order of first appearance.

    >>> partition(["b", "b", "a"])
    array([0, 0, 1])
    """
    entries = _as_array(labels, "a vector of cluster labels")
    if entries.ndim != 1:
        raise Uncomparable(f"has shape {entries.shape}, but cluster labels form a vector")
    kind = entries.dtype.kind
    whole = kind == "f" and np.isfinite(entries).all() and (entries == np.round(entries)).all()
    words = kind == "O" and all(isinstance(entry, str) for entry in entries)
    if not (kind in "biuUST" or whole or words):
        raise Uncomparable("is not a vector of cluster labels: whole numbers or text, none missing")
    _, first_seen, codes = np.unique(entries, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_seen))[codes]


def top(ranked: Any, k: int) -> Any:
    """The first k items of a ranked list, as a set. Of a list or a dict of lists, those of each.

    >>> top([7, 2, 5], 1), top({"ann": ["tea", "ale"]}, 1)
    (frozenset({7}), {'ann': frozenset({'tea'})})
    """
    if isinstance(ranked, Mapping):
        return {key: _first(each, k) for key, each in ranked.items()}
    items = _in_order(ranked)
    if items and not np.isscalar(items[0]):
        return [_first(each, k) for each in items]
    return _first(items, k)


def _in_order(value: Any) -> list[Any]:
    if isinstance(value, list | tuple | range):
        return list(value)
    if (entries := _as_array(value, _A_RANKING)).ndim == 0:
        raise Uncomparable(f"is not {_A_RANKING}")
    return list(entries.tolist())


def _first(ranked: Any, k: int) -> frozenset[Hashable]:
    items = _in_order(ranked)
    is_plain = all(issubclass(kind, str | Integral) for kind in set(map(type, items)))
    if not (is_plain or all(isinstance(x, Real) and x % 1 == 0 for x in items)):
        raise Uncomparable(f"is not {_A_RANKING}")
    if len(set(items)) < len(items):
        raise Uncomparable(f"repeats an item, so it is not {_A_RANKING}")
    return frozenset(items[:k])


def projector(vectors: Any, rows: bool | None = None) -> np.ndarray:
    """The orthogonal projector onto the span of a vector, or of a matrix's rows or columns.

    Unless `rows` says which, the vectors lie along the longer axis. Signs change nothing at all;
    a rotation changes the last bits, so compare with a tolerance. Past 256 dimensions the result
    is the projector times a fixed Gaussian matrix with 48 columns. A difference in that product
    is typically the length of a row of the full difference, so a tolerance only gets stricter.

    >>> projector([-2.0, 0.0]).tolist()
    [[1.0, 0.0], [0.0, 0.0]]
    """
    matrix = _as_array(vectors, "a vector or a matrix")
    if matrix.dtype.kind not in "biuf" or matrix.ndim not in (1, 2) or not matrix.size:
        raise Uncomparable("is not a vector or a matrix of real numbers, so it spans nothing")
    if not np.isfinite(matrix).all():
        raise Uncomparable("holds NaN or infinity, so it spans nothing")
    precision = np.finfo(np.float32 if matrix.dtype == np.float32 else float).eps
    if matrix.ndim == 2 and not (matrix.shape[0] <= matrix.shape[1] if rows is None else rows):
        matrix = matrix.T
    if matrix.shape[-1] > _MOST_DIMENSIONS:
        raise Uncomparable(
            f"has {matrix.shape[-1]:,} dimensions, and a subspace may have {_MOST_DIMENSIONS:,}: "
            "multiply it by a fixed, narrower matrix in `output`"
        )
    matrix = np.atleast_2d(matrix).astype(float)
    # Dividing by the largest entry, sign and all, makes v and -v equal bit for bit.
    largest = matrix[np.arange(len(matrix)), np.abs(matrix).argmax(axis=1)]
    matrix = matrix / np.where(largest == 0, 1, largest)[:, None] + 0.0
    _, strengths, basis = np.linalg.svd(matrix, full_matrices=False)
    basis = basis[strengths > strengths[0] * precision * np.sqrt(max(matrix.shape)) * 4]
    dimension = matrix.shape[1]
    if len(basis) == dimension:
        raise Uncomparable(
            f"spans the whole of its {dimension}-dimensional space, as any other would: "
            "keep fewer vectors"
        )
    if dimension <= _LARGEST_FULL_PROJECTOR:
        return np.asarray(basis.T @ basis)
    # RandomState, since numpy promises never to change its stream.
    sketch = np.random.RandomState(0).standard_normal((dimension, _SKETCH_COLUMNS))
    return np.asarray(basis.T @ (basis @ sketch))


def _as_array(value: Any, wanted: str) -> np.ndarray:
    refuse_fitted_model(value)
    if is_instance(value, "numpy.ma", "MaskedArray") and np.ma.is_masked(value):
        raise Uncomparable(f"has masked entries, so it is not {wanted}")
    try:
        if is_sparse(value):
            value = value.toarray()
        elif is_instance(value, "torch", "Tensor"):
            value = value.detach().cpu().to_dense().tolist()
        array = np.asarray(value)
        if array.dtype.kind == "U" and not isinstance(value, np.ndarray):
            return np.asarray(value, dtype=object)  # or numpy would turn 1 into "1"
        if array.dtype.kind == "O":
            retyped = np.array(array.tolist())
            return retyped if retyped.dtype.kind in "biuf" else array
    except (TypeError, ValueError) as error:
        raise Uncomparable(f"is not {wanted}") from error
    return array

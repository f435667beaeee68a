"""Values from numpy.ma, scipy, pandas, torch and jax, restated in plain arrays and parts.

No library is imported here. If a value comes from one, it is already in `sys.modules`.
"""

import math
import sys
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np

from repaudit import private_api
from repaudit.outputs import cells, snapshot
from repaudit.outputs.objects import (
    Parts,
    attributes,
    class_name,
    class_state,
    sorted_fields,
    with_additions,
)
from repaudit.outputs.snapshot import Captured, Sparse, Uncomparable


def is_instance(value: object, module: str, *names: str) -> bool:
    loaded = sys.modules.get(module)
    return any(isinstance(value, getattr(loaded, name, ())) for name in names)


def is_sparse(value: object) -> bool:
    return is_instance(value, "scipy.sparse", "sparray", "spmatrix")


def is_estimator(value: object) -> bool:
    return hasattr(type(value), "fit") and hasattr(type(value), "get_params")


def is_fitted_model(value: object) -> bool:
    return (
        is_estimator(value)
        or is_instance(value, "statsmodels.base.model", "Results")
        or is_instance(value, "statsmodels.base.wrapper", "ResultsWrapper")
    )


def refuse_fitted_model(value: object) -> None:
    if is_fitted_model(value):
        name = type(value).__name__
        reason = f"is a fitted model ({name}), whose attributes do not show what it does"
        raise Uncomparable(reason, fitted_model=True).inside("", value)


def library_value(value: Any) -> Captured | Parts | np.ndarray | None:
    """A simpler form of a value from a library that we know, or None for any other value."""
    simpler = _restate(value)
    if simpler is None or is_instance(value, "torch.nn", "Module"):
        return simpler
    home = type(value).__module__.partition(".")[0]
    if home not in ("numpy", "scipy", "pandas", "torch", "jax", "jaxlib"):
        return with_additions(value, simpler, "", private_api.PANDAS_ATTRIBUTES)
    if is_instance(value, "pandas", "DataFrame", "Series") or is_instance(value, "torch", "Tensor"):
        private = [name for name in attributes(value) if name.startswith("_")]
        return with_additions(value, simpler, home, private)
    return simpler


def _restate(value: Any) -> Captured | Parts | np.ndarray | None:
    if is_instance(value, "numpy.ma", "MaskedArray"):
        return _masked(value)
    if type(value) is np.memmap:
        return np.asarray(value)
    if is_sparse(value):
        entries = value.tocoo(copy=True)
        entries.sum_duplicates()
        return _sparse(entries.shape, entries.coords, entries.data)
    if is_instance(value, "torch", "Tensor"):
        return _tensor(value)
    if is_instance(value, "torch.nn", "Module"):
        return _module(value)
    if is_instance(value, "torch", "Size", "dtype", "device"):
        return snapshot.atom(repr(value))
    if is_instance(value, "jax", "Array"):
        if "key" in str(value.dtype):
            raise Uncomparable("is a random key, not an array of numbers")
        return np.asarray(value, dtype=np.float32 if value.dtype.kind == "V" else None)
    return _pandas(value, sys.modules["pandas"]) if "pandas" in sys.modules else None


def _masked(value: Any) -> Captured | Parts | np.ndarray:
    mask = np.ma.getmaskarray(value)
    if value.dtype.names:
        return Parts("masked array", [(f'["{x}"]', value[x]) for x in value.dtype.names])
    if value.ndim == 0:
        return snapshot.missing("masked") if mask else np.asarray(value)
    shown = np.array(value, order="C")
    shown[mask] = np.zeros((), shown.dtype)
    # `shown` is a copy already, so spare another.
    values = cells.block("array", shown.shape, shown.ravel()) if cells.is_packed(shown) else shown
    return Parts("masked array", [(".mask", mask), ("", values)], exact=(".mask",))


def _sparse(shape: tuple[int, ...], coordinates: Any, values: np.ndarray) -> Captured:
    shape = tuple(map(int, shape))
    if math.prod(shape) >= 2**63 or values.dtype.char in "gG":
        raise Uncomparable("is a sparse array with over 2**63 cells, or beyond double precision")
    positions = np.asarray(
        np.ravel_multi_index(coordinates, shape) if len(values) else [], np.int64
    )
    order = np.argsort(positions)
    order = order[values[order] != 0]
    positions, values = positions[order], values[order]
    parts = [cells.block("sparse", shape, part).digest for part in (positions, values)]
    return snapshot.node("sparse", Sparse(shape, positions, values), b"z" + b"".join(parts))


def _tensor(value: Any) -> Captured | np.ndarray:
    torch = sys.modules["torch"]
    try:
        tensor = value.detach().cpu()
        if tensor.is_quantized:
            tensor = tensor.dequantize()
        if tensor.layout != torch.strided:
            entries = tensor.to_sparse_coo().coalesce()
            if entries.dense_dim():
                entries = entries.to_dense().to_sparse()
            values = np.asarray(_tensor(entries.values()))
            return _sparse(entries.shape, tuple(entries.indices().numpy()), values)
        if tensor.is_floating_point() and tensor.itemsize < 4 and tensor.dtype != torch.float16:
            tensor = tensor.float()  # numpy has no bfloat16 or float8
        return np.asarray(tensor.numpy(force=True))
    except (RuntimeError, TypeError, ValueError) as error:
        raise Uncomparable("is a tensor whose values cannot be read as an array") from error


def _module(value: Any) -> Parts:
    """A torch module's weights, layers and settings. `state_dict` alone would miss a threshold."""
    torch = sys.modules["torch"]
    if isinstance(value, torch.jit.ScriptModule):
        raise Uncomparable("is a compiled torch module, whose code cannot be compared")
    machinery = vars(torch.nn.Module()).keys() - {"training"}
    built_in = type(value).__module__.partition(".")[0] == "torch"
    state = class_state(type(value))
    for name, item in attributes(value).items():
        if name not in machinery and not name.startswith(private_api.TORCH_RECURRENT_PREFIX):
            named = _is_torch_function(item)
            state[name] = snapshot.atom(f"{item.__module__}.{item.__name__}") if named else item
    tensors, layers = private_api.torch_members(value)
    if built_in and not layers:  # quantised layers keep weights outside their parameters
        packed = private_api.TORCH_QUANTISED_PREFIX
        state = {name: item for name, item in state.items() if not name.startswith(packed)}
        state |= {
            f"state_dict()[{k!r}]": v for k, v in value.state_dict().items() if k not in tensors
        }
    if hooks := private_api.torch_forward_hooks(value):
        state["_forward_hooks"] = hooks
    fields = [(f".{name}", member) for name, member in (tensors | layers).items()]
    return Parts(class_name(type(value)), fields + sorted_fields(state))


def _is_torch_function(item: Any) -> bool:
    """Whether this is one of torch's own functions, such as relu, which its name identifies."""
    return (
        isinstance(item, FunctionType | BuiltinFunctionType)
        and str(item.__module__).partition(".")[0] == "torch"
        and not getattr(item, "__closure__", None)
    )


def _pandas(value: Any, pd: Any) -> Captured | Parts | np.ndarray | None:
    if isinstance(value, pd.DataFrame):
        fields = [(".columns", value.columns), (".index", value.index), (".attrs", value.attrs)]
        for position, (name, column) in enumerate(value.items()):
            step = f'["{name}"]' if isinstance(name, str) else f".iloc[:, {position}]"
            fields.append((f"{step}.values", _column(column, pd)))
        return Parts("DataFrame", fields, exact=(".columns", ".index"))
    if isinstance(value, pd.Series):
        fields = [(".index", value.index), (".name", value.name), (".attrs", value.attrs)]
        return Parts("Series", [*fields, (".values", _column(value, pd))], (".index", ".name"))
    if isinstance(value, pd.Index):
        levels = [_column(value.get_level_values(i), pd) for i in range(value.nlevels)]
        labels = levels[0] if len(levels) == 1 else levels
        return Parts("Index", [("", labels), (".names", list(value.names))], exact=(".names",))
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return _column(value, pd)
    if value is pd.NA or value is pd.NaT:
        return snapshot.missing(str(value))
    if type(value) is pd.Timestamp:
        return Parts("Timestamp", [("", value.asm8), (".tz", value.tzname())])
    if type(value) is pd.Timedelta:
        return np.asarray(value.asm8)
    if type(value) is pd.Period:
        return Parts(
            "Period", [(".freq", value.freqstr), (".ordinal", value.ordinal)], (".ordinal",)
        )
    if type(value) is pd.Interval:
        return Parts(
            "Interval", [(f".{x}", getattr(value, x)) for x in ("left", "right", "closed")]
        )
    return None


def _column(column: Any, pd: Any) -> Parts | np.ndarray:
    """The values of a Series, an Index or a pandas array, with nothing rounded on the way."""
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return np.asarray(column)
    values = getattr(column, "array", column)
    if isinstance(dtype, pd.CategoricalDtype):
        categories = values.categories.tolist()
        by_code = np.fromiter([*categories, np.nan], dtype=object)  # a missing value's code is -1
        allowed = categories if values.ordered else frozenset(categories)
        fields = [("", by_code[values.codes]), (".categories", allowed)]
        return Parts("Categorical", fields, exact=(".categories",))
    if isinstance(dtype, pd.DatetimeTZDtype):
        return Parts(
            "zoned times", [("", np.asarray(values.tz_convert(None))), (".tz", str(dtype.tz))]
        )
    plain = getattr(dtype, "numpy_dtype", np.dtype(object))
    if plain.kind in "biuf" and not values.isna().any():
        return np.asarray(values.to_numpy(dtype=plain))
    if isinstance(dtype, pd.StringDtype):
        return np.asarray(values, dtype=object)
    return np.fromiter(values, dtype=object, count=len(values))

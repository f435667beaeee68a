"""Whether a sample, of any form, is the same as another."""

import hashlib
import io
import sys
from typing import Any

import cloudpickle
import numpy as np

from repaudit.outputs import Uncomparable, capture, digest


def fingerprint(sample: Any) -> bytes | None:
    """Equal for equal samples. None if the sample can be neither compared nor pickled."""
    try:
        return digest(capture(sample))
    except Uncomparable:
        try:
            file = io.BytesIO()
            _TensorsByValue(file).dump(sample)
            return hashlib.blake2b(file.getvalue(), digest_size=16).digest()
        except Exception:
            return None


class _TensorsByValue(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles tensors and Gymnasium's spaces by value, so that equal samples look equal.

    A tensor's own pickle holds its address, and a space's holds a seed from the system.
    """

    def persistent_id(self, value: Any) -> bytes | None:
        if isinstance(value, getattr(sys.modules.get("gymnasium"), "Space", ())):
            return repr(value).encode()
        is_tensor = isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))
        return digest(capture(value)) if is_tensor else None


def glimpse(sample: Any) -> bytes:
    """A sample's first few numbers, where those cost almost nothing to get."""
    if type(sample) is np.ndarray:
        if sample.dtype.hasobject:
            return b""
        return (sample[:32] if sample.ndim == 1 else sample.flat[:32]).tobytes()
    if type(sample) is tuple or type(sample) is list:
        return b"".join(map(glimpse, sample[:2]))
    if type(sample) is dict:
        return glimpse(tuple(sample.values()))
    return b""

"""torch on a CUDA or ROCm device. Untested on hardware."""

import importlib
import os
import sys
from typing import Any

# Allowances for a worker's context on the device, and for later runs that take more than the
# first. Both are guesses on the generous side, and only decide how many workers start.
_CONTEXT_BYTES, _GROWTH = 2**30, 1.25

SWITCH = "torch.use_deterministic_algorithms(True)"


def is_in_use() -> bool:
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return bool(cuda and cuda.is_initialized())


def generators() -> dict[str, Any]:
    if not is_in_use():
        return {}
    listed = enumerate(sys.modules["torch"].cuda.default_generators)
    return {f"torch's cuda:{index}": generator for index, generator in listed}


def room() -> int | None:
    """How many workers like this one fit on its fullest device, beside the replay's process."""
    if not is_in_use():
        return None
    cuda = sys.modules["torch"].cuda
    peaks = [cuda.max_memory_reserved(index) for index in range(cuda.device_count())]
    cuda.empty_cache()
    # Asking after any other device would make a context on it.
    free, _ = cuda.mem_get_info(peaks.index(max(peaks)))
    return max(1, int(free // (_GROWTH * max(peaks) + _CONTEXT_BYTES)))


def rest() -> None:
    """Hand cached memory back, so that an idle worker leaves room for others."""
    if is_in_use():
        sys.modules["torch"].cuda.empty_cache()


def make_deterministic() -> None:
    """Turn on torch's switches. This must come before the process first uses a device."""
    torch = importlib.import_module("torch")
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.backends.cudnn.benchmark = False
    torch.use_deterministic_algorithms(True)

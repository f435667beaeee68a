"""What it is about a machine that changes the last bits of a sum."""

import functools
import platform

import numpy as np
from threadpoolctl import threadpool_info

_BEFORE_KERNELS = ", BLAS for "


@functools.cache
def described() -> str:
    """With numpy's widest vector instructions, and the kernels that its BLAS picks by itself."""
    extensions = np.show_config(mode="dicts").get("SIMD Extensions", {}).get("found", [])
    machine = " ".join([platform.system(), platform.machine(), *extensions[-1:]])
    # Other packages bring a BLAS of their own, which not every worker has loaded.
    libraries = sorted(threadpool_info(), key=lambda each: "numpy" not in each["filepath"])
    kernels = [each["architecture"] for each in libraries if each.get("architecture")]
    return _BEFORE_KERNELS.join([machine, *kernels[:1]])


def as_detailed_as(recorded: str, here: str) -> str:
    """Some records name no kernels, and so cannot be said to have had others."""
    return here if _BEFORE_KERNELS in recorded else here.partition(_BEFORE_KERNELS)[0]

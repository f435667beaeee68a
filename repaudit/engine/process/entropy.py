"""Noticing that loading the user's code draws randomness which no seed fixes.

Comparing the values that two loads leave is not enough: a coin comes out alike half the time.
"""

import hashlib
import linecache
import pickle
import random
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from repaudit import private_api
from repaudit.engine.process.installed import is_installed

_SEEDED_LEGACY = re.compile(r"RandomState\((?!\s*(seed\s*=\s*)?(None\s*)?\))")


@contextmanager
def noting_draws() -> Iterator[list[str]]:
    """Gives a list of marks, which come out equal in two loads unless they drew without a seed."""
    marks: list[str] = []
    home, name = private_api.numpy_entropy()
    randbits = getattr(home, name)

    def noted(bits: int) -> int:
        entropy: int = randbits(bits)
        frame = sys._getframe(1)
        caller = frame.f_code.co_filename
        is_users = not (is_installed(caller) or caller.startswith("<frozen"))
        # RandomState takes entropy even when it has a seed, and then throws it away.
        if is_users and not _SEEDED_LEGACY.search(linecache.getline(caller, frame.f_lineno)):
            marks.append(hex(entropy))
        return entropy

    of_numpy, of_random, packages = _numpy_state(), _random_state(), _packages()
    setattr(home, name, noted)
    try:
        yield marks
    finally:
        setattr(home, name, randbits)
    if _numpy_state() != of_numpy:
        marks.append(_numpy_state())
    # Some libraries, such as rich, draw from `random` as they are imported. So its state tells
    # of the user's code only if no new library was loaded.
    if _random_state() != of_random and _packages() == packages:
        marks.append(_random_state())


def _numpy_state() -> str:
    return hashlib.sha256(pickle.dumps(np.random.get_state(legacy=False))).hexdigest()


def _random_state() -> str:
    return hashlib.sha256(pickle.dumps(random.getstate())).hexdigest()


def _packages() -> set[str]:
    return {
        name
        for name, module in list(sys.modules.items())
        if "." not in name
        and name not in sys.stdlib_module_names
        and is_installed(getattr(module, "__dict__", {}).get("__file__") or "")
    }

"""Noticing that loading the user's code draws randomness which no seed fixes.

Comparing the values that two loads leave is not enough: a coin comes out alike half the time.
"""

import hashlib
import linecache
import os
import pickle
import random
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

import numpy as np

from repaudit import private_api
from repaudit.engine.process.installed import is_installed

_PASS_ENTROPY_ON = ("random", "secrets", "uuid", __name__)
_SEEDED_LEGACY = re.compile(r"RandomState\((?!\s*(seed\s*=\s*)?(None\s*)?\))")


@contextmanager
def swapped(*swaps: tuple[Any, str, Any]) -> Iterator[None]:
    """Each is an object, the name of its attribute, and what stands in for that meanwhile."""
    with ExitStack() as stack:
        for home, name, stand_in in swaps:
            stack.callback(setattr, home, name, getattr(home, name))
            setattr(home, name, stand_in)
        yield


@contextmanager
def noting_draws() -> Iterator[list[str]]:
    """Gives a list of marks, which come out equal in two loads unless they drew without a seed."""
    marks: list[str] = []
    home, name = private_api.URANDOM_OF_RANDOM
    urandom, seed, execute = getattr(home, name), random.Random.seed, SourceFileLoader.exec_module
    of_numpy, of_random = _numpy_state(), random.getstate()

    def noted(size: int) -> bytes:
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__") in _PASS_ENTROPY_ON:
            frame = frame.f_back
        caller = frame.f_code.co_filename
        is_users = not (is_installed(caller) or caller.startswith("<frozen"))
        # RandomState takes entropy even when it has a seed, and then throws it away.
        if is_users and not _SEEDED_LEGACY.search(linecache.getline(caller, frame.f_lineno)):
            marks.append(urandom(16).hex())
        return bytes(urandom(size))

    def seeding(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed(self, noted(32) if a is None else a, version)

    def importing(loader: SourceFileLoader, module: ModuleType) -> None:
        """Some libraries, such as rich, draw from `random` as they load. That leaves no mark."""
        nonlocal of_random
        is_excused = is_installed(loader.path) and random.getstate() == of_random
        try:
            execute(loader, module)
        finally:
            of_random = random.getstate() if is_excused else of_random

    of_entropy = (home, name, noted), (os, "urandom", noted), (random.Random, "seed", seeding)
    with swapped(*of_entropy, (SourceFileLoader, "exec_module", importing)):
        yield marks
    if _numpy_state() != of_numpy:
        marks.append(_numpy_state())
    if random.getstate() != of_random:
        marks.append(_digest(random.getstate()))
    if torch := sys.modules.get("torch"):
        unused = torch.Generator().manual_seed(torch.initial_seed()).get_state()
        if not torch.equal(state := torch.get_rng_state(), unused):
            marks.append(_digest(bytes(state.numpy())))


def _numpy_state() -> str:
    return _digest(np.random.get_state(legacy=False))


def _digest(state: object) -> str:
    return hashlib.sha256(pickle.dumps(state)).hexdigest()

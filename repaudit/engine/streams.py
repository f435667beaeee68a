"""The one place where a seed becomes random streams.

Stored records replay only while this stays as it is, so tests pin its values.
"""

import hashlib
import random
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.random import PCG64, Generator, SeedSequence
from numpy.random.bit_generator import ISpawnableSeedSequence

from repaudit import private_api

# What a stream is for. FIRST and SECOND also name the two sides of a pair.
FIRST, SECOND, PROBES, SHARED, SECOND_STAGE, LOSS, ROWS, ORDER, SAMPLER_CHECK, STUDY = range(10)
INSTANCE = 10

_ADDRESS = struct.Struct("<QQQ")
_SEEDS = struct.Struct("<32xIIQQ")
_WORD = np.dtype("<u8")
_IS_NATIVE = _WORD.isnative
_GLOBAL_RANDOM: Any = random.seed.__self__  # type: ignore[attr-defined]
_seed_twister = private_api.Twister.seed
_seed_numpy = np.random.seed


class Streams:
    """All the streams of one seed. The integer 7 and the text "7" are the same seed."""

    def __init__(self, seed: int | str) -> None:
        key = hashlib.sha256(str(seed).encode(errors="surrogateescape")).digest()
        self._keyed = hashlib.blake2b(key=key, person=b"repaudit-1")

    def __call__(self, role: int, pair: int = 0, index: int = 0) -> "Stream":
        state = self._keyed.copy()
        state.update(_ADDRESS.pack(role, pair, index))
        return Stream(state.digest(), pair)


class Reseeded(Streams):
    """The same samples, with another r for each `name`."""

    def __init__(self, seed: int | str, name: str = "reseeded") -> None:
        super().__init__(seed)
        self._name = name

    def __call__(self, role: int, pair: int = 0, index: int = 0) -> "Stream":
        stream = super().__call__(role, pair, index)
        return stream.branch(self._name) if role in (SHARED, SECOND_STAGE, LOSS) else stream


class Stream:
    """One source of randomness, in each of the forms that users' code takes it."""

    __slots__ = ("_state", "issued", "pair")

    def __init__(self, state: bytes, pair: int = 0) -> None:
        self._state = state
        self.pair = pair
        """The pair whose instance goes with this stream."""
        self.issued: Generator | None = None

    def generator(self) -> Generator:
        """A new generator at the start of the stream. `issued` remembers the last one."""
        self.issued = issued = Generator(PCG64(_HashSeed(self._state[:32])))  # type: ignore[arg-type]
        return issued

    def integer(self) -> int:
        """A seed below 2**31, which every library accepts."""
        seed: int = _SEEDS.unpack_from(self._state)[0]
        return seed >> 1

    def branch(self, name: str) -> "Stream":
        """An independent stream, fixed by this one and the name."""
        return Stream(hashlib.blake2b(name.encode(), key=self._state).digest(), self.pair)

    def seed_globals(self) -> None:
        _, for_numpy, for_random, for_torch = _SEEDS.unpack_from(self._state)
        _seed_numpy(for_numpy)
        # What `random.seed` does for an integer, less its checks: this runs four times a pair.
        _seed_twister(_GLOBAL_RANDOM, for_random)
        _GLOBAL_RANDOM.gauss_next = None
        if "torch" in sys.modules:
            _torch_seeder(sys.modules["torch"])(for_torch)


@cache
def _torch_seeder(torch: Any) -> Any:
    """`torch.manual_seed` takes a millisecond, all for devices that this build may lack."""
    devices = [getattr(torch.version, name, None) for name in ("cuda", "hip", "xpu")]
    has_devices = any(devices) or torch.backends.mps.is_built()
    return torch.manual_seed if has_devices else torch.default_generator.manual_seed


class _HashSeed(ISpawnableSeedSequence):
    """Seeds PCG64 straight from a hash, several times faster than a SeedSequence does."""

    def __init__(self, state: bytes) -> None:
        self._state = state

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        if n_words == 4 and dtype is np.uint64:
            words = np.frombuffer(self._state, _WORD)
            return words if _IS_NATIVE else words.astype(np.uint64)
        return self._stock.generate_state(n_words, dtype)

    def spawn(self, n_children: int) -> Any:
        return self._stock.spawn(n_children)

    @property
    def entropy(self) -> int:
        return int.from_bytes(self._state, "little")

    # All else that a SeedSequence has. A `__getattr__` would slow every lookup.
    state, spawn_key, pool, pool_size, n_children_spawned = (
        property(attrgetter(f"_stock.{name}"))
        for name in ("state", "spawn_key", "pool", "pool_size", "n_children_spawned")
    )

    @cached_property
    def _stock(self) -> SeedSequence:
        return SeedSequence(self.entropy)


@contextmanager
def globals_restored() -> Iterator[None]:
    """Leave the global generators as they were found."""
    torch = sys.modules.get("torch")
    for_random, for_numpy = random.getstate(), np.random.get_state(legacy=False)
    for_torch = torch and torch.get_rng_state()
    for_gpus = torch and torch.cuda.is_initialized() and torch.cuda.get_rng_state_all()
    try:
        yield
    finally:
        random.setstate(for_random)
        np.random.set_state(for_numpy)
        if torch:
            torch.set_rng_state(for_torch)
            if for_gpus:
                torch.cuda.set_rng_state_all(for_gpus)
            elif torch.version.cuda or torch.version.hip:  # The seed waits for the first use.
                torch.cuda.manual_seed_all(torch.initial_seed())


def canary() -> dict[str, str]:
    """A few draws of common kinds. Where these differ, a replay cannot be expected to match."""
    rng = Streams("canary")(SHARED).generator()
    legacy, plain = np.random.RandomState(1), random.Random(1)
    draws = {
        "uniform": rng.random(),
        "normal": rng.normal(),
        "integers": rng.integers(10**9),
        "binomial": rng.binomial(10**9, 0.3),
        "gamma": rng.gamma(2.5),
        "choice": rng.choice(1000, 3, replace=False),
        "permutation": rng.permutation(8),
        "numpy.random": legacy.normal(),
        "random": plain.sample(range(1000), 3),
    }
    return {name: repr(np.asarray(value).tolist()) for name, value in draws.items()}

"""What an unfinished audit keeps so that it can go on."""

import enum

from msgspec import Struct, field

from repaudit.record.changes import ChangeLog
from repaudit.record.comparison import Round
from repaudit.record.parts import Finding, Witness

GlobalPlaces = tuple[float, float, int | None]
"""Marks of where `random`, `numpy.random` and torch's generator stand."""


@enum.unique
class Sign(enum.IntEnum):
    """Bits of `PairOutcome.signs`: what the guards noticed in a pair's runs."""

    USES_R = 1
    GLOBAL_RNG = 2
    MUTATES_INPUT = 4
    NO_OUTPUT = 8
    OUT_OF_STEP = 16
    SAME_SAMPLE = 32
    FLAT = 64
    NAN_PART = 128
    SEED_MIXED = 512
    RESET_SEEDED = 1024
    ACTIONS_SEEDED = 2048
    WORLD_USES_GLOBALS = 4096
    NAN_ENTRY = 8192
    COMMAS = 16384
    STRAY_WORD = 32768


class Detail(Struct, array_like=True):
    """How a pair's outputs differ. It is worked out for early pairs and witnesses only."""

    path: str | None = None
    near_miss: tuple[str, str] | None = None
    gap_kind: str | None = None
    gap: float | None = None
    flipped: tuple[str, ...] = ()
    parted_at: int | None = None
    changes: ChangeLog | None = None
    round: Round | None = None
    names: tuple[str | None, ...] = ()
    """The two outputs in a few characters."""


class PairOutcome(Struct, array_like=True, gc=False):
    """One finished pair. `first` and `second` are the digests of its outputs."""

    differing: int
    first: bytes
    second: bytes
    signs: int
    loss: float | None
    trivial_loss: float | None
    drawn: tuple[int, int] | None
    detail: Detail | None
    missed: int = 0
    """How many of its losses were above eps, or NaN, or else their mean in steps."""


class FirstPair(Struct, frozen=True, kw_only=True):
    """What the first pair showed about how the rest must be run."""

    largest_draw: int
    hash_sensitive: bool
    shares_files: bool
    room_on_gpu: int | None = None
    second: bytes
    in_globals: GlobalPlaces | None = None
    """Where its second run left the global generators."""


class OutputCounts(Struct):
    """How often each output came up, by the start of its digest."""

    runs: dict[str, int] = {}
    names: dict[str, str] = {}
    listed: list[str] = []
    """With `--list`, the list so far."""


class Progress(Struct, kw_only=True):
    """Running sums over the pairs so far, in pair order."""

    pilot: FirstPair | None = None
    retried: list[Finding] = []
    other_versions: dict[str, str] = {}
    """Packages of which some worker had another version."""
    ahead: dict[int, PairOutcome] = {}
    """Pairs that finished before an earlier one."""
    recent: bytes = b""
    """The start of the second digest of each of the last pairs, for the replay."""
    earlier: dict[int, bytes] = {}
    """The same for evenly spaced pairs from the beginning on."""
    replayed: dict[int, bool] = {}
    """Whether each pair replayed so far gave the same output."""
    signs: dict[int, int] = {}
    """How many pairs showed each combination of signs."""
    reads_files: bool = False
    leaves_files: bool = False
    unequal_digests: int = 0
    """Pairs that differ before any tolerance."""
    out_of_step_differing: int = 0
    first_output: bytes = b""
    outputs_vary: bool = False
    loss_sum: float | None = 0.0
    trivial_loss_sum: float | None = 0.0
    drawn_sum: int = 0
    drawn_most: int = 0
    witness: Witness | None = None
    near_misses: list[tuple[str, str]] = []
    gap_kind: str | None = None
    gaps: list[float] = []
    """One for each early pair that differs."""
    flips: dict[str, int] = {}
    parted_at: list[int] = []
    changes: ChangeLog = field(default_factory=ChangeLog)
    first_loss: float | None = None
    loss_squares: float | None = 0.0
    """Of each pair's loss less the first, which keeps their digits."""
    has_negative_loss: bool = False
    rounds: list[Round] = []
    outputs: OutputCounts = field(default_factory=OutputCounts)
    dealt_outputs: OutputCounts = field(default_factory=OutputCounts)

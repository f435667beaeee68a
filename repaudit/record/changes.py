"""What changes between the two runs of a pair, summed over the early pairs."""

from msgspec import Struct


class FlippingRow(Struct, frozen=True):
    place: str
    """Such as `line 12`, or `row 12` where the file has no lines. Both count from 1."""
    position: int
    """Among the table's rows, from 0."""
    flips: int
    probed: int
    values: dict[str, str] | None = None
    """Only with `--show-rows`."""


class Swap(Struct, frozen=True):
    """Two classes between which rows flip. Only against a baseline is it from the first."""

    classes: tuple[str, str]
    share: float


class Changes(Struct, frozen=True, kw_only=True):
    rows: list[FlippingRow] = []
    swaps: list[Swap] = []
    """The commonest, each with its share of all flips."""
    near_boundary: float | None = None
    """Nine flips in ten lie in this share of the probe rows: those nearest a decision boundary."""
    chosen: dict[str, float] = {}
    """Under `--compare support`: the share of the runs that select each of the commonest."""


class ChangeLog(Struct, kw_only=True, omit_defaults=True):
    """What `Changes` is made from, for one pair or for all so far."""

    probed: bytes = b""
    """The table's rows that were probes, as 32-bit positions, once for each time."""
    flipped: bytes = b""
    swaps: dict[str, dict[str, int]] = {}
    nearness: dict[int, int] = {}
    """Flips, by the percentage of the probe rows that lay as near a boundary or nearer."""
    selections: int = 0
    chosen: dict[str, int] = {}
    names_left_out: bool = False
    """A checkpoint dropped `chosen` and the flips of a set, so their counts are not whole."""

"""What "the same output" means. The rules are listed in docs/comparison.md."""

from repaudit.outputs.compare import Difference, difference
from repaudit.outputs.gaps import Gap, cluster_gap, gap, top_gap
from repaudit.outputs.hints import NearMiss, has_nan_part, is_nothing, near_miss
from repaudit.outputs.sameness import partition, projector, support, top
from repaudit.outputs.snapshot import Captured, Uncomparable, digest
from repaudit.outputs.walk import MAX_DEPTH, capture

__all__ = [
    "MAX_DEPTH",
    "Captured",
    "Difference",
    "Gap",
    "NearMiss",
    "Uncomparable",
    "capture",
    "cluster_gap",
    "difference",
    "digest",
    "gap",
    "has_nan_part",
    "is_nothing",
    "near_miss",
    "partition",
    "projector",
    "support",
    "top",
    "top_gap",
]

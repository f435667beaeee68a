"""Tables as people save them, and the ways to draw pairs of samples from one."""

from repaudit.tables.loading import load_table
from repaudit.tables.resampling import Mode, Resampling, default_probes, plan_resampling
from repaudit.tables.table import Table

__all__ = [
    "Mode",
    "Resampling",
    "Table",
    "default_probes",
    "load_table",
    "plan_resampling",
]

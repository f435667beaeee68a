"""Estimators as algorithms, and the samenesses of `--compare`."""

from repaudit.engine.inside.models.comparing import Comparison, comparison
from repaudit.engine.inside.models.estimators import Fitting, fitting, settable
from repaudit.engine.inside.models.losses import HeldOut

__all__ = ["Comparison", "Fitting", "HeldOut", "comparison", "fitting", "settable"]

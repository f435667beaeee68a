"""Fit a rounding that makes an algorithm replicable, and then audit it afresh.

pilot.py gathers fits, design.py turns them into a grid, and study.py audits it.
"""

from repaudit.studies.calibrate.study import calibrate, run_calibrate

__all__ = ["calibrate", "run_calibrate"]

"""The section of a calibration's record."""

from msgspec import Struct


class Calibration(Struct, frozen=True, kw_only=True):
    width: float

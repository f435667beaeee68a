"""The section of a hunt's record."""

from msgspec import Struct


class Search(Struct, frozen=True, kw_only=True):
    family: dict[str, str]

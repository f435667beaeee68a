"""Numbers as they are written, with a decimal point or a decimal comma."""

import re

import pyarrow as pa
import pyarrow.compute as pc

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
# Among numbers, any of these in any letter case is a missing value.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "none", "nil"}
    | {"missing", "?", ".", "..", "-", "--", "\u2013", "\u2014", "\\n"}
)
_SPACES = " \u00a0\u202f\u2009'\u2019"
_THOUSANDS = {".": "," + _SPACES, ",": "." + _SPACES}
FORMS = {
    mark: rf"(?i)^[-+\x{{2212}}]?(((\d+|[1-9]\d{{0,2}}([{others}]\d{{3}})+)([{mark}]\d*)?"
    rf"|[{mark}]\d+)(e[-+]?\d+)?|inf|infinity)$"
    for mark, others in _THOUSANDS.items()
}
"""A number under each decimal mark. Thousands may be marked too."""


def all_match(cells: pa.Array, form: str) -> bool:
    """The first few cells usually say no, and save a pass over the rest."""
    matches = (pc.match_substring_regex(part, form) for part in (cells[:100], cells))
    return all(pc.all(each, min_count=0).as_py() for each in matches)


def standardise(cells: pa.Array, decimal: str) -> pa.Array:
    """Cells that fit, written as a program would write them."""
    cells = pc.replace_substring_regex(cells, f"[{_THOUSANDS[decimal]}]", "")
    return pc.replace_substring(pc.replace_substring(cells, decimal, "."), "\u2212", "-")


def cast(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The cells as numbers, correctly rounded, or None unless all are in the standard form."""
    try:
        pc.cast(cells[:100], kind)  # a cast that fails is slow, so let it fail on a few
        return pc.cast(cells, kind)
    except pa.ArrowInvalid:
        return None


def counts(cells: pa.Array) -> pa.Array | None:
    """The cells as integers, if each is only digits with no leading zero.

    Most keys and labels are, and this takes a third of the time of reading them as any number.
    """
    if not all(pc.all(pc.ascii_is_decimal(part)).as_py() for part in (cells[:100], cells)):
        return None
    long = pc.greater(pc.binary_length(cells), 1)
    if pc.any(long).as_py() and pc.any(pc.and_(long, pc.starts_with(cells, "0"))).as_py():
        return None
    return cast(cells, pa.int64())


def looks_numeric(cells: pa.Array) -> pa.Array:
    """Whether each cell was meant as a number, accountants' (12) and 12- included."""
    bare = pc.replace_substring_regex(cells, r"^\((.*)\)$|^(.*)-$", r"\1\2")
    return pc.match_substring_regex(bare, "|".join(FORMS.values()))

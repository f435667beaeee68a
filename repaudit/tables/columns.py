"""Decide what each column of text holds: numbers, truth values or text."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from repaudit.tables.cells import MISSING, Cells, count, listing, quote
from repaudit.tables.dialect import Dialect

_SPACES = " \u00a0\u202f\u2009'\u2019"
_THOUSANDS = {".": "," + _SPACES, ",": "." + _SPACES}
_FORMS = {
    mark: rf"(?i)^[-+\x{{2212}}]?(((\d+|[1-9]\d{{0,2}}([{others}]\d{{3}})+)([{mark}]\d*)?"
    rf"|[{mark}]\d+)(e[-+]?\d+)?|inf|infinity)$"
    for mark, others in _THOUSANDS.items()
}
"""A number under each decimal mark. Thousands may be marked too."""
# Among text, only these spellings are missing: "None" is a fine category, and "Na" is sodium.
_MISSING_TEXT = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N", "?")
# Beside one of these, NA is as likely to be North America.
_REGIONS = r"(?i)^(emea|apac|apj|latam|anz|mena|eu|europe|asia.*|africa|oceania)$"

_SHAPES_OF_TEXT = {
    "dates": r"^(0?[1-9]|1[0-2])[-./](0?[1-9]|1[0-2])[-./](\d\d){1,2}([ T,].*)?$",
    "signs": r"^-?(\p{Sc} ?[\d.,]+|[\d.,]+( ?[%\p{Sc}]|D[-+]\d+))$",
    "several": r"^-?[\d.]+( +-?[\d.]+)+$",
}
_NOTES = {
    "missing": "Read words or signs for a missing value as missing in {}.",
    "blanked": "Read words such as NA as missing in the text of {}. --na= keeps them as text.",
    "kept": "Kept as text some cells that could mean a missing value in {}.",
    "codes": "Kept as text the digits in {}, which have leading zeros or are too long for numbers.",
    "mixed": "Kept as text the mix of numbers and words in {}. --na names a missing value.",
    "dates": "Kept as text the dates in {}, which could be day first or month first.",
    "signs": "Kept as text the numbers in {}, which have a currency, a % or a D exponent.",
    "several": "Kept as text the lists of numbers in {}. --sep space would split them.",
    "accents": "Joined accents to their letters (Unicode NFC) in {}.",
    ",": "Read a comma as the decimal mark, and a point as marking thousands, in {}.",
    ".": "Read a point as the decimal mark, and a comma as marking thousands, in {}.",
}


@dataclass(frozen=True, eq=False)
class _Survey:
    """What one column allows, before the other columns have had their say."""

    cells: pa.Array  # null where a number would be missing
    plain: pa.Array | None  # its numbers, if they are all in the standard form
    marks: set[str]  # the decimal marks under which it is all numbers


def type_columns(
    body: Cells, names: list[str], dialect: Dialect
) -> tuple[list[pd.Series], dict[str, str]]:
    """The typed columns, and why any is in doubt. The whole table settles the decimal mark."""
    if dialect.na:
        body.columns = [_without(column, dialect.na) for column in body.columns]
    surveys = [_survey(column, dialect.decimal or ".,") for column in body.columns]
    proven = {mark for survey in surveys if len(survey.marks) == 1 for mark in survey.marks}
    columns, doubts = [], {}
    remarks: dict[str, list[str]] = defaultdict(list)
    for name, raw, survey in zip(names, body.columns, surveys, strict=True):
        said: list[str] = []
        mark = _decimal_mark(survey, proven, body.separator)
        values = _numbers(survey, mark, said) if mark else _truth_values(survey.cells)
        if values is None:
            values = _text(raw, said, keeps_words="" in (dialect.na or ()))
            doubt = None if mark else _doubt(survey, name, body, said, dialect.decimal)
            if doubt := doubt or _region_in_doubt(raw, values, name, body):
                doubts[name] = doubt
        if values.null_count and values.null_count > pc.sum(pc.equal(raw, "")).as_py():
            said.append("blanked" if values.type == raw.type else "missing")
        for remark in said:
            remarks[remark].append(name)
        column = values.to_pandas()
        columns.append(column.where(column.notna(), np.nan) if column.dtype == object else column)
    body.notes += [
        note.format(listing(remarks[key])) for key, note in _NOTES.items() if key in remarks
    ]
    return columns, doubts


def _all(test: Callable[[pa.Array], pa.Array], cells: pa.Array) -> bool:
    """Whether each cell that is not null passes. The first few usually say no, and save a pass."""
    return all(pc.all(test(part), min_count=0).as_py() for part in (cells[:100], cells))


def _all_match(cells: pa.Array, form: str) -> bool:
    return _all(lambda part: pc.match_substring_regex(part, form), cells)


def _cast(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The cells as numbers, correctly rounded, or None unless all are in the standard form."""
    try:
        pc.cast(cells[:100], kind)  # a cast that fails is slow, so let it fail on a few
        return pc.cast(cells, kind)
    except pa.ArrowInvalid:
        return None


def _has_leading_zero(digits: pa.Array) -> bool:
    long = pc.greater(pc.binary_length(digits), 1)
    return bool(pc.any(long).as_py() and pc.any(pc.and_(long, pc.starts_with(digits, "0"))).as_py())


def _among(cells: pa.Array, spellings: Iterable[str]) -> pa.Array:
    return pc.is_in(cells, pa.array(sorted(spellings), cells.type))


def _blank(cells: pa.Array, missing: pa.Array) -> pa.Array:
    return pc.if_else(missing, None, cells) if pc.any(missing).as_py() else cells


def _without(cells: pa.Array, marks: list[str]) -> pa.Array:
    """With the user's marks for a missing value emptied. -999 stands for -999.0 too."""
    trimmed, wanted = (
        pc.replace_substring_regex(each, r"^(-?\d+)(?:([.,]\d*[1-9])|[.,])0*$", r"\1\2")
        for each in (cells, pa.array(marks, cells.type))
    )
    return pc.if_else(pc.is_in(trimmed, wanted), "", cells)


def _survey(raw: pa.Array, allowed: str) -> _Survey:
    # Most keys and labels are bare digits, which are three times quicker to read as such.
    is_digits = _all(pc.ascii_is_decimal, raw) and not _has_leading_zero(raw)
    if is_digits and (counts := _cast(raw, pa.int64())) is not None:
        return _Survey(raw, counts, {".", ","})
    cells, plain = raw, _cast(raw, pa.float64())
    if plain is None or pc.any(pc.is_nan(plain)).as_py():
        cells = _blank(raw, _among(pc.ascii_lower(raw), MISSING))
        plain = _cast(cells, pa.float64())
    if cells.null_count == len(cells) and not pc.all(_among(raw, _MISSING_TEXT)).as_py():
        return _Survey(cells, None, set())
    if plain is not None and _all(lambda part: pc.invert(pc.match_substring(part, ".")), cells):
        return _Survey(cells, plain, {".", ","})
    marks = {m for m in allowed if (m == "." and plain is not None) or _all_match(cells, _FORMS[m])}
    return _Survey(cells, plain, marks)


def _decimal_mark(survey: _Survey, proven: set[str], separator: str | None) -> str | None:
    """The mark to read the column by, or None if it is not numbers or could be either."""
    if len(survey.marks) < 2:
        return next(iter(survey.marks), None)
    if survey.plain is not None and (separator is None or (separator != ";" and "," not in proven)):
        return "."
    if not pc.any(pc.match_substring_regex(survey.cells, "[.,]")).as_py():
        return "."
    # Between commas, a quoted "1,2" may be a list, which is too little to make 1.234 a thousand.
    if len(proven) == 1 and not (proven == {","} and separator == ","):
        return next(iter(proven))
    return None


def _numbers(survey: _Survey, mark: str, said: list[str]) -> pa.Array | None:
    """The column's numbers, or None if they are codes that a number would spoil."""
    cells, numbers = survey.cells, survey.plain
    if numbers is not None and numbers.type == pa.int64() and mark == ".":
        return numbers
    if numbers is None or mark == ",":
        said.append(mark)
        cells = pc.replace_substring_regex(cells, f"[{_THOUSANDS[mark]}]", "")
        cells = pc.replace_substring(pc.replace_substring(cells, mark, "."), "\u2212", "-")
        numbers = pc.cast(cells, pa.float64())
    if not _all(lambda part: pc.ascii_is_decimal(pc.ascii_ltrim(part, "+-")), cells):
        return numbers
    integers = None if cells.null_count else _cast(pc.ascii_ltrim(cells, "+"), pa.int64())
    is_too_long = integers is None and (pc.max(pc.abs(numbers)).as_py() or 0) >= 2**53
    if is_too_long or _has_leading_zero(pc.ascii_ltrim(cells, "+-")):
        said[:] = ["codes"]
        return None
    return numbers if integers is None else integers


def _truth_values(cells: pa.Array) -> pa.Array | None:
    is_truth = _all(lambda part: _among(pc.ascii_lower(part.drop_null()), ("true", "false")), cells)
    has_values = cells.null_count < len(cells)
    return pc.equal(pc.ascii_lower(cells), "true") if is_truth and has_values else None


def _text(raw: pa.Array, said: list[str], *, keeps_words: bool) -> pa.Array:
    text = _blank(raw, _among(raw, [""] if keeps_words else _MISSING_TEXT))
    if text.null_count and pc.all(pc.match_substring_regex(text, "^[A-Z]{2}$")).as_py():
        # Among two-letter codes, NA is Namibia or North America.
        text = pc.if_else(pc.equal(raw, "NA"), raw, text)
    distinct = pc.unique(text)
    if pc.any(_among(pc.ascii_lower(distinct), MISSING)).as_py():
        said.append("kept")
    said += [shape for shape, form in _SHAPES_OF_TEXT.items() if _all_match(text, form)]
    accented = distinct.filter(pc.invert(pc.string_is_ascii(distinct))).to_pylist()
    if all(unicodedata.is_normalized("NFC", cell) for cell in accented):
        return text
    said.append("accents")
    joined = [cell and unicodedata.normalize("NFC", cell) for cell in text.to_pylist()]
    return pa.array(joined, text.type)


def _region_in_doubt(raw: pa.Array, text: pa.Array, name: str, body: Cells) -> str | None:
    row = pc.index(pc.and_(pc.equal(raw, "NA"), text.is_null()), True).as_py()
    if row < 0 or not pc.any(pc.match_substring_regex(pc.unique(text), _REGIONS)).as_py():
        return None
    return (
        f"Column {quote(name)} names regions, so 'NA' on {body.where(row)} may be North America. "
        "To keep it as text, give --na= with nothing after it. If it is missing, give --na NA."
    )


def _doubt(
    survey: _Survey, name: str, body: Cells, said: list[str], decimal: str | None
) -> str | None:
    """Why a column left as text was probably meant as numbers, if it was."""
    cells = survey.cells

    def first(mask: pa.Array) -> str:
        row = pc.index(mask, True).as_py()
        return f"{quote(cells[row].as_py())} on {body.where(row)}"

    if survey.marks:
        cell = first(pc.match_substring_regex(cells, "[.,]"))
        return (
            f"Column {quote(name)} has {cell}, and nothing shows whether that mark is for "
            "decimals or for thousands. Give the decimal mark, as --decimal '.' or --decimal ','."
        )
    present = len(cells) - cells.null_count
    distinct, times = pc.value_counts(cells).flatten()
    bare = pc.replace_substring_regex(distinct, r"^\((.*)\)$|^(.*)-$", r"\1\2")  # (12) and 12-
    looks_numeric = pc.match_substring_regex(bare, "|".join(_FORMS.values()))
    words = present - pc.sum(times.filter(looks_numeric), min_count=0).as_py()
    if words > present / 2 or not present:
        return None
    # A few levels and a recurring word, as in 0, 1, 2 and "3+", are categories.
    levels = words > max(2, 0.01 * present) and pc.count_distinct(cells).as_py() <= 12
    if levels or words > max(2, 0.05 * present):
        said.append("mixed")
        return None
    fits = [pc.match_substring_regex(cells, _FORMS[mark]) for mark in decimal or ".,"]
    strays = pc.invert(max(fits, key=lambda fit: pc.sum(fit).as_py()))
    if decimal and not words:
        return f"Column {quote(name)} has {first(strays)}, which does not fit --decimal."
    return (
        f"Column {quote(name)} holds numbers, but for {count(pc.sum(strays).as_py(), 'cell')}, "
        f"such as {first(strays)}. If that marks a missing value, name it with --na. "
        "Otherwise correct it, remove a row that is not data, or choose other --features."
    )

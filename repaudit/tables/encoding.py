"""Bring a text file's bytes to UTF-8 with plain line ends."""

import codecs
import re

from repaudit.errors import RepauditError

_MARKS = (
    (codecs.BOM_UTF32_LE, "UTF-32"),
    (codecs.BOM_UTF32_BE, "UTF-32"),
    (codecs.BOM_UTF16_LE, "UTF-16"),
    (codecs.BOM_UTF16_BE, "UTF-16"),
)
_SAVE_AGAIN = 'Save it again as UTF-8 (in Excel, "CSV UTF-8").'


def to_utf8(data: bytes) -> tuple[bytes, list[str]]:
    """The same text in UTF-8, and a note if it was in anything else."""
    notes = []
    wide = _wide_encoding(data)
    if wide:
        data = _recode(data, wide)
        notes.append(f"The text is in {wide}.")
    data = data.removeprefix(codecs.BOM_UTF8)
    if b"\r" in data:
        # Windows doubles the carriage return when Python's csv module writes in text mode.
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\0" in data:
        raise RepauditError(
            f"Line {_line(data, data.index(0))} holds a NUL byte, so this is not plain text. "
            "Remove the NUL bytes, or give the table as CSV, Parquet or xlsx."
        )
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        if not _looks_western(data):
            raise RepauditError(
                f"Line {_line(data, error.start)} is not UTF-8, and the file's encoding cannot "
                f"be told for sure. {_SAVE_AGAIN}"
            ) from None
        data = _recode(data, "Windows-1252")
        notes.append("The text is not UTF-8, and was taken to be Windows-1252.")
    return data, notes


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    even, odd = data[0:400:2], data[1:400:2]
    if odd.count(0) > 0.8 * len(odd) and 0 not in even:
        return "UTF-16LE"
    if even.count(0) > 0.8 * len(even) and 0 not in odd:
        return "UTF-16BE"
    return None


def _looks_western(data: bytes) -> bool:
    """Western text has an accent here and there. Other scripts make runs of high bytes."""
    partly_utf8 = not data.decode(errors="ignore").isascii()
    return not partly_utf8 and re.search(rb"[\x80-\xff]{4}", data) is None


def _recode(data: bytes, encoding: str) -> bytes:
    try:
        return data.decode(encoding).encode()
    except UnicodeDecodeError as error:
        raise RepauditError(
            f"Line {_line(data, error.start)} is neither UTF-8 nor {encoding}. {_SAVE_AGAIN}"
        ) from None


def _line(data: bytes, offset: int) -> int:
    return data.count(b"\n", 0, offset) + 1

"""The cells of an xlsx workbook's one sheet, as the text that its CSV would hold."""

import datetime
import io
import re
import warnings
import zipfile
from typing import Any

import numpy as np
import pyarrow as pa

from repaudit.errors import RepauditError
from repaudit.tables.cells import Cells, count, listing
from repaudit.tables.header import HEAD_ROWS, filled, find_header

_UNCOMPUTED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)


def read_workbook(data: bytes) -> Cells:
    """The cells of the one visible sheet that holds a table, from its header down."""
    import openpyxl

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which do not matter
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheet = _only_sheet(book)
            rows = [_spell_row(row) for row in sheet.values]
    except (RepauditError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its XML and zip readers raise
        raise RepauditError(
            f"The workbook cannot be read ({error}). Open it and save it again, or save it as CSV."
        ) from error
    _check_formulas(data)

    notes = []
    if len(book.worksheets) > 1:
        number = book.worksheets.index(sheet) + 1
        notes.append(
            f"Read sheet {number} of {len(book.worksheets)}: no other visible one holds a table."
        )
    width = max(map(len, rows))
    for row in rows:
        row.extend([""] * (width - len(row)))
    top = next(place for place, row in enumerate(rows) if filled(row))
    header = top + find_header(rows[top : top + HEAD_ROWS])
    if header > top:
        titles = count(sum(filled(row) > 0 for row in rows[:header]), "row")
        notes.append(f"Skipped {titles} above the header on row {header + 1}.")
    columns = [pa.array(cells, pa.large_string()) for cells in zip(*rows[header:], strict=True)]
    return Cells(columns, np.arange(header + 1, len(rows) + 1), None, tuple(notes))


def _only_sheet(book: Any) -> Any:
    sheets = []
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs state too small a size, which would hide rows
        has_cells = any(filled(_spell_row(row)) for row in sheet.values)
        if has_cells and sheet.sheet_state == "visible":
            sheets.append(sheet)
    if not sheets:
        raise RepauditError("The table is empty: no visible sheet holds anything.")
    sheets = [sheet for sheet in sheets if not _is_prose(sheet)] or sheets
    if len(sheets) > 1:
        raise RepauditError(
            f"{len(sheets)} sheets hold data ({listing([sheet.title for sheet in sheets])}). "
            "Hide the others, or save the one to audit as a file of its own."
        )
    return sheets[0]


def _is_prose(sheet: Any) -> bool:
    """Whether a sheet is a cover page or a read-me: a few lines, each one cell of text."""
    for number, row in enumerate(sheet.values):
        cells = [value for value in row if value is not None]
        if cells and (number >= 50 or len(cells) > 1 or not isinstance(cells[0], str)):
            return False
    return True


def _check_formulas(data: bytes) -> None:
    """A formula written by a script has no value yet, and would pass for a missing one."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and (
                cell := _UNCOMPUTED.search(archive.read(name))
            ):
                raise RepauditError(
                    f"The formula in cell {cell[1].decode()} has never been computed. "
                    "Open the workbook in a spreadsheet program and save it again."
                )


def _spell_row(values: tuple[object, ...]) -> list[str]:
    row = [_spell(value) for value in values]
    while row and not row[-1]:  # formatting can reach thousands of columns past the data
        row.pop()
    return row


def _spell(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return "" if value is None else str(value)

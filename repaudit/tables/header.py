"""Find the header among a table's first rows, below any title or notes."""

import re
from collections import Counter
from collections.abc import Sequence

from repaudit.errors import RepauditError
from repaudit.tables.cells import MISSING, NUMBER, count

HEAD_ROWS = 200  # how many rows are looked at to work out the layout
Row = Sequence[str]


def filled(row: Row) -> int:
    """How many of a row's cells hold something other than filler."""
    return sum(bool(cell.strip().strip(",;")) for cell in row)


def usual_length(rows: Sequence[Row]) -> int:
    """The commonest number of cells, counting later rows for more, since titles come first."""
    if len(rows) > 2 and len(rows[-3]) == len(rows[-2]) == len(rows[-1]) > 1:
        return len(rows[-1])
    votes: Counter[int] = Counter()
    for place, row in enumerate(rows):
        votes[len(row)] += len(rows) + place
    return max(votes, key=votes.__getitem__, default=0)


def find_header(head: dict[int, Row], header: int | str | None, notes: list[str]) -> int:
    """The line on which the table starts, given the first rows by their lines."""
    lines, rows = [line for line in head if filled(head[line])], list(head.values())
    if isinstance(header, int) and header not in lines:
        raise RepauditError(f"--header names line {header}, which holds nothing.")
    if not lines:
        raise RepauditError("The table is empty: it has no columns. Check how it was exported.")
    if isinstance(header, int):
        return header
    length = usual_length([head[line] for line in lines])
    body = [head[line] for line in lines if len(head[line]) == length]
    width = sum(filled(column) > 0 for column in zip(*body, strict=True))
    top = lines[0]
    for place, (line, row) in enumerate(head.items()):
        may_be_data = header == "none" and len(row) == length and not row[0].startswith("#")
        if filled(row) and (may_be_data or not _is_title(row, rows[place + 1 :], width)):
            top = line
            break
    if titles := lines.index(top):
        skipped = f"Skipped {count(titles, 'line')} above the table, which starts on line {top}."
        notes.append(f"{skipped} --header names another.")
    if header is None and lines[titles + 1 : titles + 3] == [top + 2, top + 3]:
        notes.append(f"Took line {top} for the header. If it is a title, give --header.")
    return top


def _is_title(row: Row, below: Sequence[Row], width: int) -> bool:
    """Whether a row is surely a title. A doubtful one is kept, and fails with a clear message."""
    cells, first = filled(row), row[0].strip()
    if first.startswith("#") and cells != width:
        return True
    if cells == width - 1 and not first:  # names over a column of row labels
        return False
    is_prose = cells != width or not filled(next(iter(below), "")) or re.search("^#|:( |$)", first)
    if is_prose and _leads_to_names([row, *below], width):
        return True
    if cells >= width or not any(map(str.isalpha, "".join(row))):
        return False
    if cells == 1 or len(row) <= width / 2 or first.endswith(":"):
        return True
    # Otherwise an empty row must set it apart from the table.
    return next((filled(other) for other in below if not 0 < filled(other) < width), None) == 0


def _leads_to_names(rows: Sequence[Row], width: int) -> bool:
    """Whether, before any data, there comes a full row of words over a column of numbers."""
    rows = [[cell.strip() for cell in row] for row in rows if filled(row)]
    for place, row in enumerate(rows):
        numbers = sum(1 for cell in row if cell.lower() in MISSING - {""} or NUMBER.fullmatch(cell))
        if place and not numbers and filled(row) == width > 1:
            columns = zip(*rows[place + 1 :], strict=False)
            values = ([cell for cell in cells if cell.lower() not in MISSING] for cells in columns)
            if any(cells and all(map(NUMBER.fullmatch, cells)) for cells in values):
                return True
        elif numbers and not re.search("^#|:( |$)", row[0]):
            if 2 * numbers >= filled(row) or (place and len(row) == filled(row) == width):
                break
    return False

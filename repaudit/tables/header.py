"""Find the header among a table's first rows, below any title."""

from collections import Counter
from collections.abc import Sequence

from repaudit.errors import RepauditError

HEAD_ROWS = 200  # how many rows are looked at to work out the layout


def filled(row: Sequence[str]) -> int:
    """How many of a row's cells hold something."""
    return sum(bool(cell.strip()) for cell in row)


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """The place of the first row that is not empty and cannot be taken for a title."""
    used = [row for row in rows if filled(row)]
    if not used:
        raise RepauditError("The table is empty: it has no columns. Check how it was exported.")
    length = usual_length(used)
    body = [row for row in used if len(row) == length]
    width = sum(filled(column) > 0 for column in zip(*body, strict=True))
    for place, row in enumerate(rows):
        if filled(row) and not _is_title(row, rows[place + 1 :], width):
            return place
    return rows.index(used[0])


def usual_length(rows: Sequence[Sequence[str]]) -> int:
    """The commonest number of cells, counting later rows for more, since titles come first."""
    votes: Counter[int] = Counter()
    for place, row in enumerate(rows):
        votes[len(row)] += len(rows) + place
    return votes.most_common(1)[0][0]


def _is_title(row: Sequence[str], below: Sequence[Sequence[str]], width: int) -> bool:
    """When in doubt it is not: taken as the header, a title fails with a clear message."""
    cells, first = filled(row), row[0].strip()
    if first.startswith("#") and cells != width:
        return True
    over_row_labels = cells == width - 1 and not first
    if cells >= width or over_row_labels or not any(map(str.isalpha, "".join(row))):
        return False
    if cells == 1 or len(row) <= width / 2 or first.endswith(":"):
        return True
    # Otherwise an empty row must set it apart from the table.
    return next((filled(other) for other in below if not 0 < filled(other) < width), None) == 0

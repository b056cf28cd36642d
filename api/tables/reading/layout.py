"""Where the table is in a grid: under titles, above notes and totals, beside row names."""

import re
import warnings
from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from inlier.tables.reading.errors import TableError, quoted
from inlier.tables.reading.grid import CellGrid
from inlier.tables.reading.merged import MergedRange, check_merged
from inlier.tables.reading.names import column_letter, distinct_names
from inlier.tables.reading.numbers import TextColumn

_SUMMARY_LABEL = re.compile(r"((grand )?totals?|sum|average|mean):?", re.IGNORECASE)
_UNIT_SIGN = re.compile(r"[^\d]{0,3}[$€£¥%°].{0,8}|\(\D.*\)|\[\D.*\]")


def find_table(
    grid: CellGrid, header_row: int | None, merged: Iterable[MergedRange] = ()
) -> tuple[dict[str, TextColumn], np.ndarray, dict[str, int], int]:
    """The table's columns by name, the spreadsheet number of each row, and the columns' and the header's places."""
    used = np.flatnonzero(grid.filled.any(axis=1))
    if not used.size:
        raise TableError("the file is empty")
    header = _first_wide_row(grid, used) if header_row is None else header_row - 1
    if header >= 0 and header not in used:
        raise TableError(f"row {header + 1} is empty, so it cannot be the header; change --header-row")
    body = used[used > header]
    if not body.size:
        raise TableError(f"there are no rows of data under the header in row {header + 1}")
    if header >= 0:
        _require_aligned(grid, header, body)
        body = _without_notes(grid, header, _without_dashes(grid, body))
    body = _without_totals(grid, body)

    titles = grid.row(header) if header >= 0 else [column_letter(at) for at in range(grid.filled.shape[1])]
    has_values = grid.filled[body].any(axis=0)
    # A column with a name and no values stays, so that asking for it is no error.
    kept = [at for at, title in enumerate(titles) if has_values[at] or (title and header >= 0)]
    check_merged(merged, grid.filled, body, kept)
    columns = {at: TextColumn(grid.column(at, body)) for at in kept}
    if header_row is None:
        _require_names(titles, columns, header, under_title=header > used[0])
        _require_data_next(columns, header, body)
        if header > used[0]:
            warnings.warn(f"took row {header + 1} as the header, and skipped what is above it", stacklevel=2)
    if header >= 0:
        _require_one_header(titles, columns, body)
        _warn_of_short_rows(grid, body, kept[-1] + 1)
    if len(kept) > 1 and not titles[kept[0]] and _holds_row_names(columns[kept[0]]):
        del columns[kept[0]]
        warnings.warn("left out the first column: it has no name, and holds row names or numbers", stacklevel=2)
    names = distinct_names({at: titles[at] for at in columns})
    places = {name: at for at, name in names.items()}
    return {name: columns[at] for name, at in places.items()}, body + 1, places, header


def _first_wide_row(grid: CellGrid, used: np.ndarray) -> int:
    """The first row that spans the table. A title fills at most half its width and stops short of its right edge."""
    filled = grid.filled[used]
    # A column counts if it is filled often enough not to be a title or a stray cell.
    spanned = np.flatnonzero(filled.sum(axis=0) > 0.25 * len(used))
    if not spanned.size:
        return int(used[0])
    is_wide = (2 * filled.sum(axis=1) > len(spanned)) | filled[:, spanned[-1]]
    return int(used[is_wide.argmax()])


def _require_aligned(grid: CellGrid, header: int, body: np.ndarray) -> None:
    width = grid.lengths[header]
    too_long = body[grid.filled[body, width:].any(axis=1)]
    if too_long.size:
        row = too_long[0]
        extra = next(cell for cell in grid.row(row)[width:] if cell)
        raise TableError(
            f"row {row + 1} has {grid.lengths[row]} cells, {quoted(extra)} among them, but the header in row "
            f"{header + 1} has {width}; quote cells that hold the separator, or pass --separator or --header-row"
        )


def _warn_of_short_rows(grid: CellGrid, body: np.ndarray, width: int) -> None:
    short = body[grid.lengths[body] < width]
    if short.size:
        others = f" and {short.size - 1:,} more" if short.size > 1 else ""
        warnings.warn(
            f"fewer cells than the header in row {short[0] + 1}{others}: the last ones are read as missing",
            stacklevel=2,
        )


def _without_dashes(grid: CellGrid, body: np.ndarray) -> np.ndarray:
    """Drop a first row that holds only dashes: a line under the header, or the units of columns that have none."""
    cells = grid.row(body[0])
    if len(body) < 2 or len(cells) < 2 or "".join(cells).strip("-–—"):
        return body
    warnings.warn(f"left out row {body[0] + 1}: it holds only dashes", stacklevel=2)
    return body[1:]


def _without_notes(grid: CellGrid, header: int, body: np.ndarray) -> np.ndarray:
    """Drop closing lines such as a source: one cell of text, set off by an empty row or by having no separators."""
    if grid.filled[header].sum() < 2:
        return body
    alone = grid.filled[body].sum(axis=1) == 1
    closing = np.logical_and.accumulate(alone[::-1])[::-1]
    set_off = np.diff(body, prepend=body[0]) > 1
    is_note = np.logical_or.accumulate(closing & (set_off | (grid.lengths[body] == 1)))
    if is_note.all() or not is_note.any():
        return body
    first = body[is_note][0]
    text = "".join(grid.row(first))
    if TextColumn(pa.array([text])).is_numeric:
        return body
    warnings.warn(f"left out the note under the table, from row {first + 1} on: {quoted(text)}", stacklevel=2)
    return body[~is_note]


def _without_totals(grid: CellGrid, body: np.ndarray) -> np.ndarray:
    """Drop a last row that is labelled as a total, or whose numbers are the sums of those above."""
    if len(body) < 4:
        return body
    cells = grid.row(body[-1])
    last = TextColumn(pa.array([cell or None for cell in cells], pa.large_string()))
    numbers = np.flatnonzero(last.is_number).tolist()
    first = next(at for at, cell in enumerate(cells) if cell)
    labelled = _SUMMARY_LABEL.fullmatch(cells[first]) and not (
        # A category that happens to be called "average" is data.
        pc.any(pc.equal(grid.column(first, body[:-1]), cells[first])).as_py()
    )
    sums_all = len(numbers) > 1 and all(_ends_with_sum(TextColumn(grid.column(at, body))) for at in numbers)
    if not (sums_all or (labelled and len(numbers))):
        return body
    warnings.warn(f"left out row {body[-1] + 1}: it sums up the rows above", stacklevel=2)
    return body[:-1]


def _ends_with_sum(column: TextColumn) -> bool:
    return any(
        np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-6, atol=0) and not (values[:-1] >= values[-1]).any()
        for values in column.values.values()
    )


def _require_names(titles: list[str], columns: Mapping[int, TextColumn], header: int, under_title: bool) -> None:
    """Refuse a header that looks like one more row of data."""
    if any("\0" in title for title in titles):
        raise TableError(f"row {header + 1} holds zero bytes; if the file is UTF-16, pass --encoding utf-16-le")
    is_number = TextColumn(pa.array(titles)).is_number
    named = [at for at in columns if titles[at]]
    numeric = [at for at in named if columns[at].is_numeric]
    if numeric:
        like_data = [at for at in numeric if is_number[at]]
        suspect = 2 * len(like_data) > len(numeric)
    else:
        like_data = [at for at in named if pc.sum(pc.equal(columns[at].cells, titles[at]), min_count=0).as_py() > 1]
        suspect = 2 * len(like_data) > len(named)
    if suspect:
        # One column of decimal commas looks like a title over two columns.
        split = "; if its cells are split in the wrong places, pass --separator" if under_title else ""
        raise TableError(
            f"row {header + 1} looks like data ({quoted(titles[like_data[0]])}), not column names; pass "
            f"--header-row {header + 1} if it is the header, or --header-row 0 if there is none{split}"
        )


def _require_data_next(columns: Mapping[int, TextColumn], header: int, body: np.ndarray) -> None:
    """Refuse words above the first numbers: units, or the real header under a wide title."""
    numeric = [column for column in columns.values() if column.is_numeric]
    first_data = min((int(column.is_number.argmax()) for column in numeric), default=0)
    for at in (first_data - 1, 0) if first_data else ():
        worded = [column for column in numeric if column.known[at]]
        if len(worded) > 1 or (worded and _is_unit(worded[0], at, columns.values())):
            row, word = body[at] + 1, quoted(worded[0].cells[at].as_py())
            raise TableError(
                f"rows {header + 1} and {row} both look like headers (row {row} has {word} above "
                f"numbers); delete row {row}, or pass --header-row {row} to take the names from it"
            )


def _is_unit(column: TextColumn, at: int, columns: Iterable[TextColumn]) -> bool:
    """Whether a row's one word among the numbers is a unit: a sign such as $, or all that the row holds."""
    word = column.cells[at].as_py()
    others = [other.known[at] for other in columns if other is not column]
    is_alone = bool(others) and not any(others)
    recurs = pc.sum(pc.equal(column.cells, word)).as_py() > 1
    return not recurs and (is_alone or bool(_UNIT_SIGN.fullmatch(word)))


def _require_one_header(titles: list[str], columns: Mapping[int, TextColumn], body: np.ndarray) -> None:
    repeats = np.ones(len(body), dtype=bool)
    named = [at for at in columns if titles[at]]
    for at in named:
        repeats &= pc.equal(columns[at].cells, titles[at]).fill_null(False).to_numpy(zero_copy_only=False)
    if repeats.any() and len(named) > 1 and not TextColumn(pa.array(titles)).is_numeric:
        raise TableError(f"row {body[repeats.argmax()] + 1} repeats the header; delete it")


def _holds_row_names(column: TextColumn) -> bool:
    """Whether this is the index that pandas and R write: all different, and whole numbers or text."""
    all_different = pc.count_distinct(column.cells).as_py() == len(column.cells)
    return all_different and (not column.is_numeric or bool((column.values["."] % 1 == 0).all()))

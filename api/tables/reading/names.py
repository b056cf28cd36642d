"""Column names: made from a header, and found again from what a user types."""

import difflib
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection, Mapping

from inlier.tables.reading.errors import TableError, quoted


def column_letter(position: int) -> str:
    """A, B, ..., Z, AA, ... for positions counted from 0."""
    rest, last = divmod(position, 26)
    return (column_letter(rest - 1) if rest else "") + chr(ord("A") + last)


def cell_address(row: int, column: int) -> str:
    """A1, B7, ... for positions counted from 0."""
    return f"{column_letter(column)}{row + 1}"


def distinct_names(header: Mapping[int, str]) -> dict[int, str]:
    """Name each column, by position. Blank and repeated names get their spreadsheet letter."""
    tidy = {position: " ".join(name.split()) for position, name in header.items()}
    uses = Counter(tidy.values())
    names, renamed = {}, []
    for position, name in tidy.items():
        if not name or uses[name] > 1:
            while not name or name in uses:
                name = f"{name} (column {column_letter(position)})".lstrip()
            renamed.append(name)
        names[position] = name
    if renamed:
        warnings.warn(f"columns with a blank or repeated name are called {listed(renamed)}", stacklevel=2)
    return names


def matching_columns(wanted: str, columns: Collection[str]) -> list[str]:
    """The column of exactly that name, or else those that differ only in case, spaces or underscores."""
    return [wanted] if wanted in columns else [name for name in columns if _loose(name) == _loose(wanted)]


def match_column(wanted: str, columns: Collection[str]) -> str:
    """The one column that `wanted` can mean."""
    matches = matching_columns(wanted, columns)
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise TableError(f"{quoted(wanted)} could be any of the columns {listed(matches)}; spell it exactly")
    names = list(columns)
    close = difflib.get_close_matches(wanted, names, n=1)
    hint = f"did you mean {quoted(close[0])}?" if close else f"the columns are {listed(names)}"
    raise TableError(f"there is no column {quoted(wanted)}; {hint}")


def listed(names: list[str], most: int = 10) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more


def _loose(name: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()

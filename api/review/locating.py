"""The row and the column that a finding is about. They are proved by its fingerprint, and never guessed."""

from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from inlier.models.aliases import Array
from inlier.printable import printable
from inlier.review.fingerprints import Fingerprint, cell_hashes, plain_name


def as_shown(value: Any) -> str:
    """A label or a cell as text. Nothing for a gap, and 210 for 210.0."""
    if type(value) is str:
        return value
    if isinstance(value, tuple):
        return ", ".join(map(as_shown, value))
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0") if value == value else ""
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)


class Locator:
    def __init__(self, table: pd.DataFrame) -> None:
        self._table = table
        self._names = {printable(plain_name(name)): name for name in table.columns}
        self._cells = cache(lambda name: cell_hashes(table[name]))

    @cached_property
    def _sorted(self) -> tuple[Array, Array]:
        rows = sum(map(self._cells, self._table.columns), np.zeros(len(self._table), np.uint64))
        order = np.argsort(rows, kind="stable")
        return rows[order], order

    def _copies(self, mark: Fingerprint) -> Array:
        """The positions of the rows with those cells, in the table's order."""
        hashes, order = self._sorted
        return order[hashes.searchsorted(np.uint64(mark.row)) : hashes.searchsorted(np.uint64(mark.row), "right")]

    def row(self, mark: Fingerprint, label: Any, has_key: bool) -> int:
        copies = self._copies(mark)
        if not len(copies):
            raise LookupError("the table has no row with the cells that were audited")
        if len(copies) <= mark.copy + mark.later:
            raise LookupError("the table has fewer copies of the row than were audited")
        own = int(copies[mark.copy])
        if own == mark.position:
            return own
        if label is not None:
            wanted = printable(as_shown(label))
            for at in (own, *copies.tolist()):
                if printable(as_shown(self._table.index[at])) == wanted:
                    return at
        if not has_key:
            raise LookupError("the row has moved, and only the findings of an audit with a key follow their rows")
        return own

    def column(self, mark: Fingerprint, name: Any, position: int | None) -> Any:
        """`position` is None for a finding about the whole column."""

        def matches(column: Any) -> bool:
            hashes = self._cells(column)
            return int(hashes.sum()) == mark.row if position is None else int(hashes[position]) == mark.cell

        named = [name] if name in self._table.columns else []
        if not named and name is not None and (plain := printable(plain_name(as_shown(name)))) in self._names:
            named = [self._names[plain]]
        # A spreadsheet may have made a date of the name, or lost it. A cell's hash has it too.
        found = list(filter(matches, named or self._table.columns))
        if len(found) == 1 and (named or mark.cell or (position is None and mark.row)):
            return found[0]
        if not named:
            raise LookupError("the table has no such column")
        if position is None:
            raise LookupError("the column's cells are not those that were audited")
        raise LookupError("its fingerprint is that of another column's cell")

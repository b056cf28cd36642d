"""The row and the column that a finding is about. They are proved by its fingerprint, and never guessed."""

from collections.abc import Iterator
from functools import cache, cached_property
from itertools import combinations, islice
from typing import Any

import numpy as np
import pandas as pd

from inlier.auditing.review.fingerprints import Fingerprint, cell_hashes, name_codes, plain_name
from inlier.models.aliases import Array
from inlier.printable import printable

_MOST_READINGS = 16


def as_shown(value: Any) -> str:
    """A label or a cell as text. Nothing for a gap, and 210 for 210.0."""
    if type(value) is str:
        return value
    if isinstance(value, tuple):
        return ", ".join(map(as_shown, value))
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0") if value == value else ""
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)


def plain_key(key: Any) -> str:
    """A spreadsheet takes the zeros off 007. Nothing if there is no key."""
    text = printable(as_shown(key)).strip()
    return text.lstrip("0") or text[:1]


class Locator:
    def __init__(self, table: pd.DataFrame, has_key: bool = False) -> None:
        self._table, self._rows_may_move = table, has_key
        self._names = {printable(plain_name(name)): name for name in table.columns}
        self._codes = dict(zip(table.columns, name_codes(table.columns), strict=True))
        self._cells = cache(lambda name, other_way: cell_hashes(table[name], other_way))
        self._sorted = cache(self._sorted_rows)

    def _sorted_rows(self, reread: tuple[Any, ...], ignored: tuple[str, ...]) -> tuple[Array, Array]:
        cells = (self._cells(name, name in reread) for name, code in self._codes.items() if code not in ignored)
        rows = sum(cells, np.zeros(len(self._table), np.uint64))
        order = np.argsort(rows, kind="stable")
        return rows[order], order

    @cached_property
    def _ambiguous(self) -> list[Any]:
        """The columns that the audit may have read the other way, before rows came or went."""
        texts = (name for name, column in self._table.items() if column.dtype.kind in "OU")
        return [name for name in texts if (self._cells(name, False) != self._cells(name, True)).any()]

    def _readings(self) -> Iterator[tuple[Any, ...]]:
        """The columns to read the other way: none, all, and then some."""
        yield ()
        names = self._ambiguous
        sizes = [len(names), *range(1, len(names))] if names else []
        yield from islice((some for size in sizes for some in combinations(names, size)), _MOST_READINGS)

    def _with_hash(self, mark: Fingerprint, reread: tuple[Any, ...]) -> Array:
        hashes, order = self._sorted(reread, mark.ignored)
        return order[hashes.searchsorted(np.uint64(mark.row)) : hashes.searchsorted(np.uint64(mark.row), "right")]

    @cached_property
    def _arrays(self) -> list[Any]:
        return [column.array for _, column in self._table.items()]

    def _has_key(self, position: int, key: Any) -> bool:
        parts = map(plain_key, as_shown(key).split(" | "))
        return all(any(plain_key(column[position]) == part for column in self._arrays) for part in parts)

    def copies(self, mark: Fingerprint, key: Any = None) -> Array:
        """The positions of the rows with the audited cells, in the table's order.

        Read the other way, 02/01/2024 passes for 01/02/2024. So such a reading needs the row's place or key too.
        """
        for reread in self._readings() if plain_key(key) else ():
            if len(found := self._with_hash(mark, reread)) and self._has_key(found[0], key):
                return found
        in_place = (found for reread in self._readings() if mark.position in (found := self._with_hash(mark, reread)))
        return next(in_place, self._with_hash(mark, ()))

    def differ_in_ignored(self, mark: Fingerprint, copies: Array) -> bool:
        """Whether these are different records, which only their places tell apart."""
        ignored = (name for name, code in self._codes.items() if code in mark.ignored)
        return len(copies) > 1 and any(len(set(self._cells(name, False)[copies])) > 1 for name in ignored)

    def _label_has_moved(self, mark: Fingerprint, label: Any, copies: Array) -> bool:
        """Whether records that look alike have changed places, as an index that is out of order can show."""
        if self._table.index.is_monotonic_increasing or not self.differ_in_ignored(mark, copies):
            return False
        return as_shown(label) in map(as_shown, self._table.index[copies])

    def row(self, mark: Fingerprint, finding: Any) -> int:
        label, copies = finding.row, self.copies(mark, getattr(finding, "key", None))
        if not len(copies):
            raise LookupError("the table has no row with the cells that were audited")
        if len(copies) <= mark.copy + mark.later:
            raise LookupError("the table has fewer copies of the row than were audited")
        own = int(copies[mark.copy])
        if own == mark.position and not self._label_has_moved(mark, label, copies):
            return own
        if label is not None:
            wanted = printable(as_shown(label))
            for at in (own, *copies.tolist()):
                if printable(as_shown(self._table.index[at])) == wanted:
                    return at
        if self.differ_in_ignored(mark, copies):
            raise LookupError("the row has moved, and another differs from it only in ignored columns")
        if not self._rows_may_move:
            raise LookupError("the row has moved, and only the findings of an audit with a key follow their rows")
        return own

    def column(self, mark: Fingerprint, name: Any, position: int | None) -> Any:
        """`position` is None for a finding about the whole column."""

        def matches(column: Any) -> bool:
            if position is None:
                return int(self._cells(column, False).sum()) == mark.row
            return any(int(self._cells(column, other_way)[position]) == mark.cell for other_way in (False, True))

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

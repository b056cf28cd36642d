"""A slip in a typed replacement must not become a new class or category."""

import re
from functools import cached_property
from typing import Any

import pandas as pd

from inlier.auditing.core.words import said
from inlier.auditing.review.cell_values import value_bits
from inlier.auditing.review.locating import as_shown
from inlier.tables.reading.errors import quoted

_MOST_CATEGORIES = 100
_FEWEST_ROWS = 5


class Categories:
    """The values of one column."""

    def __init__(self, column: pd.Series) -> None:
        self._column = column

    @cached_property
    def _counts(self) -> pd.Series:
        return self._column.dropna().astype(object).map(as_shown).str.strip().value_counts()

    @cached_property
    def _bits(self) -> set[int]:
        return set(value_bits(self._column).tolist())

    @cached_property
    def all(self) -> list[str]:
        """The commonest first."""
        return [text for text in self._counts.index if text]

    @cached_property
    def established(self) -> list[str]:
        """The words that several rows share. A column of many names has none."""
        shared = [text for text in self._counts.index[self._counts >= _FEWEST_ROWS] if any(map(str.isalpha, text))]
        return shared if len(shared) <= _MOST_CATEGORIES else []

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {folded(text): text for text in reversed(self.established)}

    def require_known(self, new: Any, finding: Any) -> None:
        """A label must be one of the classes. Another cell may be new, but not a category in other capitals."""
        text = as_shown(new).strip()
        # The audit's own suggestion may be a value that only the reference has.
        if re.search(rf" {re.escape(said(text))}(,|$)", as_shown(finding.reason)):
            return
        if finding.kind == "label":
            if text not in self._counts.index and value_bits(pd.Series([new], dtype=object))[0] not in self._bits:
                some = ", ".join(map(quoted, self.all[:5]))
                raise ValueError(f"{quoted(text)} is none of the classes; write one such as {some}")
        elif isinstance(new, str) and text not in self.established:
            usual = self._spellings.get(folded(text))
            if usual and usual != as_shown(finding.value).strip():
                raise ValueError(f"{quoted(text)} would be a new category beside {quoted(usual)}; write that")


def folded(text: str) -> str:
    return " ".join(text.lower().split())

"""Which of a wide table's columns to show beside a finding."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from inlier.auditing.assessment import Assessment
from inlier.auditing.columns.cells import without_blanks
from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE
from inlier.models.aliases import Array
from inlier.tables.reading.numbers import cell_numbers

_SAMPLED_ROWS = 2_000
_LEVELS = 6
_MOST_NAMES = 2
_MOST_RANKED = 12
_FEW_NAMES = 20
_LONGEST_NAME = 40


class RelatedColumns:
    def __init__(self, assessment: Assessment) -> None:
        self._assessment = assessment
        rows = np.random.default_rng(0).permutation(len(assessment.table))[:_SAMPLED_ROWS]
        self._sample = assessment.table.iloc[rows]

    @cached_property
    def names(self) -> list[Any]:
        """The columns by which a reader knows a row: its key, or else a varied first column, IDs and short texts."""
        if self._assessment.key:
            return list(self._assessment.key)
        kinds, table = self._assessment.kinds or {}, self._sample
        names = [name for kind in ("identifier", "text") for name in kinds if kinds[name] == kind]
        first = table.columns[0]
        is_worded = kinds.get(first) in ("category", "code") and pd.api.types.is_string_dtype(table[first])
        if is_worded and table[first].nunique() > _FEW_NAMES:
            names.insert(0, first)
        return [name for name in names if name not in self.long_texts][:_MOST_NAMES]

    @cached_property
    def long_texts(self) -> list[Any]:
        """Free text that is too long to name a row, and that a label may have been judged by."""
        texts = (name for name, kind in (self._assessment.kinds or {}).items() if kind == "text")
        return [name for name in texts if self._sample[name].dropna().astype(str).str.len().mean() > _LONGEST_NAME]

    def related_to(self, name: Any) -> list[Any]:
        """The other columns, those that say most about this one first."""
        own = self._levels[name]

        def information(other: Any) -> float:
            theirs = self._levels[other]
            return _entropy(theirs) - _entropy(own * (_LEVELS + 1) + theirs)

        return sorted((other for other in self._levels if other != name), key=information, reverse=True)

    def extreme_in(self, positions: list[int]) -> dict[int, list[Any]]:
        """For each of these rows, the columns, first those in which it is furthest from the middle."""
        if not positions:
            return {}
        rows, names = self._assessment.table.iloc[positions], list(self._levels)
        distances = np.zeros((len(positions), len(names)))
        for place, name in enumerate(names):
            if rows[name].dtype.kind not in "iuf":
                continue
            usual = self._sample[name].to_numpy(float, na_value=np.nan)
            if len(usual := usual[np.isfinite(usual)]):
                middle = np.median(usual)
                spread = np.median(np.abs(usual - middle)) or np.abs(usual - middle).mean() or 1.0
                distances[:, place] = np.abs(rows[name].to_numpy(float, na_value=np.nan) - middle) / spread
        orders = np.argsort(-distances, kind="stable")[:, :_MOST_RANKED]  # Blanks sort last.
        return {at: [names[place] for place in order] for at, order in zip(positions, orders, strict=True)}

    def differing(self, position: int, other: int) -> list[Any]:
        """The columns, first those in which two rows differ."""
        same = self._repeated_codes.loc[position].to_numpy() == self._repeated_codes.loc[other].to_numpy()
        return list(self._assessment.table.columns[np.argsort(same, kind="stable")[:_MOST_RANKED]])

    @cached_property
    def _repeated_codes(self) -> pd.DataFrame:
        """The duplicates and the rows that they repeat, by position, with one number for equal cells."""
        duplicates = self._assessment.duplicates
        assert duplicates is not None
        copies = np.flatnonzero(duplicates.proba > FLAGGED_ABOVE)
        rows = np.union1d(copies, duplicates.first[copies])
        codes = [pd.factorize(column.astype(str))[0] for _, column in self._assessment.table.iloc[rows].items()]
        return pd.DataFrame(np.column_stack(codes), rows)

    @cached_property
    def _levels(self) -> dict[Any, Array]:
        label = [self._assessment.labels.name] if self._assessment.labels else []
        return {name: _coarse_levels(self._sample[name]) for name in [*label, *self._assessment.cell_proba.columns]}


def _coarse_levels(column: pd.Series) -> Array:
    """Quantiles of numbers, or the commonest categories; the last level takes all the rest."""
    cells = without_blanks(column)
    numbers = pd.Series(cell_numbers(cells))
    if numbers.nunique() > _LEVELS:
        return ((numbers.rank() - 1) * _LEVELS // numbers.count()).fillna(_LEVELS).to_numpy(int)
    codes = pd.Series(pd.factorize(cells)[0])
    commonest = {code: level for level, code in enumerate(codes.value_counts().index[:_LEVELS])}
    return codes.map(commonest).fillna(_LEVELS).to_numpy(int)


def _entropy(levels: Array) -> float:
    return float(special.entr(np.bincount(levels) / len(levels)).sum())

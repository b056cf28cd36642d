"""Which of a wide table's columns to show beside a finding."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

from inlier.auditing.columns.cells import without_blanks
from inlier.auditing.evidence import Evidence
from inlier.models.aliases import Array
from inlier.tables.encoding import parse_numbers

_SAMPLED_ROWS = 2_000
_LEVELS = 6
_MOST_NAMES = 2
_FEW_NAMES = 20
_LONGEST_NAME = 40


class RelatedColumns:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        rows = np.random.default_rng(0).permutation(len(evidence.table))[:_SAMPLED_ROWS]
        self._sample = evidence.table.iloc[rows]

    @cached_property
    def names(self) -> list[Any]:
        """The columns by which a reader knows a row: its key, or else a varied first column, IDs and short texts."""
        if self._evidence.key:
            return list(self._evidence.key)
        kinds, table = self._kinds, self._sample
        names = [name for kind in ("identifier", "text") for name in kinds if kinds[name] == kind]
        first = table.columns[0]
        is_worded = kinds.get(first) in ("category", "code") and pd.api.types.is_string_dtype(table[first])
        if is_worded and table[first].nunique() > _FEW_NAMES:
            names.insert(0, first)
        return [name for name in names if name not in self.long_texts][:_MOST_NAMES]

    @cached_property
    def long_texts(self) -> list[Any]:
        """Free text that is too long to name a row, and that a label may have been judged by."""
        texts = (name for name, kind in self._kinds.items() if kind == "text")
        return [name for name in texts if self._sample[name].dropna().astype(str).str.len().mean() > _LONGEST_NAME]

    @cached_property
    def _kinds(self) -> Mapping[Any, str]:
        if self._evidence.kinds is not None:
            return self._evidence.kinds
        # Release 0.1.0 recorded no kinds, but it set every ID and text aside.
        reasons = self._evidence.set_aside.items()
        identifiers = {name: "identifier" for name, reason in reasons if reason.startswith(("an ID", "free text"))}
        return dict.fromkeys(self._judged, "category") | identifiers

    def related_to(self, name: Any) -> list[Any]:
        """The other columns, those that say most about this one first."""
        own = self._levels[name]

        def information(other: Any) -> float:
            theirs = self._levels[other]
            return _entropy(theirs) - _entropy(own * (_LEVELS + 1) + theirs)

        return sorted((other for other in self._levels if other != name), key=information, reverse=True)

    def extreme_in(self, positions: Iterable[int]) -> list[Any]:
        """The columns, first those in which these rows are furthest from the middle."""
        rows = self._evidence.table.iloc[list(positions)]

        def extremity(name: Any) -> float:
            if self._sample[name].dtype.kind not in "iuf":
                return 0.0
            usual, values = (part[name].dropna().to_numpy(float) for part in (self._sample, rows))
            return float(np.square(stats.percentileofscore(usual, values, "mean") - 50).sum()) if len(usual) else 0.0

        return sorted(self._levels, key=extremity, reverse=True)

    @cached_property
    def _judged(self) -> list[Any]:
        return list(self._evidence.cell_proba.columns)

    @cached_property
    def _levels(self) -> dict[Any, Array]:
        label = [self._evidence.labels.name] if self._evidence.labels else []
        return {name: _coarse_levels(self._sample[name]) for name in [*label, *self._judged]}


def _coarse_levels(column: pd.Series) -> Array:
    """Quantiles of numbers, or the commonest categories; the last level takes all the rest."""
    cells = without_blanks(column)
    numbers = pd.Series(parse_numbers(cells))
    if numbers.nunique() > _LEVELS:
        return ((numbers.rank() - 1) * _LEVELS // numbers.count()).fillna(_LEVELS).to_numpy(int)
    codes = pd.Series(pd.factorize(cells)[0])
    commonest = {code: level for level, code in enumerate(codes.value_counts().index[:_LEVELS])}
    return codes.map(commonest).fillna(_LEVELS).to_numpy(int)


def _entropy(levels: Array) -> float:
    shares = np.bincount(levels) / len(levels)
    return float(special.entr(shares).sum())

"""A column that nearly always holds one value, such as a fee, and so has no spread to measure its exceptions by."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import norm

from inlier.auditing.core.rule import Breaches, Rule, Suspect
from inlier.auditing.core.scales import set_levels
from inlier.auditing.core.table import MEASURES, Table
from inlier.auditing.core.words import said

_WRONG_EXCEPTIONS = 0.2
_HONEST_SPREAD, _WRONG_SPREAD = 1.0, 4.0
"""Of the log of an exception's ratio to the usual value. An honest one is mostly of the same order of size."""


@dataclass(frozen=True)
class UsualValue(Rule):
    source = "usual value"
    column: Any
    usual: float

    @property
    def text(self) -> str:
        return f"{said(self.column)} is {said(self.usual)}"

    @property
    def goes_without_saying(self) -> bool:
        return True

    def judge(self, table: Table) -> Breaches:
        column = table[self.column]
        filled = ~np.isnan(column.x)
        rows = np.flatnonzero(filled & (column.x != self.usual))
        ratio = column.x[rows] / self.usual
        size = np.log(np.where(ratio > 0, ratio, 1))  # A zero or a refund is no other size of the same thing.
        ordered = np.sort(size)
        alike = np.searchsorted(ordered, size + _HONEST_SPREAD) - np.searchsorted(ordered, size - _HONEST_SPREAD)
        # Several exceptions of one size are likelier to be another tariff than as many slips.
        log_ratio = norm.logpdf(size, scale=_WRONG_SPREAD) - norm.logpdf(size, scale=_HONEST_SPREAD)
        log_ratio = np.where(alike > 1, np.minimum(log_ratio, 0), log_ratio)
        point_slipped = np.isclose(size / np.log(10), np.round(size / np.log(10)))
        count = f"{filled.sum() - len(rows):,} of {filled.sum():,} rows"
        reason = f"{count} have {column} of {column.number(self.usual)}, and this is far from it"
        expected = np.full(len(rows), self.usual)
        suspect = Suspect(self.column, lambda _: reason, expected, point_slipped, log_ratio, evident=point_slipped)
        return Breaches(filled, rows, _WRONG_EXCEPTIONS, [suspect])


def learn_usual_values(table: Table) -> list[Rule]:
    columns = [column for column in table.of_kind(*MEASURES) if column.name not in table.moved]
    levels = {column.name: set_levels(column.x[table.learned]) for column in columns}
    # Where the usual value is 0, nothing says how large the others should be.
    return [UsualValue(name, float(usual[0])) for name, usual in levels.items() if len(usual) == 1 and usual[0] != 0]

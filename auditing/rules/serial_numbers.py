"""The rule that the numbers which name things, such as patients, lie together and are not negative."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from inlier.auditing.core.rule import Breaches, Rule, Suspect
from inlier.auditing.core.table import Table
from inlier.auditing.core.true_surprises import log_tail_chance

_LEAST_NUMBERS = 20
_PRIOR = 1e-4
"""That a number is a slip. It is low, since numbers are often given out in blocks."""
_LOG_RATIO_IF_NEGATIVE = 12.0


@dataclass(frozen=True)
class SerialNumbers(Rule):
    """A slip is made once, and lands alone. A number that recurs, or one of a block, names something."""

    source = "format"
    column: Any

    def judge(self, table: Table) -> Breaches:
        column = table[self.column]
        numbers = column.levels.astype(float)
        used = np.flatnonzero((column.sizes > 0) & np.isfinite(numbers))
        x, log_ratio = numbers[used], np.zeros(len(numbers) + 1)
        apart = np.maximum(-log_tail_chance(x, 1.0), _LOG_RATIO_IF_NEGATIVE * (x < 0))
        are_few = (apart > -np.log(_PRIOR)).sum() <= 2 + len(x) // 200
        log_ratio[used] = apart * (column.sizes[used] == 1) * are_few
        rows = np.flatnonzero(log_ratio[column.codes] > 0)
        reason = f"it lies far from the other numbers of {column}"
        suspect = Suspect(self.column, lambda _: reason, log_ratio=log_ratio[column.codes[rows]], evident=0.0)
        return Breaches(column.codes >= 0, rows, _PRIOR, [suspect] if len(rows) else [])


def learn_serial_numbers(table: Table) -> list[Rule]:
    columns = [column for column in table.of_kind("identifier", "code") if len(column.levels) >= _LEAST_NUMBERS]
    return [SerialNumbers(one.name) for one in columns if is_numeric_dtype(pd.Series(one.levels).infer_objects())]

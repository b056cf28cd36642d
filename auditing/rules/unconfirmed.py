"""A computed column is not predicted from its row. Where a blank keeps its rule from checking it, its own tail does."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from inlier.auditing.core.rule import Breaches, Rule, Suspect
from inlier.auditing.core.table import MEASURES, Table
from inlier.auditing.core.true_surprises import log_tail_chance

_PRIOR = 1e-3


@dataclass(frozen=True)
class WithinItsTail(Rule):
    """The ledger spares the cells that a rule has confirmed."""

    source = "row"
    column: Any

    def judge(self, table: Table) -> Breaches:
        column = table[self.column]
        filled = np.flatnonzero(~np.isnan(column.x))
        log_ratio = -log_tail_chance(column.x[filled], column.step)
        reason, apart = f"it lies far from the other values of {column}", log_ratio > 0
        suspect = Suspect(self.column, lambda _: reason, log_ratio=log_ratio[apart], evident=0.0)
        return Breaches(~np.isnan(column.x), filled[apart], _PRIOR, [suspect])


def learn_tails(table: Table) -> list[Rule]:
    return [WithinItsTail(column.name) for column in table.of_kind(*MEASURES) if column.name in table.derived]

"""Find the numbers that stand for "unknown": 0, −999, 9999 and their kin, where they lie apart from a column."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import binom

from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE, posterior_proba
from inlier.auditing.core.patterns import explained
from inlier.auditing.core.rule import Breaches, Rule, Suspect
from inlier.auditing.core.table import MEASURES, Field, Table
from inlier.auditing.core.words import said
from inlier.models.aliases import Array
from inlier.models.priors.column_summary import robust_sd
from inlier.tables.schema import plain, shown

_PRIOR, _PRIOR_BY_CONVENTION = 0.1, 0.5
"""That a column writes a number for "unknown"; and that it writes 0, where another column of the table does."""
_TRUE_CODE, _FEW_TRUE_ZEROS, _MANY_TRUE_ZEROS = 0.001, 0.005, 0.25
"""The shares of good columns in which these are true and lie apart. Many zeros are the amounts of those with none."""
_MOST_FEW_ZEROS = 0.12
_LEAST_BEYOND_A_GAP = 6
"""A gap sets a value apart if the same width beyond it holds this many. Chance does that once in 2⁶."""
_CODE = re.compile(r"-1|-9|-?(9{2,}[89]?|8{3,}|7{3,})(\.9+)?")
_FEW_VALUES = 10
_CELLS_FOR_EACH_STRAY = 10
"""Other errors may fall beyond a code or into its gap. For this many cells of the code, one is overlooked."""


@dataclass(frozen=True)
class StandIn(Rule):
    source = "stand-in"
    column: Any
    value: float
    direction: int
    """1 if it lies below the column's values, and −1 if above. What lies beyond a code is no value either."""
    prior: float
    log_ratio: float
    evident: float = 1.0

    def judge(self, table: Table) -> Breaches:
        column, notes = table[self.column], []
        at = self.direction * column.x <= self.direction * self.value if self.value else column.x == 0
        rows, count = np.flatnonzero(at), at[table.start :].sum()
        if count > 1 and posterior_proba(self.prior, self.log_ratio) > FLAGGED_ABOVE:
            name = shown(plain(self.column))
            notes.append(f"In {name}, {self.value:.15g} seems to stand for unknown ({count:,} cells).")

        def reason(at: int) -> str:
            value = said(column.x[rows[at]])
            return f"{value} lies apart from the other values of {column}, and seems to stand for unknown"

        suspect = Suspect(self.column, reason, log_ratio=self.log_ratio, evident=self.evident)
        return Breaches(~np.isnan(column.x), rows, self.prior, [suspect], notes=notes)


class Edge(NamedTuple):
    """A column's least or greatest value, and how it stands to the others."""

    value: float
    cells: int
    share: float
    gap_in_sds: float
    detached: bool
    """Whether the gap is emptier than chance or rounding would leave it."""
    spike: bool
    cut_off: bool
    """Whether the column is still dense where it ends, as readings are above an instrument's threshold."""
    chance: float
    """How likely the column's own tail is to end so: after this gap, on this very value, with so many cells."""


def _edge(ordered: Array) -> Edge | None:
    """Of the first of `ordered`, which may rise or fall."""
    value = ordered[0]
    rest = np.abs(ordered[ordered != value] - value)
    count = len(ordered) - len(rest)
    rest = rest[min(count, len(rest)) // _CELLS_FOR_EACH_STRAY if value else 0 :]
    distinct, counts = np.unique(rest, return_counts=True)
    if len(distinct) < 2:
        return None
    gap = distinct[0]
    # Had the column gone on, the gap would hold about as many values as the same width beyond it does.
    beyond = (rest <= 2 * gap).sum()
    # On a coarse scale, rare values between its steps do not make the step finer.
    as_filled = distinct[1:][counts[1:] >= counts[0] / 2][:1]
    spacing = max(np.median(np.diff(distinct[:6])), *(as_filled - gap) * (counts[0] >= 10), 0)
    detached = gap > 2.5 * spacing and beyond >= min(_LEAST_BEYOND_A_GAP, len(rest))
    spike = bool(len(distinct) > 10 and count >= 3 * counts[:3].max())
    # In a smooth tail, a value is as likely on either side of the gap's end, and at the edge as next to it.
    chance = min(1, spacing / gap) * (0.5**beyond if detached else binom.sf(count - 1, count + counts[0], 0.5))
    # One value that fills the middle, such as an imputed mean, must not make the column look narrow.
    gap_in_sds = gap / max(robust_sd(rest - np.median(rest)), np.ptp(np.quantile(rest, [0.1, 0.9])) / 3)
    width = max(gap / 4, spacing * 0.99)
    densest = (np.searchsorted(rest, rest + width) - np.arange(len(rest))).max()
    cut_off = bool((rest < gap + width).sum() > max(0.4 * densest, 10) and count <= 2 * beyond and gap_in_sds < 1.5)
    return Edge(value, count, count / len(ordered), gap_in_sds, detached, spike, cut_off, float(chance))


def _log_ratio(edge: Edge, true_mass: float) -> float:
    """A code would lie just so. A true value does by chance, or in the share `true_mass` of columns by its nature."""
    return float(-np.log(true_mass + (1 - true_mass) * edge.chance))


def _from_outermost_code(ordered: Array) -> Array:
    """Without the few values that lie beyond a frequent code."""
    values, first, counts = np.unique(ordered, return_index=True, return_counts=True)
    frequent = np.flatnonzero((counts >= _CELLS_FOR_EACH_STRAY * first) & (first > 0))
    return ordered[max((first[at] for at in frequent if _CODE.fullmatch(f"{values[at]:.12g}")), default=0) :]


def _sorts_rows(column: Field) -> bool:
    """As a category does, and as "0 cars" says that there is no garage."""
    return column.kind in ("category", "code") or (column.kind in MEASURES and len(column.levels) <= _FEW_VALUES)


def learn_stand_ins(table: Table) -> list[Rule]:
    """From all the rows, since a code may be new in a batch, and is no more a value for being in its reference."""
    rules, many_zeros, zero_means_unknown = list[Rule](), list[Rule](), False
    for column in table.of_kind(*MEASURES):
        name, rising = column.name, np.sort(column.x[~np.isnan(column.x)])
        for direction in (1, -1) if len(rising) else ():
            ordered = _from_outermost_code(rising[::direction])
            # One column can have two codes, such as 998 and 999, so a code may hide behind another.
            while (edge := _edge(ordered)) and _CODE.fullmatch(f"{edge.value:.12g}"):
                negative_alone = edge.value < 0 and direction == 1 and edge.spike and ordered[edge.cells] >= 0
                if (edge.detached and edge.gap_in_sds > 2) or negative_alone:
                    rules.append(StandIn(name, edge.value, direction, _PRIOR, _log_ratio(edge, _TRUE_CODE)))
                ordered = ordered[edge.cells :]
            # Set levels are uneven by design, so a gap above 0 means nothing there.
            if not edge or edge.value != 0 or edge.cut_off or not edge.detached or column.kind == "levels":
                continue
            sorters = (other.codes for other in table.fields.values() if other is not column and _sorts_rows(other))
            if edge.share >= 0.6 or explained(column.x == 0, sorters):
                continue
            # 0 is also an amount. It is doubtful where the bulk lies far from it, and sure only if every value does.
            others = rising[rising != 0]
            sds = abs(np.median(others)) / max(np.ptp(np.quantile(others, [0.16, 0.84])) / 2, 1e-300)
            if edge.share <= _MOST_FEW_ZEROS and edge.gap_in_sds > 0.5 and sds > 2:
                evident = float(np.clip(edge.gap_in_sds - 1.5, 0, 1))
                rules.append(StandIn(name, 0.0, direction, _PRIOR, _log_ratio(edge, _FEW_TRUE_ZEROS), evident))
                zero_means_unknown |= edge.cells >= 3 and edge.gap_in_sds > 1.5
            elif edge.spike:
                log_ratio = _log_ratio(edge, _MANY_TRUE_ZEROS)
                many_zeros.append(StandIn(name, 0.0, direction, _PRIOR_BY_CONVENTION, log_ratio, 0.0))
    return rules + many_zeros if zero_means_unknown else rules

"""The categories of a batch that its reference lacks."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from inlier.auditing.assessment import ColumnFinding
from inlier.auditing.columns.cells import DistinctCells
from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE, posterior_proba
from inlier.auditing.core.words import named, said
from inlier.auditing.rules.spelling import TIMES_COMMONER, resembled
from inlier.models.aliases import Array
from inlier.printable import as_text

MOST_CHOICES = 30
"""A column with more names things, such as customers, and new ones are its usual course."""
_MOST_APART = 5
"""More new categories in one column have one cause."""
_PRIOR, _UNSEEN = 0.1, 0.003
"""That a category was brought into a given column; and the number unseen in one that has no rare category at all."""


def twins_of(cells: DistinctCells, usual: DistinctCells) -> Array:
    """The place of each distinct value among the reference's, or −1. One file's 1.0 is another's "1"."""
    known = {spelling: place for place, spelling in enumerate(_spellings(usual))}
    return np.array([known.get(spelling, -1) for spelling in _spellings(cells)], int)


def _spellings(cells: DistinctCells) -> list[str]:
    is_code = [isinstance(value, str) and value[:1] == "0" and value[1:2].isdigit() for value in cells.distinct]
    return [
        as_text(value if code or np.isnan(number) or abs(number) >= 1e15 else float(number))
        for value, number, code in zip(cells.distinct, cells.numbers, is_code, strict=True)
    ]


class NewCategories(NamedTuple):
    twins: Array
    """As `twins_of`, where a new spelling is the twin of the known one."""
    strangers: list[int]
    """The flagged categories that have none."""
    findings: list[ColumnFinding]
    notes: list[str]


def find_new_categories(
    cells: DistinctCells, usual: DistinctCells, twins: Array, index: pd.Index, groups: pd.Series | None
) -> NewCategories:
    """An unseen category has all its rows in the batch by chance, as in Ewens's formula, and the column's rare ones
    tell how many it has yet to show. One that was brought in has any number of rows, by Zipf's law.
    """
    name, new, counts, twins = cells.name, np.flatnonzero(twins < 0), cells.counts, twins.copy()
    known = list(map(as_text, usual.distinct))
    if groups is not None:  # Count each group once, since its rows are not independent.
        pairs = np.unique(np.column_stack([cells.codes, pd.factorize(groups)[0]]), axis=0)
        counts = np.bincount(pairs[:, 0] + 1)[1:]
    elif len(known) > MOST_CHOICES and (np.diff(usual.codes) == 0).mean() > 0.5:  # And each run of equal cells.
        counts = np.bincount(cells.codes[np.diff(cells.codes, prepend=-2) != 0] + 1)[1:]
    rows, unseen = len(index), (0.5 ** (usual.counts - 1.0)).sum() + _UNSEEN
    by_chance = np.log(unseen) + counts * np.log(rows / (rows + usual.counts.sum()))
    proba, flagged = posterior_proba(_PRIOR, -np.log(np.log(rows) + 1) - by_chance), list[int]()
    # A long list with rare names is still growing, so a new name is ordinary unless it fills many rows.
    is_ordinary = (len(known) > MOST_CHOICES and unseen > 1) & (cells.counts < 0.1 * rows)
    for code in new[proba[new] > FLAGGED_ABOVE]:
        like = resembled(as_text(cells.distinct[code]), known) if len(flagged) <= MOST_CHOICES else None
        # A lone misspelling is a finding about its cell.
        is_a_slip = like is not None and cells.counts[code] == 1 and usual.counts[like] >= TIMES_COMMONER
        if not is_a_slip and (like is not None or not is_ordinary[code]):
            flagged.append(code)
            twins[code] = -1 if like is None else like
    strangers, findings, notes = [code for code in flagged if twins[code] < 0], [], []
    if len(strangers) > _MOST_APART:
        reason, flagged = f"{len(new):,} values are not in the reference", [one for one in flagged if twins[one] >= 0]
        if len(known) > MOST_CHOICES:
            notes.append(f"In {said(name)}, {reason}.")
        else:
            reason += f", such as {named([*cells.distinct[strangers[:3]]])}"
            findings.append(ColumnFinding(name, None, None, proba[strangers].max(), "changed column", reason))
    for code in flagged:
        own, value = index[cells.codes == code], cells.distinct[code]
        meant = usual.distinct[twins[code]] if twins[code] >= 0 else None
        where = f"row {said(own[0])} has" if len(own) == 1 else f"rows {named([*own], 3)} have"
        reason = (
            f"{where} {said(value)}, which the reference {'never has' if meant is None else f'spells {said(meant)}'}"
        )
        findings.append(ColumnFinding(name, value, meant, proba[code], "new category", reason))
    return NewCategories(twins, strangers, findings, notes)

"""The categories of a batch that its reference lacks."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from inlier.auditing.assessment import ColumnFinding
from inlier.auditing.columns.cells import DistinctCells
from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE
from inlier.auditing.core.words import named, said
from inlier.auditing.reference.column_changes import new_category_proba
from inlier.auditing.rules.spelling import TIMES_COMMONER, resembled
from inlier.models.aliases import Array
from inlier.printable import as_text

_MOST_APART = 5
"""More new categories in one column have one cause."""
_MOST_CHOICES = 30
"""A column with more names things, such as customers, and new ones are its usual course."""


class NewCategories(NamedTuple):
    """The arrays are by row of the batch."""

    column: Any
    rows: Array
    """A mask of all that have a category which the reference lacks."""
    unfamiliar: Array
    """Of those, the ones whose category is flagged, and is not another spelling of a known one."""
    respelt: Array
    """The reference's spelling where that is another, and otherwise None."""
    findings: list[ColumnFinding]
    notes: list[str]


def _spellings(cells: DistinctCells) -> list[str]:
    """One file's 1.0 is another's "1"."""
    is_code = [isinstance(value, str) and value[:1] == "0" and value[1:2].isdigit() for value in cells.distinct]
    return [
        as_text(value if code or np.isnan(number) or abs(number) >= 1e15 else float(number))
        for value, number, code in zip(cells.distinct, cells.numbers, is_code, strict=True)
    ]


def find_new_categories(
    cells: DistinctCells, usual: DistinctCells, index: pd.Index, groups: pd.Series | None
) -> NewCategories:
    name, spellings, known = cells.name, _spellings(cells), _spellings(usual)
    twins = pd.Index(known).drop_duplicates().get_indexer(spellings)
    meant = np.where(twins >= 0, usual.distinct[~pd.Index(known).duplicated()].astype(object)[twins], np.array(None))
    new = np.flatnonzero(twins < 0)
    counts = cells.counts
    if groups is not None:  # Count each group once, since its rows are not independent.
        pairs = np.unique(np.column_stack([cells.codes, pd.factorize(groups)[0]]), axis=0)
        counts = np.bincount(pairs[:, 0] + 1)[1:]
    elif len(known) > _MOST_CHOICES and (np.diff(usual.codes) == 0).mean() > 0.5:  # And each run of equal cells.
        counts = np.bincount(cells.codes[np.diff(cells.codes, prepend=-2) != 0] + 1)[1:]
    flagged: dict[int, float] = {}
    for code, proba in zip(new.tolist(), new_category_proba(counts[new], len(index), usual.counts), strict=True):
        if proba > FLAGGED_ABOVE:
            like = resembled(spellings[code], known) if len(flagged) <= _MOST_CHOICES else None
            # A lone misspelling is a finding about its cell.
            if like is None or cells.counts[code] > 1 or usual.counts[like] < TIMES_COMMONER:
                flagged[code], meant[code] = float(proba), None if like is None else usual.distinct[like]
    strangers = [code for code in flagged if meant[code] is None]
    findings, notes = [], []
    if len(strangers) > _MOST_APART:
        reason = f"{len(new):,} values are not in the reference"
        if len(known) > _MOST_CHOICES:
            notes.append(f"In {said(name)}, {reason}.")
        else:
            reason += f", such as {named([*cells.distinct[strangers[:3]]])}"
            findings.append(ColumnFinding(name, None, None, max(flagged.values()), "changed column", reason))
    for code in (code for code in flagged if len(strangers) <= _MOST_APART or meant[code] is not None):
        rows, value = index[cells.codes == code], cells.distinct[code]
        where = f"row {said(rows[0])} has" if len(rows) == 1 else f"rows {named([*rows], 3)} have"
        theirs = "never has" if meant[code] is None else f"spells {said(meant[code])}"
        reason = f"{where} {said(value)}, which the reference {theirs}"
        findings.append(ColumnFinding(name, value, meant[code], flagged[code], "new category", reason))
    meant[meant == cells.distinct.astype(object)] = None
    respelt = np.append(meant, np.array(None))[cells.codes]
    return NewCategories(name, np.isin(cells.codes, new), np.isin(cells.codes, strangers), respelt, findings, notes)

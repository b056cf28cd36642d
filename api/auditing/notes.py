"""What a reader of an audit should know of its cells and rows, beside the findings."""

import numpy as np
import pandas as pd

from inlier.auditing.columns import AuditedColumn
from inlier.inference.auditing.cells_and_rows import TablePosterior
from inlier.inference.auditing.settings import SETTINGS
from inlier.tables.schema import plain, shown

_LEAST_GROUP = 3
_FLOOD_SHARE, _FLOOD_CELLS = 0.05, 20


def cell_and_row_notes(numeric: list[AuditedColumn], index: pd.Index, judged: TablePosterior) -> list[str]:
    return _stand_in_notes(numeric, judged) + _flood_notes(numeric, judged) + _far_group_notes(index, judged)


def _flood_notes(numeric: list[AuditedColumn], judged: TablePosterior) -> list[str]:
    names = np.array([shown(plain(column.name)) for column in numeric])
    notes = [
        f"The values of {name} fall into separate groups, and none is judged. Are there two units?"
        for name in names[judged.split]
    ]
    flagged = ((judged.number_proba > SETTINGS.flagged_above) & ~judged.is_stand_in).sum(0)
    if len(flooded := names[flagged >= max(_FLOOD_SHARE * len(judged.row_proba), _FLOOD_CELLS)]):
        listed = ", ".join(flooded[:5]) + ", ..." * (len(flooded) > 5)
        notes.append(
            f"Over {_FLOOD_SHARE:.0%} of the cells are flagged in {listed}. That may be a real pattern: check a few."
        )
    return notes


def _stand_in_notes(numeric: list[AuditedColumn], judged: TablePosterior) -> list[str]:
    notes = []
    for column, at in zip(numeric, judged.is_stand_in.T, strict=True):
        if at.sum() > 1:
            values = " or ".join(f"{value:.12g}" for value in np.unique(column.values[at])[:3])
            notes.append(f"In {shown(plain(column.name))}, {values} seems to stand for unknown ({at.sum():,} cells).")
    return notes


def _far_group_notes(index: pd.Index, judged: TablePosterior) -> list[str]:
    rows = index[judged.far & (judged.row_proba <= SETTINGS.flagged_above)]
    if len(rows) < _LEAST_GROUP:
        return []
    named = ", ".join(shown(plain(row)) for row in rows[:5]) + ", ..." * (len(rows) > 5)
    return [f"{len(rows):,} rows lie far from the rest. They may be a real group, and are not flagged: rows {named}."]

"""What a reader should know beside the findings. Each note is made from them, so as not to contradict them."""

from collections import Counter

import numpy as np
import pandas as pd

from inlier.auditing.assessment import Assessment
from inlier.auditing.cells.row_model import RowModel
from inlier.auditing.core.ledger import Ledger, said
from inlier.auditing.core.settings import SETTINGS
from inlier.tables.schema import first_few, plain, shown

_LEAST_GROUP = 3
_FLOOD_SHARE, _FLOOD_CELLS = 0.05, 20
_LITTLE_JUDGED = 0.75


def cell_and_row_notes(ledger: Ledger, rows: RowModel, index: pd.Index) -> list[str]:
    """Of the last rows, which `index` names."""
    start = len(ledger.learned) - len(index)
    notes, flooded, has_flag = [], [], rows.posterior.row_proba[start:] > SETTINGS.flagged_above
    for column, of_all in ledger.cell_flags.items():
        flags = of_all.from_row(start)
        has_flag = has_flag | (flags.proba > SETTINGS.flagged_above)
        sources = Counter(source for _, source, _ in flags.flagged.values())
        if len(unknown := [start + row for row, (_, source, _) in flags.flagged.items() if source == "stand-in"]) > 1:
            values = " or ".join(said(value).replace(",", "") for value in np.unique(column.x[unknown])[:3])
            name = shown(plain(column.name))
            notes.append(f"In {name}, {values} seems to stand for unknown ({len(unknown):,} cells).")
        if sources["row"] + sources["series"] >= max(_FLOOD_SHARE * len(index), _FLOOD_CELLS):
            flooded.append(column.name)
    notes += [
        f"The values of {shown(plain(column.name))} fall into separate groups, so none is compared with the rest of "
        "its row. Are there two units?"
        for column, split in zip(rows.numeric, rows.posterior.split, strict=True)
        if split
    ]
    if flooded:
        notes.append(
            f"Over {_FLOOD_SHARE:.0%} of the cells are flagged in {first_few(flooded)}. "
            "That may be a real pattern: check a few."
        )
    if len(far := index[rows.posterior.far[start:] & ~has_flag]) >= _LEAST_GROUP:
        notes.append(
            f"{len(far):,} rows lie far from the rest. They may be a real group, and are not flagged: "
            f"rows {first_few(far)}."
        )
    return notes


def unfit_rows_note(rows: pd.Index) -> list[str]:
    if rows.empty:
        return []
    return [
        f"{len(rows):,} rows lie together, apart from every class, and have mixed labels. A class seems to be missing: "
        f"rows {first_few(rows)}."
    ]


def coverage_note(assessment: Assessment) -> list[str]:
    if assessment.judged_share >= _LITTLE_JUDGED:
        return []
    return [
        f"Only {assessment.judged_share:.0%} of the filled cells could be judged. The counts and their intervals say "
        "nothing of the columns set aside."
    ]

"""Notes on the cells and rows. Each is made from the findings, so as not to contradict them."""

from collections import Counter

import numpy as np
import pandas as pd

from inlier.auditing.cells.row_model import RowModel
from inlier.auditing.core.ledger import Ledger, said
from inlier.auditing.core.settings import SETTINGS
from inlier.tables.schema import first_few, plain, shown

_LEAST_GROUP = 3
_FLOOD_SHARE, _FLOOD_CELLS = 0.05, 20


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

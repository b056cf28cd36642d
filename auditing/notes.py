"""What a reader should know beside the findings. Each note is made from them, so as not to contradict them."""

from collections import Counter

import numpy as np
import pandas as pd

from inlier.auditing.assessment import Assessment
from inlier.auditing.cells.row_model import RowModel
from inlier.auditing.core.ledger import Field, Ledger, said
from inlier.auditing.core.settings import SETTINGS
from inlier.tables.schema import plain, shown

_LEAST_GROUP = 3
_FLOOD_SHARE, _FLOOD_CELLS = 0.05, 20
_LITTLE_JUDGED = 0.75


def cell_and_row_notes(ledger: Ledger, rows: RowModel, index: pd.Index) -> list[str]:
    """Of the last rows, which `index` names."""
    start = len(ledger.learned) - len(index)
    notes, flooded, has_flag = [], [], rows.posterior.row_proba[start:] > SETTINGS.flagged_above
    for column, flags in ((column, of_all.from_row(start)) for column, of_all in ledger.cell_flags.items()):
        has_flag = has_flag | (flags.proba > SETTINGS.flagged_above)
        sources = Counter(source for _, source, _ in flags.flagged.values())
        notes += _stand_in_note(
            column, [start + row for row, (_, source, _) in flags.flagged.items() if source == "stand-in"]
        )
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
            f"Over {_FLOOD_SHARE:.0%} of the cells are flagged in {_listed(flooded)}. "
            "That may be a real pattern: check a few."
        )
    if len(far := index[rows.posterior.far[start:] & ~has_flag]) >= _LEAST_GROUP:
        notes.append(
            f"{len(far):,} rows lie far from the rest. They may be a real group, and are not flagged: "
            f"rows {_listed(far)}."
        )
    return notes


def _listed(names: pd.Index | list[object]) -> str:
    return ", ".join(shown(plain(name)) for name in names[:5]) + (", ..." if len(names) > 5 else "")


def _stand_in_note(column: Field, rows: list[int]) -> list[str]:
    if len(rows) < 2:
        return []
    values = " or ".join(said(value).replace(",", "") for value in np.unique(column.x[rows])[:3])
    return [f"In {shown(plain(column.name))}, {values} seems to stand for unknown ({len(rows):,} cells)."]


def unfit_rows_note(rows: pd.Index) -> list[str]:
    if rows.empty:
        return []
    return [
        f"{len(rows):,} rows lie together, apart from every class, and have mixed labels. A class seems to be missing: "
        f"rows {_listed(rows)}."
    ]


def coverage_note(assessment: Assessment) -> list[str]:
    if assessment.judged_share >= _LITTLE_JUDGED:
        return []
    return [
        f"Only {assessment.judged_share:.0%} of the filled cells could be judged. The counts and their intervals say "
        "nothing of the columns set aside."
    ]

"""The report's two pictures, cut to a size that does not grow with the table."""

from typing import Any

import numpy as np
import pandas as pd

from inlier.auditing.assessment import Assessment
from inlier.auditing.core.bayes_rule import DOUBTFUL_ABOVE, FLAGGED_ABOVE
from inlier.auditing.display import written
from inlier.models.aliases import Array

_MOST_BINS = 300
_MOST_LANES = 40
_MOST_CLASSES = 16
_TICKS = 5


def cell_map(assessment: Assessment) -> dict[str, Any]:
    """One lane a column, with the rows running from left to right."""
    rows = len(assessment.table)
    starts = np.arange(0, rows, step := -(-rows // _MOST_BINS))
    many = max(2, -(-step // 4))  # So many flags in one bin, a quarter of its rows, get the darkest shade.
    suspicion = assessment.cell_proba.sum().to_numpy(float)
    kept = np.sort(np.argsort(-suspicion, kind="stable")[:_MOST_LANES])
    lanes = [_lane("label", assessment.labels.name, assessment.labels.proba, starts, many)] if assessment.labels else []
    lanes += [
        _lane("cell", name, proba.to_numpy(), starts, many)
        for name, proba in assessment.cell_proba.iloc[:, kept].items()
    ]
    if assessment.row_proba is not None:
        lanes.append(_lane("row", "whole row", assessment.row_proba, starts, many))
    if assessment.duplicates:
        lanes.append(_lane("duplicate", "duplicate", assessment.duplicates.proba, starts, many))
    ticks = [written(assessment.table.index[round(at)], 20) for at in np.linspace(0, rows - 1, _TICKS)]
    hidden = len(suspicion) - len(kept)
    return {"lanes": lanes, "bins": len(starts), "rows_in_a_bin": step, "many": many, "ticks": ticks, "hidden": hidden}


def _lane(kind: str, name: object, proba: Array, starts: Array, many: int) -> dict[str, Any]:
    flagged = np.add.reduceat(proba > FLAGGED_ABOVE, starts, dtype=int)
    shades = {
        "doubtful": (flagged == 0) & (np.maximum.reduceat(proba, starts) > DOUBTFUL_ABOVE),
        "flagged": (flagged > 0) & (flagged < many),
        "many": flagged >= many,
    }
    bins = {shade: np.flatnonzero(painted).tolist() for shade, painted in shades.items() if painted.any()}
    return {"kind": kind, "name": written(name), "flagged": int(flagged.sum()), "bins": bins}


def confusion_grid(confusion: pd.DataFrame) -> dict[str, Any]:
    """Of many classes, those in the pairs that are confused most."""
    shares = confusion.to_numpy()
    slips = np.where(np.eye(len(shares), dtype=bool), -1, shares)
    pairs = np.column_stack(np.unravel_index(np.argsort(-slips, axis=None, kind="stable"), slips.shape))
    kept = np.sort(pd.unique(pairs.ravel())[:_MOST_CLASSES])
    classes = [written(name, 30) for name in confusion.index[kept]]
    grid = shares[np.ix_(kept, kept)].tolist()
    return {"classes": classes, "shares": grid, "all_classes": len(shares), "largest_slip": float(slips.max())}

"""What a judge found, as a table and in words."""

from typing import Any

import numpy as np
import pandas as pd

from inlier.inference.verdict import Remark
from inlier.models.aliases import Array
from inlier.models.judge.judge import Judgement
from inlier.models.slips import SlipKind

JUDGED = Remark(
    "model",
    "This is the default model: a flexible judge weighed each response, and the model was fitted without the errors.",
)
_MOST_KINDS = 4


def slips_table(values: Any, proba: Array, index: pd.Index, judgement: Judgement | None) -> pd.DataFrame:
    """The flagged rows, the likeliest first. A strict model has no judgement, and knows one kind of slip."""
    kinds, repaired = np.full(len(proba), SlipKind.ANY_VALUE.value, object), np.full(len(proba), np.nan)
    flagged = np.flatnonzero(proba > 0.5)
    for row in flagged if judgement else ():
        assert judgement
        kinds[row] = judgement.slip[row].kind.value
        repaired[row] = judgement.repaired[row] if judgement.slip[row].can_be_undone else np.nan
    table = pd.DataFrame(
        {"value": np.asarray(values), "probability": proba, "kind": kinds, "repaired": repaired}, index
    )
    return table.iloc[flagged].sort_values("probability", ascending=False, kind="stable")


def slips_in_words(judgement: Judgement) -> list[str]:
    """The commonest first."""
    counts = pd.Series(judgement.slip[judgement.wrong > 0.5], dtype=object).value_counts()
    return [slip.in_words(count) for slip, count in counts.items()]


def on_slips(judgement: Judgement) -> Remark:
    found = slips_in_words(judgement)
    if not found:
        return Remark("slips", "No response looks wrong.")
    sentence = "; ".join(found[:_MOST_KINDS]) + ("; and there are other kinds" if found[_MOST_KINDS:] else "") + "."
    slips = judgement.slip[judgement.wrong > 0.5]
    if repaired := sum(slip.can_be_undone for slip in slips):
        sentence += f" The fit uses repaired values for {repaired:,} of them."
    if any(slip.kind in (SlipKind.OFFSET, SlipKind.UNIT) for slip in slips):
        sentence += " A real group would look the same, so see what those rows share."
    return Remark("slips", sentence)

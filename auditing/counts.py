"""How many entries of each kind are flagged, and how many are wrong."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from inlier.auditing.assessment import Assessment
from inlier.auditing.core.bayes_rule import DOUBTFUL_ABOVE, FLAGGED_ABOVE
from inlier.models.aliases import Array

_INTERVAL = (0.05, 0.95)


def count_table(assessment: Assessment) -> pd.DataFrame:
    counts = {}
    if assessment.labels:
        counts["label"] = _count(assessment.labels.proba, assessment.labels.wrong_interval)
    if assessment.row_proba is not None:
        counts |= {"row": _count(assessment.row_proba), "cell": _count(assessment.cell_proba.to_numpy(float))}
    if assessment.duplicates:
        counts["duplicate"] = _count(assessment.duplicates.proba)
    if assessment.reference_rows:
        counts["column"] = _count(np.array([finding.probability for finding in assessment.columns]))
    return pd.DataFrame.from_dict(counts, "index").rename_axis("kind")


def _count_quantile(proba: Array, level: float) -> float:
    """The sure entries are counted, and the doubtful ones come about as a Poisson count of the same variance."""
    variance = float((proba * (1 - proba)).sum())
    return proba.sum() - variance + stats.poisson.ppf(level, max(variance, 1e-9))


def _count(proba: Array, interval: tuple[float, float] | None = None) -> dict[str, Any]:
    estimate = float(proba.sum())
    if interval is None:
        # How many errors hide among the plausible values is an assumption, so the lower end counts none of them.
        doubtful = proba[proba > DOUBTFUL_ABOVE]
        interval = _count_quantile(doubtful, _INTERVAL[0]), _count_quantile(proba, _INTERVAL[1])
    lower, upper = max(0, min(round(interval[0]), round(estimate))), max(round(interval[1]), round(estimate))
    flagged = int((proba > FLAGGED_ABOVE).sum())
    # Findings such as one column's stand-ins are right or wrong together, so all of them may be right.
    return {"flagged": flagged, "estimate": estimate, "lower": lower, "upper": max(upper, flagged)}

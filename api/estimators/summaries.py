"""What a default fit learns of its columns beforehand. Each is chosen once, and saved."""

from dataclasses import replace
from typing import Any

import numpy as np

from inlier.estimators.options import Options
from inlier.models.aliases import Array
from inlier.models.priors.column_summary import ColumnSummary, with_wide_box
from inlier.models.priors.least_dof import least_dof
from inlier.models.priors.ties import allowing_for_ties
from inlier.tables.training import Training

_RESOLUTION_KEPT = 0.35
_FEW_COLUMNS = 6


def summary_for(options: Options, training: Training, wide_box: bool = False) -> ColumnSummary:
    summary, defaults = training.summary, training.defaults
    if options.strict:
        return summary
    if defaults.summary is None:
        x = training.sample.x
        if options.sites == ("labels",):
            # A dummy is not a rounded measurement, and no value can be flagged here. A high floor would only blunt it.
            is_dummy = ((x == 0) | (np.abs(x) == summary.resolution) | np.isnan(x)).all(0)
            defaults.summary = replace(summary, resolution=np.where(is_dummy, _RESOLUTION_KEPT, 1) * summary.resolution)
        else:
            tied = allowing_for_ties(summary, x)
            defaults.summary = with_wide_box(tied, x, range(x.shape[1])) if wide_box else tied
    return defaults.summary


def least_dof_for(options: Options, training: Training, summary: ColumnSummary, columns: Any = None) -> Array:
    """Of a full covariance, or else of each of these independent `columns`."""
    if training.defaults.least_dof is None:
        x, y = training.sample.x, training.sample.y
        labels, full = y if training.schema.classes else None, columns is None
        training.defaults.least_dof = least_dof(x if full else x[:, columns], labels, summary, options.hyper, full)
    return training.defaults.least_dof


def summary_for_slopes(training: Training) -> ColumnSummary:
    """A slope's prior is in units of its column's scale, which must take in a skewed column's tail.

    The scale grows with the number of columns, so that the prior on a row's whole logit does not.
    """
    if training.defaults.summary is None:
        x, summary = training.sample.x, training.summary
        ordered, trimmed = np.sort(x, axis=0), min(1 + len(x) // 100, (len(x) - 1) // 2)
        scale = np.maximum(summary.scale, np.clip(x, ordered[trimmed], ordered[-1 - trimmed]).std(0))
        training.defaults.summary = replace(summary, scale=scale * np.sqrt(max(1, x.shape[1] / _FEW_COLUMNS)))
    return training.defaults.summary

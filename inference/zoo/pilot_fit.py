"""What a default regression learns of its table before the fit: its starts, its ties, and how wide a background."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from inlier.inference.zoo.modes import posterior_of, rough_mode
from inlier.inference.zoo.rival_modes import outlier_proba, stand_apart
from inlier.models.aliases import Array
from inlier.models.data import Data
from inlier.models.families.base import Box
from inlier.models.families.linear import with_noise
from inlier.models.families.pilot_lines import Pilot, learn_pilot
from inlier.models.families.student_response import StudentResponse
from inlier.models.priors.column_summary import ColumnSummary, with_wide_box
from inlier.models.priors.hyperparameters import Hyperparameters
from inlier.models.priors.ties import allowing_for_ties
from inlier.models.processes.coin import Coin
from inlier.models.story import Story

_FEW_FLAGS = 0.03
_PLAINLY_WILD = 0.9999


def survey_regression(x: Array, y: Array, summary: ColumnSummary, marks_a_gap: Array) -> tuple[ColumnSummary, Pilot]:
    pilot = learn_pilot(x, y, summary, marks_a_gap)
    if pilot.prior_rows_per_row:
        summary = with_noise(summary, y, pilot.lines[0, -1] * summary.scale[-1])
    resolution, summary = summary.resolution[-1], allowing_for_ties(summary, np.column_stack([x, y]))
    # The prior holds up the response's scale. A floor from its own spread would swamp a close fit.
    summary.resolution[-1] = min(summary.resolution[-1], resolution)
    tails, _ = _rough_fit(x, y, summary, pilot)
    if stand_apart(tails):
        return summary, pilot
    summary = with_wide_box(summary, np.column_stack([x, y]), [-1])
    if (tails > 0.5).mean() > _FEW_FLAGS and not pilot.prior_rows_per_row:
        tails, errors = _rough_fit(x, y, summary, pilot)
        if (tails > 0.5).mean() > _FEW_FLAGS and not stand_apart(tails):
            # The flagged rows are the foot of a long slope of errors, and the scale has shrunk onto its top.
            noise = summary.noise.copy()
            noise[-1] = max(noise[-1], np.quantile(np.abs(errors[tails < _PLAINLY_WILD]), 0.9) / ndtri(0.95))
            return replace(summary, noise=noise), pilot._replace(prior_rows_per_row=1.0)
    return summary, pilot


def _rough_fit(x: Array, y: Array, summary: ColumnSummary, pilot: Pilot) -> tuple[Array, Array]:
    """Each row's outlier probability and error, at the highest mode."""
    hyper = Hyperparameters("weak", tolerant=True)
    response = StudentResponse(summary, Box(summary.lower[-1], summary.upper[-1]), hyper, len(y), pilot)
    story = Story((response,), rows=Coin("labels", hyper.rate("rate", {})))
    params = rough_mode(posterior_of(story, Data(x, y)), Data(x, y), np.random.default_rng(0))
    return outlier_proba(story, params, Data(x, y)), y - response.mean(params, x)

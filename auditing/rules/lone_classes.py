"""The rule that a class has several rows. A lone label is a slip, or else a rare class."""

import numpy as np

from inlier.auditing.core.settings import SETTINGS
from inlier.models.aliases import Array


def log_ratio_of_a_slip(fit: Array) -> Array:
    """`fit` is the row's probability under the learned class that suits it best.

    For a row of a rare class it is uniform. For a slip it is that too, or else rises from a good fit to a perfect one.
    """
    width, share = 1 - SETTINGS.good_fit, SETTINGS.slips_that_fit
    return np.log(1 - share + share * 2 * np.clip(fit - SETTINGS.good_fit, 0, width) / width**2)

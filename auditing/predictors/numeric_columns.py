"""What one numeric column looks like by itself: its spikes, its rounding, and the scale to model it on."""

from dataclasses import dataclass

import numpy as np

from inlier.auditing.predictors.warping import Warp, normalising_warp
from inlier.models.aliases import Array

_SPIKE_SHARE, _LEAST_SPIKE, _OVER_NEIGHBOURS = 0.08, 5, 3.0
"""A spike holds enough to distort a smooth density, and towers over its neighbours, unlike the mode of a count."""
_OVER_THE_REST = 20
_LEAST_SMOOTH = 10


@dataclass(frozen=True)
class NumericColumn:
    spikes: Array
    """Values that far more cells share than their neighbours do, such as honest zeros."""
    resolution: float
    warp: Warp
    """Makes the values outside the spikes about standard normal."""

    @classmethod
    def of(cls, cells: Array) -> "NumericColumn":
        values = cells[~np.isnan(cells)]
        distinct, counts = np.unique(values, return_counts=True)
        gaps = np.diff(distinct)
        beside = np.maximum(np.append(counts[1:], 0), np.append(0, counts[:-1]))
        is_common = counts >= max(_SPIKE_SHARE * len(values), _LEAST_SPIKE)
        is_spike = is_common & (counts >= _OVER_NEIGHBOURS * beside)
        if (~is_common).sum() >= _LEAST_SMOOTH:  # Two floors of an assay may lie side by side.
            is_spike |= is_common & (counts >= _OVER_THE_REST * counts[~is_common].max())
        elif len(distinct) <= _LEAST_SMOOTH:  # The rest of a short scale needs its common steps for a shape.
            is_spike &= counts == counts.max()
        smooth = values[~np.isin(values, distinct[is_spike])]
        if len(smooth) < _LEAST_SMOOTH:  # Too few to have a shape, so they can be measured only against the spikes.
            smooth = np.append(smooth, distinct[is_spike])
        # The gaps that well-filled neighbours keep. A few stray decimals do not make a column of integers finer.
        filled = np.minimum(counts[1:], counts[:-1])
        resolution = float(np.quantile(gaps, 0.25, weights=filled, method="inverted_cdf")) if len(gaps) else 1.0
        return cls(distinct[is_spike], resolution, normalising_warp(smooth))

    def spike_codes(self, x: Array) -> Array:
        """Which spike each value is at, or −1."""
        return np.where(np.isin(x, self.spikes), np.searchsorted(self.spikes, x), -1)

"""The model of one series, and its priors.

    value = level + season + cycle + regressors + noise + the events that cover it

The level has a slope, and both wander. The cycle is a damped oscillator in continuous time, which is an AR(1) when it
is damped heavily. Those parts decide the best linear forecast of each value from the earlier ones. The forecast's
errors are independent Student-t, times a known `spread`. With infinite degrees of freedom and an even spread, this is
the usual Gaussian structural model.

At each value three coins are flipped, and the first to land tails starts an event: a spike, a burst or a shift.
"""

from typing import Any, NamedTuple

import numpy as np

from inlier.models.aliases import Array

SHARES = {"slope_share": 8.0, "level_share": 6.0, "cycle_share": 2.0, "season_share": 3.0}
"""Each is a uniform variable to this power, so that it can vanish. Of one step's variance the slope takes its share,
then the season, the level and the cycle take theirs of what is left, and the rest is noise."""
LOG_NORMALS = {
    "slope_size": (-4.0, 3.5),
    "cycle_frequency": (-0.7, 1.0),
    "cycle_damping": (0.0, 1.2),
    "season_size": (1.0, 2.0),
}
"""The mean and sd of the log. The sizes are the sds of the first slope and the first pattern, in units of `scale`."""
SHAPES = (
    *("slope_share", "level_share", "cycle_share", "cycle_frequency", "cycle_damping", "slope_size"),
    *("season_share", "season_size"),
)
"""What the forecast's weights depend on. The last two are used only with a season."""
FIRST_LEVEL_SD = 1000.0
TAIL_POWER, HEAVIEST_TAIL = 3.0, 0.5
"""`tail`, which is 1 / degrees of freedom, is the heaviest times a uniform variable to this power."""

RATES = {"spike_rate": (0.5, 60.0), "burst_rate": (1.0, 1000.0), "shift_rate": (1.0, 250.0)}
"""Beta priors, in the order in which the coins are flipped."""
LONGEST_BURST, BURST_GOES_ON = 32, 0.8
SHIFT = LONGEST_BURST + 1
"""An event is known by its length: 0 for none, 1 for a spike, more for a burst, and this for a shift."""
BURST_LENGTHS = BURST_GOES_ON ** np.arange(LONGEST_BURST - 1.0)
BURST_LENGTHS /= BURST_LENGTHS.sum()
"""The chance of each length from 2."""
CLEAR_ERROR, CLEAR_SHIFT = 5.0, 1.5
"""An event's size, over this many times the spread, has the density `size_density`. Many values bear out a shift, so
a smaller one stands clear."""


class Observed(NamedTuple):
    """A series as the model takes it: in order, with nothing missing, in units of a forecast's usual error."""

    values: Array
    gaps: Array
    """The time since the value before, in usual steps. The first is 0."""
    design: Array
    """A row for each value: an indicator for each phase of the season, then regressors with standard normal priors."""
    phases: int
    spread: Array
    scale_weight: float
    """`scale`² is inverse gamma, with this for both its parameters."""
    least_noise: float
    """A variance that the noise has besides its share, in units of `scale`²."""

    @property
    def shapes(self) -> tuple[str, ...]:
        return SHAPES if self.phases else SHAPES[:-2]


def size_density(ratio: Any) -> Any:
    """It vanishes at 0, since an event stands clear of the noise, and has a Cauchy's tails, to reach any wild value."""
    return 1.5 / np.pi * ratio**4 / (1 + ratio**6)

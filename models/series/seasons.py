"""Long seasons as a few regressors, so that their cost does not grow with their length.

A short season has a state for each phase. A longer one is predicted from the other cycles, and the model learns how far
to trust that pattern. If the cycles are too few for that, or the times uneven, it is a few sine waves.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import convolve1d, gaussian_filter1d

from inlier.models.aliases import Array

MOST_PHASES = 13
_NEIGHBOURS = 8
"""A pattern averages this many cycles on either side."""
_LEAST_CYCLES, _HARMONICS, _CLIP = 3, 4, 4.5


class Seasons(NamedTuple):
    """Lengths are in usual steps, and times count those from the first value."""

    phases: int
    waves: Array
    """The lengths of the sine waves."""
    patterns: Array
    """A row for each, over every whole step up to a cycle past the last value."""
    pattern_lengths: Array

    @classmethod
    def learn(cls, times: Array, values: Array, lengths: tuple[float, ...]) -> "Seasons":
        on_grid = bool((np.abs(times - times.round()) < 0.2).all()) and times[-1] < 10 * len(times)
        phases, waves, patterns, pattern_lengths, shorter = 0, [], [], [], None
        steps = np.full(round(times[-1] + 2 * max(lengths)) + 2 if on_grid and lengths else 0, np.nan)
        if len(steps):
            steps[times.round().astype(int)] = values
            steps = np.diff(steps, prepend=np.nan)
        for length in sorted(lengths):
            in_state = on_grid and not phases and length % 1 == 0 and length <= MOST_PHASES
            if in_state:
                phases = int(length)
            if on_grid and len(times) >= _LEAST_CYCLES * length:
                # Nearer cycles of the shorter season would bring a value into its own pattern.
                known = shorter[1] if shorter and length > 2 * _NEIGHBOURS * shorter[0] else 0.0
                usual = usual_steps(steps - known, length)
                shorter = length, usual + known
                if not in_state:
                    patterns += [usual.cumsum(), gaussian_filter1d(usual, length / 50).cumsum()]
                    pattern_lengths += [length, length]
            elif not in_state:
                waves += [length / k for k in range(1, _HARMONICS + 1) if length / k >= 2]
        return cls(
            phases, np.array(waves), np.reshape(patterns, (len(patterns), len(steps))), np.array(pattern_lengths)
        )

    def indicators(self, times: Array) -> Array:
        return (
            np.eye(self.phases)[times.round().astype(int) % self.phases] if self.phases else np.empty((len(times), 0))
        )

    def regressors(self, times: Array, last: float) -> Array:
        """After the time `last`, each pattern repeats its next cycle."""
        angles, columns = 2 * np.pi * times[:, None] / self.waves, []
        for pattern, length in zip(self.patterns, self.pattern_lengths, strict=True):
            repeated = np.where(times > last, last + (times - last) % length, times)
            columns.append(np.interp(repeated, np.arange(len(pattern)), pattern))
        return np.column_stack([np.sin(angles), np.cos(angles), *columns])


def usual_steps(steps: Array, length: float) -> Array:
    """The mean step at the same phase of the nearby cycles, never of its own.

    Steps are averaged, and not values, since cycles lie at different levels. They are clipped, so no event echoes.
    """
    cycle, phase = (part.astype(int) for part in np.divmod(np.arange(len(steps)), length))
    table = np.ma.masked_all((cycle[-1] + 1, phase.max() + 1))
    table[cycle, phase] = np.ma.masked_invalid(steps)
    middle = np.ma.median(table, axis=0)
    distance = np.abs(table - middle)
    least = np.median(distance.compressed()[distance.compressed() > 0]) if distance.any() else 0.0
    reach = _CLIP * np.maximum(np.ma.median(distance, axis=0), least)
    clipped = np.ma.filled(middle + np.ma.clip(table - middle, -reach, reach), 0.0)
    others = 1.0 * (np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1) != 0)
    total, count = (convolve1d(part, others, axis=0, mode="constant") for part in (clipped, 1.0 * ~table.mask))
    usual = total / np.maximum(count, 1)
    return (usual - usual[:, : int(length)].mean(axis=1, keepdims=True))[cycle, phase]

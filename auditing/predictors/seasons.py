"""What repeats in a column: from one season to the next, and from one group to the next."""

import numpy as np

from inlier.auditing.predictors.trend import Course
from inlier.models.aliases import Array
from inlier.models.series.seasons import usual_steps

_SEASONS = (4, 7, 12, 24, 48, 52, 168, 365)
"""In usual steps."""


def find_patterns(course: Course) -> list[Array]:
    """The course of the seasons that the steps show, and that of the other groups. No value is in its own."""
    times, rank = np.unique(course.time, return_inverse=True)
    starts = np.diff(course.group, prepend=-1) != 0
    member, places, patterns = starts.cumsum() - 1, np.arange(len(rank)), []

    def lay_out(step: Array, length: int) -> tuple[Array, Array]:
        """The groups end to end, each on whole cycles: the places of the values, and the steps between them."""
        at = step + member * length * ((step.max() + 1) // length + 1)
        values = np.full(at[-1] + 1, np.nan)
        values[at] = course.values
        return at, np.diff(values, prepend=np.nan)

    def is_dense(step: Array) -> bool:
        return (member[-1] + 1) * step.max() < 4 * len(step) and (np.diff(step)[~starts[1:]] > 0).all()

    if is_dense(step := np.diff(times, prepend=times[0]).round().cumsum().astype(int)[rank]):
        steps = lay_out(step, 1)[1]
        signs = np.nan_to_num(np.sign(steps - np.nanmedian(steps)))
        lengths = [length for length in _SEASONS if 3 * length <= step.max() + 1]
        for length in lengths:  # A season shows in steps that go the same way as those a cycle before.
            if signs[length:] @ signs[:-length] > max(2 * np.sqrt(signs @ signs), 0.05 * signs @ signs):
                at, steps = lay_out(step, length)
                patterns.append(usual_steps(steps, length).cumsum()[at])
    # Each group is one cycle of a season: by the times if they share those, and else visit by visit.
    if member[-1] >= 2 and is_dense(step := rank if is_dense(rank) else places - places[starts][member]):
        at, steps = lay_out(step, step.max() + 2)
        patterns.append(usual_steps(steps, step.max() + 2).cumsum()[at])
    return patterns

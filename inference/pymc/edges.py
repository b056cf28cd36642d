"""Tell an optimum at the edge of a parameter's range from a spike, where the density has no bound."""

import numpy as np

from inlier.inference.optimize.curvature import evaluate
from inlier.inference.optimize.maximise import Mode
from inlier.inference.pymc.flat_model import FlatModel
from inlier.models.aliases import Array, Objective


def at_edge(flat: FlatModel, point: Array) -> Array:
    """The coordinates so far out that going further no longer changes their variable."""
    edge = flat.is_bounded & (np.abs(point) > 10)
    if edge.any():
        values = flat.constrain(point)
        for axis in np.flatnonzero(edge):
            further = point.copy()
            further[axis] += np.sign(point[axis])
            pairs = zip(values, flat.constrain(further), strict=True)
            edge[axis] = all(np.allclose(before, after, rtol=1e-6, atol=1e-5) for before, after in pairs)
    return edge


def in_spike(flat: FlatModel, objective: Objective, mode: Mode) -> bool:
    """A scale can shrink to the rounding error of the values that it describes, and the optimiser then stops there."""
    if not (edge := at_edge(flat, mode.point)).any():
        return False
    further = mode.point + np.sign(mode.point) * edge
    rounded = mode.point * (1 + 1e-13 * np.random.default_rng(0).uniform(-1, 1, edge.size))
    return evaluate(objective, further)[0] > mode.value + 0.1 or evaluate(objective, rounded)[0] < mode.value - 1

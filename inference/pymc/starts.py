"""Starting points for any PyMC model.

Far from the data every entry looks like an outlier and the likelihood is a plateau. The inlier component alone
has no plateau, so it is fitted first: to all rows, to the half that it explains best, and to small random subsets,
some of which will be clean. Each of those fits is then followed uphill with the coins back in.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from inlier.inference.optimize.lbfgs import Ascent, Position
from inlier.inference.optimize.maximise import maximise, rescaling
from inlier.inference.progress import steps
from inlier.inference.pymc.compiling import GraphObjective
from inlier.inference.pymc.edges import at_edge, in_spike
from inlier.inference.pymc.flat_model import FlatModel
from inlier.models.aliases import Array, Objective

N_SUBSETS = 12
N_JITTERED = 3
_SAME_PLACE = 0.05
"""In log density: two ends are one if they and the way between them are this level."""
_MANY_ROWS, _MANY_PARAMETERS = 10_000, 30
"""Past these a climb is dear, or a subset seldom clean, and a third of the subsets are tried."""
_LEVEL = 0.1
_HOPELESS = 20.0
"""In log density, below a mode that is known."""


class Starts(NamedTuple):
    points: list[Array]
    basis: Array | None = None
    """One in which the density is about round."""


def robust_starts(flat: FlatModel, density: GraphObjective, rng: np.random.Generator, shown: bool) -> Starts:
    """`density` is from `flat.density`, and searchable. A model without coins gets jittered initial points."""
    initial = flat.initial_point
    if not flat.observations:
        return Starts([initial, *(initial + rng.uniform(-1, 1, (N_JITTERED, initial.size)))])

    def inliers_alone(chosen: list[Array]) -> Objective:
        # A subset weighs as much as the whole table, or else the prior would keep it from the data.
        weights = (rows * (rows.size / max(rows.sum(), 1)) for rows in chosen)
        return replace(density, settings=(np.array(True), *weights))

    def climb(objective: Objective, start: Array, max_iter: int, basis: Array | None = None) -> Position:
        basis = np.ones(start.size) if basis is None else basis
        ascent = Ascent(objective, Position.at(objective, start), basis, initial, 1e-4)
        if np.isfinite(ascent.here.value):
            ascent.run(max_iter)
        return ascent.here

    lengths = [len(weights) for weights in density.settings[1:]]
    overall = maximise(inliers_alone([np.ones(n, dtype=bool) for n in lengths]), initial, max_iter=100, tolerance=1e-4)
    better_half = inliers_alone([scores >= np.median(scores) for scores in density.outputs(overall.point)[2:]])
    plain_starts = [initial, overall.point, climb(better_half, overall.point, 30).point]
    ends = sorted((climb(density, start, 60) for start in plain_starts), key=lambda end: -end.value)
    first = maximise(density, ends[0].point, max_iter=500, tolerance=1e-7)
    level = np.abs(Position.at(density, first.point).gradient[flat.is_bounded]).max(initial=0) < _LEVEL
    # Beside a spike every true mode is low, and its curvature describes nothing.
    regular = np.isfinite(first.value) and (first.converged or level) and not in_spike(flat, density, first)
    basis = rescaling(density, first.point) if regular else None  # The curvature there makes other climbs short.

    subsets = [
        _subsets(length, 1 if observation.is_one_inlier else max(min(2 * initial.size, length // 2), 2), rng)
        for observation, length in zip(flat.observations, lengths, strict=True)
    ]
    ends = [Position.at(density, first.point), *(climb(density, end.point, 40, basis) for end in ends[1:])]
    if not regular and (closed := at_edge(flat, first.point)).any():
        # Outliers can drown random effects, and no climb leaves the neck of their funnel. So hold their scale open.
        reopened = climb(density, np.where(closed, initial, first.point), 100, 1.0 * ~closed)
        ends.append(climb(density, reopened.point, 60))
    is_large = sum(lengths) > _MANY_ROWS or initial.size > _MANY_PARAMETERS
    tried = list(zip(*subsets, strict=True))[: N_SUBSETS // 3 if is_large else None]
    for chosen in steps(tried, "Searching for modes", shown):
        fitted = climb(inliers_alone(list(chosen)), first.point if regular else overall.point, 15, basis)
        ends.append(climb(density, fitted.point, 60, basis))
    hopeful = [end for end in ends if not regular or end.value > first.value - _HOPELESS]
    return Starts(_distinct(density, hopeful), basis)


def _distinct(density: Objective, ends: list[Position]) -> list[Array]:
    def same(one: Position, other: Position) -> bool:
        if not one.value - other.value < _SAME_PLACE:
            return False
        # Off centre, since symmetry may put a third mode midway.
        between = Position.at(density, one.point + 0.38 * (other.point - one.point))
        return between.value > other.value - _SAME_PLACE and abs(between.value - one.value) < _SAME_PLACE

    kept: list[Position] = []
    for end in sorted(ends, key=lambda end: -end.value):
        if not any(same(higher, end) for higher in kept):
            kept.append(end)
    return [end.point for end in kept]


def _subsets(length: int, size: int, rng: np.random.Generator) -> Array:
    """Masks of shape (N_SUBSETS, length), which use every row once before they use any again."""
    masks = np.zeros((N_SUBSETS, length), dtype=bool)
    if length:
        order = np.concatenate([rng.permutation(length) for _ in range(N_SUBSETS * size // length + 1)])
        np.put_along_axis(masks, order[: N_SUBSETS * size].reshape(N_SUBSETS, size), True, axis=1)
    return masks

"""Starting points for any PyMC model.

Far from the data every entry looks like an outlier and the likelihood is a plateau. The inlier component alone
has no plateau, so it is fitted first: to all rows, to the half that it explains best, and to small random subsets,
some of which will be clean.
"""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from inlier.inference.optimize.maximise import maximise
from inlier.inference.pymc.flat_model import FlatModel, Observation
from inlier.models.aliases import Array, Tensor
from inlier.models.distributions.contaminated import ContaminatedRV

N_SUBSETS = 12
N_JITTERED = 3


def robust_starts(flat: FlatModel, rng: np.random.Generator) -> list[Array]:
    """The model's initial point, then fits of its inlier components, or jittered copies if it has none."""
    initial = flat.initial_point
    if not flat.observations:
        return [initial, *(initial + rng.uniform(-1, 1, (N_JITTERED, initial.size)))]

    model = flat.model
    row_logps = [_inlier_logp_by_row(observation) for observation in flat.observations]
    weights = [pt.dvector() for _ in row_logps]
    spoiled = {rv for observation in flat.observations for rv in observation.rvs}
    others = [term for term in model.basic_RVs + model.potentials if term not in spoiled]
    weighted = sum((weight * logp).sum() for weight, logp in zip(weights, row_logps, strict=True))
    objective = flat.objective(weighted + (model.logp(others) if others else 0), weights)

    def fit_rows(chosen: list[Array], start: Array) -> Array:
        # A subset weighs as much as the whole table, or else the prior would keep it from the data.
        fixed = tuple(rows * (rows.size / max(rows.sum(), 1)) for rows in chosen)
        return maximise(replace(objective, fixed=fixed), start, max_iter=100, tolerance=1e-6).point

    score_rows = flat.function(row_logps)
    lengths = [len(scores) for scores in score_rows(initial)]
    overall = fit_rows([np.ones(length, dtype=bool) for length in lengths], initial)
    better_half = fit_rows([scores >= np.median(scores) for scores in score_rows(overall)], overall)
    subsets = [
        _subsets(length, 1 if observation.is_one_inlier else max(min(initial.size, length // 2), 2), rng)
        for observation, length in zip(flat.observations, lengths, strict=True)
    ]
    return [initial, overall, better_half, *(fit_rows(list(chosen), overall) for chosen in zip(*subsets, strict=True))]


def _inlier_logp_by_row(observation: Observation) -> Tensor:
    inlier = observation.dist
    while isinstance(inlier.owner.op, ContaminatedRV):
        inlier = inlier.owner.inputs[1]
    logp = pt.atleast_1d(pm.logp(inlier, observation.value, warn_rvs=False))
    # Entries that the inlier component cannot produce are outliers for certain, and have no say here.
    logp = pt.where(pt.isinf(logp), 0.0, logp)
    row_axis = observation.dist.ndim - observation.dist.owner.op.ndim_supp if observation.is_one_inlier else 0
    return logp.sum(axis=[axis for axis in range(logp.ndim) if axis != row_axis])


def _subsets(length: int, size: int, rng: np.random.Generator) -> Array:
    """Masks of shape (N_SUBSETS, length), which use every row once before they use any again."""
    masks = np.zeros((N_SUBSETS, length), dtype=bool)
    if length:
        order = np.concatenate([rng.permutation(length) for _ in range(N_SUBSETS * size // length + 1)])
        np.put_along_axis(masks, order[: N_SUBSETS * size].reshape(N_SUBSETS, size), True, axis=1)
    return masks

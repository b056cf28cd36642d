"""The judge's priors. Each pulls it towards the user's model: a line with normal errors of one spread."""

import numpy as np

from inlier.models.aliases import Array
from inlier.models.judge.noise import ErrorShape
from inlier.models.judge.reading import Reading
from inlier.models.judge.terms import LINE, SPREAD_BY_COLUMNS, SPREAD_BY_FIT
from inlier.models.slips import SlipKind

USUAL_SHAPE = ErrorShape(0.0, float(np.log(0.25)), 0.0)
SHAPE_SDS = ErrorShape(0.3, 0.6, 0.5)
_USUAL_BEND = 0.15
"""Of a whole block of the location's terms, in sds of the errors."""
_USUAL_SPREAD_SDS = {SPREAD_BY_FIT: 0.125, SPREAD_BY_COLUMNS: 0.1}
_OFFSET_SD = 8.0
"""In sds of the errors."""


def shape_limits(reading: Reading, is_transformed: bool) -> tuple[ErrorShape, ErrorShape]:
    """A longer tail would cover wild values. Taking logs has lengthened the upper one already."""
    if reading.scale.values == "classes":  # Up to a logistic's.
        return ErrorShape(-0.5, -5.0, -0.1), ErrorShape(0.5, -1.1, 0.1)
    return ErrorShape(-1.0, -5.0, -0.5), ErrorShape(0.0, -1.0, -0.3) if is_transformed else ErrorShape(1.0, -0.6, 0.5)


def blocks_of_parameters(reading: Reading, blocks_of_terms: Array) -> Array:
    """For the location's coefficients, the groups' effects and the spread's. A grouping has a block for each column."""
    first, of_groups = SPREAD_BY_COLUMNS + 1, []
    for effects in reading.effects:
        of_groups.append(np.tile(first + np.arange(effects.shape[1]), len(effects)))
        first += effects.shape[1]
    of_location, of_spread = np.split(blocks_of_terms, [len(reading.location)])
    return np.concatenate([of_location, *of_groups, of_spread])


def usual_sds(reading: Reading, blocks: Array, error_sd: float) -> Array:
    """What each block's sd is shrunk towards."""
    sizes = np.bincount(blocks, minlength=SPREAD_BY_COLUMNS + 1)
    sds = (
        np.where(np.arange(len(sizes)) > SPREAD_BY_COLUMNS, 0.5, _USUAL_BEND / np.sqrt(np.maximum(sizes, 1))) * error_sd
    )
    sds[list(_USUAL_SPREAD_SDS)] = list(_USUAL_SPREAD_SDS.values())
    return sds


def typical_spread(reading: Reading, extra_variance: Array) -> float:
    return float(np.sqrt(np.exp(2 * reading.spread[0]) + np.median(extra_variance)))


def normal_priors(reading: Reading, blocks: Array, error_sd: float) -> tuple[Array, Array]:
    """The means and sds for the parameters of `blocks`, the errors' shape, and the offset if there is one."""
    scale, at_spread = reading.scale, len(blocks) - len(reading.spread)
    # A rare level may lie any number of sds from the rest. Classes that a line separates need a limit.
    means, sds = (
        np.zeros(len(blocks)),
        np.where(blocks == LINE, 5.0 if scale.is_discrete else 1e3, reading.prior_sds[blocks]),
    )
    # Two classes cannot tell the scale of their latent value.
    means[at_spread], sds[at_spread] = np.log(scale.noise), 0.01 if len(scale.cuts) == 1 else 1.5
    offsets = [_OFFSET_SD * error_sd for slip in reading.slips if slip.kind == SlipKind.OFFSET]
    return np.concatenate([means, USUAL_SHAPE, np.zeros(len(offsets))]), np.concatenate([sds, SHAPE_SDS, offsets])

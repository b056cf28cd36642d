"""A multivariate normal row, some of whose cells are replaced by draws from a box."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from inlier.models.aliases import Array, Tensor
from inlier.models.log_space import LOG_2PI


def spoiled_normal(
    mean: Tensor, covariance: Tensor, box: Any, present: Array, tails: Tensor, patterns: Array | None
) -> Tensor:
    """`tails` holds each cell's coin, or each column's rate if the density is to sum over `patterns` of kept cells.

    Missing cells are left out of the density.
    """
    side = present.shape[1]

    def dist(mean: Tensor, covariance: Tensor, present: Tensor, tails: Tensor, size: Tensor) -> Tensor:
        zeros = pt.zeros_like(present)
        good = pm.MvNormal.dist(mean + zeros, covariance, size=size)
        return pt.where(pm.Bernoulli.dist(tails + zeros), pm.Uniform.dist(box.lower + zeros, box.upper), good)

    def given_coins(value: Tensor, mean: Tensor, covariance: Tensor, present: Tensor, tails: Tensor) -> Tensor:
        spoiled = (present * tails * box.log_density).sum(-1)
        return spoiled + _marginal_logp(value - mean, covariance, present * (1 - tails))

    def over_patterns(value: Tensor, mean: Tensor, covariance: Tensor, present: Tensor, rate: Tensor) -> Tensor:
        kept: Any = patterns
        present, rate = present[..., None, :], rate[..., None, :]
        # A missing cell has no coin: it is dropped from every pattern that counts.
        log_heads = pt.where(present, pt.log1p(-rate), -np.inf)
        log_tails = pt.where(present, pt.log(rate) + box.log_density, 0.0)
        normal = _marginal_logp((value - mean)[..., None, :], covariance[..., None, :, :], kept)
        return pt.logsumexp(normal + pt.where(kept, log_heads, log_tails).sum(-1), axis=-1)

    return pm.CustomDist.dist(
        mean,
        covariance,
        present.astype(float),
        pt.as_tensor(tails).astype("float64") * np.ones(side),
        dist=dist,
        logp=given_coins if patterns is None else over_patterns,
        signature="(k),(k,k),(k),(k)->(k)",
        class_name="SpoiledMvNormal",
    )


def _marginal_logp(residuals: Tensor, covariance: Tensor, kept: Tensor) -> Tensor:
    """Each cell that is not kept becomes an independent standard normal at 0, and its constant is left out."""
    both = kept[..., None] * kept[..., None, :]
    factor = pt.linalg.cholesky(covariance * both + pt.eye(covariance.shape[-1]) * (1 - both))
    whitened = (pt.linalg.inv(factor) * (residuals * kept)[..., None, :]).sum(-1)
    log_det = pt.log(pt.diagonal(factor, axis1=-2, axis2=-1)).sum(-1)
    return -0.5 * ((whitened**2).sum(-1) + kept.sum(-1) * LOG_2PI) - log_det

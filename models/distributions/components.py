"""The few distributions that inlier needs and PyMC lacks."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from inlier.models.aliases import Array, Tensor
from inlier.models.log_space import LOG_2PI


def _unbounded(draw: Any, name: str, lower: Any, upper: Any, log_density: Any, **kwargs: Any) -> Tensor:
    """Draws from the box, but keeps the box's density outside it: a wild value is an outlier, not impossible."""

    def logp(value: Tensor, lower: Tensor, upper: Tensor, log_density: Tensor) -> Tensor:
        return log_density + pt.zeros_like(value[..., 0] if "signature" in kwargs else value, dtype="float64")

    def dist(lower: Tensor, upper: Tensor, log_density: Tensor, size: Tensor) -> Tensor:
        if "signature" not in kwargs:
            return draw.dist(lower, upper, size=size)
        batch = pt.zeros_like(log_density) if pm.distributions.shape_utils.rv_size_is_none(size) else pt.zeros(size)
        return draw.dist(lower + batch[..., None], upper)

    return pm.CustomDist.dist(lower, upper, log_density, dist=dist, logp=logp, class_name=name, **kwargs)


def uniform_background(lower: Any, upper: Any) -> Tensor:
    return _unbounded(pm.Uniform, "Background", lower, upper, -np.log(upper - lower))


def count_background(lowest: Array, highest: Array) -> Tensor:
    return _unbounded(pm.DiscreteUniform, "Background", lowest, highest, -np.log(highest - lowest + 1))


def wide_counts(scale: Any, *, signed: bool = False) -> Tensor:
    """Counts with P(K ≥ k) = (1 + k / scale)⁻², a tail that no slip outruns. If signed, half are mirrored below 0."""

    def dist(scale: Tensor, size: Tensor) -> Tensor:
        counts = pt.floor(scale * (pm.Uniform.dist(size=size) ** -0.5 - 1)).astype("int64")
        return pt.where(pm.Bernoulli.dist(0.5, size=size), counts, -1 - counts) if signed else counts

    def logp(value: Tensor, scale: Tensor) -> Tensor:
        at = pt.where(value < 0, -1 - value, value) + scale
        mass = 2 * pt.log(scale / (at * (at + 1))) + pt.log(2 * at + 1)
        return mass - np.log(2) if signed else pt.where(value < 0, -np.inf, mass)

    def logcdf(value: Tensor, scale: Tensor) -> Tensor:
        whole = pt.floor(value)
        beyond = (scale / (scale + pt.where(whole < 0, -1 - whole, whole + 1))) ** 2
        if signed:
            return pt.where(whole < 0, pt.log(beyond / 2), pt.log1p(-beyond / 2))
        return pt.where(whole < 0, -np.inf, pt.log1p(-beyond))

    def support_point(rv: Tensor, size: Tensor, scale: Tensor) -> Tensor:
        # Not from `rv`: a censored density uses this point, and must hold no random draw.
        return pt.zeros(scale.shape if pm.distributions.shape_utils.rv_size_is_none(size) else size, dtype="int64")

    name = "WideIntegers" if signed else "WideCounts"
    scale = pt.as_tensor(scale, dtype="float64")
    return pm.CustomDist.dist(scale, dist=dist, logp=logp, logcdf=logcdf, support_point=support_point, class_name=name)


def far_counts(least: float) -> Tensor:
    """Counts from `least` on, with P(K ≥ k) = least / k."""

    def dist(least: Tensor, size: Tensor) -> Tensor:
        return pt.floor(least / pm.Uniform.dist(size=size)).astype("int64")

    def logp(value: Tensor, least: Tensor) -> Tensor:
        at = pt.maximum(value, least)
        return pt.where(value < least, -np.inf, pt.log(least / (at * (at + 1))))

    return pm.CustomDist.dist(np.float64(np.ceil(least)), dist=dist, logp=logp, class_name="FarCounts")


def box_background(lower: Array, upper: Array, present: Array) -> Tensor:
    """One draw a row. Its density is over the cells that are present."""
    log_density = present @ -np.log(upper - lower)
    return _unbounded(pm.Uniform, "Background", lower, upper, log_density, signature="(k),(k),()->(k)")


def normal_with_gaps(mean: Tensor, covariance: Tensor, present: Array) -> Tensor:
    """A multivariate normal a row, whose density is the marginal of the cells that are present."""
    if present.all():
        return pm.MvNormal.dist(mean, covariance)

    def dist(mean: Tensor, covariance: Tensor, present: Tensor, size: Tensor) -> Tensor:
        return pm.MvNormal.dist(mean + pt.zeros_like(present), covariance, size=size)

    def logp(value: Tensor, mean: Tensor, covariance: Tensor, present: Tensor) -> Tensor:
        # A missing cell becomes an independent standard normal at 0, whose known density is then taken back out.
        masked = covariance * present[..., None] * present[..., None, :] + pt.eye(side) * (1 - present[..., None])
        filled = pm.logp(pm.MvNormal.dist(np.zeros(side), masked), (value - mean) * present)
        return filled + (1 - present).sum(-1) * LOG_2PI / 2

    side = present.shape[1]
    arguments = mean, covariance, present.astype(float)
    return pm.CustomDist.dist(*arguments, dist=dist, logp=logp, signature="(k),(k,k),(k)->(k)", class_name="MvNormal")


def student_with_gaps(dof: Tensor, mean: Tensor, scale: Tensor, present: Array) -> Tensor:
    """The same for a multivariate t, whose marginals keep its degrees of freedom."""

    def dist(dof: Tensor, mean: Tensor, scale: Tensor, present: Tensor, size: Tensor) -> Tensor:
        centred = pm.MvNormal.dist(pt.zeros_like(mean + present), scale, size=size)
        return mean + centred * pt.sqrt(dof / pm.ChiSquared.dist(dof, size=centred.shape[:-1]))[..., None]

    def logp(value: Tensor, dof: Tensor, mean: Tensor, scale: Tensor, present: Tensor) -> Tensor:
        masked = scale * present[..., None] * present[..., None, :] + pt.eye(side) * (1 - present[..., None])
        factor, count = pt.linalg.cholesky(masked), present.sum(-1)
        squares = (pt.linalg.solve_triangular(factor, (value - mean) * present, lower=True, b_ndim=1) ** 2).sum(-1)
        constant = pt.gammaln((dof + count) / 2) - pt.gammaln(dof / 2) - count / 2 * pt.log(dof * np.pi)
        log_root = pt.log(pt.diagonal(factor, axis1=-2, axis2=-1)).sum(-1)
        return constant - log_root - (dof + count) / 2 * pt.log1p(squares / dof)

    side = present.shape[1]
    arguments = dof, mean, scale, present.astype(float)
    signature = "(),(k),(k,k),(k)->(k)"
    return pm.CustomDist.dist(*arguments, dist=dist, logp=logp, signature=signature, class_name="MvStudentT")


def softmax_categorical(logits: Tensor) -> Tensor:
    """`pm.Categorical(logit_p=)`, with a logp that stays finite where the probability underflows."""

    def dist(logits: Tensor, size: Tensor) -> Tensor:
        return pm.Categorical.dist(logit_p=logits, size=size)

    def logp(value: Tensor, logits: Tensor) -> Tensor:
        chosen = pt.eq(value[..., None], pt.arange(logits.shape[-1]))
        return (pt.special.log_softmax(logits, axis=-1) * chosen).sum(-1)

    return pm.CustomDist.dist(logits, dist=dist, logp=logp, signature="(c)->()", class_name="Categorical")

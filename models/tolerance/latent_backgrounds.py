"""What an outlier of a latent variable looks like. There are no data to scale it by, so it widens the prior itself."""

import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms
from pymc.distributions.truncated import TruncatedRV

from inlier.models.aliases import Tensor
from inlier.models.distributions.support import bounds_of, parts_of

_WIDENING = 5
_DOF = 4
_LOCATION_AND_SCALE = (pm.Normal, pm.StudentT, pm.Laplace, pm.Logistic, pm.Cauchy, pm.Gumbel)


def latent_background(dist: Tensor, width: float = 1.0) -> Tensor:
    op, widening = dist.owner.op, _WIDENING * width
    if isinstance(op, _LOCATION_AND_SCALE):
        *_, centre, scale = op.dist_params(dist.owner)
        return pm.StudentT.dist(_DOF, mu=centre, sigma=widening * scale)
    if isinstance(op, pm.TruncatedNormal):
        centre, scale, *_ = op.dist_params(dist.owner)
        return pm.Truncated.dist(pm.Cauchy.dist(centre, widening * scale), *bounds_of(dist))
    if isinstance(op, TruncatedRV):
        wide = latent_background(parts_of(dist)[0], width)
        if isinstance(wide.owner.op, pm.StudentT):  # Its cdf is slow, and inexact at an infinite limit.
            wide = pm.Cauchy.dist(*wide.owner.op.dist_params(wide.owner)[1:])
        return pm.Truncated.dist(wide, *bounds_of(dist))
    if isinstance(op, pm.HalfNormal):
        return pm.HalfStudentT.dist(_DOF, sigma=widening * op.dist_params(dist.owner)[-1])
    if isinstance(op, pm.MvNormal):
        centre, covariance = op.dist_params(dist.owner)
        return pm.MvStudentT.dist(_DOF, mu=centre, scale=widening**2 * covariance)
    if isinstance(op, pm.LogNormal):
        centre, scale = op.dist_params(dist.owner)
        return pm.LogNormal.dist(centre, widening * scale)
    if isinstance(op, pm.Gamma | pm.Exponential):
        *shape, scale = op.dist_params(dist.owner)
        shape = shape[0] if shape else pt.constant(1.0)
        return pm.LogNormal.dist(pt.log(shape * scale), widening * pt.sqrt(pt.log1p(1 / shape)))
    transform = transforms._default_transform(op, dist)
    if transform is transforms.logodds:
        return pm.Beta.dist(1, 1)
    if transform is transforms.simplex:
        return pm.Dirichlet.dist(pt.ones(op.dist_params(dist.owner)[0].shape[-1]))
    raise ValueError(f"there is no default background for a latent {op._print_name[0]}. Pass outlier=")

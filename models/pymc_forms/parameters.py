"""Declare a story's priors as PyMC variables."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms

from inlier.models import priors
from inlier.models.aliases import Array, Params, Tensor
from inlier.models.story import Story


class FlooredPrecision(transforms.CholeskyCovTransform):
    """Coordinates for the precision matrices whose inverse exceeds diag(floor)."""

    name = "floored"

    def __init__(self, floor: Array) -> None:
        super().__init__(len(floor))
        self.floor = np.diag(floor)

    def backward(self, value: Tensor, *inputs: Any) -> Tensor:
        return pt.linalg.inv(super().backward(value) + self.floor)

    def forward(self, value: Tensor, *inputs: Any) -> Tensor:
        return super().forward(pt.linalg.inv(value) - self.floor)

    def log_jac_det(self, value: Tensor, *inputs: Any) -> Tensor:
        return super().log_jac_det(value) + (self.n + 1) * pt.linalg.slogdet(self.backward(value))[1]


def declare_parameters(story: Story) -> Params:
    """Add the free parameters and their derived quantities to the model in context."""
    params = {name: _declare(name, prior) for name, prior in story.priors.items()}
    for name, (dims, value) in story.derived(params, pt).items():
        params[name] = pm.Deterministic(name, value, dims=dims)
    return params


def _declare(name: str, prior: priors.Prior) -> Tensor:
    dims = prior.dims
    if prior.flat:
        return pm.Flat(name, dims=dims, initval=prior.initial() * _inside(prior), default_transform=_support(prior))
    match prior:
        case priors.Normal(zero_sum=True):
            return pm.ZeroSumNormal(name, prior.sd, dims=dims)
        case priors.Normal():
            return pm.Normal(name, prior.mean, prior.sd, dims=dims)
        case priors.Beta():
            return pm.Beta(name, prior.a, prior.b, dims=dims)
        case priors.Dirichlet():
            return pm.Dirichlet(name, np.broadcast_to(prior.concentration, prior.shape), dims=dims)
        case priors.Gamma():
            return pm.Gamma(name, prior.a, prior.rate, dims=dims)
        case priors.Wishart():
            root = np.eye(prior.shape[-1]) / np.sqrt(prior.scatter)[..., None]
            return pm.Wishart(name, prior.dof, scale_chol=root, dims=dims)
    raise TypeError(f"{type(prior).__name__} has no PyMC twin.")


def _inside(prior: priors.Prior) -> float:
    """A precision starts below its ceiling, where its transform is finite."""
    return 1.0 if isinstance(prior, priors.Normal) else 0.5


def _support(prior: priors.Prior) -> Any:
    match prior:
        case priors.Normal(zero_sum=True):
            return transforms.ZeroSumTransform([-1])
        case priors.Gamma() if np.isfinite(prior.ceiling).all():
            ceiling = pt.as_tensor(prior.ceiling)
            return transforms.Interval(bounds_fn=lambda *inputs: (0.0, ceiling))
        case priors.Gamma():
            return transforms.log
        case priors.Wishart():
            return FlooredPrecision(prior.floor)
    return None

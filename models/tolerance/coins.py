"""Find the coins and one-inlier indices of any PyMC model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.censored import CensoredRV
from pymc.distributions.distribution import PartialObservedRV
from pymc.pytensorf import replace_vars_in_graphs, resolve_shapes
from pymc.variational.minibatch_rv import MinibatchRandomVariable, get_scaling

from inlier.models.aliases import Array, Tensor
from inlier.models.distributions.densities import Sides
from inlier.models.distributions.variables import CoinFlipRV, ContaminatedRV, GroupedCoinRV, OneInlierRV, SwitchRV
from inlier.models.tolerance.graphs import evaluated, with_constants_folded

type Substitute = Callable[[list[Tensor]], list[Tensor]]
"""Puts values in the place of a model's random variables."""


@dataclass(frozen=True)
class ModelVariable:
    """A variable as its author knows it. PyMC splits one that has missing entries in two."""

    name: str
    rv: Tensor
    """The free variable, or the part that was observed."""
    dist: Tensor
    """Its distribution, without what PyMC wraps around that for minibatches and missing entries."""
    value: Tensor
    """What has the distribution `dist`."""
    latent: bool
    imputed: Tensor | None = None
    present: Array | None = None
    """Of the whole variable's shape, if some of it is missing."""

    @classmethod
    def of(cls, model: pm.Model, rv: Tensor) -> "ModelVariable":
        op, name = rv.owner.op, rv.name.removesuffix("_observed")
        imputed = model.named_vars.get(f"{name}_unobserved")
        if imputed is None or name == rv.name or name not in model.named_vars:
            dist = rv.owner.inputs[0] if isinstance(op, MinibatchRandomVariable) else rv
            return cls(rv.name, rv, dist, rv, latent=rv in model.free_RVs)
        if isinstance(op, PartialObservedRV):
            dist, missing = rv.owner.inputs
            return cls(name, rv, dist, model[name], False, imputed, ~evaluated(missing))
        ones, zeros = (pt.full(resolve_shapes(part.shape), int(part is rv), part.dtype) for part in (rv, imputed))
        [present] = replace_vars_in_graphs([model[name]], {rv: ones, imputed: zeros})
        return cls(name, rv, rv, rv, False, imputed, evaluated(present).astype(bool))

    @property
    def is_split(self) -> bool:
        """Whether `dist` is of the entries that are present alone."""
        return self.present is not None and self.value is self.rv


def variables_of(model: pm.Model) -> list[ModelVariable]:
    observed = [ModelVariable.of(model, rv) for rv in model.observed_RVs]
    imputed = [variable.imputed for variable in observed]
    return observed + [ModelVariable.of(model, rv) for rv in model.free_RVs if rv not in imputed]


@dataclass(frozen=True)
class Contamination:
    """A variable that is a `CoinFlip` or a `OneInlier`."""

    variable: ModelVariable
    op: ContaminatedRV
    parameters: list[Tensor]
    """The inlier and the outlier, then the rate and the groups where there are any."""
    limits: list[Tensor]
    """Those at which it is censored, if it is."""

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def is_one_inlier(self) -> bool:
        return isinstance(self.op, OneInlierRV)

    @property
    def good(self) -> Tensor:
        """The distribution of an entry at a rate of 0, which has no allowance."""
        inlier = self.parameters[0]
        return inlier.owner.inputs[1] if isinstance(inlier.owner.op, SwitchRV) else inlier

    @property
    def groups(self) -> Tensor | None:
        return self.parameters[3] if isinstance(self.op, GroupedCoinRV) else None

    @property
    def terms(self) -> list[Tensor]:
        """The model's variables whose densities add up to that of `sides`."""
        variable = self.variable
        return [variable.rv] if variable.imputed is None or variable.is_split else [variable.rv, variable.imputed]

    def sides(self, substitute: Substitute) -> Sides:
        # PyMC takes a limit for none only if it is plainly an infinite constant.
        given = with_constants_folded(substitute([self.variable.value, *self.parameters, *self.limits]))
        value, inlier, outlier, *others = given
        if self.limits:
            inlier, outlier = (pm.Censored.dist(side, *others[-2:]) for side in (inlier, outlier))
        return Sides.of(self.op, value, inlier, outlier, *others)

    def weight(self, substitute: Substitute) -> Any:
        """What `total_size` multiplies the log-likelihood by."""
        rv = self.variable.rv
        if not isinstance(rv.owner.op, MinibatchRandomVariable):
            return 1
        return get_scaling(rv.owner.inputs[1:], substitute([rv])[0].shape)

    def rate_in(self, model: pm.Model) -> Tensor | None:
        """The model's variable for the rate, if it has one."""
        if self.is_one_inlier:
            return None
        return model.named_vars.get(f"{self.name}_rate", model.named_vars.get(self.parameters[2].name))


def contaminations_of(model: pm.Model) -> list[Contamination]:
    found = []
    for variable in variables_of(model):
        dist, limits = variable.dist, []
        if isinstance(dist.owner.op, CensoredRV) and isinstance(dist.owner.inputs[0].owner.op, CoinFlipRV):
            dist, *limits = dist.owner.inputs
        if isinstance(op := dist.owner.op, ContaminatedRV):
            parameters = dist.owner.inputs[1 : 5 if isinstance(op, GroupedCoinRV) else 4]
            found.append(Contamination(variable, op, parameters, limits))
    return found

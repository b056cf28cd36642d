"""A PyMC model as functions of one flat, unconstrained point."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_fn
from pymc.pytensorf import rvs_in_graph
from pytensor.graph.replace import clone_replace
from pytensor.xtensor.type import XTensorVariable, as_xtensor

from inlier.inference.pymc.compiling import GraphObjective, with_gradient
from inlier.models.aliases import Array, Tensor
from inlier.models.distributions.graph import batch_function, in_double_precision, quick_function, without_compiler
from inlier.models.distributions.variables import ContaminatedRV, count_groups
from inlier.models.tolerance.coins import Contamination, Substitute, contaminations_of
from inlier.models.tolerance.graphs import evaluated

_IMPOSSIBLE = -700.0


class FlatModel:
    """The model's free variables, each on its unconstrained scale, laid end to end."""

    def __init__(self, model: pm.Model) -> None:
        if discrete := [model.values_to_rvs[value].name for value in model.discrete_value_vars]:
            raise ValueError(
                f"The model has discrete free variables ({', '.join(discrete)}), and MAP, Laplace and NUTS all need "
                "gradients. Sum them out, as CoinFlip and OneInlier do, or sample the model with pm.sample."
            )
        if not model.free_RVs:
            raise ValueError("The model has no free variables, so there is nothing to fit.")
        self.model, self._logps = model, dict[tuple[Tensor, bool], Tensor]()
        self._template = self._initial_values({})
        self.initial_point = self._flatten(self._template)
        self.sizes = {rv.name: self._template[model.rvs_to_values[rv].name].size for rv in model.free_RVs}
        sizes = list(self.sizes.values())
        # For each coordinate, the name of its variable, and whether that has a restricted range.
        self.owners = np.repeat([rv.name for rv in model.free_RVs], sizes)
        self.is_bounded = np.repeat([model.rvs_to_transforms[rv] is not None for rv in model.free_RVs], sizes)

    def point(self, values: Mapping[str, Any]) -> Array:
        """The point with these values, named as variables or as in `model.initial_point()`. Others start as usual."""
        free = [rv.name for rv in self.model.free_RVs]
        if unknown := [name for name in values if name not in free and name not in self._template]:
            raise ValueError(f"initvals names {unknown}, but the model's free variables are {free}.")
        return self._flatten(self._initial_values(values))

    def logp(self, with_jacobian: Collection[str], leaving: Collection[Tensor] = ()) -> Tensor:
        """The log posterior, with the Jacobian terms of the named free variables only."""
        model = self.model
        terms = [term for term in model.basic_RVs + model.potentials if term not in leaving]
        adjusted = [term for term in terms if term.name in with_jacobian]
        plain = [term for term in terms if term not in adjusted]
        logps = [*self.logps(adjusted, jacobian=True), *self.logps(plain)]
        return sum(pt.as_tensor(logp, allow_xtensor_conversion=True).sum() for logp in logps)

    def logps(self, terms: Sequence[Tensor], *, jacobian: bool = False) -> list[Tensor]:
        """Each term's log density by entry. Each is built once, since PyMC takes a while over it."""
        keys = [(term, jacobian and self.model.rvs_to_transforms.get(term) is not None) for term in terms]
        for adjusted in False, True:
            if new := [key for key in keys if key[1] is adjusted and key not in self._logps]:
                built = self.model.logp([term for term, _ in new], jacobian=adjusted, sum=False)
                self._logps.update(zip(new, built, strict=True))
        return [self._logps[key] for key in keys]

    def density(self, with_jacobian: Collection[str], *, searchable: bool, native: bool) -> GraphObjective:
        """The log posterior and its gradient, compiled once for the search, the curvature and the sampler.

        A searchable one has settings: a switch that takes the coins out, and the weight that each observed row then
        has. It also gives each row's inlier log density.
        """
        observations, substitute = self.observations if searchable else [], self.model.replace_rvs_by_values
        logp = self.logp(with_jacobian, [term for found in observations for term in found.terms])
        inliers_alone, rows = pt.scalar(dtype="bool"), []
        settings = {inliers_alone: np.array(False)} if observations else {}
        for found in observations:
            sides = found.sides(substitute)
            rows.append(_inlier_logp_by_row(found, sides.log_p, substitute))
            weights = pt.dvector()
            settings[weights] = np.zeros(self._count_rows(found))
            with_coins = sides.logp
            logp += found.weight(substitute) * pt.where(inliers_alone, (weights * rows[-1]).sum(), with_coins.sum())
            if found.variable.dist is found.variable.rv and not found.limits:
                self._logps[found.variable.rv, False] = with_coins
        if random := rvs_in_graph([logp]):
            raise ValueError(f"The log density depends on random draws that are no part of the model: {random}.")
        outputs, point = self._of_one_point([logp, *rows])
        return with_gradient(self.model, outputs, point, settings, native=native)

    def likelihood(self, observed: Tensor, data: Sequence[Any]) -> GraphObjective:
        """One variable's log-likelihood and its gradient. Its settings are the values of these `pm.Data`."""
        inputs = {own: own.type() for own in data}
        outputs, point = self._of_one_point(clone_replace([self.model.logp([observed])], inputs))
        settings = {inputs[own]: own.get_value() for own in data}
        return with_gradient(self.model, outputs, point, settings, native=False)

    def function(self, outputs: Sequence[Tensor]) -> Callable[[Array], list[Array]]:
        """Expressions of the value variables, as one function of the point."""
        outputs, point = self._of_one_point(outputs)
        return quick_function([point], outputs)

    def batch_function(self, outputs: Sequence[Tensor]) -> Callable[[Array], list[Array]]:
        """The same for a matrix with a point in each row. Each result gains a leading axis."""
        outputs, point = self._of_one_point(outputs)
        return batch_function([point], outputs)

    @cached_property
    def constrain(self) -> Callable[[Array], list[Array]]:
        """From a point to the values of the free variables."""
        return self.function(self.model.replace_rvs_by_values(self.model.free_RVs))

    @cached_property
    def observations(self) -> list[Contamination]:
        return [found for found in contaminations_of(self.model) if not found.variable.latent]

    def _count_rows(self, found: Contamination) -> int:
        variable = found.variable
        if found.groups is not None:
            rate = self.model.replace_rvs_by_values([found.parameters[2]])[0]
            return int(self.function([count_groups(found.groups, rate)])(self.initial_point)[0])
        shape = evaluated(self.model.rvs_to_values[variable.rv]).shape
        if variable.present is not None and not variable.is_split:
            shape = variable.present.shape
        entries = shape[: len(shape) - found.op.entry_ndim] or (1,)
        return entries[-1 if found.is_one_inlier else 0]

    def _of_one_point(self, outputs: Sequence[Tensor]) -> tuple[list[Tensor], Tensor]:
        """Plain tensors, in double precision whatever `floatX` is, since the optimiser needs all those digits."""
        point, pieces, start = pt.dvector("point", shape=self.initial_point.shape), {}, 0
        for value in (self.model.rvs_to_values[rv] for rv in self.model.free_RVs):
            shape = self._template[value.name].shape
            piece = point[start : (start := start + prod(shape))].reshape(shape)
            pieces[value] = as_xtensor(piece, value.dims) if isinstance(value, XTensorVariable) else piece
        plain = [pt.as_tensor(output, allow_xtensor_conversion=True) for output in outputs]
        if any(value.dtype == "float32" for value in pieces):
            return in_double_precision(plain, pieces), point
        return clone_replace(plain, pieces, rebuild_strict=False), point

    def _initial_values(self, overrides: Mapping[Any, Any]) -> dict[str, Array]:
        with without_compiler():
            return make_initial_point_fn(model=self.model, overrides=dict(overrides))(0)

    @staticmethod
    def _flatten(values: Mapping[str, Array]) -> Array:
        return np.concatenate([np.ravel(value) for value in values.values()]).astype(float)


def _inlier_logp_by_row(found: Contamination, log_p: Tensor, substitute: Substitute) -> Tensor:
    while isinstance(found.parameters[0].owner.op, ContaminatedRV):
        found = replace(found, parameters=[found.parameters[0].owner.inputs[1], *found.parameters[1:]])
        log_p = found.sides(substitute).log_p
    # Entries that the inlier component cannot produce are outliers for certain, and pull no way here.
    log_p = pt.atleast_1d(pt.where(pt.isinf(log_p), _IMPOSSIBLE, log_p))
    row_axis = log_p.ndim - 1 if found.is_one_inlier else 0
    return log_p.sum(axis=[axis for axis in range(log_p.ndim) if axis != row_axis])

"""A PyMC model as functions of one flat, unconstrained point."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, cast

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import PartialObservedRV
from pymc.initial_point import make_initial_point_fn
from pymc.pytensorf import rewrite_pregrad
from pytensor.graph.replace import clone_replace, vectorize_graph
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.xtensor.type import XTensorVariable, as_xtensor

from inlier.models.aliases import Array, Tensor
from inlier.models.distributions.contaminated import ContaminatedRV, OneInlierRV
from inlier.models.distributions.graph import QUICK_MODE, in_double_precision, quick_function, without_compiler


@dataclass(frozen=True)
class Observation:
    """An observed `CoinFlip` or `OneInlier`. `dist` and `value` are in terms of the model's value variables."""

    name: str
    dist: Tensor
    value: Tensor
    rvs: tuple[Tensor, ...]
    """What stands for it in the model: one variable, or two where PyMC imputes missing entries."""

    @property
    def is_one_inlier(self) -> bool:
        return isinstance(self.dist.owner.op, OneInlierRV)


@dataclass(frozen=True)
class GraphObjective:
    """An `Objective` that joblib can send to another process. Any further inputs are held at `fixed`."""

    function: Callable[..., Any]
    fixed: tuple[Array, ...] = ()

    def __call__(self, point: Array) -> tuple[float, Array]:
        value, gradient = self.function(np.ascontiguousarray(point, dtype=float), *self.fixed)
        return float(value), gradient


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
        self.model = model
        self._template = self._initial_values({})
        self.initial_point = self._flatten(self._template)
        sizes = [self._template[model.rvs_to_values[rv].name].size for rv in model.free_RVs]
        # For each coordinate, the name of its variable, and whether that has a restricted range.
        self.owners = np.repeat([rv.name for rv in model.free_RVs], sizes)
        self.is_bounded = np.repeat([model.rvs_to_transforms[rv] is not None for rv in model.free_RVs], sizes)

    def point(self, values: Mapping[str, Any]) -> Array:
        """The point with these values, named as variables or as in `model.initial_point()`. Others start as usual."""
        free = [rv.name for rv in self.model.free_RVs]
        if unknown := [name for name in values if name not in free and name not in self._template]:
            raise ValueError(f"initvals names {unknown}, but the model's free variables are {free}.")
        return self._flatten(self._initial_values(values))

    def logp(self, with_jacobian: Collection[str]) -> Tensor:
        """The log posterior, with the Jacobian terms of the named free variables only."""
        model = self.model
        terms = model.basic_RVs + model.potentials
        adjusted = [term for term in terms if term.name in with_jacobian or term not in model.free_RVs]
        plain = [term for term in terms if term not in adjusted]
        return sum(model.logp(part, jacobian=jacobian) for part, jacobian in ((adjusted, True), (plain, False)) if part)

    def objective(self, logp: Tensor, extra_inputs: Sequence[Tensor] = (), *, native: bool = False) -> GraphObjective:
        """`logp` with its gradient. A native one takes seconds to compile, and is then many times faster."""
        [logp], point = self._of_one_point([logp])
        logp = rewrite_pregrad(logp)
        outputs = [logp, pt.grad(logp, point, disconnected_inputs="ignore")]
        with self.model, without_compiler():
            mode = "NUMBA" if native else QUICK_MODE
            function = pm.compile([point, *extra_inputs], outputs, mode=mode, on_unused_input="ignore")
        function.trust_input = True
        return GraphObjective(function)

    def function(self, outputs: Sequence[Tensor]) -> Callable[[Array], list[Array]]:
        """Expressions of the value variables, as one function of the point."""
        outputs, point = self._of_one_point(outputs)
        return quick_function([point], outputs)

    def batch_function(self, outputs: Sequence[Tensor]) -> Callable[[Array], list[Array]]:
        """The same for a matrix with a point in each row. Each result gains a leading axis."""
        outputs, point = self._of_one_point(outputs)
        if any(isinstance(variable, XTensorVariable) for variable in self.model.named_vars.values()):
            # A model of pymc.dims can be vectorised only once its named axes are gone.
            outputs = cast(list[Tensor], rewrite_graph(outputs, include=("lower_xtensor", "canonicalize")))
        points = pt.dmatrix("points")
        batched = vectorize_graph(outputs, {point: points})
        function = quick_function([points], batched)
        ndims = [output.ndim for output in outputs]

        def evaluate(rows: Array) -> list[Array]:
            # An output that does not depend on the point comes back without the leading axis.
            pairs = zip(function(rows), ndims, strict=True)
            return [np.broadcast_to(value, (len(rows), *value.shape[value.ndim - ndim :])) for value, ndim in pairs]

        return evaluate

    @cached_property
    def constrain(self) -> Callable[[Array], list[Array]]:
        """From a point to the values of the free variables."""
        return self.function(self.model.replace_rvs_by_values(self.model.free_RVs))

    @cached_property
    def observations(self) -> list[Observation]:
        model, found = self.model, []
        rvs: tuple[Tensor, ...]
        for rv in model.observed_RVs:
            if isinstance(rv.owner.op, PartialObservedRV):
                name = rv.name.removesuffix("_observed")
                dist, value, rvs = rv.owner.inputs[0], model[name], (rv, model[f"{name}_unobserved"])
            else:
                name, dist, value, rvs = rv.name, rv, rv, (rv,)
            if isinstance(dist.owner.op, ContaminatedRV):
                value, *inputs = model.replace_rvs_by_values([value, *dist.owner.inputs[1:]])
                found.append(Observation(name, dist.owner.op(dist.owner.inputs[0], *inputs), value, rvs))
        return found

    def _of_one_point(self, outputs: Sequence[Tensor]) -> tuple[list[Tensor], Tensor]:
        """Plain tensors, in double precision whatever `floatX` is, since the optimiser needs all those digits."""
        point, pieces, start = pt.dvector("point"), {}, 0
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

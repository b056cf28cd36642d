"""Copy a user's model, and read numbers from its graph."""

import warnings
from collections.abc import Iterable
from math import prod
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.data import MinibatchOp
from pymc.logprob.abstract import MeasurableOp
from pymc.model.transform.basic import remove_minibatched_nodes
from pymc.pytensorf import resolve_shapes
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Constant
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.replace import clone_replace, graph_replace
from pytensor.graph.traversal import ancestors, toposort
from pytensor.tensor.rewriting.basic import topo_constant_folding

from inlier.models.aliases import Array, Tensor
from inlier.models.distributions.graph import quick_function, without_compiler


def transformed(model: pm.Model, transform: Any) -> pm.Model:
    """`transform(model)`, for one of PyMC's, which refuse initial values and forget `check_bounds`."""
    bare = object.__new__(pm.Model)
    bare.__dict__.update(model.__dict__, rvs_to_initial_values={})
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Detected variables likely created by GP objects")
        result = transform(bare)
    result.check_bounds = model.check_bounds
    for rv, initval in model.rvs_to_initial_values.items():
        if initval is not None and rv.name in result.named_vars:
            result.set_initval(result[rv.name], initval)
    return result


def in_copy(tensor: Tensor, copy: pm.Model) -> Tensor:
    """An expression in a model's variables, rewritten in their namesakes in its copy."""
    own = copy.named_vars
    namesakes = {
        part: own[part.name]
        for part in ancestors([tensor], blockers=own.values())
        if own.get(part.name or "", part) is not part
        and (isinstance(part, SharedVariable) or isinstance(part.owner and part.owner.op, MeasurableOp))
    }
    return graph_replace(tensor, namesakes, strict=False) if namesakes else tensor


def with_constants_folded(tensors: list[Tensor]) -> list[Tensor]:
    graph = FunctionGraph(outputs=tensors, clone=True, copy_inputs=False)
    with without_compiler():
        topo_constant_folding.rewrite(graph)
    return list(graph.outputs)


def without_minibatches(model: pm.Model) -> pm.Model:
    values = [model.rvs_to_values[rv] for rv in model.observed_RVs]
    return transformed(model, remove_minibatched_nodes) if _minibatches(values) else model


def evaluated(tensor: Any) -> Array:
    """The present value of an expression in the data. A minibatch stands for all of its rows."""
    tensor = pt.as_tensor_variable(tensor)
    if isinstance(tensor, Constant | SharedVariable):
        return np.asarray(tensor.data if isinstance(tensor, Constant) else tensor.get_value())
    return np.asarray(quick_function([], clone_replace(tensor, _minibatches([tensor]), rebuild_strict=False))())


def on_present_data(tensor: Tensor, model: pm.Model) -> Tensor | None:
    """The same expression in the model's variables, which `pm.set_data` does not change. None for a minibatch."""
    parts = list(ancestors([tensor], blockers=model.basic_RVs))
    shared = [part for part in parts if isinstance(part, SharedVariable)]
    if not all(isinstance(part.type, pt.TensorType) for part in shared):
        return None
    new: dict[Any, Any] = {part: pt.constant(part.get_value()) for part in shared}
    for rv in model.basic_RVs:
        if shared and rv in parts and rv.ndim and isinstance(rv.type, pt.TensorType):
            # New rows may bring fewer groups than the old index points to, so the effects are repeated to fit it.
            shape = [int(evaluated(length)) for length in resolve_shapes(tuple(rv.shape))]
            new[rv] = rv.ravel()[pt.arange(prod(shape)) % rv.size].reshape(shape)
    for node in toposort([tensor], blockers=model.basic_RVs):
        if any(old in new for old in node.inputs):
            rebuilt = node.clone_with_new_inputs([new.get(old, old) for old in node.inputs], strict=False)
            new.update(zip(node.outputs, rebuilt.outputs, strict=True))
    return new.get(tensor, tensor)


def parameters_of(tensor: Tensor, model: pm.Model) -> list[Tensor]:
    """The free variables that an expression uses directly, and not through their priors."""
    used = set(ancestors([tensor], blockers=[rv for rv in model.basic_RVs if rv is not tensor]))
    return [rv for rv in model.free_RVs if rv in used and rv is not tensor]


def can_change(tensor: Tensor) -> bool:
    return any(isinstance(variable, SharedVariable) for variable in ancestors([tensor]))


def _minibatches(tensors: Iterable[Tensor]) -> dict[Tensor, Tensor]:
    nodes = {part.owner for part in ancestors(tensors) if part.owner and isinstance(part.owner.op, MinibatchOp)}
    return {batch: rows for node in nodes for batch, rows in zip(node.outputs[:-1], node.inputs, strict=False)}

"""Evaluate PyTensor graphs with NumPy, without waiting for a compiler."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, cast

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import Mode
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.db import RewriteDatabaseQuery
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.graph.traversal import ancestors, toposort
from pytensor.tensor.elemwise import CAReduce
from pytensor.xtensor.type import XTensorVariable

from inlier.models.aliases import Array, Tensor
from inlier.models.distributions.batching import batched
from inlier.models.distributions.graph_cache import Graph, rewritten
from inlier.models.distributions.numpy_linker import NumPyLinker

# PyTensor's own FAST_COMPILE skips the rewrites that keep log(sigmoid(x)) and its kin finite in the tails.
# Fusion is left out because a fused operation has no NumPy function and would loop in Python.
QUICK_MODE = Mode(
    NumPyLinker(allow_gc=True, use_cloop=False, c_thunks=False),
    RewriteDatabaseQuery(include=["fast_run", "py_only"], exclude=["fusion", "inplace", "BlasOpt", "cxx_only"]),
)
_AS_IT_IS = Mode(QUICK_MODE.linker, optimizer="None")


def without_compiler() -> AbstractContextManager[Any]:
    """Under any mode, PyTensor compiles the graphs inside scans and symbolic operations to C if it finds a compiler."""
    return pytensor.config.change_flags(cxx="")


def quick_function(inputs: Sequence[Tensor], outputs: Tensor | Sequence[Tensor], **kwargs: Any) -> Callable[..., Any]:
    """Like `pm.compile`, but ready at once and slower to call. Inputs that the outputs do not use are allowed."""
    with without_compiler():
        if isinstance(outputs, Sequence) and not kwargs and (known := _from_cache(inputs, outputs, n_batched=0)):
            return known
        return pm.compile(list(inputs), outputs, mode=QUICK_MODE, on_unused_input="ignore", **kwargs)


def _from_cache(inputs: Sequence[Tensor], outputs: Sequence[Tensor], n_batched: int) -> Callable[..., Any] | None:
    model = pm.Model.get_context(error_if_none=False)
    graph = rewritten(_optimised, inputs, outputs, n_batched, model is None or model.check_bounds)
    for new, old in zip(graph[0] if graph else (), inputs, strict=False):
        new.name = old.name
    return graph and pytensor.function(*graph, mode=_AS_IT_IS, on_unused_input="ignore")


def _optimised(inputs: list[Tensor], outputs: list[Tensor], n_batched: int, check_bounds: bool) -> Graph:
    if n_batched:
        stacks, outputs = _with_leading_axis(inputs[:n_batched], outputs)
        inputs = [*stacks, *inputs[n_batched:]]
    checks = "local_check_parameter_to_ninf_switch" if check_bounds else "local_remove_check_parameter"
    graph, mode = FunctionGraph(inputs, outputs), QUICK_MODE.including(checks)
    with pytensor.config.change_flags(mode=mode):
        mode.optimizer.rewrite(graph)
    return cast(Graph, (graph.inputs, graph.outputs))


def _with_leading_axis(inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> Graph:
    stacks = {one: pt.tensor(dtype=one.dtype, shape=(None, *one.type.shape)) for one in inputs}
    return list(stacks.values()), batched(outputs, stacks)


def batch_function(inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> Callable[..., list[Array]]:
    """A quick function whose inputs and results all have one more axis, in front."""
    outputs = [pt.as_tensor(output, allow_xtensor_conversion=True) for output in outputs]
    if any(isinstance(part, XTensorVariable) for part in ancestors(outputs)):
        # A model of pymc.dims can be vectorised only once its named axes are gone.
        outputs = cast(list[Tensor], rewrite_graph(outputs, include=("lower_xtensor", "canonicalize")))
    with without_compiler():
        known = _from_cache(inputs, outputs, n_batched=len(inputs))
        function = known or quick_function(*_with_leading_axis(inputs, outputs))
    ndims = [output.ndim for output in outputs]

    def evaluate(*batches: Array) -> list[Array]:
        # An output that depends on no input comes back without the leading axis.
        length, pairs = len(batches[0]) if batches else 1, zip(function(*batches), ndims, strict=True)
        return [np.broadcast_to(value, (length, *value.shape[value.ndim - ndim :])) for value, ndim in pairs]

    return evaluate


def in_double_precision(outputs: Sequence[Tensor], inputs: dict[Tensor, Tensor]) -> list[Tensor]:
    """The graph on new float64 inputs. Most operations then widen by themselves, but a sum keeps its own type."""
    rebuilt = dict(inputs)
    for node in toposort(outputs):
        if any(old in rebuilt for old in node.inputs):
            narrow = isinstance(node.op, CAReduce) and node.op.dtype == "float32"
            op: Any = node.op.clone(dtype="float64") if narrow else node.op  # type: ignore[attr-defined]
            new = op.make_node(*(rebuilt.get(old, old) for old in node.inputs))
            rebuilt.update(zip(node.outputs, new.outputs, strict=True))
    return [rebuilt.get(output, output) for output in outputs]

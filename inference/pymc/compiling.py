"""A log density's graph as a function that gives its gradient too."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile import SharedVariable
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import ancestors, graph_inputs
from pytensor.scalar.loop import ScalarLoop
from pytensor.scan.op import Scan
from pytensor.tensor.variable import TensorConstant

from inlier.models.aliases import Array, Tensor
from inlier.models.distributions.graph import quick_function, without_compiler
from inlier.models.distributions.graph_cache import Graph, rewritten
from inlier.models.tolerance.graphs import with_constants_folded

_SHORTEST_TABLE = 8


@dataclass(frozen=True)
class GraphObjective:
    """An `Objective` that joblib can send to another process."""

    function: Any
    settings: tuple[Array, ...]
    """Its inputs after the point, which a caller may replace."""
    data: tuple[Array, ...] = ()

    def __call__(self, point: Array) -> tuple[float, Array]:
        value, gradient, *_ = self.outputs(point)
        return float(value), gradient

    def outputs(self, point: Array) -> Sequence[Array]:
        return self._kernel(np.ascontiguousarray(point, dtype=float), *self.settings, *self.data)

    def in_coordinates(self, origin: Array, root: Array | None) -> Callable[[Array], tuple[float, Array]]:
        """The objective at origin + root · z, with as little Python as can be, since a sampler calls it."""
        kernel, inputs = self._kernel, (*self.settings, *self.data)

        def log_density(z: Array) -> tuple[float, Array]:
            try:
                outputs = kernel(origin + (z if root is None else root.dot(z)), *inputs)
            except np.linalg.LinAlgError:
                return -np.inf, np.zeros_like(z)
            return float(outputs[0]), np.array(outputs[1]) if root is None else outputs[1].dot(root)

        return log_density

    @property
    def _kernel(self) -> Callable[..., Any]:
        """numba's own function, if there is one: PyTensor's wrapper takes longer than a small model."""
        return self.function if self.function.get_shared() else getattr(self.function.vm, "jit_fn", self.function)


def with_gradient(
    model: pm.Model, outputs: Sequence[Tensor], point: Tensor, settings: dict[Tensor, Array], *, native: bool
) -> GraphObjective:
    """The first output is the log density. Native code takes seconds to compile, and is then many times faster.

    The data are fixed first, so that all which depends on them alone is computed once. They are then made inputs,
    so that numba's cache serves the same model on other data.
    """
    shared = [part for part in graph_inputs(outputs) if isinstance(part, SharedVariable)]
    fixed: dict[Any, Any] = {
        part: pt.constant(part.get_value()) for part in shared if isinstance(part.type, pt.TensorType)
    }
    with model, without_compiler(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Loop fusion failed")  # It costs a little speed, and no user can mend it.
        graph = [point, *settings], with_constants_folded(clone_replace(list(outputs), fixed, rebuild_strict=False))
        inputs, outputs = rewritten(_differentiated, *graph) or _differentiated(*graph)
        loops = any(_is_loop(part.owner.op) for part in ancestors(outputs) if part.owner)
        if (native or loops) and _numba_is_on():
            outputs, data = _with_tables_as_inputs(outputs)
            function = pm.compile([*inputs, *data], outputs, mode="NUMBA", on_unused_input="ignore")
        else:
            function, data = cast(Any, quick_function(inputs, outputs)), {}
    function.trust_input = True
    return GraphObjective(function, tuple(settings.values()), tuple(data.values()))


def _differentiated(inputs: list[Tensor], outputs: list[Tensor]) -> Graph:
    logp, *others = rewrite_pregrad(outputs)
    return inputs, [logp, pt.grad(logp, inputs[0], disconnected_inputs="ignore"), *others]


def _numba_is_on() -> bool:
    import numba  # Here, since it is slow to import and most fits do without it.

    return not numba.config.DISABLE_JIT  # type: ignore[attr-defined]


def _is_loop(op: Any) -> bool:
    """A series, or the gradient of a gamma's or a beta's cdf. Uncompiled, each of its steps is a call of Python."""
    return isinstance(op, Scan) or isinstance(getattr(op, "scalar_op", None), ScalarLoop)


def _with_tables_as_inputs(outputs: list[Tensor]) -> tuple[list[Tensor], dict[Tensor, Array]]:
    outputs = with_constants_folded(outputs)
    tables = [
        part
        for part in graph_inputs(outputs)
        if isinstance(part, TensorConstant) and part.data.size >= _SHORTEST_TABLE and part.unique_value is None
    ]
    inputs: dict[Any, Any] = {table: table.type() for table in tables}
    return clone_replace(outputs, inputs), {new: np.array(old.data, order="C") for old, new in inputs.items()}

"""PyTensor's Python linker, with its commonest operations called straight from NumPy.

PyTensor's own take ten times as long as NumPy needs for a few hundred entries, and some loop over them in Python.
"""

from collections.abc import Callable
from copy import deepcopy
from functools import partial, reduce
from operator import itemgetter
from typing import Any

import numpy as np
from pytensor.graph.basic import Apply
from pytensor.link.utils import raise_with_op
from pytensor.link.vm import Loop, VMLinker
from pytensor.scalar.basic import Add, Clip, Mul, Second
from pytensor.scalar.math import Log1mexp, Softplus, TriGamma
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.math import Sum
from pytensor.tensor.random.basic import StudentTRV
from scipy import special

_MISSING_FROM_PYTENSOR: dict[type, Callable[..., Any]] = {
    Add: lambda *terms: reduce(np.add, terms),
    Mul: lambda *factors: reduce(np.multiply, factors),
    Clip: lambda x, lower, upper: np.where(x < lower, lower, np.minimum(x, upper)),
    Log1mexp: lambda x: np.where(x < -np.log(2), np.log1p(-np.exp(x)), np.log(-np.expm1(x))),
    Second: lambda x, y: np.broadcast_arrays(x, y)[1].copy(),
    Softplus: partial(np.logaddexp, 0.0),
    TriGamma: partial(special.polygamma, 1),
}


class NumPyLinker(VMLinker):
    def make_vm(self, *args: Any) -> Any:  # type: ignore[override]
        nodes, thunks, inputs, outputs, storage, used_up, _, _, updates = args
        if any(thunk.lazy for thunk in thunks):
            return super().make_vm(*args)
        stale = [storage[part] for part in self.no_recycling]
        return _LeanLoop(self.fgraph, nodes, thunks, stale, storage, inputs, outputs, updates, used_up)


class _LeanLoop(Loop):
    _steps: list[tuple[Any, ...]] | None = None

    def __call__(self) -> Any:
        first = self._steps is None
        cell: Any
        steps = self._steps or [
            (_step(node, thunk), used_up, node, thunk)
            for node, thunk, used_up in zip(self.nodes, self.thunks, self.post_thunk_clear, strict=True)
        ]
        for cell in self.pre_call_clear:
            cell[0] = None
        with np.errstate(all="ignore"):
            for step, used_up, node, thunk in steps:
                try:
                    if first and isinstance(node.op, Elemwise):
                        Elemwise._check_runtime_broadcast(node, [cell[0] for cell in thunk.inputs])
                    step()
                except Exception:
                    raise_with_op(self.fgraph, node, thunk)
                for cell in used_up:
                    cell[0] = None
        self._steps = steps
        return self.perform_updates()


def _step(node: Apply, thunk: Any) -> Callable[[], Any]:
    if type(node.op) is StudentTRV:
        return partial(_draw_student_t, thunk.inputs, thunk.outputs, node.outputs[1].type.dtype)
    if (function := _in_numpy(node)) is None:
        return thunk
    inputs, [output], dtype, asarray = thunk.inputs, thunk.outputs, np.dtype(node.out.type.dtype), np.asarray
    first, last = inputs[0], inputs[-1]

    # On a few entries, gathering the arguments in a list would take as long as the operation.
    def of_one() -> None:
        output[0] = asarray(function(first[0]), dtype)

    def of_two() -> None:
        output[0] = asarray(function(first[0], last[0]), dtype)

    def of_many() -> None:
        output[0] = asarray(function(*[cell[0] for cell in inputs]), dtype)

    return {1: of_one, 2: of_two}.get(len(inputs), of_many)


def _in_numpy(node: Apply) -> Callable[..., Any] | None:
    op: Any = node.op
    if isinstance(op, DimShuffle) and not op.drop and list(op.shuffle) == sorted(op.shuffle):
        return itemgetter(tuple(None if axis == "x" else slice(None) for axis in op.new_order))
    if isinstance(op, Sum):
        return partial(np.add.reduce, axis=op.axis, dtype=op.acc_dtype)
    if not isinstance(op, Elemwise) or len(node.outputs) > 1 or op.inplace_pattern or hasattr(node.tag, "sig"):
        return None
    own = op.nfunc if op.nfunc and len(node.inputs) == op.nfunc_spec[1] else None
    return own or _MISSING_FROM_PYTENSOR.get(type(op.scalar_op))


def _draw_student_t(inputs: list[Any], outputs: list[Any], dtype: str) -> None:
    """The same numbers as PyTensor's, which imports scipy.stats for them. Most backgrounds are a t."""
    rng, size, dof, centre, scale = (cell[0] for cell in inputs)
    outputs[0][0] = rng = deepcopy(rng)
    shape = np.broadcast(dof, centre, scale).shape if size is None else tuple(size)
    outputs[1][0] = np.asarray(rng.standard_t(dof, shape) * scale + centre, dtype)

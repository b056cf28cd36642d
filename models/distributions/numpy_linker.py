"""PyTensor's Python linker, with its elementwise operations called straight from NumPy.

PyTensor's own take ten times as long as NumPy needs for a few hundred entries, and some loop over them in Python.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from pytensor.graph.basic import Apply
from pytensor.link.utils import raise_with_op
from pytensor.link.vm import Loop, VMLinker
from pytensor.scalar.basic import Add, Clip, Mul, Second
from pytensor.scalar.math import Log1mexp, Softplus, TriGamma
from pytensor.tensor.elemwise import Elemwise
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
        vm = super().make_vm(*args)
        if type(vm) is Loop:
            vm.__class__ = _LeanLoop
        return vm


class _LeanLoop(Loop):
    _steps: list[Callable[[], Any]] | None = None

    def __call__(self) -> Any:
        first = self._steps is None
        thunk: Any
        cell: Any
        steps = self._steps or [self._step(*pair) for pair in zip(self.nodes, self.thunks, strict=True)]
        for cell in self.pre_call_clear:
            cell[0] = None
        with np.errstate(all="ignore"):
            for node, step, thunk, used_up in zip(self.nodes, steps, self.thunks, self.post_thunk_clear, strict=True):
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

    def _step(self, node: Apply, thunk: Any) -> Callable[[], Any]:
        op = node.op
        if not isinstance(op, Elemwise) or len(node.outputs) > 1 or op.inplace_pattern or hasattr(node.tag, "sig"):
            return thunk
        own = op.nfunc if op.nfunc and len(node.inputs) == op.nfunc_spec[1] else None
        if (function := own or _MISSING_FROM_PYTENSOR.get(type(op.scalar_op))) is None:
            return thunk
        inputs, [output], dtype = thunk.inputs, thunk.outputs, np.dtype(node.out.type.dtype)

        def step() -> None:
            output[0] = np.asarray(function(*[cell[0] for cell in inputs]), dtype)

        return step

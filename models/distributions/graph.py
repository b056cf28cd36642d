"""Evaluate PyTensor graphs with NumPy, without waiting for a compiler."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import pymc as pm
import pytensor
from pytensor.compile.mode import Mode
from pytensor.graph.rewriting.db import RewriteDatabaseQuery
from pytensor.graph.traversal import toposort
from pytensor.link.vm import VMLinker
from pytensor.tensor.elemwise import CAReduce

from inlier.models.aliases import Tensor

# PyTensor's own FAST_COMPILE skips the rewrites that keep log(sigmoid(x)) and its kin finite in the tails.
# Fusion is left out because a fused operation has no NumPy function and would loop in Python.
QUICK_MODE = Mode(
    VMLinker(use_cloop=False, c_thunks=False),
    RewriteDatabaseQuery(include=["fast_run", "py_only"], exclude=["fusion", "inplace", "BlasOpt", "cxx_only"]),
)


def without_compiler() -> AbstractContextManager[Any]:
    """Under any mode, PyTensor compiles the graphs inside scans and symbolic operations to C if it finds a compiler."""
    return pytensor.config.change_flags(cxx="")


def quick_function(inputs: Sequence[Tensor], outputs: Tensor | Sequence[Tensor], **kwargs: Any) -> Callable[..., Any]:
    """Like `pm.compile`, but ready at once and slower to call. Inputs that the outputs do not use are allowed."""
    with without_compiler():
        return pm.compile(list(inputs), outputs, mode=QUICK_MODE, on_unused_input="ignore", **kwargs)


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

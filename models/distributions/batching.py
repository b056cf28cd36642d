"""Give a graph a leading axis of draws."""

from collections.abc import Mapping, Sequence
from typing import Any

import pytensor.tensor as pt
from pytensor.compile import ViewOp
from pytensor.graph.basic import Apply
from pytensor.graph.replace import _vectorize_node
from pytensor.graph.traversal import toposort
from pytensor.tensor.basic import Join
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.shape import Shape
from pytensor.tensor.type import TensorType

from inlier.models.aliases import Tensor


def batched(outputs: Sequence[Tensor], stacks: Mapping[Tensor, Tensor], *, redraw: bool = False) -> list[Tensor]:
    """As PyTensor's `vectorize_graph`, but shapes get no new axis, and no join or view loops in Python.

    With `redraw`, every random variable gets the axis, so that no two draws share a random number.
    """
    new: dict[Any, Any] = dict(stacks)
    length = next(iter(stacks.values())).shape[0] if stacks else pt.constant(1)
    for node in toposort(outputs, blockers=stacks):
        inputs = [new.get(old, old) for old in node.inputs]
        if redraw and isinstance(node.op, RandomVariable):
            made = _redrawn(node, inputs, length)
        elif any(_has_axis(*pair) for pair in zip(inputs, node.inputs, strict=True)):
            made = _with_axis(node, inputs, length)
        elif any(old in new for old in node.inputs):
            made = node.clone_with_new_inputs(inputs, strict=False)
        else:
            continue
        new.update(zip(node.outputs, made.outputs if isinstance(made, Apply) else made, strict=True))
    return [new.get(output, output) for output in outputs]


def _has_axis(new: Tensor, old: Tensor) -> bool:
    return isinstance(old.type, TensorType) and new.ndim > old.ndim


def _stacked(new: Tensor, old: Tensor, length: Tensor) -> Tensor:
    return new if _has_axis(new, old) else pt.alloc(new, length, *_shape(new))


def _shape(tensor: Tensor) -> list[Any]:
    return [tensor.shape[axis] if known is None else known for axis, known in enumerate(tensor.type.shape)]


def _with_axis(node: Apply, inputs: list[Tensor], length: Tensor) -> Any:
    if isinstance(node.op, ViewOp):
        return inputs
    if isinstance(node.op, Shape):
        return [pt.as_tensor(_shape(inputs[0])[1:], dtype="int64", ndim=1)]
    if isinstance(node.op, Join):
        parts = [_stacked(new, old, length) for new, old in zip(inputs, node.inputs, strict=True)]
        return [pt.join(node.op.axis + 1, *parts)]
    return _vectorize_node(node.op, node, *inputs)


def _redrawn(node: Apply, inputs: list[Tensor], length: Tensor) -> Apply:
    rng, size, *parameters = inputs
    if isinstance(size.type, TensorType):
        return node.op.make_node(rng, (length, *size), *parameters)
    return node.op.make_node(rng, size, _stacked(parameters[0], node.inputs[2], length), *parameters[1:])

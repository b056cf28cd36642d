"""Labels that sort a variable's entries into groups, as an index and as a model's coordinate."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from pytensor.graph.basic import Variable
from pytensor.graph.traversal import applys_between, graph_inputs
from pytensor.tensor.subtensor import AdvancedSubtensor

from inlier.models.aliases import Array, Tensor


def as_index(argument: str, given: Any) -> tuple[Any, list[Any] | None]:
    """Labels become codes and their sorted levels. A tensor is an index already, and has no levels."""
    if isinstance(given, Variable):
        if not given.type.dtype.startswith(("int", "uint")):
            raise ValueError(f"{argument} is data of type {given.type.dtype}, but an index holds whole numbers from 0.")
        return given, None
    if np.ndim(given) == 0:
        raise ValueError(f"{argument} must hold a label for each row, or be a pm.Data index; not {given!r}.")
    flat = pd.Series(given if np.ndim(given) == 1 else np.ravel(given))
    codes, levels = pd.factorize(flat, sort=True)
    if (codes < 0).any():
        raise ValueError(f"{argument} has no label at position {np.argmax(codes < 0)}.")
    plain = list(levels) if pd.api.types.infer_dtype(levels) in ("integer", "floating") else list(map(str, levels))
    return codes.reshape(np.shape(given)), plain


def check_rows(argument: str, index: Array, name: str, shape: Sequence[int]) -> None:
    if index.shape != tuple(shape[: index.ndim]):
        raise ValueError(f"{argument} has the shape {index.shape}, but the entries of {name!r} have {tuple(shape)}.")
    if index.size and index.min() < 0:
        raise ValueError(f"{argument} holds {index.min()}, but an index holds whole numbers from 0.")


def group_dim(name: str) -> str:
    return f"{name}_group"


def dim_indexed_by(model: pm.Model, index: Tensor) -> str | None:
    """The dim whose places the index holds, where the model uses it as in `effect[index]`."""
    outputs = [*model.basic_RVs, *model.deterministics, *model.potentials]
    for node in applys_between(list(graph_inputs(outputs)), outputs):
        if isinstance(node.op, AdvancedSubtensor) and node.op.idx_list[0] == 0 and node.inputs[1] is index:
            dims = model.named_vars_to_dims.get(node.inputs[0].name or "")
            if dims:
                return dims[0]
    return None

"""A distribution as a short formula. PyMC's own printing hides every array, and fails on some truncations."""

import numpy as np
from pymc.distributions.truncated import TruncatedRV
from pymc.logprob.abstract import MeasurableOp
from pytensor.graph.traversal import ancestors
from pytensor.tensor.type import TensorType

from inlier.models.aliases import Tensor
from inlier.models.distributions.support import parts_of
from inlier.models.tolerance.graphs import evaluated

_MOST_SHOWN = 6


def in_words(tensor: Tensor) -> str:
    op = tensor.owner and tensor.owner.op
    if tensor.name:
        return str(tensor.name)
    if isinstance(op, TruncatedRV):
        return f"Truncated({', '.join(map(in_words, [*parts_of(tensor), *tensor.owner.inputs[-2:]]))})"
    if isinstance(op, MeasurableOp) and hasattr(op, "_print_name"):
        described = getattr(op, "signature", None) is not None
        given = op.dist_params(tensor.owner) if described else tensor.owner.inputs  # type: ignore[attr-defined]
        parameters = [one for one in given if isinstance(one.type, TensorType)]
        return f"{op._print_name[0]}({', '.join(map(in_words, parameters))})"
    random = [part for part in ancestors([tensor]) if part.owner and isinstance(part.owner.op, MeasurableOp)]
    if random:
        return f"f({', '.join(part.name for part in random if part.name)})"
    values = np.ravel(evaluated(tensor))
    if len(np.unique(values)) == 1:
        return f"{values[0]:.3g}"
    return (
        f"[{', '.join(f'{value:.3g}' for value in values[:_MOST_SHOWN])}{', …' if len(values) > _MOST_SHOWN else ''}]"
    )

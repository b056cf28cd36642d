"""A `pm.CustomDist` whose log density is a weight times another's, as Bambi's `weighted` makes.

That is no density, so it cannot be weighed against a background. It says how many times a row counts.
"""

import pytensor.tensor as pt
from pymc.distributions.custom import CustomDistRV, CustomSymbolicDistRV
from pymc.distributions.distribution import SymbolicRandomVariable
from pymc.logprob.abstract import _logprob
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.op import RandomVariable

from inlier.models.aliases import Tensor


def split_weights(dist: Tensor, value: Tensor) -> tuple[Tensor, Tensor] | None:
    """The weights and the log density that they multiply, if it has that form."""
    op = dist.owner.op
    if not isinstance(op, CustomDistRV | CustomSymbolicDistRV):
        return None
    named = value.copy(name="value")  # PyMC then names each density of it "value_logprob".
    try:
        product = _logprob(op, (named,), *dist.owner.inputs).owner
    except NotImplementedError:
        return None
    if product is None or product.op != pt.mul or len(product.inputs) != 2:
        return None
    for weights, logp in product.inputs, product.inputs[::-1]:
        if logp.name == "value_logprob" and named not in ancestors([weights]):
            return weights, logp
    return None


def weights_of(dist: Tensor) -> Tensor | None:
    split = split_weights(dist, dist.type())
    return None if split is None else split[0]


def without_weights(dist: Tensor) -> Tensor:
    """The distribution that a weighted one draws from, which tells what values it takes."""
    op = dist.owner.op
    if not isinstance(op, CustomSymbolicDistRV) or weights_of(dist) is None:
        return dist
    graph = op.fgraph.unfreeze()
    drawn = clone_replace(graph.outputs[0], dict(zip(graph.inputs, dist.owner.inputs, strict=True)))
    return drawn if isinstance(drawn.owner.op, RandomVariable | SymbolicRandomVariable) else dist


def times(weights: Tensor, logp: Tensor) -> Tensor:
    """A row of weight 0 counts for nothing, even if it is impossible."""
    return weights * pt.where(pt.eq(weights, 0), 0.0, logp)

"""An outlier that is either any value, or a true value after a slip that can be undone."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.distribution import _support_point, support_point
from pymc.distributions.shape_utils import _change_dist_size
from pymc.logprob.abstract import _logprob
from pytensor.gradient import disconnected_grad

from inlier.models.aliases import Tensor
from inlier.models.distributions.safe_logp import censored_logp, logp_within
from inlier.models.distributions.support import is_no_limit, natural_range
from inlier.models.distributions.variables import ContaminatedRV, with_shape
from inlier.models.slips import Slip, SlipKind


class SlippedRV(ContaminatedRV):
    """kind ~ Categorical(shares). The value is the background's if kind is 0, and else a true one after that slip.

    The inputs are (rng, true, background, shares), a size for each slip, and any limits at which what is written is
    censored. The size of successes written for failures is the number of trials.
    """

    _print_name = ("Slipped", "\\operatorname{Slipped}")

    def __init__(self, *args: Any, kinds: tuple[SlipKind, ...], **kwargs: Any) -> None:
        self.kinds = kinds
        super().__init__(*args, **kwargs)

    @classmethod
    def rv_op(
        cls,
        true: Tensor,
        background: Tensor,
        shares: Tensor,
        slips: Sequence[Slip],
        limits: Sequence[Tensor],
        shape: Any,
    ) -> Tensor:
        # PyTensor would make 10.0 a float32.
        sizes = [
            pt.constant(slip.size, dtype="float64") if isinstance(slip.size, float) else slip.size for slip in slips
        ]
        kinds, others = tuple(slip.kind for slip in slips), [*sizes, *limits]
        sides = [with_shape(side, tuple(shape)) for side in (true, background)]
        inputs = [pt.random.shared_rng(seed=None), *sides, shares, *others]

        rng, right, draw, chances, *rest = inner = [variable.type() for variable in inputs]
        rng, kind = _choice(chances, right, rng)
        inner_slips, inner_limits = _slips_and_limits(kinds, rest)
        for number, slip in enumerate(inner_slips, 1):
            rng, written = _spoiled(slip, right, rng)
            draw = pt.where(pt.eq(kind, number), pt.clip(written, *inner_limits) if limits else written, draw)
        signature = f"[rng],(),(),(k){',()' * len(others)}->[rng],()"
        return cls(inputs=inner, outputs=[rng, draw], extended_signature=signature, kinds=kinds)(*inputs)

    def slips(self, inputs: Sequence[Tensor]) -> list[Slip]:
        return _slips_and_limits(self.kinds, inputs[4:])[0]

    def logp_by_kind(self, value: Tensor, inputs: Sequence[Tensor]) -> Tensor:
        """The log of each kind's share times its density, along a new first axis."""
        _, true, background, shares, *rest = inputs
        slips, limits = _slips_and_limits(self.kinds, rest)

        def undone(written: Tensor) -> Tensor:
            """All slips in one array, so that the graph holds the true distribution once."""
            written = pt.atleast_Nd(written, n=value.ndim)
            return pt.stack([slip.undo(written, whole=slip.size) for slip in slips])

        factors = pt.stack([slip.log_factor(value) + pt.zeros(value.shape) for slip in slips])
        if limits:
            lower, upper = (None if is_no_limit(limit) else undone(limit) for limit in limits)
            logps = censored_logp(true, lower, upper, undone(value))
            factors = pt.where(pt.eq(value, limits[0]) | pt.eq(value, limits[1]), 0.0, factors)
        else:
            logps = logp_within(true, undone(value), natural_range(true))
        any_value = logp_within(background, value, natural_range(background).closed)
        return pt.concatenate([any_value[None], logps + factors]) + pt.shape_padright(pt.log(shares), value.ndim)


def _slips_and_limits(kinds: Sequence[SlipKind], rest: Sequence[Tensor]) -> tuple[list[Slip], Sequence[Tensor]]:
    return [Slip(*pair) for pair in zip(kinds, rest, strict=False)], rest[len(kinds) :]


def _spoiled(slip: Slip, true: Tensor, rng: Any) -> tuple[Any, Tensor]:
    if slip.kind != SlipKind.DIGIT:
        return rng, slip.spoil(true, rng, whole=slip.size)
    rng, digit = _choice(np.exp(slip.log_factor(np.arange(10))), true, rng)
    return rng, 10 * true + digit


def _choice(chances: Any, entries: Tensor, rng: Any) -> tuple[Any, Tensor]:
    """A categorical draw for each entry. PyTensor's own loops over them in Python."""
    rng, uniform = pt.random.uniform(size=entries.shape, rng=rng, return_next_rng=True)
    return rng, (uniform[..., None] > pt.cumsum(chances)[:-1]).sum(axis=-1)


@_logprob.register(SlippedRV)
def _slipped_logprob(op: SlippedRV, values: list[Tensor], *inputs: Tensor, **kwargs: Any) -> Tensor:
    logps = op.logp_by_kind(values[0], inputs)
    largest = disconnected_grad(logps.max(axis=0))
    # A value that no kind can produce must not make the gradient NaN.
    impossible = pt.isinf(largest)
    return largest + pt.log(pt.exp(logps - pt.where(impossible, 0.0, largest)).sum(axis=0) + impossible)


@_support_point.register(SlippedRV)
def _slipped_support_point(op: SlippedRV, rv: Tensor, rng: Tensor, true: Tensor, *_: Tensor) -> Tensor:
    return support_point(true)


@_change_dist_size.register(SlippedRV)
def _change_slipped_size(op: SlippedRV, rv: Tensor, new_size: Any, expand: bool = False) -> Tensor:
    _, true, background, shares, *rest = rv.owner.inputs
    shape = (*new_size, *true.shape) if expand else new_size
    return op.rv_op(true, background, shares, *_slips_and_limits(op.kinds, rest), shape)

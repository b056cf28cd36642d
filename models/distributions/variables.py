"""The random variables behind `CoinFlip` and `OneInlier`: their shapes, and how they are drawn."""

from typing import Any

import pytensor.tensor as pt
from pymc.distributions.custom import CustomSymbolicDistRV
from pymc.distributions.distribution import SymbolicRandomVariable, _support_point, support_point
from pymc.distributions.shape_utils import _change_dist_size, change_dist_size, rv_size_is_none
from pytensor.graph.basic import Constant
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor.random.type import RandomType
from pytensor.tensor.random.utils import normalize_size_param

from inlier.models.aliases import Tensor

_ONE_A_ROW = CheckAndRaise(
    ValueError, "groups or rate_by has another length than the variable. Give pm.set_data the new rows' index too."
)


class ContaminatedRV(SymbolicRandomVariable):
    """A variable whose inputs begin (rng, inlier, outlier), both components having the variable's full shape."""

    @property
    def entry_ndim(self) -> int:
        """How many trailing axes make up one entry."""
        return self.ndim_supp

    def update(self, node: Any) -> dict[Tensor, Tensor]:
        return {node.inputs[0]: node.outputs[0]}


class CoinFlipRV(ContaminatedRV):
    """The inputs go on (rate, size). The size is there because `pm.Truncated` takes no variable without one."""

    _print_name = ("CoinFlip", "\\operatorname{CoinFlip}")

    @classmethod
    def rv_op(cls, inlier: Tensor, outlier: Tensor, rate: Tensor, *, size: Any = None, rng: Any = None) -> Tensor:
        event_ndim = _event_ndim(inlier, outlier)
        size = normalize_size_param(size)
        if rv_size_is_none(size):
            shape = tuple(pt.broadcast_shape(inlier, outlier, pt.shape_padright(rate, event_ndim)))
        else:
            shape = (*size, *_event_shape(inlier, outlier))
        rng = pt.random.shared_rng(seed=None) if rng is None else rng
        inputs = [rng, with_shape(inlier, shape), with_shape(outlier, shape), rate, size]
        if rate.ndim > len(shape) - event_ndim:
            raise ValueError(f"rate has {rate.ndim} axes, but the entries have only {len(shape) - event_ndim}.")

        rng, good, bad, chance, _ = inner = [variable.type() for variable in inputs]
        batch_shape = tuple(good.shape)[: good.ndim - event_ndim]
        next_rng, coin = pt.random.uniform(size=batch_shape, rng=rng, return_next_rng=True)
        draw = _pick(pt.shape_padright(coin < chance, event_ndim), good, bad)
        core = _core_signature(event_ndim)
        signature = f"[rng],{core},{core},(),[size]->[rng],{core}"
        return cls(inputs=inner, outputs=[next_rng, draw], extended_signature=signature)(*inputs)


class SwitchRV(CoinFlipRV):
    """A coin whose rate is 0 or 1, so that its density needs no sum."""

    _print_name = ("Switch", "\\operatorname{Switch}")


class GroupedCoinRV(ContaminatedRV):
    """The inputs go on (rate, groups). Entries share coins, so the whole array is one event."""

    _print_name = ("CoinFlip", "\\operatorname{CoinFlip}")

    @classmethod
    def rv_op(cls, inlier: Tensor, outlier: Tensor, rate: Tensor, groups: Tensor, *, shape: Any = None) -> Tensor:
        event_ndim = _event_ndim(inlier, outlier)
        if shape is None:
            own = tuple(pt.broadcast_shape(inlier, outlier))
            shape = own if len(own) - event_ndim >= groups.ndim else (*groups.shape, *_event_shape(inlier, outlier))
        if not 1 <= groups.ndim <= len(shape) - event_ndim:
            raise ValueError(f"groups has {groups.ndim} axes, but the entries have {len(shape) - event_ndim}.")
        if rate.ndim > 1:
            raise ValueError("With groups, rate is one number, or one for each group.")
        inputs = [pt.random.shared_rng(seed=None), with_shape(inlier, shape), with_shape(outlier, shape), rate, groups]

        rng, good, bad, chance, index = inner = [variable.type() for variable in inputs]
        next_rng, coin = pt.random.uniform(size=(count_groups(index, chance),), rng=rng, return_next_rng=True)
        tails = (coin < chance)[checked_index(index, tuple(good.shape))]
        draw = _pick(pt.shape_padright(tails, good.ndim - index.ndim), good, bad)
        core = _core_signature(len(shape))
        signature = f"[rng],{core},{core},({'g' * rate.ndim}),{_core_signature(groups.ndim)}->[rng],{core}"
        return cls(inputs=inner, outputs=[next_rng, draw], extended_signature=signature)(*inputs)


class OneInlierRV(ContaminatedRV):
    _print_name = ("OneInlier", "\\operatorname{OneInlier}")

    @property
    def entry_ndim(self) -> int:
        return self.ndim_supp - 1

    @classmethod
    def rv_op(cls, inlier: Tensor, outlier: Tensor, *, size: Any = None) -> Tensor:
        event_ndim = _event_ndim(inlier, outlier)
        shape = tuple(pt.broadcast_shape(inlier, outlier))
        if len(shape) <= event_ndim:
            raise ValueError("OneInlier needs an axis of entries to choose from: give it observed, dims or shape.")
        size = normalize_size_param(size)
        if not rv_size_is_none(size):
            shape = (*size, *shape[-event_ndim - 1 :])
        inputs = [pt.random.shared_rng(seed=None), with_shape(inlier, shape), with_shape(outlier, shape)]

        rng, good, bad = inner = [variable.type() for variable in inputs]
        *batch_shape, n_entries = tuple(good.shape)[: good.ndim - event_ndim]
        next_rng, index = pt.random.integers(0, n_entries, size=batch_shape, rng=rng, return_next_rng=True)
        chosen = pt.eq(index[..., None], pt.arange(n_entries))
        draw = _pick(~pt.shape_padright(chosen, event_ndim), good, bad)
        core = _core_signature(event_ndim + 1)
        signature = f"[rng],{core},{core}->[rng],{core}"
        return cls(inputs=inner, outputs=[next_rng, draw], extended_signature=signature)(*inputs)


def _pick(tails: Tensor, good: Tensor, bad: Tensor) -> Tensor:
    """Counts stay integers, though PyMC draws some censored or truncated ones as floats."""
    return pt.where(tails, bad if good.dtype.startswith("float") else bad.astype("int64"), good)


def count_groups(groups: Tensor, rate: Tensor) -> Tensor:
    if rate.ndim and rate.type.shape != (1,):
        return rate.shape[0]
    return pt.constant(groups.data.max() + 1) if isinstance(groups, Constant) else groups.max() + 1


def checked_index(index: Tensor, shape: tuple[Any, ...]) -> Tensor:
    """Compiled code would read past the end of an index that was not given new rows with the data."""
    return _ONE_A_ROW(index, *(pt.eq(index.shape[axis], shape[axis]) for axis in range(index.ndim)))


def with_shape(component: Tensor, shape: tuple[Any, ...]) -> Tensor:
    """An independent copy of the component, resized so that no two entries share a draw."""
    resized = change_dist_size(component, shape[: len(shape) - component.owner.op.ndim_supp])
    if not isinstance(resized.owner.op, CustomSymbolicDistRV):
        return resized
    # PyMC gives a resized CustomDist the parameters that it was first made with, and so undoes a `pm.do`.
    size, *first = resized.owner.inputs
    pairs = zip(first, component.owner.inputs[1:], strict=True)
    return resized.owner.op(size, *(new if isinstance(new.type, RandomType) else own for new, own in pairs))


@_support_point.register(CoinFlipRV)
def _coin_flip_support_point(
    op: CoinFlipRV, rv: Tensor, rng: Tensor, inlier: Tensor, outlier: Tensor, rate: Tensor, *_: Tensor
) -> Tensor:
    # The likelier side's point, since an average of the two may lie in neither support.
    tails = pt.shape_padright(rate > 0.5, op.entry_ndim)
    return pt.where(tails, support_point(outlier), support_point(inlier))


@_support_point.register(GroupedCoinRV)
def _grouped_support_point(op: GroupedCoinRV, rv: Tensor, rng: Tensor, inlier: Tensor, *_: Tensor) -> Tensor:
    return support_point(inlier)


@_support_point.register(OneInlierRV)
def _one_inlier_support_point(op: OneInlierRV, rv: Tensor, rng: Tensor, inlier: Tensor, outlier: Tensor) -> Tensor:
    first = pt.eq(pt.arange(inlier.shape[-op.ndim_supp]), 0)
    return pt.where(pt.shape_padright(first, op.entry_ndim), support_point(inlier), support_point(outlier))


@_change_dist_size.register(ContaminatedRV)
def _change_size(op: Any, rv: Tensor, new_size: Any, expand: bool = False) -> Tensor:
    parameters = rv.owner.inputs[1:4]
    if expand:
        new_size = (*new_size, *tuple(parameters[0].shape)[: rv.ndim - op.ndim_supp])
    return op.rv_op(*parameters, size=new_size)


@_change_dist_size.register(GroupedCoinRV)
def _change_grouped_size(op: GroupedCoinRV, rv: Tensor, new_size: Any, expand: bool = False) -> Tensor:
    if len(new_size):
        raise NotImplementedError("A CoinFlip with groups cannot be repeated. Give each repeat groups of its own.")
    return op.rv_op(*rv.owner.inputs[1:])


def _event_ndim(inlier: Tensor, outlier: Tensor) -> int:
    return max(inlier.owner.op.ndim_supp, outlier.owner.op.ndim_supp)


def _event_shape(inlier: Tensor, outlier: Tensor) -> tuple[Tensor, ...]:
    widest = max(inlier, outlier, key=lambda component: component.owner.op.ndim_supp)
    return tuple(widest.shape)[widest.ndim - widest.owner.op.ndim_supp :]


def _core_signature(ndim: int) -> str:
    return "(" + ",".join(f"s{axis}" for axis in range(ndim)) + ")"

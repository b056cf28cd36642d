"""`CoinFlip` and `OneInlier`: PyMC distributions that spoil one distribution with draws from another."""

import warnings
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pymc.distributions.distribution import Distribution, SymbolicRandomVariable, _support_point, support_point
from pymc.distributions.shape_utils import _change_dist_size, change_dist_size, convert_shape, rv_size_is_none
from pymc.logprob.abstract import _logprob
from pymc.util import check_dist_not_registered
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.random.utils import normalize_size_param

from inlier.models.aliases import Tensor
from inlier.models.distributions.graph import quick_function
from inlier.models.distributions.marginals import (
    coin_flip_logp,
    coin_flip_outlier_proba,
    one_inlier_logp,
    one_inlier_outlier_proba,
)

__all__ = [
    "CoinFlip",
    "CoinFlipRV",
    "ContaminatedRV",
    "OneInlier",
    "OneInlierRV",
    "coin_flip_logp",
    "coin_flip_outlier_proba",
    "one_inlier_logp",
    "one_inlier_outlier_proba",
    "outlier_proba",
]


class ContaminatedRV(SymbolicRandomVariable):
    """A variable whose inputs begin (rng, inlier, outlier), both components having the variable's full shape."""

    @property
    def entry_ndim(self) -> int:
        """How many trailing axes make up one entry."""
        return self.ndim_supp

    def update(self, node: Any) -> dict[Tensor, Tensor]:
        return {node.inputs[0]: node.outputs[0]}


class CoinFlipRV(ContaminatedRV):
    _print_name = ("CoinFlip", "\\operatorname{CoinFlip}")

    @classmethod
    def rv_op(cls, inlier: Tensor, outlier: Tensor, rate: Tensor, *, size: Any = None) -> Tensor:
        event_ndim = _event_ndim(inlier, outlier)
        size = normalize_size_param(size)
        if rv_size_is_none(size):
            shape = tuple(pt.broadcast_shape(inlier, outlier, pt.shape_padright(rate, event_ndim)))
        else:
            shape = (*size, *_event_shape(inlier, outlier))
        inputs = [pt.random.shared_rng(seed=None), _with_shape(inlier, shape), _with_shape(outlier, shape), rate]
        if rate.ndim > len(shape) - event_ndim:
            raise ValueError(f"rate has {rate.ndim} axes, but the entries have only {len(shape) - event_ndim}.")

        rng, good, bad, chance = inner = [variable.type() for variable in inputs]
        batch_shape = tuple(good.shape)[: good.ndim - event_ndim]
        next_rng, coin = pt.random.uniform(size=batch_shape, rng=rng, return_next_rng=True)
        draw = pt.where(pt.shape_padright(coin < chance, event_ndim), bad, good)
        core = _core_signature(event_ndim)
        signature = f"[rng],{core},{core},()->[rng],{core}"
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
        inputs = [pt.random.shared_rng(seed=None), _with_shape(inlier, shape), _with_shape(outlier, shape)]

        rng, good, bad = inner = [variable.type() for variable in inputs]
        *batch_shape, n_entries = tuple(good.shape)[: good.ndim - event_ndim]
        next_rng, index = pt.random.integers(0, n_entries, size=batch_shape, rng=rng, return_next_rng=True)
        chosen = pt.eq(index[..., None], pt.arange(n_entries))
        draw = pt.where(pt.shape_padright(chosen, event_ndim), good, bad)
        core = _core_signature(event_ndim + 1)
        signature = f"[rng],{core},{core}->[rng],{core}"
        return cls(inputs=inner, outputs=[next_rng, draw], extended_signature=signature)(*inputs)


class _Contaminated(Distribution):
    def __new__(cls, name: str, inlier_dist: Tensor, outlier_dist: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        rv = super().__new__(cls, name, inlier_dist, outlier_dist, *args, **kwargs)
        _warn_of_impossible_outliers(name, rv, outlier_dist)
        return rv


class CoinFlip(_Contaminated):
    """Each entry tosses its own coin, and on tails is an outlier.

        tails_i ~ Bernoulli(rate)
        value_i ~ outlier_dist if tails_i, else inlier_dist

    The coins are summed out: the density of an entry is (1 − rate) p + rate q.

    Parameters
    ----------
    name : str
        The name of the variable in the model. `.dist()` takes none.
    inlier_dist, outlier_dist : unnamed distribution
        Made with `.dist()`: both continuous or both discrete. If either is multivariate, an entry is a whole event,
        and a scalar partner is drawn independently for each of its coordinates.
    rate : tensor_like of float
        The chance of tails, in [0, 1]. It broadcasts against the entries. Given 0s and 1s, it *is* the coins.
    **kwargs : dict
        As for any PyMC distribution: `observed`, `dims`, `shape` and so on.

    Returns
    -------
    pytensor.tensor.TensorVariable
        The random variable.

    Examples
    --------
    >>> import pymc as pm
    >>> import inlier
    >>> with pm.Model() as model:
    ...     mu = pm.Normal("mu", 0, 10)
    ...     e = pm.Beta("e", 2, 8)
    ...     good, bad = pm.Normal.dist(mu, 1), pm.Uniform.dist(-50, 50)
    ...     y = inlier.CoinFlip("y", good, bad, rate=e, observed=[0.3, -0.8, 41.0])
    >>> model.free_RVs
    [mu, e]
    """

    rv_type = CoinFlipRV
    rv_op = CoinFlipRV.rv_op

    @classmethod
    def dist(cls, inlier_dist: Tensor, outlier_dist: Tensor, rate: Any, **kwargs: Any) -> Tensor:  # type: ignore[override]
        _check_components(inlier_dist, outlier_dist)
        return super().dist([inlier_dist, outlier_dist, pt.as_tensor_variable(rate)], **kwargs)


class OneInlier(_Contaminated):
    """Exactly one entry is good, and nobody knows which.

        k ~ uniform over the n entries
        value_i ~ inlier_dist if i = k, else outlier_dist

    The index is summed out: the density of all n entries together is (Π_j q_j) · mean_i(p_i / q_i).
    The entries lie along the last batch axis: the last axis for scalar components, and the one before the
    event axes for multivariate ones. Axes further left are independent repeats of the story.

    Parameters
    ----------
    name : str
        The name of the variable in the model. `.dist()` takes none.
    inlier_dist, outlier_dist : unnamed distribution
        Made with `.dist()`, as for `CoinFlip`.
    **kwargs : dict
        As for any PyMC distribution: `observed`, `dims`, `shape` and so on.

    Returns
    -------
    pytensor.tensor.TensorVariable
        The random variable.

    Examples
    --------
    >>> import pymc as pm
    >>> import inlier
    >>> with pm.Model() as model:
    ...     mu = pm.Normal("mu", 0, 10)
    ...     good, bad = pm.Normal.dist(mu, 1), pm.Uniform.dist(-50, 50)
    ...     y = inlier.OneInlier("y", good, bad, observed=[0.3, -27.0, 41.0])
    >>> model.free_RVs
    [mu]
    """

    rv_type = OneInlierRV
    rv_op = OneInlierRV.rv_op

    @classmethod
    def dist(cls, inlier_dist: Tensor, outlier_dist: Tensor, **kwargs: Any) -> Tensor:  # type: ignore[override]
        _check_components(inlier_dist, outlier_dist)
        # PyMC passes on only the batch part of a shape, and the number of entries is not in that part.
        if (shape := convert_shape(kwargs.get("shape"))) is not None:
            inlier_dist = _with_shape(inlier_dist, tuple(shape))
        return super().dist([inlier_dist, outlier_dist], **kwargs)


def outlier_proba(rv: Tensor, value: Tensor) -> Tensor:
    """The probability that each entry of `value` is an outlier, given the parameters of the distribution `rv`."""
    _, inlier, outlier, *rate = rv.owner.inputs
    log_p, log_q = _entry_logps(value, inlier, outlier, entry_ndim=rv.owner.op.entry_ndim)
    if isinstance(rv.owner.op, OneInlierRV):
        return one_inlier_outlier_proba(log_p, log_q)
    return coin_flip_outlier_proba(log_p, log_q, rate[0])


@_logprob.register(CoinFlipRV)
def _coin_flip_logprob(
    op: CoinFlipRV, values: list[Tensor], rng: Tensor, inlier: Tensor, outlier: Tensor, rate: Tensor, **kwargs: Any
) -> Tensor:
    log_p, log_q = _entry_logps(values[0], inlier, outlier, entry_ndim=op.entry_ndim)
    return check_parameters(coin_flip_logp(log_p, log_q, rate), rate >= 0, rate <= 1, msg="0 <= rate <= 1")


@_logprob.register(OneInlierRV)
def _one_inlier_logprob(
    op: OneInlierRV, values: list[Tensor], rng: Tensor, inlier: Tensor, outlier: Tensor, **kwargs: Any
) -> Tensor:
    return one_inlier_logp(*_entry_logps(values[0], inlier, outlier, entry_ndim=op.entry_ndim))


@_support_point.register(CoinFlipRV)
def _coin_flip_support_point(
    op: CoinFlipRV, rv: Tensor, rng: Tensor, inlier: Tensor, outlier: Tensor, rate: Tensor
) -> Tensor:
    # The likelier side's point, since an average of the two may lie in neither support.
    tails = pt.shape_padright(rate > 0.5, op.entry_ndim)
    return pt.where(tails, support_point(outlier), support_point(inlier))


@_support_point.register(OneInlierRV)
def _one_inlier_support_point(op: OneInlierRV, rv: Tensor, rng: Tensor, inlier: Tensor, outlier: Tensor) -> Tensor:
    first = pt.eq(pt.arange(inlier.shape[-op.ndim_supp]), 0)
    return pt.where(pt.shape_padright(first, op.entry_ndim), support_point(inlier), support_point(outlier))


@_change_dist_size.register(ContaminatedRV)
def _change_size(op: Any, rv: Tensor, new_size: Any, expand: bool = False) -> Tensor:
    parameters = rv.owner.inputs[1:]
    if expand:
        new_size = (*new_size, *tuple(parameters[0].shape)[: rv.ndim - op.ndim_supp])
    return op.rv_op(*parameters, size=new_size)


def _entry_logps(value: Tensor, *components: Tensor, entry_ndim: int) -> list[Tensor]:
    # By now PyMC may have replaced a component by its inner graph, so only its logp tells what is left to sum.
    value = pt.atleast_Nd(value, n=components[0].ndim)
    logps = [pm.logp(component, value, warn_rvs=False) for component in components]
    return [logp.sum(axis=tuple(range(value.ndim - entry_ndim, logp.ndim))) for logp in logps]


def _event_ndim(inlier: Tensor, outlier: Tensor) -> int:
    return max(inlier.owner.op.ndim_supp, outlier.owner.op.ndim_supp)


def _event_shape(inlier: Tensor, outlier: Tensor) -> tuple[Tensor, ...]:
    widest = max(inlier, outlier, key=lambda component: component.owner.op.ndim_supp)
    return tuple(widest.shape)[widest.ndim - widest.owner.op.ndim_supp :]


def _with_shape(component: Tensor, shape: tuple[Any, ...]) -> Tensor:
    """An independent copy of the component, resized so that no two entries share a draw."""
    return change_dist_size(component, shape[: len(shape) - component.owner.op.ndim_supp])


def _core_signature(ndim: int) -> str:
    return "(" + ",".join(f"s{axis}" for axis in range(ndim)) + ")"


def _check_components(inlier: Any, outlier: Any) -> None:
    for name, component in (("inlier_dist", inlier), ("outlier_dist", outlier)):
        op = getattr(getattr(component, "owner", None), "op", None)
        if not isinstance(op, RandomVariable | SymbolicRandomVariable):
            raise ValueError(f"{name} must be a distribution made with `.dist()`, not {type(component).__name__}.")
        check_dist_not_registered(component)
    if inlier.dtype.startswith("float") != outlier.dtype.startswith("float"):
        raise ValueError(
            f"inlier_dist draws {inlier.dtype} and outlier_dist draws {outlier.dtype}. A density cannot be weighed "
            "against a probability, so make both continuous or both discrete."
        )


def _warn_of_impossible_outliers(name: str, rv: Tensor, outlier: Tensor) -> None:
    model = pm.modelcontext(None)
    if rv not in model.observed_RVs:
        return
    value = model.rvs_to_values[rv]
    if not set(model.basic_RVs).isdisjoint(ancestors([value, outlier])):
        return  # The support may move with the parameters, so nothing is certain yet.
    [log_q] = _entry_logps(value, outlier, entry_ndim=rv.owner.op.entry_ndim)
    impossible = np.isneginf(quick_function([], log_q)())
    if impossible.any():
        warnings.warn(
            f"outlier_dist cannot produce {impossible.sum()} of the {impossible.size} entries of {name!r} (the first "
            f"is at index {np.argwhere(impossible)[0].tolist()}), so they count as inliers however wild they are. "
            "Widen outlier_dist.",
            UserWarning,
            stacklevel=3,
        )

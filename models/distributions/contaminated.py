"""`CoinFlip` and `OneInlier`: PyMC distributions that spoil one distribution with draws from another."""

from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import Distribution, SymbolicRandomVariable
from pymc.distributions.shape_utils import convert_shape
from pymc.util import check_dist_not_registered
from pytensor.graph.basic import Constant
from pytensor.tensor.random.op import RandomVariable

from inlier.models.aliases import Tensor
from inlier.models.distributions import densities  # noqa: F401  It registers them with PyMC.
from inlier.models.distributions.groups import as_index, check_rows, group_dim
from inlier.models.distributions.marginals import (
    coin_flip_logp,
    coin_flip_outlier_proba,
    one_inlier_logp,
    one_inlier_outlier_proba,
)
from inlier.models.distributions.pitfalls import warn_of_pitfalls
from inlier.models.distributions.support import is_discrete
from inlier.models.distributions.variables import CoinFlipRV, ContaminatedRV, GroupedCoinRV, OneInlierRV, with_shape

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
]


class _Contaminated(Distribution):
    def __new__(cls, name: str, inlier_dist: Tensor, outlier_dist: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        rv = super().__new__(cls, name, inlier_dist, outlier_dist, *args, **kwargs)
        warn_of_pitfalls(name, rv, inlier_dist, outlier_dist)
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
    groups : array-like or pm.Data, optional
        A label for each row, or an index from 0. The entries of a group share one coin, so the log-likelihood and
        the outlier probabilities are by group, in the labels' sorted order. `rate` is then one number, or one a group.
    **kwargs : dict
        As for any PyMC distribution: `observed`, `dims`, `shape`, `total_size` and so on.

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

    def __new__(
        cls, name: str, inlier_dist: Tensor, outlier_dist: Tensor, *args: Any, groups: Any = None, **kwargs: Any
    ) -> Tensor:
        index, levels = (None, None) if groups is None else as_index("groups", groups)
        if index is not None and kwargs.get("total_size") is not None:
            raise ValueError("A CoinFlip with groups takes no total_size: a minibatch of rows would split its groups.")
        rv = super().__new__(cls, name, inlier_dist, outlier_dist, *args, groups=index, **kwargs)
        if levels is not None:
            model = pm.modelcontext(None)
            model.add_coord(group_dim(model.name_for(name)), levels)
        return rv

    @classmethod
    def dist(  # type: ignore[override]
        cls, inlier_dist: Tensor, outlier_dist: Tensor, rate: Any, *, groups: Any = None, **kwargs: Any
    ) -> Tensor:
        _check_components(inlier_dist, outlier_dist)
        rate = pt.as_tensor_variable(rate)
        if groups is None:
            return super().dist([inlier_dist, outlier_dist, rate], **kwargs)
        index = pt.as_tensor_variable(as_index("groups", groups)[0])
        if kwargs.get("size") is not None:
            kwargs["shape"] = super().dist([inlier_dist, outlier_dist, 0 * rate.sum()], **kwargs).shape
        shape = convert_shape(kwargs.get("shape"))
        rv = GroupedCoinRV.rv_op(inlier_dist, outlier_dist, rate, index, shape=shape and tuple(shape))
        if isinstance(index, Constant) and None not in rv.type.shape:
            check_rows("groups", index.data, "CoinFlip", rv.type.shape)
        return rv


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
            inlier_dist = with_shape(inlier_dist, tuple(shape))
        return super().dist([inlier_dist, outlier_dist], **kwargs)


def _check_components(inlier: Any, outlier: Any) -> None:
    for name, component in (("inlier_dist", inlier), ("outlier_dist", outlier)):
        op = getattr(getattr(component, "owner", None), "op", None)
        if not isinstance(op, RandomVariable | SymbolicRandomVariable):
            raise ValueError(f"{name} must be a distribution made with `.dist()`, not {type(component).__name__}.")
        check_dist_not_registered(component)
    if is_discrete(inlier) != is_discrete(outlier):
        raise ValueError(
            f"Only {'inlier_dist' if is_discrete(inlier) else 'outlier_dist'} is discrete. A density cannot be weighed "
            "against a probability, so make both continuous or both discrete."
        )

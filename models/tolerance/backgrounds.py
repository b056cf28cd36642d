"""What an outlier of an observed variable looks like: a distribution of the same kind, far wider than the data.

Its numbers are fixed when it is made, from quantiles that a few wild values do not move. Each follows the data's
units, so that no probability depends on those.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms
from pymc.distributions.censored import CensoredRV
from pymc.distributions.mixture import _BaseMixtureRV, _HurdleRV
from pymc.distributions.truncated import TruncatedRV
from pytensor.graph.traversal import ancestors

from inlier.models.aliases import Array, Tensor
from inlier.models.distributions.components import wide_counts
from inlier.models.distributions.contaminated import CoinFlip
from inlier.models.distributions.safe_logp import logp_within
from inlier.models.distributions.support import (
    bounds_of,
    is_batched_mixture,
    is_discrete,
    natural_range,
    over_components,
    parts_of,
)
from inlier.models.distributions.variables import with_shape
from inlier.models.distributions.weights import weights_of, without_weights
from inlier.models.tolerance.graphs import evaluated, parameters_of

_DECILES_IN_SDS = 2.563
# Logs have no units, and a slip in a positive number is a factor of ten or so however steady the others are.
_LEAST_LOG_SD = 3.0
# How many times wider than the data. Skewed data have long tails of their own, which a near background would take.
_REAL_WIDENING, _LOG_WIDENING, _COUNT_WIDENING = 2, 5, 20
_FEWEST_ROWS_FOR_COLUMNS = 10
_ROWS_THAT_SHOW_A_SPREAD = 20
_MOST_REPEATED = 100_000
# Of the outliers, those that lie outside the support. Only the prior predictive and the log-likelihood feel these two.
_STRAY_SHARE = 0.1
_UNSEEN_STRAY_SHARE = 1e-9


def background(
    dist: Tensor, values: Array, model: pm.Model, *, data_can_change: bool, strict: bool, width: float = 1.0
) -> Tensor:
    """`values` are NaN where they are missing. It covers all the others, whether or not `dist` can produce them."""
    weights, dist = weights_of(dist), without_weights(dist)
    allowed = natural_range(dist)
    possible = np.where(evaluated(allowed.holds(pt.constant(values))), values, np.nan)
    known = weights is not None and _if_known(weights, model) is not None
    rows = _repeated(possible, evaluated(weights)) if known else possible
    main = _of_same_kind(dist, rows, model, 1.0 if strict else _widening_for_few(rows), width)
    seen = pt.constant(np.where(np.isnan(values), np.nan_to_num(_quantile(possible, 0.5)), values).astype(dist.dtype))
    logp = logp_within(with_shape(main, values.shape), seen, natural_range(main).closed)
    covered = np.isfinite(evaluated(logp)).all()
    if covered and (isinstance(main.owner.op, pm.StudentT) or not data_can_change):
        return main
    wide = wide_counts(_count_scale(values), signed=True) if is_discrete(dist) else _on_real_line(values)
    return CoinFlip.dist(main, wide, _UNSEEN_STRAY_SHARE if covered else _STRAY_SHARE)


def _widening_for_few(values: Array) -> float:
    """A background fitted to a few values is about as likely for them as the model, which has to pay for its priors."""
    return max(_ROWS_THAT_SHOW_A_SPREAD / max(np.isfinite(values).sum(), 1), 1.0) ** 2


def _repeated(values: Array, weights: Array) -> Array:
    """The rows that a table of frequencies stands for. Other weights give rows in the same proportions."""
    if weights.size == 1 or not weights.any():
        return values
    if weights.size != len(values):
        weights, values = (
            np.broadcast_to(weights, values.shape[: weights.ndim]),
            values.reshape(-1, *values.shape[weights.ndim :]),
        )
    ends = np.cumsum(weights)
    count = max(min(round(ends[-1]), _MOST_REPEATED), len(values))
    return values[np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count)]


def trials_of(dist: Tensor, model: pm.Model) -> Tensor | None:
    """The most that a count can be, if the data say so."""
    op = dist.owner.op
    if is_batched_mixture(dist):
        return over_components(pt.max, trials_of(parts_of(dist)[0], model))
    if isinstance(op, _BaseMixtureRV):
        drawn = [part for part in parts_of(dist) if natural_range(part).upper > 0]
        most = [trials_of(part, model) for part in drawn]
        return most[0] if len(most) == 1 else None
    if not isinstance(op, pm.Binomial | pm.BetaBinomial | pm.HyperGeometric):
        return None
    return _if_known(op.dist_params(dist.owner)[-1 if isinstance(op, pm.HyperGeometric) else 0], model)


def count_classes(dist: Tensor, model: pm.Model) -> int | None:
    """How many classes a draw picks from, if it picks just one."""
    op = dist.owner.op
    if isinstance(op, pm.Categorical):
        [length] = pm.pytensorf.resolve_shapes([op.dist_params(dist.owner)[0].shape[-1]])
        return int(evaluated(length))
    trials = trials_of(dist, model)
    return 2 if isinstance(op, pm.Bernoulli) or (trials is not None and (evaluated(trials) == 1).all()) else None


def _of_same_kind(
    dist: Tensor, values: Array, model: pm.Model, widening: float, width: float, *, needs_cdf: bool = False
) -> Tensor:
    """`width` multiplies any scale, and `widening` only one on the real line."""
    op = dist.owner.op
    if isinstance(op, CensoredRV):
        base, lower, upper = dist.owner.inputs
        if parameters_of(lower + upper, model):
            raise ValueError("it is censored at a limit that is itself a parameter")
        return pm.Censored.dist(_of_same_kind(base, values, model, widening, width, needs_cdf=True), lower, upper)
    if op.ndim_supp:
        return _for_vectors(dist, values, widening * width)
    if isinstance(op, TruncatedRV):
        wide = _of_same_kind(parts_of(dist)[0], values, model, widening, width, needs_cdf=True)
        return _between(wide, dist.owner.inputs[-2], dist.owner.inputs[-1], model)
    if is_discrete(dist):
        return _discrete(dist, values, model, width)
    if isinstance(op, _HurdleRV):
        centre, sd = _of_logs(values, width)
        return pm.HurdleLogNormal.dist(1 - _class_shares(np.sign(values), 2)[0], centre, sd)
    if any(isinstance(part.owner and part.owner.op, CensoredRV) for part in _hidden_parts(dist)):
        raise ValueError("it has a censored distribution inside it, whose limits cannot be read. Pass outlier=")
    lower, upper = (None if end is None else _if_known(end, model) for end in bounds_of(dist))
    if lower is not None and upper is not None and not isinstance(op, pm.TruncatedNormal):
        return pm.Uniform.dist(lower, upper)
    if natural_range(dist).lower == 0 or isinstance(op, pm.Pareto):
        return pm.LogNormal.dist(*_of_logs(values, width))
    unbounded = lower is None and upper is None
    wide = _on_real_line(values, widening * width, needs_cdf=needs_cdf or not unbounded)
    return _between(wide, lower, upper, model)


def _discrete(dist: Tensor, values: Array, model: pm.Model, width: float) -> Tensor:
    if n_classes := count_classes(dist, model):
        # Uniform slips would be a floor under a rare class, and take its few rows for errors.
        return pm.Categorical.dist(_class_shares(values, n_classes))
    if (trials := trials_of(dist, model)) is not None:
        return pm.DiscreteUniform.dist(0, trials)
    return wide_counts(width * _count_scale(values), signed=bool((values < 0).any()))


def _for_vectors(dist: Tensor, values: Array, widening: float) -> Tensor:
    op, flat = dist.owner.op, np.ones(values.shape[-1])
    if isinstance(op, pm.Multinomial | pm.DirichletMultinomial):
        return pm.DirichletMultinomial.dist(op.dist_params(dist.owner)[0], flat)
    if is_batched_mixture(dist) and isinstance(parts_of(dist)[0].owner.op, pm.Multinomial | pm.DirichletMultinomial):
        [counts] = parts_of(dist)
        return pm.DirichletMultinomial.dist(over_components(pt.max, counts.owner.op.dist_params(counts.owner)[0]), flat)
    transform = transforms._default_transform(op, dist)
    if transform is transforms.simplex:
        return pm.Dirichlet.dist(flat)
    if transform is not None or not dist.dtype.startswith("float"):
        raise ValueError("its entries are tied by a constraint, which no default background keeps. Pass outlier=")
    return _on_real_line(values, widening)


def _on_real_line(values: Array, widening: float = 1.0, *, needs_cdf: bool = False) -> Tensor:
    """A Cauchy distribution's cdf is exact at infinite limits and quick to evaluate, and a t's is neither."""
    centre = np.nan_to_num(_quantile(values, 0.5))
    scale = widening * _REAL_WIDENING * _first_positive(_spread(values, 0.1), np.abs(centre), _spread(values, 0.0), 1.0)
    return pm.Cauchy.dist(centre, scale) if needs_cdf else pm.StudentT.dist(2, mu=centre, sigma=scale)


def _of_logs(values: Array, width: float) -> tuple[Array, Array]:
    logs = np.log(np.where(values > 0, values, np.nan))
    sd = np.fmax(_LOG_WIDENING * _spread(logs, 0.1) / _DECILES_IN_SDS, _LEAST_LOG_SD)
    return np.nan_to_num(_quantile(logs, 0.5)), width * sd


def _count_scale(values: Array) -> Array:
    return _COUNT_WIDENING * (1 + np.nan_to_num(_quantile(np.abs(values), 0.9)))


def _class_shares(values: Array, n_classes: int) -> Array:
    counts = np.bincount(values[(values >= 0) & (values < n_classes)].astype(int), minlength=n_classes) + 0.5
    return counts / counts.sum()


def _between(wide: Tensor, lower: Tensor | None, upper: Tensor | None, model: pm.Model) -> Tensor:
    """An end that is a parameter is no end: the background must not depend on the fit."""
    ends = [None if end is None else _if_known(end, model) for end in (lower, upper)]
    ends = [None if end is None or np.isinf(evaluated(end)).all() else end for end in ends]
    return wide if all(end is None for end in ends) else pm.Truncated.dist(wide, *ends)


def _if_known(tensor: Tensor, model: pm.Model) -> Tensor | None:
    return None if set(model.basic_RVs) & set(ancestors([tensor])) else tensor


def _hidden_parts(dist: Tensor) -> list[Tensor]:
    inner = getattr(dist.owner.op, "inner_outputs", [])
    return [*parts_of(dist), *ancestors(inner)]


def _quantile(values: Array, share: float) -> Array:
    """By column where there are rows enough, since columns may have units of their own."""
    if np.isnan(values).all():
        return np.array(np.nan)
    if values.ndim > 1:
        rows = values.reshape(-1, values.shape[-1])
        if ((~np.isnan(rows)).sum(axis=0) >= _FEWEST_ROWS_FOR_COLUMNS).all():
            return np.nanquantile(rows, share, axis=0, method="nearest")
    return np.nanquantile(values, share, method="nearest")


def _spread(values: Array, tail: float) -> Array:
    return _quantile(values, 1 - tail) - _quantile(values, tail)


def _first_positive(*candidates: Array | float) -> Array:
    stacked = np.broadcast_arrays(*candidates)
    return np.select([candidate > 0 for candidate in stacked], stacked)

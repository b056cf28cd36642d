"""Room for values that are rare but true, so that a coin does not take the good data's own tail for errors.

A good value comes from a looser distribution with the mean of the user's, and with its spread too if the user's has
a parameter for that. So the user's parameters keep their meaning. Each prior here shrinks towards the user's own.
"""

from typing import NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.mixture import MixtureRV

from inlier.models.aliases import Array, Tensor
from inlier.models.distributions.looser import (
    BetaBinomial,
    BetaNegativeBinomial,
    BetaPrime,
    JohnsonSU,
    NegativeBinomial,
)
from inlier.models.distributions.support import natural_range, parts_of
from inlier.models.tolerance.backgrounds import count_classes, trials_of
from inlier.models.tolerance.graphs import evaluated, on_present_data, parameters_of

_FEWEST_FOR_A_SHAPE = 11
_LARGE_COUNT = 100
"""Past this, a beta negative binomial that is near a Poisson loses too many digits for an optimiser."""
_LOG_RANGE = (-11, 15)
"""Of a tail or an overdispersion. Far beyond, a density is rounding error, which an optimiser would climb."""
_TINY = 1e-12
"""Keeps a mean of 0, or a chance of 0 or 1, from the pole of the gamma function."""


class Allowance(NamedTuple):
    dist: Tensor
    words: str
    """What the good values may do, to follow "may have"."""
    departure: Tensor | float = 0.0
    """Of a normal's shape: τ² of its `JohnsonSU`."""


def declare_allowance(name: str, dist: Tensor, values: Array) -> Allowance | None:
    """Declares its variables in the open model, if `dist` can have one. `values` are those that are present."""
    op, model = dist.owner.op, pm.modelcontext(None)
    if isinstance(op, MixtureRV) and isinstance(parts_of(dist)[0].owner.op, pm.DiracDelta):
        return _zero_inflated(name, dist, values)
    if isinstance(op, pm.Poisson):
        [mean] = op.dist_params(dist.owner)
        return Allowance(_poisson(name, mean, values), "extra variation")
    if isinstance(op, pm.Binomial) and not count_classes(dist, model) and trials_of(dist, model) is not None:
        trials, chance = op.dist_params(dist.owner)
        weight = max(np.median(evaluated(trials)), 1) / _declare_overdispersion(name)
        inside = _TINY + (1 - 2 * _TINY) * chance.astype("float64")
        return Allowance(BetaBinomial.rv_op(trials, inside, weight), "extra variation")
    if values.size < _FEWEST_FOR_A_SHAPE:
        return None
    # Where the sd is known, skew would only serve to make the peak narrower than the user said.
    if isinstance(op, pm.Normal) and parameters_of(op.dist_params(dist.owner)[1], model):
        return _normal(name, *op.dist_params(dist.owner))
    if isinstance(op, pm.NegativeBinomial):
        shape, chance = op.dist_params(dist.owner)
        return Allowance(_negative_binomial(name, shape, chance, values), "a longer tail")
    if isinstance(op, pm.Gamma) and not natural_range(dist).has_lower:
        shape, scale = op.dist_params(dist.owner)
        return Allowance(BetaPrime.rv_op(shape * scale, shape, _declare_tail(name)), "a longer tail")
    return None


def _normal(name: str, mean: Tensor, sd: Tensor) -> Allowance:
    skew, tail, words = pm.Normal(f"{name}_skew", 0, 0.3), _declare_tail(name, 0.7), "skew and longer tails"
    follows_rows = all(sd.broadcastable) and not all(mean.broadcastable)
    if follows_rows and (fitted := on_present_data(mean, pm.modelcontext(None))) is not None:
        mean, sd = _bent_and_spread(name, mean, fitted, sd.squeeze())
        words = "skew, longer tails, and a curve and a spread that follow the mean"
    return Allowance(JohnsonSU.rv_op(mean, sd, skew, tail), words, skew**2 + tail**2)


def _bent_and_spread(name: str, mean: Tensor, fitted: Tensor, sd: Tensor) -> tuple[Tensor, Tensor]:
    """A curve about the user's mean, and a spread that changes along it.

    Skewed data mostly have both, and without them the slopes would follow the data's lower edge. Over the rows that
    are `fitted` the curve has no level and no slope, and with the noise it has the variance sd². So the user's mean
    and sd are those of least squares.
    """
    bend, growth = pm.Normal(f"{name}_curve", 0, 1), pm.Normal(f"{name}_spread_slope", 0, 0.5)
    centre = fitted.mean()
    unit = pt.sqrt(((fitted - centre) ** 2).mean() + sd**2 / 10)

    def along(means: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        line = (means - centre) / unit
        hyperbola = pt.sqrt(1 + line**2)
        return line, hyperbola, pt.exp(growth * line / hyperbola)

    line, hyperbola, spread = along(fitted)
    level, slope = hyperbola.mean(), (line * hyperbola).mean() / ((line**2).mean() + _TINY)
    noise = sd / pt.sqrt((spread**2 + (bend * (hyperbola - level - slope * line)) ** 2).mean())
    line, hyperbola, spread = along(mean)
    return mean + noise * bend * (hyperbola - level - slope * line), noise * spread


def _poisson(name: str, mean: Tensor, values: Array) -> Tensor:
    typical = 1 + np.median(np.abs(values))
    shape = typical / _declare_overdispersion(name)
    if typical > _LARGE_COUNT:
        return NegativeBinomial.rv_op(mean + _TINY, shape)
    return BetaNegativeBinomial.rv_op(mean + _TINY, shape, _declare_tail(name))


def _negative_binomial(name: str, shape: Tensor, chance: Tensor, values: Array) -> Tensor:
    """At a typical mean it is about as wide as the user's. The tail supplies up to half of the overdispersion."""
    typical = max(values.clip(0, np.quantile(values, 0.9)).mean(), 0.1)
    mean, share = shape * (1 - chance) / chance, 1 / (2 + 1 / _declare_tail(name))
    return BetaNegativeBinomial.rv_op(mean + _TINY, shape / (1 - share), share * typical / shape)


def _zero_inflated(name: str, dist: Tensor, values: Array) -> Allowance | None:
    zeros, counts, *others = parts_of(dist)
    if others or (inner := declare_allowance(name, counts, values)) is None:
        return None
    return Allowance(pm.Mixture.dist(dist.owner.inputs[1], [zeros, inner.dist]), inner.words)


def _declare_tail(name: str, log_sd: float = 1.5) -> Tensor:
    return pt.exp(pm.Normal(f"{name}_log_tail", -2, log_sd).clip(*_LOG_RANGE))


def _declare_overdispersion(name: str) -> Tensor:
    """About how much variance a typical row has beyond the user's, as a multiple of the user's."""
    return pt.exp(pm.Normal(f"{name}_log_overdispersion", -2, 2).clip(*_LOG_RANGE))

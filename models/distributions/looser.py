"""Distributions with the mean of a normal, a gamma or a count, and room for skew and a longer tail."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions import transforms
from pymc.distributions.dist_math import betaln
from pymc.distributions.distribution import SymbolicRandomVariable
from pymc.distributions.shape_utils import implicit_size_from_params, rv_size_is_none
from pymc.logprob.abstract import _logprob
from pymc.pytensorf import normalize_rng_param
from pytensor.tensor.random.utils import normalize_size_param

from inlier.models.aliases import Tensor
from inlier.models.log_space import LOG_2PI


class _LooserRV(SymbolicRandomVariable):
    """A subclass gives `draw` and `logp`, which take the same parameters."""

    @classmethod
    def rv_op(cls, *parameters: Any, size: Any = None, rng: Any = None) -> Tensor:
        given = [pt.as_tensor(parameter) for parameter in parameters]
        size = normalize_size_param(size)
        if rv_size_is_none(size):
            size = implicit_size_from_params(*given, ndims_params=[0] * len(given))
        inputs = [normalize_rng_param(rng), size, *given]
        inner = [variable.type() for variable in inputs]
        signature = f"[rng],[size]{',()' * len(given)}->[rng],()"
        return cls(inputs=inner, outputs=list(cls.draw(*inner)), extended_signature=signature)(*inputs)


class JohnsonSU(_LooserRV):
    """sinh(τ z + asinh(skew / tail)) of a standard normal z, with τ² = skew² + tail², moved to this mean and sd.

    It is a normal where `skew` and `tail` near 0, and a shifted log-normal where `tail` alone does.
    """

    _print_name = ("JohnsonSU", "\\operatorname{JohnsonSU}")

    @staticmethod
    def _of_sinh(skew: Tensor, tail: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """τ and the shift inside the sinh, then the mean and the sd of the sinh."""
        square, ratio = skew**2 + tail**2, skew / tail
        variance = pt.expm1(square) * (pt.exp(square) * (1 + 2 * ratio**2) + 1) / 2
        return pt.sqrt(square), pt.arcsinh(ratio), pt.exp(square / 2) * ratio, pt.sqrt(variance)

    @classmethod
    def draw(
        cls, rng: Any, size: Tensor, mean: Tensor, sd: Tensor, skew: Tensor, tail: Tensor
    ) -> tuple[Tensor, Tensor]:
        tau, shift, centre, spread = cls._of_sinh(skew, tail)
        rng, z = pt.random.normal(size=size, rng=rng, return_next_rng=True)
        return rng, mean + sd * (pt.sinh(tau * z + shift) - centre) / spread

    @classmethod
    def logp(cls, value: Tensor, mean: Tensor, sd: Tensor, skew: Tensor, tail: Tensor) -> Tensor:
        tau, shift, centre, spread = cls._of_sinh(skew, tail)
        sinh = centre + (value - mean) * (spread / sd)
        z = (pt.arcsinh(sinh) - shift) / tau
        return pt.log(spread / (tau * sd)) - (z**2 + pt.log1p(sinh**2) + LOG_2PI) / 2


def _beta_shapes(shape: Tensor, tail: Tensor) -> tuple[Tensor, Tensor]:
    """Of two gammas whose ratio has the mean `tail`, and to which one gamma would be fitted with about this shape."""
    above = shape * (1 + tail)
    return above, 1 + above / tail


def _gamma_ratio(rng: Any, size: Tensor, above: Tensor, below: Tensor) -> tuple[Tensor, Tensor]:
    rng, numerator = pt.random.gamma(above, scale=1.0, size=size, rng=rng, return_next_rng=True)
    rng, denominator = pt.random.gamma(below, scale=1.0, size=size, rng=rng, return_next_rng=True)
    return rng, numerator / denominator


class BetaPrime(_LooserRV):
    """A ratio of gammas, with the mean of one gamma and about its spread. It is that gamma where `tail` nears 0."""

    _print_name = ("BetaPrime", "\\operatorname{BetaPrime}")

    @staticmethod
    def draw(rng: Any, size: Tensor, mean: Tensor, shape: Tensor, tail: Tensor) -> tuple[Tensor, Tensor]:
        rng, ratio = _gamma_ratio(rng, size, *_beta_shapes(shape, tail))
        return rng, mean / tail * ratio

    @staticmethod
    def logp(value: Tensor, mean: Tensor, shape: Tensor, tail: Tensor) -> Tensor:
        (above, below), ratio = _beta_shapes(shape, tail), value * tail / mean
        return above * pt.log(ratio) - (above + below) * pt.log1p(ratio) - betaln(above, below) - pt.log(value)


class BetaNegativeBinomial(_LooserRV):
    """A negative binomial whose chance is drawn from a beta, which keeps its mean and lengthens its tail."""

    _print_name = ("BetaNegativeBinomial", "\\operatorname{BetaNegativeBinomial}")

    @staticmethod
    def draw(rng: Any, size: Tensor, mean: Tensor, shape: Tensor, tail: Tensor) -> tuple[Tensor, Tensor]:
        rng, ratio = _gamma_ratio(rng, size, *_beta_shapes(shape, tail))
        rng, level = pt.random.gamma(mean / tail, scale=1.0, size=size, rng=rng, return_next_rng=True)
        return pt.random.poisson(level * ratio, size=size, rng=rng, return_next_rng=True)

    @staticmethod
    def logp(value: Tensor, mean: Tensor, shape: Tensor, tail: Tensor) -> Tensor:
        (above, below), level = _beta_shapes(shape, tail), mean / tail
        ways = pt.gammaln(value + above) - pt.gammaln(above) - pt.gammaln(value + 1)
        return ways + betaln(above + below, level + value) - betaln(below, level)


def _stirling_rest(x: Tensor) -> Tensor:
    """log Γ(x) − x log x + x, which is small however large x is."""
    series = (LOG_2PI - pt.log(x)) / 2 + 1 / (12 * x)
    return pt.where(x > 1000, series, pt.gammaln(x) - x * pt.log(x) + x)


def _log_ratio(above: Tensor, below: Tensor, difference: Tensor) -> Tensor:
    """Keeps its digits where the two are close. `difference` is above − below, worked out without them."""
    is_close = abs(difference) < below / 2
    return pt.where(is_close, pt.log1p(pt.where(is_close, difference, 0) / below), pt.log(above / below))


def _count_term(count: Tensor, expected: Tensor) -> Tensor:
    """count · log(expected) − count − log(count!), written so that no large numbers cancel."""
    some = pt.maximum(count, 1)
    return pt.where(
        count > 0, some * _log_ratio(expected, some, expected - some) - _stirling_rest(some) - pt.log(some), 0
    )


class NegativeBinomial(_LooserRV):
    """PyMC's own density is too rough for an optimiser where the counts and the shape are both large."""

    _print_name = ("NegativeBinomial", "\\operatorname{NegativeBinomial}")

    @staticmethod
    def draw(rng: Any, size: Tensor, mean: Tensor, shape: Tensor) -> tuple[Tensor, Tensor]:
        rng, level = pt.random.gamma(shape, scale=mean / shape, size=size, rng=rng, return_next_rng=True)
        return pt.random.poisson(level, size=size, rng=rng, return_next_rng=True)

    @staticmethod
    def logp(value: Tensor, mean: Tensor, shape: Tensor) -> Tensor:
        pooled = (shape + value) * _log_ratio(shape + value, shape + mean, value - mean)
        return _count_term(value, mean) + pooled + _stirling_rest(shape + value) - _stirling_rest(shape)


class BetaBinomial(_LooserRV):
    """Likewise where there are many trials."""

    _print_name = ("BetaBinomial", "\\operatorname{BetaBinomial}")

    @staticmethod
    def draw(rng: Any, size: Tensor, trials: Tensor, chance: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
        rng, own = pt.random.beta(weight * chance, weight * (1 - chance), size=size, rng=rng, return_next_rng=True)
        return pt.random.binomial(trials.astype("int64"), own, size=size, rng=rng, return_next_rng=True)

    @staticmethod
    def logp(value: Tensor, trials: Tensor, chance: Tensor, weight: Tensor) -> Tensor:
        rest = pt.maximum(trials - value, 0)
        # Two negative binomials, given their sum.
        total = pt.maximum(trials, 1)
        successes = NegativeBinomial.logp(value, total * chance, weight * chance)
        failures = NegativeBinomial.logp(rest, total * (1 - chance), weight * (1 - chance))
        return pt.where(value > trials, -np.inf, successes + failures - NegativeBinomial.logp(trials, total, weight))


COUNTS = (BetaNegativeBinomial, NegativeBinomial, BetaBinomial)


@_logprob.register(_LooserRV)
def _looser_logprob(op: Any, values: list[Tensor], rng: Tensor, size: Tensor, *parameters: Tensor, **_: Any) -> Tensor:
    return op.logp(*(one.astype("float64") for one in (values[0], *parameters)))


@transforms._default_transform.register(BetaPrime)
def _positive(op: Any, rv: Tensor) -> Any:
    return transforms.log

"""A reading of the judge as a PyMC model, which is its definition. The slips are summed out."""

from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.dist_math import normal_lcdf

from inlier.models.aliases import Array, Tensor
from inlier.models.judge import priors
from inlier.models.judge.judge import Judge
from inlier.models.judge.noise import LEAST_LOG, ErrorShape, Span
from inlier.models.judge.reading import REMOTE_LOG_ODDS, Reading, SlipChances, prior_counts
from inlier.models.judge.scale import Responses
from inlier.models.judge.simulation import simulate
from inlier.models.slips import SlipKind


def judge_model(judge: Judge, rows: Responses, name: str) -> pm.Model:
    """The likeliest reading, on the rows that share no tied value.

    Its terms, its prior sds and the distributions of wild values and of other rows' values are taken as given.
    """
    rows, reading = rows.take(~judge.is_tied(rows).any(0)), judge.readings[0].reading
    design, blocks = judge.terms.design(rows), priors.blocks_of_parameters(reading, judge.terms.blocks)
    extra = reading.extra_variance(reading.locate(design), design, rows)
    means, sds = priors.normal_priors(reading, blocks, priors.typical_spread(reading, extra))
    limits = priors.shape_limits(reading, reading.scale.values != judge.wild.scale.values)
    sizes = {"location": len(reading.location)} | {f"effects_{n}": own.size for n, own in enumerate(reading.effects)}
    sizes |= {"log_spread": len(reading.spread), "shape": 3, "offset": len(means) - len(blocks) - 3}
    coords = {"row": np.arange(len(rows.y)), "explanation": ["good", *(str(slip) for slip in reading.slips)]}
    with pm.Model(coords=coords, model=None) as model:
        free, start = [], 0
        for part, size in sizes.items():
            own = slice(start, start := start + size)
            if part == "shape":
                free.append(pm.TruncatedNormal(part, means[own], sds[own], lower=limits[0], upper=limits[1]))
            elif size:
                free.append(pm.Normal(part, means[own], sds[own]))
        counts = prior_counts(reading.slips)
        free.append(pm.Dirichlet("shares", counts, dims="explanation") if reading.slips else pt.ones(1))

        def logp(value: Tensor, template: Tensor, *values: Tensor) -> Tensor:
            return _logp(_with_values(reading, values, pt), judge, rows, extra)

        def random(template: Array, *values: Array, rng: np.random.Generator, size: Any) -> Array:
            return simulate(_with_values(reading, values, np), judge, rows, rng, extra)[0]

        signature = ",".join(f"(p{number})" for number in range(len(free)))
        observed = rows.y.astype(float)
        pm.CustomDist(
            name,
            observed,
            *free,
            logp=logp,
            random=random,
            signature=f"(),{signature}->()",
            observed=observed,
            dims="row",
        )
    return model


def _with_values(reading: Reading, values: tuple[Any, ...], xp: Any) -> Reading:
    location, *rest, shares = (value.ravel() for value in values)
    effects = tuple(new.reshape(old.shape) for new, old in zip(rest, reading.effects, strict=False))
    spread, shape, *offset = rest[len(effects) :]
    slips = tuple(slip._replace(size=offset[0][0]) if slip.kind == SlipKind.OFFSET else slip for slip in reading.slips)
    parts = {"location": location, "effects": effects, "spread": spread, "log_shares": xp.log(shares)}
    return replace(reading, slips=slips, shape=ErrorShape(shape[0], shape[1], shape[2]), **parts)


def _logp(reading: Reading, judge: Judge, rows: Responses, extra_variance: Array) -> Tensor:
    """Of the interval that each response stands for."""
    design, chances = judge.terms.design(rows), SlipChances(reading, rows, judge.wild)
    location = pt.dot(design.location, reading.location)
    for effects, (index, columns) in zip(reading.effects, design.by_group, strict=True):
        location += (effects[index] * columns).sum(1)
    spread = pt.sqrt(pt.exp(2 * pt.dot(design.spread, reading.spread)) + extra_variance)
    logs, log_priors = [], []
    for number, (slip, span, fixed) in enumerate(zip((None, *reading.slips), chances.spans, chances.logs, strict=True)):
        kind, size = slip or (None, 0)
        log_priors.append(
            reading.log_shares[number] + design.remoteness * (REMOTE_LOG_ODDS if kind == SlipKind.OFFSET else 0)
        )
        if span is not None:
            centre, width = (
                location + (size if kind == SlipKind.OFFSET else 0),
                spread * (size if kind == SlipKind.NOISE else 1),
            )
            fixed = fixed + _log_chance(span, centre, width, reading.shape)
        logs.append(fixed)
    return pt.logsumexp(pt.stack(logs) + pt.special.log_softmax(pt.stack(log_priors), axis=0), axis=0)


def _log_chance(span: Span, location: Tensor, spread: Tensor, shape: ErrorShape) -> Tensor:
    is_possible = span.low < span.high
    errors = np.where(is_possible, span, [[-1], [1]]) - location
    side = pt.where(errors < 0, -1.0, 1.0)
    tail = pt.exp(shape.log_tail + side * shape.tail_skew)
    z = pt.arcsinh(tail * abs(errors) / spread * pt.exp(-side * shape.skew)) / tail
    log_beyond = normal_lcdf(0, 1, -z) + side * shape.skew - pt.log(pt.cosh(shape.skew))
    on_one_side = pt.eq(side[0], side[1])
    # Each branch gets harmless numbers where the other is taken, or its gradient would be NaN.
    gap, outside = pt.where(on_one_side, -abs(log_beyond[0] - log_beyond[1]), -1), pt.exp(log_beyond).sum(0)
    log_chance = pt.where(
        on_one_side, log_beyond.max(0) + pt.log1mexp(gap), pt.log1p(-pt.where(on_one_side, 0, outside))
    )
    return pt.where(is_possible, log_chance, LEAST_LOG)

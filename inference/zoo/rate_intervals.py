"""Approximate posterior draws around a MAP fit, for an interval on its rates."""

from dataclasses import replace
from functools import reduce
from operator import or_

import numpy as np

from inlier.inference.optimize.curvature import hessian
from inlier.inference.optimize.maximise import maximise
from inlier.inference.zoo.bound_story import BoundStory
from inlier.inference.zoo.modes import posterior_of
from inlier.models.aliases import Array, Params
from inlier.models.story import Story

_DRAWS = 1_000
_MAX_HESSIAN_WORK = 3e8


def approximate_draws(bound: BoundStory, mode: Params, rng: np.random.Generator) -> list[Params]:
    """A normal approximation for the processes' parameters, in their unconstrained coordinates.

    It allows for the uncertainty in the other parameters. In a model too large for that they are held at the
    mode, and the spread comes out too small.
    """
    story = bound.story
    if len(story.parts) > 1:
        parts = (replace(bound, story=part) for part in story.parts if any(p.priors for p in part.processes.values()))
        by_part = [[_own(part.story, draw) for draw in approximate_draws(part, mode, rng)] for part in parts]
        return [reduce(or_, draws, mode) for draws in zip(*by_part, strict=True)] or [mode] * _DRAWS
    posterior = posterior_of(story, bound.data)
    priors = {name: prior for process in story.processes.values() for name, prior in process.priors.items()}
    own = sum(prior.size for prior in priors.values())  # They come first in a point.
    point = posterior.point(mode)

    def with_head(head: Array) -> tuple[float, Array]:
        value, gradient = posterior(np.concatenate([head, point[len(head) :]]))
        return value, gradient[: len(head)]

    # A flat prior can leave a rate at 0 or 1, where its logit has no curvature. The Jacobian brings it back.
    point[:own] = maximise(with_head, np.clip(point[:own], -12, 12)).point
    work = posterior.size * max(bound.x.size * story.classes, posterior.size**2 / 20)
    affordable = work <= _MAX_HESSIAN_WORK and story.likelihood_is_exact
    curvature = -hessian(with_head, point if affordable else point[:own])
    if np.linalg.eigvalsh(curvature).min() <= 0:
        curvature = curvature[:own, :own]
    heads = rng.multivariate_normal(point[:own], np.linalg.inv(curvature)[:own, :own], _DRAWS, check_valid="ignore")
    return [mode | {name: p.constrain(head[posterior.spans[name]]) for name, p in priors.items()} for head in heads]


def _own(story: Story, params: Params) -> Params:
    return {name: params[name] for name in story.priors}

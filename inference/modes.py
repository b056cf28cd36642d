"""Find the modes of a story's posterior, from several robust starts."""

from functools import partial
from typing import Any

import numpy as np

from inlier.inference.em import Mode, distance, em_step, run_em
from inlier.inference.optimize import climb
from inlier.inference.posterior import Posterior
from inlier.inference.problem import Problem
from inlier.models.aliases import Array, Params
from inlier.models.batches import batches
from inlier.models.story import Story

_ROWS_FOR_STARTS = 3_000
_LEAST_ROWS_OF_A_CLASS = 100
_ROUGH = {"tolerance": 1e-3, "max_steps": 60}
_MAX_STEPS = 2_000


def posterior_of(story: Story, x: Any, y: Array | None) -> Posterior:
    return Posterior(story, list(batches(story, x, y)))


def starting_values(story: Story, x: Any, y: Array | None, rng: np.random.Generator) -> list[Params]:
    """Each component's robust starts, and the plain fit unless a component distrusts it."""
    plain = {name: prior.initial() for name, prior in story.priors.items()}
    if "confusion" in plain:
        plain["confusion"] = 0.9 * np.eye(story.classes) + 0.1 / story.classes
    if is_conjugate(story):
        textbook = posterior_of(story.textbook(), x, y)
        for _ in range(2):
            plain |= em_step(textbook, plain).after
    if not story.processes:
        return [plain]
    robust = [starts for component in story.components if (starts := component.starts(x, y, rng))]
    combined = [
        plain | {name: value for starts in robust for name, value in starts[min(number, len(starts) - 1)].items()}
        for number in range(max(map(len, robust), default=0))
    ]
    return [*combined, plain] if all(component.trusts_plain_fit for component in story.components) else combined


def is_conjugate(story: Story) -> bool:
    return all(component.conjugate for component in story.components)


def _ascend(posterior: Posterior, params: Params, **em_options: Any) -> Mode:
    if is_conjugate(posterior.story):
        return run_em(posterior, params, **em_options)
    peak = climb(partial(posterior, jacobian=False), posterior.point(params))
    return Mode(posterior.params(peak.point), peak.value, peak.converged, peak.message)


def _subsample(story: Story, rows: int, y: Array | None, rng: np.random.Generator) -> Array:
    """A random few thousand rows, in which no class is too thin."""
    chance: Any = _ROWS_FOR_STARTS / rows
    if story.class_model and y is not None:
        chance = np.maximum(chance, _LEAST_ROWS_OF_A_CLASS / np.bincount(y)[y])
    return np.flatnonzero(rng.random(rows) < chance)


def find_modes(
    problem: Problem, posterior: Posterior, rng: np.random.Generator, starts: list[Params] | None = None
) -> list[Mode]:
    """Distinct modes, the highest first. Only that one is run to convergence on all the rows."""
    story, x, y = problem.story, problem.x, problem.y
    large = x.shape[0] > 2 * _ROWS_FOR_STARTS and isinstance(x, np.ndarray)
    scout = posterior
    if large:
        rows = _subsample(story, x.shape[0], y, rng)
        x, y = x[rows], None if y is None else y[rows]
        scout = posterior_of(story, x, y)
    starts = starts or starting_values(story, x, y, rng)
    modes: list[Mode] = []
    for mode in sorted((_ascend(scout, start, **_ROUGH) for start in starts), key=lambda mode: -mode.value):
        if all(distance(scout, mode.params, other.params) > 0.05 for other in modes):
            modes.append(mode)
    if large or is_conjugate(story):
        tolerance = 1e-6 if large else 1e-9
        modes[0] = _ascend(posterior, modes[0].params, tolerance=tolerance, max_steps=_MAX_STEPS)
    return modes

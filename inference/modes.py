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
_MANY_PARAMETERS = 50_000
_PASSED_OVER = (
    "This is the mode that the high-breakdown start leads to. A higher one lies near the least-squares fit, "
    "as it can when outliers have leverage: compare outliers='rows'."
)


def posterior_of(story: Story, x: Any, y: Array | None) -> Posterior:
    return Posterior(story, list(batches(story, x, y)))


def plain_start(story: Story, x: Any, y: Array | None) -> Params:
    """Near the fit that ignores outliers, with the processes' parameters at modest values."""
    plain = {name: prior.initial() for name, prior in story.priors.items()}
    if "confusion" in plain:
        plain["confusion"] = 0.9 * np.eye(story.classes) + 0.1 / story.classes
    if is_conjugate(story):
        textbook = posterior_of(story.textbook(), x, y)
        for _ in range(2):
            plain |= em_step(textbook, plain).after
    return plain


def robust_starts(story: Story, x: Any, y: Array | None, plain: Params, rng: np.random.Generator) -> list[Params]:
    """The components' own starts side by side, with `plain` for the parameters that they leave open."""
    if cells := story.correlated_cells:
        # The family's own starts need many rows that are wholly good, and are worth their cost only against junk rows.
        by_row = cells.family.starts(x, y, rng) if story.rows else []
        return [plain | start for start in (cells.family.cellwise_start(x, y), *by_row)]
    own = [starts for component in story.components if (starts := component.starts(x, y, rng))]
    return [
        plain | {name: value for starts in own for name, value in starts[min(number, len(starts) - 1)].items()}
        for number in range(max(map(len, own), default=0))
    ]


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


def _scout(scout: Posterior, x: Any, y: Array | None, rng: np.random.Generator) -> tuple[list[Mode], str]:
    """Rough modes, the chosen one first, and a remark if that is not the highest."""
    story = scout.story
    plain = plain_start(story, x, y)
    robust = robust_starts(story, x, y, plain, rng) if story.processes else []
    modes = [_ascend(scout, start, **_ROUGH) for start in [*robust, plain]]
    eligible = len(modes) if all(part.trusts_plain_fit for part in story.components) else max(len(robust), 1)
    modes[:eligible] = sorted(modes[:eligible], key=lambda mode: -mode.value)
    return modes, _PASSED_OVER if modes[-1].value > modes[0].value + 1 else ""


def find_modes(
    problem: Problem, posterior: Posterior, rng: np.random.Generator, starts: list[Params] | None = None
) -> list[Mode]:
    """Distinct modes, the best first. Only that one is run to convergence on all the rows."""
    story, x, y = problem.story, problem.x, problem.y
    many_rows = x.shape[0] > 2 * _ROWS_FOR_STARTS and isinstance(x, np.ndarray) and starts is None
    scout = posterior
    if many_rows:
        rows = _subsample(story, x.shape[0], y, rng)
        x, y = x[rows], None if y is None else y[rows]
        scout = posterior_of(story, x, y)
    found, remark = _scout(scout, x, y, rng) if starts is None else ([Mode(s, np.nan, False) for s in starts], "")
    modes: list[Mode] = []
    for mode in found:
        if all(distance(scout, mode.params, other.params) > 0.05 for other in modes):
            modes.append(mode)
    if many_rows or is_conjugate(story) or starts:
        # Far inside the statistical error either way. The looser one saves passes where each is slow.
        tolerance = 1e-6 if many_rows or posterior.size > _MANY_PARAMETERS else 1e-9
        modes[0] = _ascend(posterior, modes[0].params, tolerance=tolerance, max_steps=_MAX_STEPS)
    if modes[0].converged:
        modes[0] = modes[0]._replace(message=remark)
    return modes

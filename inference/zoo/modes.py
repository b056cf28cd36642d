"""Find the modes of a story's posterior, from several robust starts."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import minimize

from inlier.inference.optimize.curvature import covariance_root
from inlier.inference.optimize.maximise import maximise
from inlier.inference.threads import one_thread
from inlier.inference.verdict import Remark
from inlier.inference.zoo.bound_story import BoundStory
from inlier.inference.zoo.copies import as_copies
from inlier.inference.zoo.em import Estimate, distance, em_step, run_em
from inlier.inference.zoo.posterior import Posterior
from inlier.inference.zoo.rival_modes import first_to_resist_leverage, on_two_readings
from inlier.models.aliases import Array, Params
from inlier.models.batches import batches
from inlier.models.data import Data
from inlier.models.priors.gamma import ExcessDof
from inlier.models.story import Story

_ROWS_FOR_STARTS = 3_000
_LEAST_ROWS_OF_A_CLASS = 100
# Tolerances. The last two are both far inside the statistical error, and the looser saves passes where each is slow.
_ROUGH, _CLOSE, _EXACT = 1e-3, 1e-6, 1e-9
_IN_STANDARD_ERRORS = 1e-4
_MOST_WHITENED = 100
_ROUGH_STEPS = 60
_STEPS_WITH_TAILS = 30
_MAX_STEPS = 2_000
_MANY_PARAMETERS = 50_000


def posterior_of(story: Story, data: Data) -> Posterior:
    return Posterior(story, list(batches(story, data)))


def plain_start(story: Story, data: Data) -> Params:
    """Near the fit that ignores outliers, with the processes' parameters at modest values."""
    plain = {name: prior.initial() for name, prior in story.priors.items()}
    for process in story.processes.values():
        plain |= process.initial()
    if is_conjugate(story):
        textbook = posterior_of(story.textbook(), data)
        tails = {name: plain[name] for name, prior in story.priors.items() if isinstance(prior, ExcessDof)}
        for _ in range(2):
            plain |= em_step(textbook, plain | {name: 1e6 * dof for name, dof in tails.items()}).after | tails
    return plain


def robust_starts(story: Story, data: Data, plain: Params, rng: np.random.Generator) -> list[Params]:
    """The components' own starts side by side, with `plain` for the parameters that they leave open."""
    if story.cells and (chosen := story.cells.starts(data.x, data.y, story.rows is not None, rng)):
        return [plain | start for start in chosen]
    own = [starts for component in story.components if (starts := component.starts(data.x, data.y, rng))]
    return [
        plain | {name: value for starts in own for name, value in starts[min(number, len(starts) - 1)].items()}
        for number in range(max(map(len, own), default=0))
    ]


def is_conjugate(story: Story) -> bool:
    return all(component.conjugate for component in story.components)


def _may_run_away(story: Story) -> bool:
    """A loose run could then take a slope without end for a maximum."""
    return any(prior.flat for prior in story.priors.values())


def _optimise(posterior: Posterior, params: Params, tolerance: float, max_steps: int) -> Estimate:
    """`max_steps` is for EM, whose steps are short."""
    if is_conjugate(story := posterior.story):
        # Heavy tails make a ridge between the variance and the degrees of freedom.
        steps = min(max_steps, _STEPS_WITH_TAILS) if story.has_heavy_tails and posterior.size < 1_000 else max_steps
        mode = run_em(posterior, params, tolerance, steps)
        if mode.converged or max_steps < _MAX_STEPS or _may_run_away(story) or not story.likelihood_is_exact:
            return mode
        params = mode.params  # EM crawls along a ridge, such as that of collinear columns, which L-BFGS can follow.
    tolerance = _EXACT if _may_run_away(story) else tolerance
    found = maximise(partial(posterior, jacobian=False), posterior.point(params), tolerance=tolerance)
    return Estimate(posterior.params(found.point), found.value, found.converged, found.remark)


def _restart(subsample: Posterior, start: Params, tolerance: float) -> Estimate:
    """Under heavy tails the last steps are many, and gain too little to change which mode is highest."""
    with one_thread():
        return _optimise(subsample, start, tolerance * (8 if subsample.story.has_heavy_tails else 1), _ROUGH_STEPS)


def _height(mode: Estimate) -> float:
    return mode.value


def _worth_workers(posterior: Posterior) -> bool:
    """Starting a process takes longer than all the restarts on one batch of rows."""
    return len(posterior.batches) > 1 or posterior.size > _MANY_PARAMETERS


def _try_starts(
    subsample: Posterior, data: Data, rng: np.random.Generator, tolerance: float, n_jobs: int | None
) -> tuple[list[Estimate], Remark | None]:
    """Distinct modes, the chosen one first, and a remark if that is not the highest."""
    story = subsample.story
    if story.start:
        start = {name: story.start.get(name, prior.initial()) for name, prior in story.priors.items()}
        return [_restart(subsample, start, tolerance)], None
    plain = plain_start(story, data)
    robust = robust_starts(story, data, plain, rng) if story.processes else []
    with one_thread():  # Or restarts in threads of this process would undo each other's limit.
        modes = Parallel(n_jobs=n_jobs if robust and _worth_workers(subsample) else 1)(
            delayed(_restart)(subsample, start, tolerance) for start in [*robust, plain]
        )
    trusted = all(part.trusts_plain_fit for part in story.components)
    if trusted or story.has_heavy_tails:
        modes.sort(key=_height, reverse=True)
        if not trusted and (place := first_to_resist_leverage(story, modes, data)):
            modes = [modes[place], *(mode._replace(passed_over=True) for mode in modes[:place]), *modes[place + 1 :]]
    elif robust:
        modes[:-1] = sorted(modes[:-1], key=_height, reverse=True)
        modes[-1] = modes[-1]._replace(passed_over=modes[-1].value > modes[0].value + 1)
    distinct = _distinct(subsample, modes)
    return distinct, on_two_readings(story, distinct, data)


def rough_mode(posterior: Posterior, data: Data, rng: np.random.Generator) -> Params:
    """The highest that the starts lead to, to about two digits."""
    tolerance = _ROUGH if posterior.story.has_heavy_tails else 10 * _ROUGH
    return max(_try_starts(posterior, data, rng, tolerance, None)[0], key=_height).params


def rough_maximum(posterior: Posterior, start: Params, tolerance: float, steps: int = 100) -> tuple[float, Params]:
    """By L-BFGS, until a step gains less than `tolerance` of the log posterior. Returns that and the parameters."""

    def loss(point: Array) -> tuple[float, Array]:
        value, gradient = posterior(point, jacobian=False)
        return -value, -gradient

    options = {"maxiter": steps, "ftol": tolerance}
    found = minimize(loss, posterior.point(start), jac=True, method="L-BFGS-B", options=options)
    return -found.fun, posterior.params(found.x)


def _distinct(posterior: Posterior, found: list[Estimate]) -> list[Estimate]:
    modes: list[Estimate] = []
    for mode in found:
        if all(distance(posterior, mode.params, other.params) > 0.05 for other in modes):
            modes.append(mode)
    return modes


def _maximise_whitened(posterior: Posterior, subsample: Posterior, rough: Estimate) -> Estimate | None:
    """L-BFGS in the subsample's standard errors, which takes half the passes. None unless it reaches a maximum."""
    if (
        is_conjugate(subsample.story)
        or _may_run_away(subsample.story)
        or not rough.converged
        or subsample.size > _MOST_WHITENED
    ):
        return None
    start, ones = subsample.point(rough.params), np.ones(subsample.size)
    if (root := covariance_root(partial(subsample, jacobian=False), start)) is None:
        return None

    def whitened(z: Array) -> tuple[float, Array]:
        value, gradient = posterior(start + root @ (z - ones), jacobian=False)
        return value, gradient @ root

    found = maximise(whitened, ones, max_iter=_ROUGH_STEPS, tolerance=_IN_STANDARD_ERRORS)  # It is relative to z.
    return (
        Estimate(posterior.params(start + root @ (found.point - ones)), found.value, True) if found.converged else None
    )


def _with_remark(mode: Estimate, remark: Remark | None) -> Estimate:
    return mode._replace(remark=remark) if mode.converged else mode


def subsample_chances(story: Story, rows: int, class_sizes: Array | None) -> Array:
    """A row's chance, by class if there are any, to be among the few thousand that the starts are tried on."""
    chance = _ROWS_FOR_STARTS / rows if rows > 2 * _ROWS_FOR_STARTS else 1.0
    if story.class_model and class_sizes is not None:
        return np.maximum(chance, _LEAST_ROWS_OF_A_CLASS / np.maximum(class_sizes, 1))
    return np.array(chance)


def subsample_of(data: Data, chances: Array, rng: np.random.Generator) -> Data:
    """`chances` is one for all rows, or one for each class."""
    return data[np.flatnonzero(rng.random(len(data)) < (chances[data.y] if chances.ndim else chances))]


def find_modes_from_sample(
    posterior: Posterior, data: Data, rng: np.random.Generator, n_jobs: int | None, rows: int
) -> list[Estimate]:
    """The starts are tried on `data`, and only the best is run to convergence on all `posterior`'s `rows`."""
    subsample = posterior_of(posterior.story, data)
    modes, remark = _try_starts(subsample, data, rng, _ROUGH, n_jobs)
    # EM is slow to settle the tails, and on a long table each step is dear.
    tolerance = _ROUGH / 10 if posterior.story.has_heavy_tails and rows > len(data) else _CLOSE
    best = _maximise_whitened(posterior, subsample, modes[0])
    best = best or _optimise(posterior, modes[0].params, tolerance, _MAX_STEPS)
    return [_with_remark(best, remark), *modes[1:]]


def joined(of_parts: Iterable[Estimate]) -> Estimate:
    """The mode of a story, from those of its independent parts."""
    parts = sorted(of_parts, key=lambda part: part.converged)
    params = {name: value for part in parts for name, value in part.params.items()}
    return Estimate(params, sum(part.value for part in parts), parts[0].converged, parts[0].remark)


def find_modes(
    bound: BoundStory,
    posterior: Posterior,
    rng: np.random.Generator,
    starts: list[Params] | None = None,
    n_jobs: int | None = None,
) -> list[Estimate]:
    """Distinct modes, the best first. Only that one is run to convergence on all the rows."""
    story = bound.story
    if starts is None and len(story.parts) > 1:
        parts = (replace(bound, story=part) for part in story.parts)
        return [
            joined(find_modes(own, posterior_of(own.story, own.data), deepcopy(rng), None, n_jobs)[0] for own in parts)
        ]
    data = as_copies(bound.data)
    if starts is not None:
        modes, remark = _distinct(posterior, [Estimate(start, np.nan, False) for start in starts]), None
    elif len(data) > 2 * _ROWS_FOR_STARTS and isinstance(data.x, np.ndarray):
        class_sizes = np.bincount(data.y) if story.class_model and data.y is not None else None
        sample = subsample_of(data, subsample_chances(story, len(data), class_sizes), rng)
        return find_modes_from_sample(posterior, sample, rng, n_jobs, len(data))
    else:
        modes, remark = _try_starts(posterior, data, rng, _ROUGH if is_conjugate(story) else _EXACT, n_jobs)
    if is_conjugate(story) or starts:
        tolerance = _CLOSE if posterior.size > _MANY_PARAMETERS or story.has_heavy_tails else _EXACT
        modes[0] = _optimise(posterior, modes[0].params, tolerance, _MAX_STEPS)
    return [_with_remark(modes[0], remark), *modes[1:]]

"""MAP for the generative families: EM on weighted statistics, extrapolated as in SQUAREM."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from inlier.inference.verdict import Remark
from inlier.inference.zoo.posterior import Posterior
from inlier.models.aliases import Array, Params

_STALLED_CYCLES = 10
_LEAST_RISE_OF_A_BOUND = 1e-3


class Estimate(NamedTuple):
    params: Params
    value: float
    """The log posterior, up to a constant and with no Jacobian."""
    converged: bool
    remark: Remark | None = None
    passed_over: bool = False
    """Whether it is higher than the mode that is reported, but seems to owe that to outliers with leverage."""


class EMStep(NamedTuple):
    """One step of EM: the log posterior at `point`, and where the step leads."""

    point: Array
    value: float
    after: Params
    size: float


def em_step(posterior: Posterior, params: Params) -> EMStep:
    with np.errstate(all="ignore"):
        log_likelihood, sums = posterior.expect(params)
        point = posterior.point(params)
        value = log_likelihood + posterior.add_priors(point, params, sums, jacobian=False)[0]
        after = posterior.maximise(params, sums)
        return EMStep(point, value, after, distance(posterior, params, after))


def distance(posterior: Posterior, first: Params, second: Params) -> float:
    """The largest difference in any parameter, free of units."""
    priors = posterior.story.priors.items()
    return float(np.max([np.abs(p.gauge(first[name]) - p.gauge(second[name])).max() for name, p in priors]))


def em_path(posterior: Posterior, params: Params) -> Iterator[EMStep]:
    """Steps whose values never fall. Every second one starts from an extrapolation, if that is no worse."""
    step, reach = em_step(posterior, params), 4.0
    while True:
        yield step
        second = em_step(posterior, step.after)
        yield second
        move = second.point - step.point
        bend = posterior.point(second.after) - second.point - move
        stride = float(np.clip(np.linalg.norm(move) / (np.linalg.norm(bend) + 1e-300), 1, reach))
        leap = _try_step(posterior, step.point + 2 * stride * move + stride**2 * bend) if stride > 1.2 else None
        if leap is not None and leap.value >= second.value and np.isfinite(leap.size):
            step, reach = leap, reach * 4 if stride == reach else reach
        else:
            step, reach = em_step(posterior, second.after), max(4.0, reach / 4)


def _try_step(posterior: Posterior, point: Array) -> EMStep | None:
    try:
        with np.errstate(all="ignore"):
            params = posterior.params(point)
            inside = {name: prior.clip(params[name]) for name, prior in posterior.story.priors.items()}
        return em_step(posterior, inside)
    except np.linalg.LinAlgError:
        return None


def run_em(posterior: Posterior, params: Params, tolerance: float, max_steps: int) -> Estimate:
    """Stops on the size of a step, not on the gain, which vanishes as the rate nears 1 however far the mode is."""
    values: list[float] = []
    for step in em_path(posterior, params):
        values.append(step.value)
        # Rounding error can keep the steps of a nearly exact fit above any tolerance.
        stalled = len(values) > 2 * _STALLED_CYCLES and step.size < 1e-5 and step.value <= values[-2 * _STALLED_CYCLES]
        if not posterior.story.likelihood_is_exact and len(values) > _STALLED_CYCLES:
            # A truncated sum jumps a little when a row's patterns change, so EM can circle its top for ever.
            stalled = max(values[-_STALLED_CYCLES:]) < max(values[:-_STALLED_CYCLES]) + _LEAST_RISE_OF_A_BOUND
        if step.size < tolerance or stalled:
            return Estimate(step.after, step.value, True)
        if len(values) >= max_steps:
            break
    return Estimate(
        step.after, step.value, False, Remark("no_maximum", f"EM was still moving after {max_steps:,} steps.")
    )

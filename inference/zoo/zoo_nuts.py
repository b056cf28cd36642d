"""From the modes of a story's posterior to its chains."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from inlier.inference.optimize.curvature import evaluate
from inlier.inference.optimize.maximise import Peak, find_peaks, hessian
from inlier.inference.sampling.nuts import nuts
from inlier.inference.settings import Settings
from inlier.inference.zoo import remarks
from inlier.inference.zoo.em import Mode
from inlier.inference.zoo.posterior import Posterior
from inlier.models.aliases import Array

_RIVAL_LOG_HEIGHT = 20.0
_SHARE_WORTH_A_CHAIN = 0.1


class Chains(NamedTuple):
    points: Array
    statistics: dict[str, Array]
    remark: str
    log_likelihood: Callable[[], Array] | None
    """A quick way to each draw's and row's, if the kernel has one."""


def sample_by_nuts(posterior: Posterior, modes: list[Mode], settings: Settings, rng: np.random.Generator) -> Chains:
    """Chains start at every mode that matters, so that R-hat tells if they cannot move between them."""
    from inlier.inference.zoo.kernels.forms import quickest_form  # Here, so that MAP does not import numba.

    if posterior.story.rows_are_dependent:
        # About one row's worth of evidence: wide, often with many modes, and no single curvature to go by.
        points = [posterior.point(mode.params) for mode in modes]
        heights = np.array([evaluate(posterior, point)[0] for point in points])
        starts = [points[place] for place in np.flatnonzero(heights >= heights.max() - _RIVAL_LOG_HEIGHT)]
        whiten_at, remark = None, ""
    else:
        peaks, shares = weigh_peaks(posterior, modes)
        visited = min(settings.chains, max(1, int((shares >= _SHARE_WORTH_A_CHAIN).sum())))
        starts, whiten_at = [peak.point for peak in peaks[:visited]], peaks[0].point
        remark = remarks.on_rivals(shares[visited:].sum(), "no chain started in")
    options: dict[str, Any] = {"draws": settings.draws, "chains": settings.chains, "n_jobs": settings.n_jobs}
    objective = quickest_form(posterior)
    drawn, statistics = nuts(objective, starts, whiten_at=whiten_at, rng=rng, **options, **settings.sampler_kwargs)
    by_row = partial(objective.log_likelihood, np.concatenate(drawn)) if hasattr(objective, "log_likelihood") else None
    return Chains(drawn, statistics, remark, by_row)


def weigh_peaks(posterior: Posterior, modes: list[Mode]) -> tuple[list[Peak], Array]:
    """The peaks, Jacobian included, heaviest first, with their shares of the posterior by Laplace's estimate."""
    peaks = find_peaks(posterior, [posterior.point(mode.params) for mode in modes])
    peaks = [peak for peak in peaks if peak.value >= peaks[0].value - _RIVAL_LOG_HEIGHT]
    if len(peaks) == 1:
        return peaks, np.ones(1)
    shares = softmax([peak.value - np.linalg.slogdet(hessian(posterior, peak.point))[1] / 2 for peak in peaks])
    order = np.argsort(-shares)
    return [peaks[place] for place in order], shares[order]

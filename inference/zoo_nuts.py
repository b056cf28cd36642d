"""From the modes of a story's posterior to its chains."""

from typing import Any

import numpy as np
from scipy.special import softmax

from inlier.inference import remarks
from inlier.inference.curvature import evaluate
from inlier.inference.em import Mode
from inlier.inference.nuts import nuts
from inlier.inference.optimize import Peak, find_peaks, hessian
from inlier.inference.posterior import Posterior
from inlier.inference.settings import Settings
from inlier.models.aliases import Array, Objective
from inlier.models.families.logistic import Logistic

_RIVAL_LOG_HEIGHT = 20.0
_SHARE_WORTH_A_CHAIN = 0.1
_LEAST_FIXED_RATE = 1e-30
"""Under a smaller rate, logistic regression needs log space, which its kernel does without."""


def sample_by_nuts(
    posterior: Posterior, modes: list[Mode], settings: Settings, rng: np.random.Generator
) -> tuple[Array, dict[str, Array], str]:
    """Chains start at every mode that matters, so that R-hat tells if they cannot move between them."""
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
    return *nuts(objective, starts, whiten_at=whiten_at, rng=rng, **options, **settings.sampler_kwargs), remark


def quickest_form(posterior: Posterior) -> Objective:
    story = posterior.story
    noisy = "confusion" in story.priors or any(
        coin.priors or coin.value({}) > _LEAST_FIXED_RATE for coin in story.coins
    )
    if isinstance(story.class_model, Logistic) and "coef" in story.priors and noisy:
        from inlier.inference.logistic_posterior import LogisticPosterior  # Here, so that MAP does not import numba.

        return LogisticPosterior(posterior)
    return posterior


def weigh_peaks(posterior: Posterior, modes: list[Mode]) -> tuple[list[Peak], Array]:
    """The peaks, Jacobian included, heaviest first, with their shares of the posterior by Laplace's estimate."""
    peaks = find_peaks(posterior, [posterior.point(mode.params) for mode in modes])
    peaks = [peak for peak in peaks if peak.value >= peaks[0].value - _RIVAL_LOG_HEIGHT]
    if len(peaks) == 1:
        return peaks, np.ones(1)
    shares = softmax([peak.value - np.linalg.slogdet(hessian(posterior, peak.point))[1] / 2 for peak in peaks])
    order = np.argsort(-shares)
    return [peaks[place] for place in order], shares[order]

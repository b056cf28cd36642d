"""The mode of a crowd's posterior."""

from dataclasses import replace

import numpy as np

from inlier.inference.optimize.lbfgs import Ascent, Position
from inlier.inference.optimize.maximise import Mode, maximise
from inlier.models.aliases import Array
from inlier.models.crowd.posterior import NormalPosterior
from inlier.models.crowd.scores import ScorePosterior, ScoreStory
from inlier.models.crowd.story import CrowdPosterior
from inlier.models.crowd.votes import Scores

_MANY_PARAMETERS = 10_000
"""With more, the last digits take half of the time and change no label."""


def climb(posterior: NormalPosterior, start: Array, *, rough: bool = False) -> Mode:
    """Each parameter moves in units of its guessed posterior sd. A `rough` mode is near enough to compare models."""
    scales = (posterior.prior_moments[1] ** -2 + posterior.information) ** -0.5
    if rough:
        ascent = Ascent(posterior, Position.at(posterior, start), scales, start, tolerance=1e-3)
        ascent.run(50)
        return Mode(ascent.here.point, ascent.here.value, converged=False)
    return maximise(posterior, start, tolerance=1e-4 if start.size < _MANY_PARAMETERS else 3e-3, basis=scales)


def best_mode(posterior: CrowdPosterior, *, rough: bool = False) -> Mode:
    """From the prior's mean, where every rater is alike, the first step is a majority vote.

    Known answers may show the majority to be wrong, so a fit to those alone is a second start.
    """
    votes, starts = posterior.votes, [posterior.prior_moments[0]]
    if 0 < (votes.gold[votes.item] >= 0).mean() < 1:
        checked = replace(posterior, votes=votes.on(np.flatnonzero(votes.gold >= 0)))
        starts.append(climb(checked, starts[0], rough=True).point)
    return max((climb(posterior, start, rough=rough) for start in starts), key=lambda mode: mode.value)


def score_mode(scores: Scores, story: ScoreStory) -> tuple[ScorePosterior, Mode]:
    """The quadrature follows the parameters for two rough climbs, and then stays."""
    params = {name: np.full([scores.n_raters] * len(dims), mean) for name, (dims, _, mean) in story.effects.items()}
    for rough in True, True, False:
        posterior = ScorePosterior.near(scores, story, params)
        mode = climb(posterior, posterior.point(params), rough=rough)
        params = posterior.params(mode.point)
    return posterior, mode

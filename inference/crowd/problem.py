"""A crowd's model as a problem for the driver."""

from typing import Any

import numpy as np
import xarray as xr

from inlier.inference.crowd.modes import best_mode, score_mode
from inlier.inference.interface import Optimum, Problem, Results, Target
from inlier.inference.optimize.maximise import Mode
from inlier.inference.settings import SMALL, Settings
from inlier.models.aliases import Array
from inlier.models.crowd.posterior import NormalPosterior
from inlier.models.crowd.scores import ScoreStory
from inlier.models.crowd.story import CrowdPosterior, CrowdStory
from inlier.models.crowd.votes import Scores, Votes
from inlier.models.wording import setting

MOST_SAMPLED = 5000


class CrowdProblem(Problem):
    """It finds its mode when it is made, since the quadrature for scores is placed there."""

    posterior: NormalPosterior
    mode: Mode

    def __init__(self, votes: Votes | Scores, story: Any, coords: dict[str, Any]) -> None:
        self._coords = coords
        if isinstance(votes, Scores) and isinstance(story, ScoreStory):
            self.posterior, self.mode = score_mode(votes, story)
        elif isinstance(votes, Votes) and isinstance(story, CrowdStory):
            self.posterior = posterior = CrowdPosterior(votes, story)
            self.mode = best_mode(posterior)

    def optimise(self, settings: Settings, rng: np.random.Generator) -> Optimum:
        mode = self.mode
        results = self._results(mode.point[None, None], {"lp": np.array([[mode.value]])}, settings)
        return Optimum(mode.converged, mode.remark, results)

    def target(self, settings: Settings, rng: np.random.Generator) -> Target:
        """Chains start at the mode in which most votes are right, so they agree on which class is which."""
        if (size := self.mode.point.size) > MOST_SAMPLED:
            raise ValueError(
                f"These raters and classes make {size:,} parameters, and {settings.method} takes up to "
                f"{MOST_SAMPLED:,}. Use {setting(method='map')}, which gives the raters approximate intervals."
            )
        if settings.method == "nuts" and isinstance(self.posterior, CrowdPosterior):
            from inlier.inference.kernels.crowd_kernel import CrowdKernel  # Here, so that only NUTS imports numba.

            if CrowdKernel.serves(self.posterior.story):
                return Target(CrowdKernel(self.posterior), [self.mode])
        return Target(self.posterior, [self.mode])

    def results(
        self, target: Target, points: Array, statistics: dict[str, Array], settings: Settings, rng: np.random.Generator
    ) -> Results:
        return self._results(points, statistics, settings)

    def _results(self, points: Array, statistics: dict[str, Array], settings: Settings) -> Results:
        posterior, effects, sample_dims = self.posterior, self.posterior.effects, ("chain", "draw")
        coords = {"chain": np.arange(points.shape[0]), "draw": np.arange(points.shape[1])}
        draws = {name: ((*sample_dims, *effects[name].dims), one) for name, one in posterior.params(points).items()}
        labels = {dim: self._coords[dim] for effect in effects.values() for dim in effect.dims}
        groups = {
            "posterior": xr.Dataset(draws, coords | labels),
            "sample_stats": xr.Dataset({name: (sample_dims, values) for name, values in statistics.items()}, coords),
        }
        if settings.wants(None, points[..., 0].size * posterior.sizes["item"] <= SMALL):
            by_item = np.array(
                [posterior.by_item(posterior.params(one)) for one in points.reshape(-1, points.shape[-1])]
            )
            values = (*sample_dims, "item"), by_item.reshape(*points.shape[:2], -1)
            groups["log_likelihood"] = xr.Dataset({"votes": values}, coords | {"item": self._coords["item"]})
        return Results(xr.DataTree.from_dict(groups), diagnosed=list(effects))

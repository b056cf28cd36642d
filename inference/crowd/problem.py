"""The crowd's model as a problem for the driver."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from inlier.inference.interface import Optimum, Problem, Results, Target
from inlier.inference.optimize.maximise import Mode, maximise
from inlier.inference.settings import Settings
from inlier.models.aliases import Array
from inlier.models.crowd.story import DIMS, CrowdPosterior, Raters
from inlier.models.wording import setting

MOST_SAMPLED = 5000
_MOST_AUTOMATIC_VALUES = 5_000_000
_INFORMATION_IN_A_VOTE = 0.1


class CrowdProblem(Problem):
    def __init__(self, posterior: CrowdPosterior, coords: dict[str, Any]) -> None:
        self._posterior, self._coords = posterior, coords

    def optimise(self, settings: Settings, rng: np.random.Generator) -> Optimum:
        mode = self._mode()
        results = self._results(mode.point[None, None], {"lp": np.array([[mode.value]])}, settings)
        return Optimum(mode.converged, mode.remark, results)

    def target(self, settings: Settings, rng: np.random.Generator) -> Target:
        """Chains start at the mode in which most votes are right, so they agree on which class is which."""
        if (size := self._posterior.prior_moments[0].size) > MOST_SAMPLED:
            raise ValueError(
                f"These raters and classes make {size:,} parameters, and {settings.method} takes up to "
                f"{MOST_SAMPLED:,}. Use {setting(method='map')}, which gives the raters approximate intervals."
            )
        if settings.method != "nuts":
            return Target(self._posterior, [self._mode()])
        from inlier.inference.kernels.crowd_kernel import CrowdKernel  # Here, so that only NUTS imports numba.

        return Target(CrowdKernel(self._posterior), [self._mode()])

    def results(
        self, target: Target, points: Array, statistics: dict[str, Array], settings: Settings, rng: np.random.Generator
    ) -> Results:
        return self._results(points, statistics, settings)

    def _mode(self) -> Mode:
        """From the prior's mean, where every rater is alike, the first step is a majority vote.

        Known answers may show the majority to be wrong, so a fit to those alone is a second start.
        """
        posterior, votes = self._posterior, self._posterior.votes
        starts, known = [posterior.prior_moments[0]], votes.gold[votes.item] >= 0
        if known.any():
            checked = replace(votes, item=votes.item[known], rater=votes.rater[known], label=votes.label[known])
            starts.append(_climb(replace(posterior, votes=checked), starts[0]).point)
        return max((_climb(posterior, start) for start in starts), key=lambda mode: mode.value)

    def _results(self, points: Array, statistics: dict[str, Array], settings: Settings) -> Results:
        posterior, sample_dims = self._posterior, ("chain", "draw")
        coords = {"chain": np.arange(points.shape[0]), "draw": np.arange(points.shape[1])}
        draws = {name: ((*sample_dims, *DIMS[name]), values) for name, values in posterior.params(points).items()}
        groups = {
            "posterior": xr.Dataset(draws, coords | {dim: self._coords[dim] for dim in ("rater", "class", "given")}),
            "sample_stats": xr.Dataset({name: (sample_dims, values) for name, values in statistics.items()}, coords),
        }
        if settings.wants(None, points[..., 0].size * posterior.votes.n_items <= _MOST_AUTOMATIC_VALUES):
            each = map(posterior.params, points.reshape(-1, points.shape[-1]))
            by_item = np.array([posterior.e_step(params, Raters.of(params))[0] for params in each])
            values = (*sample_dims, "item"), by_item.reshape(*points.shape[:2], -1)
            groups["log_likelihood"] = xr.Dataset({"votes": values}, coords | {"item": self._coords["item"]})
        return Results(xr.DataTree.from_dict(groups), diagnosed=list(DIMS))


def _climb(posterior: CrowdPosterior, start: Array) -> Mode:
    """Each parameter moves in units of its posterior sd, as guessed from the number of votes that bear on it."""
    votes = posterior.votes
    by_rater = np.bincount(votes.rater, minlength=votes.n_raters)
    informing = {
        name: (by_rater.reshape(-1, *[1] * (len(dims) - 1)) if "rater" in dims else by_rater.sum())
        / votes.n_classes ** sum(dim != "rater" for dim in dims)
        for name, dims in DIMS.items()
    }
    scales = (posterior.prior_moments[1] ** -2 + _INFORMATION_IN_A_VOTE * posterior.point(informing)) ** -0.5
    return maximise(posterior, start, tolerance=1e-4, basis=scales)

"""Any PyMC model with continuous parameters, as a problem for the driver."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm

from inlier.inference.interface import Optimum, Problem, Results, Target
from inlier.inference.pymc.flat_model import FlatModel
from inlier.inference.pymc.modes import best_mode, funnel_mouths, modes_of
from inlier.inference.pymc.results import at_each_draw, to_datatree
from inlier.inference.pymc.starts import robust_starts
from inlier.inference.settings import Settings
from inlier.models.aliases import Array

type Initvals = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None


class PyMCProblem(Problem):
    """`initvals` replace the automatic starts.

    MAP keeps the Jacobian terms of the `smoothed` variables. For a Beta or a Dirichlet that turns the estimate
    count + alpha − 1 into count + alpha.
    """

    def __init__(self, model: pm.Model, initvals: Initvals = None, smoothed: Collection[str] = ()) -> None:
        self._flat, self._smoothed = FlatModel(model), smoothed
        self._free = [rv.name for rv in model.free_RVs]
        given = [initvals] if isinstance(initvals, Mapping) else initvals or []
        self._given = [self._flat.point(values) for values in given]

    def _starts(self, settings: Settings, rng: np.random.Generator) -> list[Array]:
        if settings.method != "nuts" and (unused := sorted(settings.sampler_kwargs.keys() - {"progressbar"})):
            raise TypeError(f"method={settings.method!r} does not take {', '.join(unused)}.")
        return self._given or robust_starts(self._flat, rng)

    def optimise(self, settings: Settings, rng: np.random.Generator) -> Optimum:
        flat, starts = self._flat, self._starts(settings, rng)
        objective = flat.objective(flat.logp(self._smoothed))
        mode = best_mode(flat, objective, modes_of(flat, objective, starts))
        results = self._results(mode.point[None, None], {"lp": np.array([[mode.value]])}, settings, rng)
        return Optimum(mode.converged, mode.message, results)

    def target(self, settings: Settings, rng: np.random.Generator) -> Target:
        flat, starts = self._flat, self._starts(settings, rng)
        density = flat.objective(flat.logp(self._free), native=settings.method == "nuts")
        if settings.method == "laplace":
            modes = modes_of(flat, density, starts)
            best = best_mode(flat, density, modes)
            return Target(
                density, [best, *(mode for mode in modes if best.converged and mode.converged and mode is not best)]
            )
        modes, chosen = modes_of(flat, density, starts, max_iter=300, tolerance=1e-7), bool(self._given)
        if not modes[0].converged:
            return Target(density, funnel_mouths(flat, density, modes, self._given), False, chosen)
        regular = not any(observation.is_one_inlier for observation in flat.observations)
        return Target(density, [mode for mode in modes if mode.converged], regular, chosen)

    def results(
        self, target: Target, points: Array, statistics: dict[str, Array], settings: Settings, rng: np.random.Generator
    ) -> Results:
        statistics = statistics or at_each_draw(self._flat, {"lp": self._flat.logp(self._free)}, points)
        return self._results(points, statistics, settings, rng)

    def _results(
        self, points: Array, statistics: dict[str, Array], settings: Settings, rng: np.random.Generator
    ) -> Results:
        idata, omissions = to_datatree(self._flat, points, statistics, settings, rng)
        names = ", ".join(observation.name for observation in self._flat.observations if observation.is_one_inlier)
        dependent = (
            f"There is no pointwise log-likelihood for {names}: "
            "with exactly one inlier the entries are dependent, so az.loo and az.compare do not apply."
        )
        return Results(idata, diagnosed=self._free, cautions=omissions, dependent=dependent if names else "")

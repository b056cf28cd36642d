"""Any PyMC model with continuous parameters, as a problem for the driver."""

import pickle
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor

from inlier.inference.interface import Optimum, Problem, Results, Target
from inlier.inference.optimize.curvature import evaluate
from inlier.inference.progress import stage
from inlier.inference.pymc.compiling import GraphObjective
from inlier.inference.pymc.flat_model import FlatModel
from inlier.inference.pymc.modes import best_mode, funnel_mouths, modes_of
from inlier.inference.pymc.remarks import remarks_on_coins
from inlier.inference.pymc.results import at_each_draw, to_datatree
from inlier.inference.pymc.scales import remark_on_scales, scales_of_effects
from inlier.inference.pymc.starts import Starts, robust_starts
from inlier.inference.settings import Settings
from inlier.models.aliases import Array
from inlier.models.tolerance.graphs import without_minibatches
from inlier.models.wording import setting

type Initvals = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None


class PyMCProblem(Problem):
    """`initvals` replace the automatic starts.

    MAP keeps the Jacobian terms of the `smoothed` variables. For a Beta or a Dirichlet that turns the estimate
    count + alpha − 1 into count + alpha.
    """

    def __init__(self, model: pm.Model, initvals: Initvals = None, smoothed: Collection[str] = ()) -> None:
        self._flat, self._smoothed = FlatModel(without_minibatches(model)), smoothed
        self._free = [rv.name for rv in model.free_RVs]
        self._scales = scales_of_effects(self._flat.model, self._flat.sizes)
        given = [initvals] if isinstance(initvals, Mapping) else initvals or []
        self._given = [self._flat.point(values) for values in given]

    def _search(
        self, with_jacobian: Collection[str], settings: Settings, rng: np.random.Generator
    ) -> tuple[GraphObjective, Starts]:
        """The log posterior, and where to start on it."""
        if settings.method != "nuts" and (unused := sorted(settings.sampler_kwargs.keys() - {"progressbar"})):
            raise TypeError(f"{setting(method=settings.method)} does not take {', '.join(unused)}.")
        flat, shown = self._flat, settings.shows_progress

        def compiled() -> GraphObjective:
            density = flat.density(with_jacobian, searchable=not self._given, native=settings.method == "nuts")
            evaluate(density, flat.initial_point)  # numba compiles at the first call.
            return density

        with stage("Compiling the model", shown):
            try:
                density = compiled()
            except (EOFError, pickle.UnpicklingError):  # A file of PyTensor's numba cache was cut short.
                with pytensor.config.change_flags(numba__cache=False):
                    density = compiled()
        return density, Starts(self._given) if self._given else robust_starts(flat, density, rng, shown)

    def optimise(self, settings: Settings, rng: np.random.Generator) -> Optimum:
        flat, (objective, starts) = self._flat, self._search(self._smoothed, settings, rng)
        with stage("Finding the mode", settings.shows_progress):
            # Only the best of the climbs is worth finishing.
            modes = modes_of(flat, objective, starts, max_iter=300)
            if not (mode := best_mode(flat, objective, modes)).converged:
                unfinished = Starts([mode.point])
                mode = best_mode(flat, objective, modes_of(flat, objective, unfinished))
        results = self._results(mode.point[None, None], {"lp": np.array([[mode.value]])}, settings, rng)
        return Optimum(mode.converged, mode.remark, results)

    def target(self, settings: Settings, rng: np.random.Generator) -> Target:
        density, starts = self._search(self._free, settings, rng)
        with stage("Finding the mode", settings.shows_progress):
            target = self._target(density, starts, settings)
        has_allowance = any(found.good is not found.parameters[0] for found in self._flat.observations)
        return target._replace(random_effects=bool(self._scales), target_accept=0.95 if has_allowance else None)

    def _target(self, density: GraphObjective, starts: Starts, settings: Settings) -> Target:
        flat = self._flat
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
        flat = self._flat
        with stage("Summing up the draws", settings.shows_progress):
            idata, omissions = to_datatree(flat, points, statistics, settings, rng)
        remarks = [*remarks_on_coins(flat.model, idata), *omissions]
        if settings.method != "nuts" and self._scales:
            remarks.insert(0, remark_on_scales(self._scales))
        names = ", ".join(observation.name for observation in flat.observations if observation.is_one_inlier)
        dependent = (
            f"There is no pointwise log-likelihood for {names}: "
            "with exactly one inlier the entries are dependent, so az.loo and az.compare do not apply."
        )
        return Results(idata, diagnosed=self._free, remarks=remarks, dependent=dependent if names else "")

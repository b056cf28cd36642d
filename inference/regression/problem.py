"""A formula without a coin on its responses, as a problem for the driver. It runs on one kernel for all formulas."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, cast

import numba
import numpy as np
import xarray as xr
from arviz_base import dict_to_dataset

from inlier.inference.interface import Optimum, Problem, Results, Target
from inlier.inference.judge.doubt import with_doubt
from inlier.inference.kernels.formula_kernel import FormulaKernel
from inlier.inference.optimize.maximise import Mode, maximise
from inlier.inference.progress import stage
from inlier.inference.regression.judged import FormulaJudge
from inlier.inference.regression.marginal import MarginalPosterior
from inlier.inference.settings import SMALL, Settings
from inlier.inference.threads import one_thread
from inlier.inference.zoo.deferred import deferred
from inlier.models.aliases import Array
from inlier.models.judge.judge import Judgement
from inlier.models.regression.flat import FlatFormula
from inlier.models.regression.model import ROWS, FormulaModel, judged_data

_EDGE = 12.0
"""On the log scale, from a parameter's start. A mode so far out lies at the edge of its range, or in a spike."""


class FormulaProblem(Problem):
    """With random effects, MAP and Laplace integrate them out, and keep the Jacobian, which holds an sd off 0."""

    def __init__(self, judge: FormulaJudge, judgement: Judgement | None, settings: Settings) -> None:
        self._judge, self._judgement, self._settings = judge, judgement, settings
        self._flat, rows = FlatFormula(judge.model), judge.model.rows
        self._data = judged_data(judgement) if judgement else {"kept": np.ones(len(rows))}
        y, weights = self._responses(**self._data)
        # Equal responses share their gamma functions if they are neighbours.
        self._chosen = np.flatnonzero(weights)[np.argsort(y[weights > 0], kind="stable")]
        parts = self._chosen % len(rows), y[self._chosen], weights[self._chosen]
        self.kernel = FormulaKernel(self._flat, *parts, jacobian=settings.method != "map" or bool(self._flat.effects))

    @staticmethod
    def serves(model: FormulaModel) -> bool:
        return FlatFormula.describes(model) and not numba.config.DISABLE_JIT  # type: ignore[attr-defined]

    def _responses(self, kept: Array, repaired: Any = None, repaired_weight: Any = None) -> Array:
        """The responses as given and then as repaired, above the weight of each."""
        rows = self._flat.model.rows
        versions: Any = (
            [[rows.y, repaired], [kept, repaired_weight]] if "repaired_weight" in self._data else [[rows.y], [kept]]
        )
        responses = np.array(versions, float)
        responses[1] *= 1 if rows.weights is None else rows.weights
        return responses.reshape(2, -1)

    @cached_property
    def _marginal(self) -> MarginalPosterior:
        return MarginalPosterior(self.kernel)

    @cached_property
    def _mode(self) -> Mode:
        flat = self._flat
        with stage("Finding the mode", self._settings.shows_progress), one_thread():
            if not flat.effects:
                return maximise(self.kernel, flat.start)
            if self._settings.method != "nuts":
                return self._marginal.mode()
            start = self._marginal.start()
            return Mode(start, value := self.kernel(start)[0], bool(np.isfinite(value)))

    @cached_property
    def _approximation(self) -> tuple[Array, Callable[[Array, np.random.Generator], Array]]:
        return self._marginal.approximation(self._mode)

    @property
    def is_regular(self) -> bool:
        """If not, the PyMC model's search tells an edge from a spike, and names what is impossible."""
        flat = self._flat
        return (
            bool(flat.free)
            and self._mode.converged
            and (abs(self._mode.point - flat.start) < _EDGE)[flat.is_bounded].all()
        )

    def optimise(self, settings: Settings, rng: np.random.Generator) -> Optimum:
        return Optimum(True, None, self._results(self._mode.point[None, None], {"lp": np.array([[self._mode.value]])}))

    def target(self, settings: Settings, rng: np.random.Generator) -> Target:
        flat, mode = self._flat, self._mode
        if not flat.effects:
            return Target(self.kernel, [mode])
        if settings.method == "nuts":
            return Target(self.kernel, [mode], regular=False, random_effects=True)
        precision, centre = self._approximation[0], mode.point[flat.inner_size :]

        def normal(outer: Array) -> tuple[float, Array]:
            slope = precision @ (centre - outer)
            return slope @ (outer - centre) / 2, slope

        return Target(normal, [Mode(centre, 0.0, True)])

    def results(
        self, target: Target, points: Array, statistics: dict[str, Array], settings: Settings, rng: np.random.Generator
    ) -> Results:
        if points.shape[-1] < len(self._flat.priors):
            points = self._approximation[1](points, rng)
        if self._judgement:
            imputed = (self._responses(*one)[:, self._chosen] for one in self._judge.imputations(self._judgement, rng))
            points = with_doubt(points, self.kernel.gradients(points.mean((0, 1)), imputed), self._flat.is_bounded, rng)
        results = self._results(points, statistics)
        self._defer(results.idata, settings, rng)
        return results

    def _defer(self, idata: xr.DataTree, settings: Settings, rng: np.random.Generator) -> None:
        """Groups that the PyMC model gives when they are first read."""
        model, judgement = self._flat.model, self._judgement
        posterior = idata["posterior"].to_dataset().copy(deep=True)
        count = posterior.sizes["chain"] * posterior.sizes["draw"]

        @cache
        def log_prior() -> xr.Dataset:
            from inlier.inference.regression.by_pymc import log_prior_of

            return log_prior_of(model, posterior)

        def predictive(draws: xr.Dataset) -> xr.Dataset:
            from inlier.inference.regression.by_pymc import predictive_of

            return predictive_of(model, judgement, rng, draws)

        if settings.wants(settings.log_prior, count * len(self._flat.priors) <= SMALL):
            idata["log_prior"] = posterior[list(self._flat.free)].map(
                lambda own: own.copy(data=deferred(lambda: log_prior()[own.name].values, own.shape))
            )
        if settings.wants(settings.predictive, count * len(model.rows) <= SMALL):
            is_whole = model.likelihood.values in ("count", "successes", "classes")
            idata["posterior_predictive"] = by_draw_and_row(posterior, model, predictive, int if is_whole else float)

    def _results(self, points: Array, statistics: dict[str, Array]) -> Results:
        model = self._flat.model
        coords, dims = model.coords_and_dims
        data = {f"{model.name}_{part}": (ROWS, values.copy()) for part, values in self._data.items()}
        tree = {
            "posterior": dict_to_dataset(self._flat.variables(points), coords=coords, dims=cast(Any, dims)),
            "sample_stats": dict_to_dataset(statistics),
            "observed_data": xr.Dataset({model.name: (ROWS, model.rows.y.copy())}),
            "constant_data": xr.Dataset(data if self._judgement else {}),
        }
        idata = xr.DataTree.from_dict({name: group for name, group in tree.items() if group.data_vars})
        return Results(idata, diagnosed=list(self._flat.free))


def by_draw_and_row(
    posterior: xr.Dataset, model: FormulaModel, compute: Callable[[xr.Dataset], xr.Dataset], dtype: type = float
) -> xr.Dataset:
    """A group of the response, which is computed from the draws when it is first read."""
    coords = {dim: posterior[dim].values for dim in ("chain", "draw")}
    shape = (*map(len, coords.values()), len(model.rows))
    values = deferred(lambda: compute(posterior)[model.name].transpose("chain", "draw", ...).values, shape, dtype)
    return xr.Dataset({model.name: ((*coords, ROWS), values)}, coords)

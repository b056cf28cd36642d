"""Linear regression with heavy-tailed errors, for tables with factors, tied responses and filled-in predictors."""

from types import ModuleType
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.families.base import Box, Cells, Derived, Statistics, Table
from inlier.models.families.heavy_tails import Tails
from inlier.models.families.linear import PRIOR_SDS, Response
from inlier.models.families.pilot_lines import Pilot
from inlier.models.priors.column_summary import ColumnSummary
from inlier.models.priors.gamma import LEAST_DOF
from inlier.models.priors.hyperparameters import Hyperparameters

_TIED_SHARE_THAT_PULLS = 0.4


class StudentResponse(Response):
    """y ~ StudentT(noise_dof, centred_intercept + (x − centre) · coef), whose standard deviation is scale · width.

    The width is 1, except in a row with a filled-in predictor, and where many responses tie.
    It comes from the `pilot`, as data.
    """

    hidden = (*Response.hidden, "excess_noise_dof")

    def __init__(
        self,
        summary: ColumnSummary,
        box: Box,
        hyper: Hyperparameters,
        rows: int,
        pilot: Pilot,
        least_dof: float = LEAST_DOF,
    ) -> None:
        # A rare level may lie any number of the response's robust spreads from the rest.
        prior_sds = max(PRIOR_SDS, 3 * np.abs(pilot.lines[0, :-1]).max())
        super().__init__(summary, box, hyper, rows, None, prior_sds, pilot.widening)
        # Heavy tails pull the line towards the median, which is the tied value itself once half the rows share it.
        against_tails = 2 * rows * max(float(pilot.tied_share) - _TIED_SHARE_THAT_PULLS, 0)
        self._pilot, self._tails = pilot, Tails("noise_dof", hyper, least_dof, prior_rows=against_tails)
        prior_rows = float(pilot.prior_rows_per_row) * rows
        self.priors["noise_precision"] = hyper.precision({}, self._response, np.array(rows), "noise", prior_rows)
        self.priors |= self._tails.priors

    def table(self, params: Params, values: Any, classes: slice) -> Table:
        values, log_width = values
        precision = params["noise_precision"]
        weighed = self._tails.weigh(params, precision * (self._combination(params) @ values)[None] ** 2)

        def statistics(weights: Array) -> Statistics:
            return ((weights * weighed.weights * values) @ values.T)[None], weighed.statistics(weights)

        return weighed.log_density + (0.5 * np.log(precision) - log_width), statistics

    def evidence(self, params: Params, statistics: Statistics) -> dict[str, Any]:
        return super().evidence(params, statistics) | self._tails.evidence(params, statistics[1][0])

    def _lines(self, x: Array, y: Array, rng: np.random.Generator) -> list[tuple[Array, float]]:
        return [(line[:-1], line[-1]) for line in self._pilot.lines]

    def error_quantile(self, params: Params, chance: Any) -> Any:
        return stdtrit(self._tails.dof(params), chance) * self._tails.core_share(params) ** 0.5

    def error_cdf(self, params: Params, errors: Array) -> Array:
        return stdtr(self._tails.dof(params), errors / self._tails.core_share(params) ** 0.5)

    def sd(self, params: Params, x: Any) -> Any:
        return super().sd(params, x) / self._pilot.stretch

    def derived(self, params: Params, xp: ModuleType) -> Derived:
        scale = {"scale": ((), params["noise_precision"] ** -0.5 / self._pilot.stretch)}
        return super().derived(params, xp) | scale | self._tails.derived(params)

    def distribution(self, params: Params, label: Tensor, cells: Cells) -> Tensor:
        import pymc as pm

        core = super().sd(params, cells.x) * self._tails.core_share(params) ** 0.5
        return pm.StudentT.dist(self._tails.dof(params), mu=self.mean(params, cells.x), sigma=core)

    def draw(self, params: Params, label: Array, cells: Cells, rng: np.random.Generator) -> Array:
        mean = self.mean(params, cells.x)
        return mean + super().sd(params, cells.x) * self._tails.draw(params, mean.shape, rng)

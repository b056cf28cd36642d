"""Judge, then fit, for `LinearRegression`: least squares on the rows as a judge has reweighted and repaired them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from inlier.inference.interface import Optimum, Results, Target
from inlier.inference.judge.doubt import IMPUTATIONS, with_doubt
from inlier.inference.judge.findings import on_slips
from inlier.inference.settings import Settings
from inlier.inference.zoo import optional_groups, results
from inlier.inference.zoo.bound_story import BoundStory
from inlier.inference.zoo.chunks import ChangedChunks, ChunkedProblem, Chunks
from inlier.inference.zoo.copies import counted
from inlier.inference.zoo.deferred import deferred
from inlier.inference.zoo.posterior import Posterior
from inlier.inference.zoo.problem import ZooProblem
from inlier.models.aliases import Array, Params
from inlier.models.data import Data, weighted
from inlier.models.e_step import Sums
from inlier.models.judge.judge import Judge, Judgement
from inlier.models.judge.scale import Responses

if TYPE_CHECKING:
    import pymc as pm

RATE = "label_rate"


def responses_of(data: Data) -> Responses:
    assert data.y is not None
    return Responses(data.x, data.y)


def without_errors(judgement: Judgement, data: Data) -> Data:
    """For a line, a response and its repaired value count as one row at their weighted mean."""
    weights = judgement.kept + judgement.repaired_weight
    share = judgement.repaired_weight / np.maximum(weights, 1e-300)
    return Data(
        data.x,
        np.where(judgement.kept > 0, (1 - share) * responses_of(data).y, 0) + share * judgement.repaired,
        weighted(weights, data.weights),
    )


def with_same_moments(data: Data) -> Data:
    """A few rows with the same total weight, mean and covariance: one to each side of the mean along each axis."""
    rows, weights = np.column_stack([data.x, responses_of(data).y]), weighted(np.ones(len(data)), data.weights)
    if len(rows) <= 2 * rows.shape[1]:
        return data
    mean = np.average(rows, axis=0, weights=weights)
    axes = np.linalg.qr((rows - mean) * np.sqrt(weights * rows.shape[1] / weights.sum())[:, None], mode="r")
    few = mean + np.vstack([axes, -axes])
    return Data(few[:, :-1], few[:, -1], np.full(len(few), weights.sum() / len(few)))


def _judged(judge: Judge, data: Data) -> Data:
    return without_errors(judge(responses_of(data)), data)


@dataclass
class JudgedLine(ZooProblem):
    """Its `data` are without the errors, and its results are about the responses that were `given`."""

    judge: Judge = field(kw_only=True)
    given: Data = field(kw_only=True)
    judgement: Judgement | None = field(kw_only=True)
    """None for a Dask table, which keeps no rows."""

    def without_rows(self, data: Data) -> "JudgedLine":
        return replace(self, data=data, given=data, judgement=None, coords={})

    @cached_property
    def stages(self) -> dict[str, Any]:
        return {"judge": _JudgeStage(self.judge, counted(self.given)), "fit": self}

    def on_chunks(self, chunks: Chunks) -> ZooProblem:
        return _JudgedChunks(
            self.story,
            self.predictive,
            self.data,
            self.coords,
            description=self.description,
            chunks=ChangedChunks(chunks, partial(_judged, self.judge)),
            class_sizes=np.zeros(0),
            rate=self.judge.rate,
        )

    @cached_property
    def _as_given(self) -> BoundStory:
        return BoundStory(self.story, self.predictive, self.given, self.coords)

    def target(self, settings: Settings, rng: np.random.Generator) -> Target:
        """A normal line needs only the rows' moments, so a gradient takes as long for a million rows as for ten."""
        data = self.data if self._response.is_widened else with_same_moments(self.data)
        return ZooProblem.target(replace(self, data=data), settings, rng)

    @property
    def _response(self) -> Any:
        return self.story.families[0]

    def _gradients(self, point: Array, rng: np.random.Generator) -> Iterator[Array]:
        """One for each imputation. Only the responses and the weights differ, so the rows are prepared once."""
        response, posterior, given = self._response, Posterior(self.story, ()), responses_of(self.given)
        params, (values, log_width) = posterior.params(point), response.prepare(given.x, given.y).values
        # Only their differences are used, and a row that stands for many varies as little as their mean would.
        weights = None if self.given.weights is None else np.minimum(self.given.weights, np.sqrt(self.given.weights))
        for present, y in self.judge.imputations(given, IMPUTATIONS, rng, self.judgement):
            values[-1] = (y - response.response_centre) * np.exp(-log_width)
            sums: Sums = {0: response.moments(values, weighted(present, weights)[None])}
            yield posterior.add_priors(point, params, sums, jacobian=True)[1]

    def results(
        self, target: Target, points: Array, statistics: dict[str, Array], settings: Settings, rng: np.random.Generator
    ) -> Results:
        gradients = self._gradients(points.mean((0, 1)), rng)
        is_bounded = np.concatenate(
            [[name == "noise_precision"] * prior.size for name, prior in self.story.priors.items()]
        )
        return super().results(target, with_doubt(points, gradients, is_bounded, rng), statistics, settings, rng)

    def _labelled(self, draws: Params) -> xr.DataTree:
        return xr.DataTree.from_dict(
            {"posterior": results.posterior_group(self, draws)} | results.data_groups(self._as_given)
        )

    def complete(
        self, idata: xr.DataTree, settings: Settings, rng: np.random.Generator, shortcut: Any = None
    ) -> Results:
        assert self.judgement
        shape = tuple(idata["posterior"].sizes[dim] for dim in results.SAMPLE_DIMS)
        rates = self.judge.rates(int(np.prod(shape)), rng) if shape != (1, 1) else self.judge.rate
        idata["posterior"][RATE] = xr.DataArray(np.reshape(rates, shape), dims=results.SAMPLE_DIMS)
        done = super().complete(idata, settings, rng)
        idata["outliers"] = results.dataset({"labels": (("row",), self.judgement.wrong.copy())}, self.coords)
        idata["outliers"]["labels"].attrs["rate"] = RATE
        diagnosed = [name for name in done.diagnosed if name != RATE]
        remarks = done.remarks[0], on_slips(self.judgement), *done.remarks[1:]
        return done._replace(diagnosed=diagnosed, remarks=remarks)

    def add_log_likelihood(self, idata: xr.DataTree, shortcut: Any = None) -> None:
        """Of each response as it was given: as a good value of this line, or as one of the judge's slips."""
        optional_groups.add_log_likelihood(self._as_given, idata)
        as_good, rates = idata["log_likelihood"]["y"], np.array(idata["posterior"][RATE])[..., None]
        assert self.judgement
        as_slip = partial(np.add, self.judgement.log_slip_density, np.log(rates / rates.mean()))
        values = deferred(lambda: np.logaddexp(as_good.values + np.log1p(-rates), as_slip()), as_good.shape)
        idata["log_likelihood"] = xr.Dataset({"y": (as_good.dims, values)}, as_good.coords)


@dataclass
class _JudgeStage:
    judge: Judge
    given: Data

    def build(self, explicit: bool = False) -> "pm.Model":
        from inlier.models.judge.pymc_form import judge_model

        if explicit:
            raise ValueError("The judge's slips are summed out, so it has no explicit form.")
        return judge_model(self.judge, responses_of(self.given), "y")

    model = cached_property(build)


@dataclass
class _JudgedChunks(ChunkedProblem):
    rate: float = field(kw_only=True)

    def optimise(self, settings: Settings, rng: np.random.Generator) -> Optimum:
        optimum = super().optimise(settings, rng)
        optimum.results.idata["posterior"][RATE] = xr.DataArray([[self.rate]], dims=results.SAMPLE_DIMS)
        return optimum

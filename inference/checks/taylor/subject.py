"""The full side of the Taylor check: an estimator class, its PyMC models and their own logp."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.basic import Constant
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors

from inlier.inference.checks.taylor.scenarios import Sample, Scenario
from inlier.models.aliases import Array, Params
from inlier.models.distributions.graph import quick_function

ONE_INLIER = {"process": "one-inlier"}
# A model is built at this rate, which nothing else in its graph equals, and the rate is then made an input.
_STAND_IN_RATE = 0.31830988


@dataclass(frozen=True)
class Subject:
    kind: type
    fit: Callable[..., Any]
    scenario: Scenario

    def within(self, scenario: Scenario) -> "Subject":
        return replace(self, scenario=scenario)

    def estimator(self, **options: Any) -> Any:
        return self.kind(strict=True, **self.scenario.options | options)

    def fitted(self, sample: Sample, **options: Any) -> Any:
        return self.estimator(random_state=0, **options).fit(self.scenario.table(sample.x), sample.y)

    def model(self, sample: Sample, explicit: bool = False, **options: Any) -> pm.Model:
        return self.estimator(**options).build(self.scenario.table(sample.x), sample.y, explicit=explicit)

    def likelihood(self, sample: Sample, **options: Any) -> "Likelihood":
        """Of the coin flip, at whatever rate it is called with, unless `options` name another process."""
        options["rate"] = None if "process" in options else _STAND_IN_RATE
        return Likelihood(self.model(sample, **options))


class Likelihood:
    """The logp of a summed-out model's observed variable, as a function of the parameters, the rate and the data."""

    def __init__(self, model: pm.Model) -> None:
        [observed] = model.observed_RVs
        self._names = [rv.name for rv in model.free_RVs]
        self._observed = quick_function([], model.rvs_to_values[observed])()
        value, rate = observed.type("value"), pt.dscalar("rate")
        logp = pm.logp(observed, value, warn_rvs=False)
        inputs = {rv: rv.type(rv.name) for rv in model.free_RVs}
        stand_ins = {
            node: rate.dimshuffle(["x"] * np.ndim(node.data))
            for node in ancestors([logp])
            if isinstance(node, Constant) and np.size(node.data) == 1 and np.all(node.data == _STAND_IN_RATE)
        }
        logp = graph_replace(logp, inputs | stand_ins, strict=False)
        self._function = quick_function([rate, value, *inputs.values()], logp)

    def __call__(self, params: Params, rate: float = np.nan, observed: Array | None = None) -> Array:
        """One term a row, or a single one where the rows are dependent."""
        value = self._observed if observed is None else observed.reshape(self._observed.shape)
        return self._function(rate, value.astype(self._observed.dtype), *(params[name] for name in self._names))

    def by_class(self, params: Params, rate: float = np.nan) -> Array:
        """log p(row, class) as (class, row), for a model that observes the label as its last column."""
        columns = self._observed[:, :-1]
        labelled = (np.column_stack([columns, np.full(len(columns), c)]) for c in range(len(params["class_weights"])))
        return np.array([self(params, rate, observed) for observed in labelled])


def point_estimate(idata: Any) -> Params:
    return {name: variable.values[0, 0] for name, variable in idata["posterior"].data_vars.items()}

"""The chance of tails for a variable of someone else's model: learned, fixed, or one for each source."""

from numbers import Real
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_fn
from pymc.logprob.abstract import MeasurableOp
from pymc.pytensorf import replace_vars_in_graphs
from pytensor.graph.traversal import ancestors

from inlier.models.aliases import Tensor
from inlier.models.distributions.graph import without_compiler
from inlier.models.priors.hyperparameters import RATE_PRIOR, UNIDENTIFIED_RATE
from inlier.models.tolerance.backgrounds import count_classes, trials_of
from inlier.models.tolerance.graphs import evaluated

# Among a few outcomes no background is far from the good data, so the prior does more of the work. The mean is 0.05.
_BOUNDED_RATE_PRIOR = (1.5, 28.5)
_SPREAD_PRIOR_SD = 2.0
"""Of the sources' log odds."""


def default_rate(dist: Tensor, model: pm.Model, *, grouped: bool) -> Any:
    """A prior, or a number where the data cannot identify the rate."""
    n_classes = count_classes(dist, model)
    if grouped or (n_classes is None and trials_of(dist, model) is None):
        return pm.Beta.dist(*RATE_PRIOR)
    if n_classes is None or _constrains_classes(dist, model, n_classes):
        return pm.Beta.dist(*_BOUNDED_RATE_PRIOR)
    return UNIDENTIFIED_RATE


def declare_rate(name: str, rate: Any) -> Tensor:
    """A variable of the open model in every case, so that `pm.do` can set it."""
    if isinstance(rate, Real) and not isinstance(rate, bool) and 0 <= float(rate) <= 1:
        return pm.Data(name, float(rate))
    if not isinstance(rate, pt.TensorVariable):
        raise ValueError(f"rate must be a number from 0 to 1, or a prior such as pm.Beta.dist(1, 19); not {rate!r}.")
    model = pm.modelcontext(None)
    if rate.owner and isinstance(rate.owner.op, MeasurableOp) and rate not in model.basic_RVs:
        return model.register_rv(pm.distributions.shape_utils.change_dist_size(rate, (), expand=True), name)
    return pm.Deterministic(name, rate.copy())


def declare_rates_by_source(name: str, typical: Any, dim: str, source: Tensor) -> Tensor:
    """Each entry's rate. The sources' log odds are normal around the typical rate's, which a new source gets."""
    centre = pm.math.logit(declare_rate(f"{name}_typical", typical))
    spread = pm.HalfNormal(f"{name}_spread", _SPREAD_PRIOR_SD)
    rates = pm.Deterministic(name, pt.sigmoid(centre + spread * pm.Normal(f"{name}_z", dims=dim)), dims=dim)
    with_new = pt.concatenate([rates, pt.sigmoid(centre)[None] * (rates > 0).any()])  # pm.do can set all to 0.
    return with_new[pt.minimum(source, rates.shape[0])]


def _constrains_classes(dist: Tensor, model: pm.Model, n_classes: int) -> bool:
    """Whether the rows have more distinct probabilities than the model has parameters to set them with.

    If not, a coin of any rate only gives other probabilities that the model could have had.
    """
    with without_compiler():
        start = make_initial_point_fn(model=model, return_transformed=False)(0)
    rng, used = np.random.default_rng(0), set(ancestors(dist.owner.inputs))
    nudged = {rv: pt.constant(start[rv.name], dtype=rv.dtype) for rv in model.free_RVs if rv in used}
    nudged = {
        rv: (value + 1e-4 * rng.random(value.data.shape)).astype(rv.dtype) if rv.dtype.startswith("float") else value
        for rv, value in nudged.items()
    }
    given = {rv: model.rvs_to_values[rv] for rv in model.observed_RVs if rv in used}
    chances = dist.owner.op.dist_params(dist.owner)[-1]
    table = evaluated(replace_vars_in_graphs([chances], nudged | given)[0])
    rows = table.reshape(-1, table.shape[-1] if isinstance(dist.owner.op, pm.Categorical) else 1)
    distinct = len(np.unique(rows.round(13), axis=0))
    return distinct * (n_classes - 1) > sum(start[rv.name].size for rv in nudged)

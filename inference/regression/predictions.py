"""A regression's means for any rows, draw by draw."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from scipy import special, stats

from inlier.models.aliases import Array, Tensor
from inlier.models.distributions.graph import quick_function
from inlier.models.regression.design import BambiDesign, require_finite
from inlier.models.regression.formula import term_name
from inlier.models.regression.rows import UsableRows

_FEWEST_DRAWS, _MOST_DRAWS = 200, 4000
_MOST_VALUES = 20_000_000
_BLOCK_VALUES = 2_000_000


class Draws:
    """Evenly spaced draws of a fit. Their number follows the training table, so no row's result depends on others."""

    def __init__(self, design: BambiDesign, posterior: xr.Dataset, fixed: dict[str, float]) -> None:
        self.design, total = design, posterior.sizes["chain"] * posterior.sizes["draw"]
        # One mode is repeated, so that new groups and new responses can be drawn around it.
        count = int(np.clip(_MOST_VALUES // len(design.rows), _FEWEST_DRAWS, _MOST_DRAWS))
        self.count = min(count, max(total, 1000 * (total == 1), _FEWEST_DRAWS))
        chosen = np.linspace(0, total - 1, self.count).round().astype(int)
        self._values = {name: one.values.reshape(total, *one.shape[2:])[chosen] for name, one in posterior.items()}
        self._values |= {name: np.full(self.count, value) for name, value in fixed.items()}

    def __getitem__(self, name: str) -> Array:
        return self._values[term_name(name)]

    def __contains__(self, name: str) -> bool:
        return term_name(name) in self._values

    def blocks(self, rows: UsableRows) -> Iterator[UsableRows]:
        length = max(_BLOCK_VALUES // (self.count * max(len(self.design.classes), 1)), 1)
        return (rows[start : start + length] for start in range(0, len(rows), length))

    def means(self, rows: UsableRows) -> Array:
        """Of shape (draw, row), with a last axis of classes if the family has no mean."""
        likelihood, eta = self.design.likelihood, self._linear_predictor(rows)
        if likelihood.name == "categorical":
            return special.softmax(np.pad(eta, [(0, 0), (0, 0), (1, 0)]), axis=-1)
        if likelihood.name == "cumulative":
            below = likelihood.link_function.linkinv(self["threshold"][:, None] - eta[..., None])
            return np.diff(below, axis=-1, prepend=0, append=1)
        return likelihood.link_function.linkinv(eta)

    def good(self, means: Array, rows: UsableRows, *, draw_axis: bool = True) -> Tensor:
        """The distribution of a good response. Without a draw axis, the other parameters are at their means."""
        likelihood = self.design.likelihood
        others = {name: self[name][:, None] if draw_axis else self[name].mean() for name in likelihood.others}
        return likelihood.distribution(pt.as_tensor(means), others, rows.trials)

    def responses(self, rows: UsableRows, rng: np.random.Generator) -> Array:
        """A good response for each draw and row. For a binomial it is a share, as the mean is."""
        drawn = quick_function([], self.good(self.means(rows), rows), random_seed=int(rng.integers(2**31)))()
        return drawn if rows.trials is None else drawn / np.maximum(rows.trials, 1)

    def log_good(self, rows: UsableRows) -> Array:
        dist = self.good(self.means(rows), rows)
        if rows.censoring is not None:
            dist = pm.Censored.dist(dist, *limits_of(rows))
        return quick_function([], pm.logp(dist, rows.y.astype(dist.dtype), warn_rvs=False))()

    def in_new_group(self, rows: UsableRows) -> Array:
        places = [_group_of(term, rows) for term in self.design.parent.group_specific_terms.values()]
        return np.min([np.zeros(len(rows)), *places], axis=0) < 0

    def _linear_predictor(self, rows: UsableRows) -> Array:
        # As plain labels, since C() wants every level of a Categorical to occur.
        table = rows.predictors.astype(dict.fromkeys(rows.predictors.select_dtypes("category"), object))
        parent = self.design.parent
        classes = (len(self.design.classes) - 1,) * (self.design.likelihood.name == "categorical")
        eta = np.zeros((self.count, len(rows), int(np.prod(classes))))
        if parent.intercept_term is not None:
            eta += self["Intercept"].reshape(self.count, 1, -1)
        for name, term in parent.offset_terms.items():
            eta += _evaluated(name, term.term, table)
        for name, term in parent.common_terms.items():
            x = _evaluated(name, term.term, table)
            eta += x @ self[name].reshape(self.count, x.shape[1], -1)
        for number, (name, term) in enumerate(parent.group_specific_terms.items()):
            x = _evaluated(name, term.term.expr, table)
            effects = self[name].reshape(self.count, len(term.groups), x.shape[1], -1)
            effects = np.concatenate([effects, self._of_new_group(name, effects, number)[:, None]], axis=1)
            eta += np.einsum("drkc,rk->drc", effects[:, _group_of(term, rows)], x)
        return eta.reshape(self.count, len(rows), *classes)

    def _of_new_group(self, name: str, effects: Array, seed: int) -> Array:
        """Drawn from the groups' prior, at evenly spaced quantiles so that their mean has next to no noise."""
        shape = effects.shape[:1] + effects.shape[2:]
        sd = self[f"{name}_sigma"].reshape(shape) if f"{name}_sigma" in self else effects.std(axis=1)
        normal = stats.norm.ppf((np.arange(self.count) + 0.5) / self.count)
        return sd * np.random.default_rng(seed).permuted(np.broadcast_to(normal[:, None, None], shape), axis=0)


def limits_of(rows: UsableRows) -> tuple[Array, Array]:
    return np.where(rows.censoring < 0, rows.y, -np.inf), np.where(rows.censoring > 0, rows.y, np.inf)


def _evaluated(name: str, term: Any, table: pd.DataFrame) -> Array:
    try:
        with np.errstate(all="ignore"):
            values = np.asarray(term.eval_new_data(table), dtype=float).reshape(len(table), -1)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{name!r} cannot be computed for these rows: {str(error).rstrip('.')}.") from error
    require_finite(name, values, table.index)
    return values


def _group_of(term: Any, rows: UsableRows) -> Array:
    """Each row's place among the term's groups, or −1 for a new one."""
    parts = [rows.predictors[min(part.var_names)].astype(str) for part in term.term.factor.components]
    labels = parts[0].str.cat([part.to_numpy() for part in parts[1:]], sep=":") if parts[1:] else parts[0]
    return pd.Index(term.groups).get_indexer(labels)

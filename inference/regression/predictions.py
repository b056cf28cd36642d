"""A regression's means for any rows, draw by draw."""

from collections.abc import Iterator
from copy import copy

import numpy as np
import xarray as xr
from scipy import special

from inlier.models.aliases import Array
from inlier.models.regression.design import columns_of, spans
from inlier.models.regression.model import FormulaModel
from inlier.models.regression.rows import UsableRows
from inlier.models.regression.syntax import term_name

_FEWEST_DRAWS, _MOST_DRAWS = 200, 4000
_MOST_VALUES = 20_000_000
_BLOCK_VALUES = 2_000_000


class Draws:
    """Evenly spaced draws of a fit. Their number follows the training table, so no row's result depends on others."""

    def __init__(self, model: FormulaModel, posterior: xr.Dataset, fixed: dict[str, float]) -> None:
        self.model, total = model, posterior.sizes["chain"] * posterior.sizes["draw"]
        # One mode is repeated, so that new groups and new responses can be drawn around it.
        count = int(np.clip(_MOST_VALUES // len(model.rows), _FEWEST_DRAWS, _MOST_DRAWS))
        self.count = min(count, max(total, 1000 * (total == 1), _FEWEST_DRAWS))
        chosen = np.linspace(0, total - 1, self.count).round().astype(int)
        self._values = {name: one.values.reshape(total, *one.shape[2:])[chosen] for name, one in posterior.items()}
        self._values |= {name: np.full(self.count, value) for name, value in fixed.items()}

    def thinned(self, count: int) -> "Draws":
        """For an estimate that need not be precise."""
        other, stride = copy(self), max(self.count // count, 1)
        other._values = {name: values[::stride] for name, values in self._values.items()}
        other.count = len(range(0, self.count, stride))
        return other

    def __getitem__(self, name: str) -> Array:
        return self._values[term_name(name)]

    def __contains__(self, name: str) -> bool:
        return term_name(name) in self._values

    def blocks(self, rows: UsableRows) -> Iterator[UsableRows]:
        length = max(_BLOCK_VALUES // (self.count * max(len(self.model.classes), 1)), 1)
        return (rows[start : start + length] for start in range(0, len(rows), length))

    def means(self, rows: UsableRows) -> Array:
        """Of shape (draw, row), with a last axis of classes if the family has no mean."""
        return self.model.likelihood.expected(self._parents(rows), self.others(rows))

    def others(self, rows: UsableRows) -> dict[str, Array]:
        """The parameters beside the mean, by draw, and by row if they have a formula."""
        likelihood, found = self.model.likelihood, {}
        for name in likelihood.others:
            if terms := self.model.design.auxiliary.get(name):
                written = np.hstack([self[term.name].reshape(self.count, -1) for term in terms])
                found[name] = likelihood.link_of(name).linkinv(written @ columns_of(terms, rows.predictors).T)
            else:
                found[name] = self[name][:, None]
        return found

    def _parents(self, rows: UsableRows) -> Array:
        """The parameter that the formula gives. For most families it is the mean."""
        likelihood, eta = self.model.likelihood, self._linear_predictor(rows)
        if likelihood.name == "categorical":
            return special.softmax(np.pad(eta, [(0, 0), (0, 0), (1, 0)]), axis=-1)
        if likelihood.name == "cumulative":
            below = likelihood.link_function.linkinv(self["threshold"][:, None] - eta[..., None])
            return np.diff(below, axis=-1, prepend=0, append=1)
        return likelihood.link_function.linkinv(eta)

    def responses(self, rows: UsableRows, rng: np.random.Generator) -> Array:
        """A good response for each draw and row. For a binomial it is a share, as the mean is."""
        from inlier.models.regression.distributions import draw_responses

        drawn = draw_responses(self.model.likelihood, self._parents(rows), self.others(rows), rows, rng)
        return drawn if rows.trials is None else drawn / np.maximum(rows.trials, 1)

    def log_good(self, rows: UsableRows) -> Array:
        from inlier.models.regression.distributions import log_density

        return log_density(self.model.likelihood, self._parents(rows), self.others(rows), rows)

    def in_new_group(self, rows: UsableRows) -> Array:
        places = [grouping.index(rows.predictors) for grouping in self.model.design.groupings]
        return np.min([np.zeros(len(rows)), *places], axis=0) < 0

    def _linear_predictor(self, rows: UsableRows) -> Array:
        design = self.model.design
        matrices = design.matrices(rows.predictors)
        classes = (len(self.model.classes) - 1,) if self.model.likelihood.name == "categorical" else ()
        eta = np.zeros((self.count, len(rows), int(np.prod(classes)))) + matrices.offset[:, None]
        for term, span in spans(design.common):
            eta += matrices.common[:, span] @ self[term.name].reshape(self.count, term.width, -1)
        for seed, (grouping, (index, x)) in enumerate(zip(design.groupings, matrices.by_group, strict=True)):
            normals = self._normals(x.shape[1], eta.shape[2], seed)
            for term, span in spans(grouping.terms):
                effects = self[term.name].reshape(self.count, len(grouping.groups), term.width, -1)
                by_row = effects[:, index]
                if (index < 0).any():
                    by_row[:, index < 0] = self._of_new_group(term.name, effects, normals, span)[:, None]
                eta += np.einsum("drkc,rk->drc", by_row, x[:, span])
        return eta.reshape(self.count, len(rows), *classes)

    def _of_new_group(self, name: str, effects: Array, normals: Array, span: slice) -> Array:
        """One term's effects, drawn from the groups' prior. `normals` are for all the columns before its bar."""
        shape = (self.count, *effects.shape[2:])
        if f"{name}_loadings" in self:
            return np.einsum("djc,djkc->dkc", normals, self[f"{name}_loadings"].reshape(self.count, -1, *shape[1:]))
        sd = self[f"{name}_sigma"].reshape(shape) if f"{name}_sigma" in self else effects.std(axis=1)
        return sd * normals[:, span]

    def _normals(self, width: int, classes: int, seed: int) -> Array:
        """At evenly spaced quantiles, so that their mean has next to no noise."""
        normal = special.ndtri((np.arange(self.count) + 0.5) / self.count)[:, None, None]
        return np.random.default_rng(seed).permuted(np.broadcast_to(normal, (self.count, width, classes)), axis=0)

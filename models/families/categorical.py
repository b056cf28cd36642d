"""Draws from a set of values, for naive Bayes: one a row in a categorical column, many a row in a text."""

from typing import Any

import numpy as np
from scipy import sparse

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.families.base import Block, Cells, Family, Statistics, Table
from inlier.models.families.layouts import Tally
from inlier.models.log_space import safe_log
from inlier.models.priors import Dirichlet


class _Categorical(Family):
    identifies_rate = False

    def __init__(self, name: str, level_dim: str, levels: int, classes: int, alpha: float) -> None:
        self._name, self._levels = name, levels
        self.priors = {name: Dirichlet(("class", level_dim), (classes, levels), alpha, smoothed=True)}

    def _block(self, layout: Tally) -> Block:
        return Block(None, layout, np.full((1, self._levels), -np.log(self._levels)))

    def probabilities(self, params: Params, classes: slice = slice(None)) -> Array:
        return params[self._name][classes]

    def statistics(self, counts: Array) -> Statistics:
        return (counts,)

    def table(self, params: Params, values: Any, classes: slice) -> Table:
        return safe_log(self.probabilities(params, classes)), self.statistics

    def evidence(self, params: Params, statistics: Statistics) -> dict[str, Any]:
        return {self._name: statistics[0]}

    def distribution(self, params: Params, label: Tensor, cells: Cells) -> Tensor:
        import pymc as pm

        return pm.Categorical.dist(params[self._name][label])

    def background(self, cells: Cells) -> Tensor:
        import pymc as pm

        return pm.DiscreteUniform.dist(0, self._levels - 1)

    def draw(self, params: Params, label: Array, cells: Cells, rng: np.random.Generator) -> Array:
        values = np.empty(len(label), int)
        for code, probabilities in enumerate(params[self._name]):
            chosen = label == code
            values[chosen] = rng.choice(self._levels, chosen.sum(), p=probabilities)
        return values

    def draw_background(self, cells: Cells, rng: np.random.Generator) -> Array:
        return rng.integers(self._levels, size=len(cells.row))


class CategoricalColumn(_Categorical):
    """probs ~ Dirichlet(alpha); cell ~ Categorical(probs[class]).

    The background draws a category by its `shares`, which are data, and without them uniformly.
    """

    def __init__(
        self, column: int, name: str, levels: int, classes: int, alpha: float, shares: Array | None = None
    ) -> None:
        super().__init__(f"probs_{name}", f"level_{name}", levels, classes, alpha)
        self.columns, self.dim, self._shares = np.array([column]), f"feature_{name}", shares

    def prepare(self, x: Any, y: Array | None) -> Block:
        codes = x[:, self.columns[0]]
        rows = np.flatnonzero(~np.isnan(codes))
        counts = sparse.csr_array((np.ones(len(rows)), (rows, codes[rows].astype(int))), (len(x), self._levels))
        block = self._block(Tally(counts, one_column=True))
        return block if self._shares is None else block._replace(log_background=np.log(self._shares)[None])

    def background(self, cells: Cells) -> Tensor:
        import pymc as pm

        return super().background(cells) if self._shares is None else pm.Categorical.dist(self._shares)

    def draw_background(self, cells: Cells, rng: np.random.Generator) -> Array:
        if self._shares is None:
            return super().draw_background(cells, rng)
        return rng.choice(self._levels, len(cells.row), p=self._shares)


class Tokens(_Categorical):
    """token_probs ~ Dirichlet(alpha); each token of a text ~ Categorical(token_probs[class]).

    A cell is one token. A text's length is taken as given, and its likelihood is that of the tokens in order.
    """

    def __init__(self, words: int, classes: int, alpha: float) -> None:
        super().__init__("token_probs", "feature", words, classes, alpha)
        self.columns, self.dim = np.arange(words), "feature"

    def prepare(self, x: Any, y: Array | None) -> Block:
        return self._block(Tally(sparse.csr_array(x), one_column=False))

    def multiplicity(self, x: Any, present: Array) -> Any:
        return x

    def is_grid(self, cells: Cells) -> bool:
        return False

    def slots(self, cells: Cells) -> Array:
        return np.arange(len(cells.row)) - np.searchsorted(cells.row, cells.row)

    def read(self, cells: Cells, y: Any) -> Any:
        return cells.column

    def write(self, cells: Cells, y: Array, values: Array) -> None:
        cells.x[:] = 0
        np.add.at(cells.x, (cells.row, values), 1)

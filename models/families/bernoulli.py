"""Independent yes-or-no columns, dense or sparse, for naive Bayes."""

from typing import Any

import numpy as np
from scipy import sparse

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.families.base import Block, Cells, Family, Statistics, Table
from inlier.models.families.layouts import Presence
from inlier.models.log_space import safe_log
from inlier.models.priors import Beta


class BinaryColumns(Family):
    """presence ~ Beta(alpha, alpha); cell ~ Bernoulli(presence[class, feature]).

    The background draws by the `shares`, which are data, as (absent or present, column); or else is a fair coin.
    """

    identifies_rate = False

    def __init__(self, columns: Array, dim: str, classes: int, alpha: float, shares: Array | None = None) -> None:
        self.columns, self.dim, self._shares = columns, dim, shares
        self.priors = {"presence": Beta(("class", dim), (classes, len(columns)), alpha, alpha, smoothed=True)}

    def prepare(self, x: Any, y: Array | None) -> Block:
        if sparse.issparse(x):
            ones, missing = x.copy(), x.copy()
            ones.data, missing.data = np.nan_to_num(x.data), np.isnan(x.data).astype(float)
            missing.eliminate_zeros()
            ones.eliminate_zeros()
            layout = Presence(ones, missing if missing.nnz else None)
        else:
            values = x[:, self.columns]
            missing = np.isnan(values)
            layout = Presence(np.where(missing, 0.0, values), missing.astype(float) if missing.any() else None)
        shares = np.full((2, len(self.columns)), 0.5) if self._shares is None else self._shares
        return Block(None, layout, np.log(shares)[None])

    def probabilities(self, params: Params, classes: slice = slice(None)) -> Array:
        """As (class, absent or present, column)."""
        presence = params["presence"][classes]
        return np.stack([1 - presence, presence], axis=1)

    def statistics(self, counts: Array) -> Statistics:
        return counts[:, 1], counts[:, 0]

    def table(self, params: Params, values: Any, classes: slice) -> Table:
        return safe_log(self.probabilities(params, classes)), self.statistics

    def evidence(self, params: Params, statistics: Statistics) -> dict[str, Any]:
        return {"presence": statistics}

    def distribution(self, params: Params, label: Tensor, cells: Cells) -> Tensor:
        import pymc as pm

        return pm.Bernoulli.dist(params["presence"][label, cells.column])

    def background(self, cells: Cells) -> Tensor:
        import pymc as pm

        return pm.Bernoulli.dist(0.5 if self._shares is None else self._shares[1, cells.column])

    def draw(self, params: Params, label: Array, cells: Cells, rng: np.random.Generator) -> Array:
        return rng.random(len(cells.row)) < params["presence"][label, cells.column]

    def draw_background(self, cells: Cells, rng: np.random.Generator) -> Array:
        if self._shares is None:
            return rng.integers(2, size=len(cells.row))
        return rng.random(len(cells.row)) < self._shares[1, cells.column]

"""Tell a story in PyMC, step by step, with every coin and index a named variable or summed out in place."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.distributions.components import softmax_categorical
from inlier.models.distributions.contaminated import CoinFlip, OneInlier
from inlier.models.distributions.spoiled_normal import spoiled_normal
from inlier.models.families.base import Cells, Family
from inlier.models.processes.cell_coins import CellCoins
from inlier.models.processes.coin import Coin, Index
from inlier.models.processes.correlated_cells import CorrelatedCellCoins
from inlier.models.processes.uniform_labels import Confusion
from inlier.models.simulation import TAILS_NAMES, slot_table
from inlier.models.story import Story


class Teller:
    """Adds a story's data to the model in context.

    Given a coin's outcome, `CoinFlip(good, bad, rate=tails)` is simply `bad` on tails and `good` on heads. With
    `explicit=False` the rate takes the outcome's place, which is right only if no two draws share a latent.
    """

    def __init__(self, story: Story, params: Params, explicit: bool) -> None:
        self.story, self.params, self.explicit = story, params, explicit
        self.model = pm.modelcontext(None)
        self._rolled: dict[Coin | Index, Tensor] = {}

    def tell(self, x: Array, present: Array, y: Array | None) -> None:
        true_class = self._tell_labels(x, y) if self.story.class_model else pt.zeros(len(x), dtype="int64")
        listed = [family.list_cells(x, present) for family in self.story.families]
        inlier_cell = None
        if self.story.cells and not isinstance(self.story.cells, CellCoins):
            inlier_cell = pm.Categorical(
                "inlier", slot_table(self.story, listed, [np.ones(1)] * len(listed)), dims="row"
            )
        columns: Any = x
        for number, cells in enumerate(listed):
            # A regression's response follows its predictors, when the story draws those too.
            drawn = self._tell_family(number, cells, columns, true_class, inlier_cell, y)
            columns = drawn if self.story.families[number].dim is None else columns

    def _tails(self, process: Coin | Index, dims: tuple[str, ...], rate: Any = None) -> Tensor:
        if process not in self._rolled:
            if isinstance(process, Index):
                rows = len(self.model.coords["row"])
                tails = pt.neq(np.arange(rows), pm.Categorical("inlier", np.full(rows, 1 / rows)))
            else:
                rate = process.value(self.params) if rate is None else rate
                name = TAILS_NAMES[process.site] + process.suffix
                tails = pm.Bernoulli(name, rate, dims=dims) if self.explicit else pt.as_tensor(rate)
            self._rolled[process] = tails
        return self._rolled[process]

    def _observe(self, name: str, dims: tuple[str, ...], observed: Any, good: Tensor, spoilers: list[Any]) -> Tensor:
        """`spoilers` are (outlier distribution, tails) from the innermost out; tails is None for a summed-out index."""
        for bad, tails in spoilers:
            good = OneInlier.dist(good, bad) if tails is None else CoinFlip.dist(good, bad, rate=tails)
        batch = np.shape(observed)[: np.ndim(observed) - good.owner.op.ndim_supp]
        sized = pm.distributions.shape_utils.change_dist_size(good, batch)
        return self.model.register_rv(sized, name, observed=observed, dims=dims)

    def _row_spoiler(self, process: Coin | Index, bad: Tensor, row: Array) -> tuple[Tensor, Tensor]:
        if isinstance(process, Index) and not self.explicit:
            return pm.distributions.shape_utils.change_dist_size(bad, (len(row),)), None
        tails = self._tails(process, ("row",))
        return bad, tails[row] if tails.ndim else tails

    def _tell_labels(self, x: Array, y: Array | None) -> Tensor:
        story, dims = self.story, ("row",)
        assert story.class_model
        logits = story.class_model.logits(self.params, x, pt)
        good = softmax_categorical(logits)
        if story.labels is None:
            return self._observe("y", dims, y, good, [])
        true_class = None
        if self.explicit and (story.families or isinstance(story.labels, Confusion)):
            true_class = pm.Categorical("true_class", logit_p=logits, dims=dims, initval=y)
            good = pm.DiracDelta.dist(true_class)
        if isinstance(story.labels, Confusion):
            confusion = self.params["confusion"]
            given = pt.special.softmax(logits, axis=-1) @ confusion if true_class is None else confusion[true_class]
            pm.Categorical("y", given, observed=y, dims=dims)
        else:
            any_label = pm.DiscreteUniform.dist(0, story.classes - 1)
            self._observe("y", dims, y, good, [self._row_spoiler(story.labels.process, any_label, np.arange(len(x)))])
        return true_class

    def _arrange(self, family: Family, cells: Cells) -> tuple[Cells, tuple[str, ...]]:
        """A full grid keeps its rows and columns. Tokens, and a grid with gaps, become one list of cells."""
        if family.dim is None:
            return cells, ("row",)
        shape = len(cells.x), len(family.columns)
        if family.is_grid(cells):
            return cells._replace(row=cells.row.reshape(shape), column=cells.column.reshape(shape)), ("row", family.dim)
        self.model.add_coord(f"cell{family.suffix}", np.arange(len(cells.row)))
        return cells, (f"cell{family.suffix}",)

    def _tell_family(
        self, number: int, cells: Cells, columns: Any, true_class: Tensor, inlier_cell: Tensor, y: Array | None
    ) -> Tensor:
        story, family = self.story, self.story.families[number]
        slots = None if inlier_cell is None else family.slots(cells)
        cells, dims = self._arrange(family, cells)
        observed = family.read(cells, y)
        cells = cells._replace(x=columns)
        spoilers = []
        if story.correlated_cells:
            good = self._spoiled_row(story.correlated_cells, true_class, cells.present)
        else:
            good = family.distribution(self.params, true_class[cells.row], cells)
        if slots is not None:
            tails = pt.neq(slots.reshape(cells.row.shape), inlier_cell[cells.row])
            spoilers.append((self._cell_outliers(family, cells), tails))
        elif isinstance(story.cells, CellCoins) and not story.correlated_cells and (coin := story.cells.coins[number]):
            rate = coin.value(self.params)
            tails = self._tails(coin, dims, rate[cells.column] if rate.ndim else rate)
            spoilers.append((self._cell_outliers(family, cells), tails))
        if story.rows:
            spoilers.append(self._row_spoiler(story.rows, family.background(cells), cells.row))
        dims = (*dims, "feature")[: observed.ndim]
        return self._observe(family.observed_name + family.suffix, dims, observed, good, spoilers)

    def _spoiled_row(self, process: CorrelatedCellCoins, true_class: Tensor, present: Array) -> Tensor:
        """Its cells are drawn together, so their coins act inside the row's distribution. A missing cell has none."""
        family, tails = process.family, process.coin.value(self.params) * np.ones(present.shape[1])
        if self.explicit and present.all():
            tails = self._tails(process.coin, ("row", "feature"), tails)
        elif self.explicit:
            rows, columns = np.nonzero(present)
            self.model.add_coord("cell", np.arange(len(rows)))
            tails = pt.zeros(present.shape)[rows, columns].set(self._tails(process.coin, ("cell",), tails[columns]))
        mean, covariance = family.mean_and_covariance(self.params, true_class)
        return spoiled_normal(mean, covariance, family.box, present, tails, summed=not self.explicit)

    def _cell_outliers(self, family: Family, cells: Cells) -> Tensor:
        if not self.story.marginal_background:
            return family.background(cells)
        labels = range(self.story.classes)
        by_class = [family.distribution(self.params, np.full(cells.row.shape, label), cells) for label in labels]
        return pm.Mixture.dist(self.params["class_weights"], by_class)

"""One pass over a batch at given parameters: the summed-out likelihood, who is to blame, and the weighted sums."""

from typing import Any

import numpy as np

from inlier.models.aliases import Array, Params
from inlier.models.batches import Batch
from inlier.models.families.layouts import Grid
from inlier.models.log_space import normalise
from inlier.models.processes.cell_coins import CellCoins, MixedCells
from inlier.models.processes.uniform_labels import trust_labels
from inlier.models.story import Story

type Sums = dict[int | str, Any]
"""Statistics by component number, and the evidence on the processes' parameters by name."""


class Expectation:
    """Sums the latents out from the inside: cells, then the row's coin, then the true class.

    Run it under `np.errstate(divide="ignore")`: a rate of 0 or 1 is legitimate, and its log is taken.
    """

    def __init__(self, story: Story, params: Params, batch: Batch, training: bool = False) -> None:
        self.story, self.params, self.batch = story, params, batch
        tables, self._collectors = [], []
        for component, block in zip(story.components, batch.blocks, strict=True):
            if story.correlated_cells and component is story.correlated_cells.family:
                self.summed_cells = story.correlated_cells.sum_out(params, block, batch.classes)
                table, collector = self.summed_cells.patterns.log_likelihood, self.summed_cells.statistics
            else:
                table, collector = component.table(params, block.values, batch.classes)
            tables.append(table)
            self._collectors.append(collector)
        log_class = tables.pop() if story.class_model else None
        joint: Any = log_class
        if tables:
            joint = self.log_features = self._sum_out_cells(tables, log_class)
            if story.rows:
                self.mixed_rows = story.rows.mix(params, joint, batch.log_background)
                joint = self.mixed_rows.log_likelihood
            if log_class is not None:
                joint = joint + log_class
        if story.labels and batch.labels:
            self.mixed_labels = story.labels.mix(params, joint, batch.labels, heads_only=training and not tables)
        else:
            self.mixed_labels = trust_labels(joint, batch.labels)
        self.log_likelihood, self.membership = self.mixed_labels[:2]

    def _sum_out_cells(self, tables: list[Array], log_class: Any) -> Any:
        blocks = self.batch.blocks[: len(tables)]
        self._layouts = layouts = [block.layout for block in blocks]
        if not (cells := self.story.cells):
            return sum(layout.total(table) for layout, table in zip(layouts, tables, strict=True))
        if self.story.correlated_cells:
            self._layouts = [Grid(self.summed_cells.present.T)]
            self._mixed_cells = MixedCells(tables[0], [self.summed_cells.patterns.heads.mT], [None])
            return tables[0]
        backgrounds = [block.log_background for block in blocks]
        if cells.marginal:
            margins = [normalise(table + log_class.reshape(-1, *[1] * (table.ndim - 1))) for table in tables]
            backgrounds, self._donors = [margin[0] for margin in margins], [margin[1] for margin in margins]
        self._mixed_cells = cells.mix(self.params, tables, backgrounds, layouts)
        return self._mixed_cells.log_likelihood

    @property
    def sound(self) -> Array:
        """P(true class, and the row is not junk), as (class, row)."""
        return self.membership * self.mixed_rows.heads if self.story.rows else self.membership

    def sums(self) -> Sums:
        """The E-step: each component's statistics, weighted by the probability that it made the entry."""
        story, sound = self.story, self.sound
        sums: Sums = dict(self.mixed_labels.statistics.items())
        if story.rows:
            sums.update(story.rows.statistics(self.membership, sound))
        lent = 0.0
        for number in range(len(story.families)):
            weights = reach = self._layouts[number].spread(sound)
            if story.cells:
                weights = self._inlier_weights(number, sound, reach)
                if isinstance(story.cells, CellCoins) and (coin := story.cells.coins[number]):
                    sums.update(coin.statistics(reach, weights))
                if story.cells.marginal:
                    # An outlying cell was made by a class of its own, so it informs every class and their weights.
                    borrowed = np.maximum(reach - weights, 0).sum(0) * self._donors[number]
                    weights, lent = weights + borrowed, lent + borrowed.reshape(len(borrowed), -1).sum(1)
            sums[number] = self._collectors[number](sound if story.correlated_cells else weights)
        if story.class_model:
            (counts,) = self._collectors[-1](self.membership)
            sums[len(story.families)] = (counts + lent,)
        if len(sound) < story.classes:
            for number in range(len(story.components)):
                sums[number] = tuple(self._among_all_classes(statistic) for statistic in sums[number])
        return sums

    def _inlier_weights(self, number: int, sound: Array, reach: Array) -> Array:
        entry_factor, row_factor = self._mixed_cells.entry_factors[number], self._mixed_cells.row_factors[number]
        if row_factor is not None:
            reach = self._layouts[number].spread(sound * row_factor)
        return reach if entry_factor is None else reach * entry_factor

    def _among_all_classes(self, statistic: Array) -> Array:
        padded = np.zeros((self.story.classes, *statistic.shape[1:]))
        padded[self.batch.classes] = statistic
        return padded

    def row_tails(self) -> Array:
        """P(the row's coin is tails | true class), as (class, row)."""
        assert self.story.rows
        return self.story.rows.tails(self.params, self.batch.log_background, self.mixed_rows)

    def wrong_label(self) -> Array:
        """P(the given label is not the true class)."""
        assert self.batch.labels
        others = self.membership.copy()
        others.put(self.batch.labels.positions, 0)
        return np.minimum(others.sum(0), 1)

    def cell_tails(self, sound: Array) -> list[Any]:
        """P(tails) as (row, column) for each family, or None for one without coins, given the weights `sound`."""
        cells = self.story.cells
        results: list[Any] = []
        junk = np.maximum(1 - sound.sum(0, keepdims=True), 0)
        for number, layout in enumerate(self._layouts):
            entry_factor, row_factor = self._mixed_cells.entry_factors[number], self._mixed_cells.row_factors[number]
            if entry_factor is None:
                results.append(None)
                continue
            everywhere = np.ones_like(entry_factor[:1])
            if row_factor is not None:
                tails = layout.per_cell(np.ones_like(junk), everywhere)
                _values(tails)[...] -= _values(layout.per_cell(sound * row_factor, entry_factor))
            else:
                tails = layout.per_cell(sound, 1 - entry_factor)
                if self.story.rows and isinstance(cells, CellCoins) and (coin := cells.coins[number]):
                    # A junk row says nothing of its cells' coins, which stay at their rate.
                    _values(tails)[...] += _values(
                        layout.per_cell(junk, everywhere * coin.value(self.params)[..., None])
                    )
            np.clip(_values(tails), 0, 1, out=_values(tails))
            results.append(tails)
        return results


def _values(cells: Any) -> Array:
    """The numbers of a dense or sparse array. Sparse arithmetic would drop the entries that come to 0."""
    return cells if isinstance(cells, np.ndarray) else cells.data

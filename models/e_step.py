"""The E-step over one batch: the summed-out likelihood, each entry's responsibilities, and the weighted statistics."""

from typing import Any

import numpy as np

from inlier.models.aliases import Array, Params
from inlier.models.batches import Batch
from inlier.models.data import weighted
from inlier.models.log_space import normalise, safe_log
from inlier.models.processes.base import FamilyTable, Labels, MixedLabels
from inlier.models.story import Story

type Sums = dict[int | str, Any]
"""Statistics by component number, and the evidence on the processes' parameters by name."""


def trust_labels(joint: Array, labels: Labels | None) -> MixedLabels:
    """No label noise. Rows without labels get their class posterior (eq. 17)."""
    if len(joint) == 1:
        return MixedLabels(joint[0], np.ones(joint.shape), {})
    if labels is None:
        return MixedLabels(*normalise(joint), {})
    return MixedLabels(joint.take(labels.positions), labels.scattered(1.0, len(joint)), {})


class EStep:
    """Sums the latents out from the inside: cells, then the row's coin, then the true class.

    Run it under `np.errstate(divide="ignore")`: a rate of 0 or 1 is legitimate, and its log is taken.
    """

    def __init__(self, story: Story, params: Params, batch: Batch, training: bool = False) -> None:
        self.story, self.params, self.batch = story, params, batch
        tabulate = story.cells.table if story.cells else FamilyTable.of
        self.tables = tables = [
            tabulate(params, family, block, batch.classes)
            for family, block in zip(story.families, batch.blocks, strict=False)
        ]
        log_class = None
        if story.class_model:
            log_class, self._class_statistics = story.class_model.table(params, batch.blocks[-1].values, batch.classes)
        joint: Any = log_class
        if tables:
            joint = self._sum_out_cells()
            if story.rows:
                self.mixed_rows = story.rows.mix(params, joint, batch.log_background)
                joint = self.mixed_rows.log_likelihood
            if log_class is not None:
                joint = joint + log_class
        self.joint = joint
        if story.labels and batch.labels:
            self.mixed_labels = story.labels.mix(params, joint, batch.labels, heads_only=training and not tables)
        else:
            self.mixed_labels = trust_labels(joint, batch.labels)
        self.log_likelihood, self.membership = self.mixed_labels[:2]

    def _sum_out_cells(self) -> Any:
        if not (cells := self.story.cells):
            return sum(table.layout.total(table.logs) for table in self.tables)
        backgrounds = [block.log_background for block in self.batch.blocks[: len(self.tables)]]
        if cells.marginal:
            log_shares = safe_log(self.story.classes_of_strays(self.params))
            margins = [normalise(t.logs + log_shares.reshape(-1, *[1] * (t.logs.ndim - 1))) for t in self.tables]
            backgrounds, self._stray_classes = [margin[0] for margin in margins], [margin[1] for margin in margins]
        self._mixed_cells = cells.mix(self.params, self.tables, backgrounds)
        return self._mixed_cells.log_likelihood

    @property
    def sound(self) -> Array:
        """P(true class, and the row is not junk), as (class, row)."""
        return self.membership * self.mixed_rows.heads if self.story.rows else self.membership

    def sums(self) -> Sums:
        """Each component's statistics, weighted by the probability that it made the entry."""
        story = self.story
        sound, membership = weighted(self.sound, self.batch.weights), weighted(self.membership, self.batch.weights)
        sums: Sums = dict(self.mixed_labels.statistics.items())
        if story.rows:
            sums.update(story.rows.statistics(membership, sound))
        strays_by_class = 0.0
        for number, table in enumerate(self.tables):
            weights = reach = table.layout.spread(sound)
            if story.cells:
                weights = self._inlier_weights(number, sound, reach)
                sums.update(story.cells.statistics(number, reach, weights))
                if story.cells.marginal:
                    # A stray cell was made by a class of its own, so it informs every class.
                    strays = np.maximum(reach - weights, 0).sum(0) * self._stray_classes[number]
                    weights = weights + strays
                    if story.stray_shares is None:
                        strays_by_class += strays.reshape(len(strays), -1).sum(1)
            sums[number] = table.statistics(weights if table.cells_summed is None else sound)
        if story.class_model:
            counts, *others = self._class_statistics(membership)
            sums[len(story.families)] = (counts + strays_by_class, *others)
        if len(sound) < story.classes:
            for number in range(len(story.components)):
                sums[number] = tuple(self._among_all_classes(statistic) for statistic in sums[number])
        return sums

    def _inlier_weights(self, number: int, sound: Array, reach: Array) -> Array:
        entry_factor, row_factor = self._mixed_cells.entry_factors[number], self._mixed_cells.row_factors[number]
        if row_factor is not None:
            reach = self.tables[number].layout.spread(sound * row_factor)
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
        return self.batch.labels.wrong(self.mixed_labels.true_class)

    def cell_tails(self, sound: Array) -> list[Any]:
        """P(tails) as (row, column) for each family, or None for one without coins, given the weights `sound`."""
        cells = self.story.cells
        assert cells
        results: list[Any] = []
        junk = np.maximum(1 - sound.sum(0, keepdims=True), 0)
        for number, (_, layout, *_) in enumerate(self.tables):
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
                if self.story.rows and (rate := cells.prior_tails(self.params, number)) is not None:
                    _values(tails)[...] += _values(layout.per_cell(junk, everywhere * rate[..., None]))
            np.clip(_values(tails), 0, 1, out=_values(tails))
            results.append(tails)
        return results


def _values(cells: Any) -> Array:
    """The numbers of a dense or sparse array. Sparse arithmetic would drop the entries that come to 0."""
    return cells if isinstance(cells, np.ndarray) else cells.data

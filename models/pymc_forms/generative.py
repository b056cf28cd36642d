"""Write a story in PyMC, step by step, with every coin and index a named variable or summed out in place."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.distributions.components import softmax_categorical
from inlier.models.families.base import Cells, Family
from inlier.models.processes.base import FamilyDraws
from inlier.models.story import Story


class ModelBuilder:
    """Adds a story's data to the model in context. Each process adds its own latents, through this object."""

    def __init__(self, story: Story, params: Params, explicit: bool) -> None:
        self.story, self.params, self.explicit = story, params, explicit
        self.model = pm.modelcontext(None)

    def once(self, name: str, declare: Callable[[], Tensor]) -> Tensor:
        return self.model[name] if name in self.model.named_vars else declare()

    def observe(self, name: str, dist: Tensor, observed: Any, dims: tuple[str, ...]) -> Tensor:
        batch = np.shape(observed)[: np.ndim(observed) - dist.owner.op.ndim_supp]
        sized = pm.distributions.shape_utils.change_dist_size(dist, batch)
        return self.model.register_rv(sized, name, observed=observed, dims=dims)

    def add_data(self, x: Array, present: Array, y: Array | None) -> None:
        story = self.story
        true_class = self._add_labels(x, present, y) if story.class_model else pt.zeros(len(x), dtype="int64")
        listed = [family.list_cells(x, present) for family in story.families]
        if story.cells:
            story.cells.declare(self, story.families, listed)
        columns: Any = x
        for number, cells in enumerate(listed):
            # A regression's response follows its predictors, when the story draws those too.
            drawn = self._add_family(number, cells, columns, true_class, y)
            columns = drawn if story.families[number].dim is None else columns

    def _add_labels(self, x: Array, present: Array, y: Array | None) -> Tensor:
        story = self.story
        assert story.class_model and y is not None
        logits = story.class_model.logits(self.params, x, pt)
        if story.labels:
            labels = story.labels.prepare(np.where(present, x, np.nan), y)
            return story.labels.observe(self, logits, labels, story.classes, generative=bool(story.families))
        return self.observe("y", softmax_categorical(logits), y, ("row",))

    def _arrange(self, family: Family, cells: Cells) -> tuple[Cells, tuple[str, ...]]:
        """A full grid keeps its rows and columns. Tokens, and a grid with gaps, become one list of cells."""
        if family.dim is None:
            return cells, ("row",)
        shape = len(cells.x), len(family.columns)
        if family.is_grid(cells):
            return cells._replace(row=cells.row.reshape(shape), column=cells.column.reshape(shape)), ("row", family.dim)
        self.model.add_coord(f"cell{family.suffix}", np.arange(len(cells.row)))
        return cells, (f"cell{family.suffix}",)

    def _add_family(self, number: int, cells: Cells, columns: Any, true_class: Tensor, y: Array | None) -> Tensor:
        story, family = self.story, self.story.families[number]
        cells, dims = self._arrange(family, cells)
        observed = family.read(cells, y)
        cells = cells._replace(x=columns)
        draws = FamilyDraws(number, family, cells, dims, true_class, partial(self._cell_outliers, family, cells))
        dist = story.cells.wrap(self, draws) if story.cells else draws.good(self.params)
        if story.rows:
            dist = story.rows.wrap(self, dist, family.background(cells), cells.row)
        return self.observe(family.observed_name + family.suffix, dist, observed, (*dims, "feature")[: observed.ndim])

    def _cell_outliers(self, family: Family, cells: Cells) -> Tensor:
        if not self.story.marginal_background:
            return family.background(cells)
        labels = range(self.story.classes)
        by_class = [family.distribution(self.params, np.full(cells.row.shape, label), cells) for label in labels]
        return pm.Mixture.dist(self.story.classes_of_strays(self.params), by_class)

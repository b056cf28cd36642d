"""A model of the zoo: families that say what good data look like, and processes that spoil them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType
from typing import Any

from inlier.models.aliases import Array, Params
from inlier.models.data import Data
from inlier.models.families.base import ClassModel, Component, Derived, Family
from inlier.models.families.calibration import Calibration
from inlier.models.priors import Prior
from inlier.models.priors.gamma import ExcessDof
from inlier.models.processes.base import CellProcess, LabelProcess, Process, Rate, RowProcess
from inlier.models.processes.held_out_labels import HeldOutLabels


@dataclass(frozen=True)
class Story:
    """How one row comes about. Any step may be absent.

    1. `class_model` gives its true class, and `labels` turns that into the given label.
    2. `rows` may declare the row junk. Its columns then all come from the uniform background, whatever its class.
    3. Otherwise the `families` generate the columns from the true class, and `cells` may spoil single ones.

    A regression's response is a family too, so its site "labels" is served by `cells` or by `rows`.
    """

    families: tuple[Family, ...] = ()
    class_model: ClassModel | None = None
    classes: int = 1
    labels: LabelProcess | None = None
    rows: RowProcess | None = None
    cells: CellProcess | None = None
    stray_shares: Array | None = None
    """Under a marginal background, the chance that a stray cell comes from each class. None for the class weights."""
    calibration: Calibration | None = None
    """Corrects the class probabilities that it predicts."""
    chance_of_junk: Callable[[Array], Array] | None = None
    """For each row of a table, if its coin is tails. The rest is the chance that it is of another population."""
    start: Params | None = None
    """Where an earlier step found the mode. It takes the place of the search."""
    view: Callable[[Any, Array], tuple[Any, Array]] | None = None
    """For one of another story's `parts`: the columns and labels that it explains, from the table's."""

    @cached_property
    def components(self) -> tuple[Component, ...]:
        return (*self.families, self.class_model) if self.class_model else self.families

    @cached_property
    def processes(self) -> dict[str, Process]:
        """By site."""
        return {process.site: process for process in (self.labels, self.rows, self.cells) if process}

    @cached_property
    def priors(self) -> dict[str, Prior]:
        parts: tuple[Process | Component, ...] = *self.processes.values(), *self.components
        return {name: prior for part in parts for name, prior in part.priors.items()}

    @cached_property
    def coins(self) -> list[Rate]:
        return [coin for process in self.processes.values() for coin in process.coins]

    @cached_property
    def likelihood_is_exact(self) -> bool:
        return all(process.exact for process in self.processes.values())

    def refuse_if_approximate(self, what: str) -> None:
        for process in self.processes.values():
            process.refuse_if_approximate(what)

    @cached_property
    def has_heavy_tails(self) -> bool:
        return any(isinstance(prior, ExcessDof) for prior in self.priors.values())

    @cached_property
    def rows_are_dependent(self) -> bool:
        return any(process.couples_rows for process in self.processes.values())

    @property
    def generates_columns(self) -> bool:
        return any(family.observed_name == "x" for family in self.families)

    @property
    def generates_target(self) -> bool:
        return self.class_model is not None or any(family.observed_name == "y" for family in self.families)

    @property
    def marginal_background(self) -> bool:
        return self.cells is not None and self.cells.marginal

    def classes_of_strays(self, params: Params) -> Any:
        return params["class_weights"] if self.stray_shares is None else self.stray_shares

    @property
    def hidden(self) -> set[str]:
        parts: tuple[Process | Component, ...] = *self.processes.values(), *self.components
        return {name for part in parts for name in part.hidden}

    @cached_property
    def parts(self) -> tuple["Story", ...]:
        """Stories that share no parameter, and whose posteriors multiply to this one's. Their priors are in order."""
        if not isinstance(labels := self.labels, HeldOutLabels):
            return (self,)
        of_noise = Story((), labels.recalibrated, self.classes, labels.noise, view=labels.view_of_noise)
        return of_noise, replace(self, labels=labels.fixed_noise, view=labels.view_of_family)

    def seen(self, data: Data) -> Data:
        """The table as this story explains it."""
        if self.view is None or data.y is None:
            return data
        return Data(*self.view(data.x, data.y), data.weights)

    def as_generated(self) -> "Story":
        """The story that new rows are drawn from, and which gives each row a density."""
        return replace(self, labels=self.labels.as_generated()) if self.labels else self

    def textbook(self) -> "Story":
        return replace(self, labels=None, rows=None, cells=None)

    def derived(self, params: Params, xp: ModuleType) -> Derived:
        return {name: item for part in self.components for name, item in part.derived(params, xp).items()}

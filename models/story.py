"""A model of the zoo: families that say what good data look like, and processes that spoil them."""

from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType
from typing import Any

from inlier.models.aliases import Params
from inlier.models.families.base import ClassModel, Component, Derived, Family
from inlier.models.priors import Prior
from inlier.models.processes.cell_coins import CellCoins, OneInlierCell
from inlier.models.processes.coin import Coin, Index
from inlier.models.processes.correlated_cells import CorrelatedCellCoins
from inlier.models.processes.uniform_labels import Confusion, UniformLabels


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
    labels: UniformLabels | Confusion | None = None
    rows: Coin | Index | None = None
    cells: CellCoins | OneInlierCell | None = None

    @cached_property
    def components(self) -> tuple[Component, ...]:
        return (*self.families, self.class_model) if self.class_model else self.families

    @cached_property
    def processes(self) -> dict[str, Any]:
        """By site."""
        return {process.site: process for process in (self.labels, self.rows, self.cells) if process}

    @cached_property
    def priors(self) -> dict[str, Prior]:
        parts = *self.processes.values(), *self.components
        return {name: prior for part in parts for name, prior in part.priors.items()}

    @cached_property
    def coins(self) -> list[Coin]:
        on_labels = self.labels.process if isinstance(self.labels, UniformLabels) else None
        on_cells = self.cells.coins if isinstance(self.cells, CellCoins) else ()
        return [coin for coin in (on_labels, self.rows, *on_cells) if isinstance(coin, Coin)]

    @cached_property
    def correlated_cells(self) -> CorrelatedCellCoins | None:
        """The cells' process, if its coins have to be summed out together."""
        return self.cells if isinstance(self.cells, CorrelatedCellCoins) else None

    @property
    def likelihood_is_exact(self) -> bool:
        return self.correlated_cells is None or self.correlated_cells.exact

    @property
    def rows_are_dependent(self) -> bool:
        return isinstance(self.labels.process if isinstance(self.labels, UniformLabels) else self.rows, Index)

    @property
    def generates_columns(self) -> bool:
        return any(family.observed_name == "x" for family in self.families)

    @property
    def generates_target(self) -> bool:
        return self.class_model is not None or any(family.observed_name == "y" for family in self.families)

    @property
    def marginal_background(self) -> bool:
        return self.cells is not None and self.cells.marginal

    @property
    def hidden(self) -> set[str]:
        return {name for component in self.components for name in component.hidden}

    def textbook(self) -> "Story":
        return replace(self, labels=None, rows=None, cells=None)

    def derived(self, params: Params, xp: ModuleType) -> Derived:
        return {name: item for part in self.components for name, item in part.derived(params, xp).items()}

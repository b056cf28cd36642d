"""What a family provides. It describes good data, and knows nothing of outliers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.families.layouts import Layout
from inlier.models.priors import Prior

type Statistics = tuple[Array, ...]
"""Sums over rows, with the classes on the first axis of each."""
type Table = tuple[Array, Callable[[Array], Statistics]]
"""Log-likelihoods as (class, entries), and a function from the entries' weights to their statistics."""
type Derived = dict[str, tuple[tuple[str, ...], Any]]
"""Functions of the parameters, by name, each with its dims."""


class Block(NamedTuple):
    """A family's view of some rows."""

    values: Any
    layout: Layout
    log_background: Array
    """The uniform background's log density, as one class's table."""


class Cells(NamedTuple):
    """The draws that a family makes: index arrays that broadcast together, and the table that they point into."""

    row: Array
    column: Array
    x: Any
    present: Array


class Box(NamedTuple):
    """The domain that outliers are drawn from. Its density stays 1/A outside it, so that no value is impossible."""

    lower: Array
    upper: Array

    @property
    def log_density(self) -> Array:
        return -np.log(self.upper - self.lower)


class Component(ABC):
    """A part of a model that has parameters."""

    priors: dict[str, Prior]
    hidden: tuple[str, ...] = ()
    """Parameters that are reported only through `derived`."""
    conjugate = True
    """Whether the evidence gives each parameter's mode, so that EM applies."""
    trusts_plain_fit = True
    """Whether MAP may report a mode that was reached from the fit that ignores outliers."""
    width = 1
    """The floats that one class of one row takes in a table."""

    @abstractmethod
    def prepare(self, x: Any, y: Array | None) -> Block:
        """Arrange rows for `table`, once for all the passes over them."""

    @abstractmethod
    def table(self, params: Params, values: Any, classes: slice) -> Table:
        """The log-likelihood of each entry under each of `classes`."""

    @abstractmethod
    def evidence(self, params: Params, statistics: Statistics) -> dict[str, Any]:
        """What the weighted statistics say of each parameter, in the form that its prior takes."""

    def starts(self, x: Any, y: Array | None, rng: np.random.Generator) -> list[Params]:
        """Values that outliers have not moved. With none, the plain fit serves."""
        return []

    def derived(self, params: Params, xp: ModuleType) -> Derived:
        """`xp` is NumPy, for draws on the leading axes, or `pytensor.tensor`."""
        return {}


class ClassModel(Component):
    """Gives each row its true class."""

    @abstractmethod
    def logits(self, params: Params, x: Array, xp: ModuleType) -> Any:
        """Log probabilities up to a constant, as (row, class)."""


class Family(Component):
    """Generates some of a row's columns, given its class."""

    columns: Array
    dim: str | None = None
    """The name of its columns' dimension, if each cell is a draw; None if each row is."""
    suffix = ""
    """Tells its variables from those of the model's other families."""
    observed_name = "x"
    identifies_rate = True
    """False where a mixture of the family and its background is again in the family."""

    def multiplicity(self, x: Any, present: Array) -> Any:
        """How many draws each (row, column) stands for."""
        return present[:, self.columns]

    def is_grid(self, cells: Cells) -> bool:
        """Whether the listed cells are exactly one for each row and column."""
        return self.dim is not None and bool(cells.present[:, self.columns].all())

    def slots(self, cells: Cells) -> Array:
        """Numbers that tell apart the draws of one row, across families."""
        return self.columns[cells.column]

    def read(self, cells: Cells, y: Any) -> Any:
        """The observed values, from arrays or from tensors."""
        return cells.x[cells.row, self.columns[cells.column]]

    def write(self, cells: Cells, y: Array, values: Array) -> None:
        cells.x[cells.row, self.columns[cells.column]] = values

    @abstractmethod
    def distribution(self, params: Params, label: Tensor, cells: Cells) -> Tensor:
        """The PyMC distribution of good cells, given their class."""

    @abstractmethod
    def background(self, cells: Cells) -> Tensor:
        """The PyMC distribution of outliers."""

    @abstractmethod
    def draw(self, params: Params, label: Array, cells: Cells, rng: np.random.Generator) -> Array:
        """The NumPy twin of drawing from `distribution`."""

    @abstractmethod
    def draw_background(self, cells: Cells, rng: np.random.Generator) -> Array:
        """The NumPy twin of drawing from `background`."""

    def list_cells(self, x: Array, present: Array) -> Cells:
        """Every draw, row by row, missing cells left out."""
        if self.dim is None:
            return Cells(np.arange(len(x)), np.zeros(len(x), int), x, present)
        counts = self.multiplicity(x, present)
        row, column = np.nonzero(counts)
        repeats = counts[row, column].astype(int)
        return Cells(np.repeat(row, repeats), np.repeat(column, repeats), x, present)


def choose(probabilities: Array, rng: np.random.Generator) -> Array:
    """One category for each vector along the last axis."""
    cumulative = probabilities.cumsum(-1)
    return (cumulative < rng.random((*cumulative.shape[:-1], 1)) * cumulative[..., -1:]).sum(-1)

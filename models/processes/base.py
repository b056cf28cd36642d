"""What a process provides. It spoils entries at one site, sees only log-likelihoods, and knows no family.

A process subclasses the interface of its site. Each interface has the same five parts: the E-step (`mix`), a draw
forwards (`spoil` or `flip`), a draw of its latents given the data (`draw_latents`), the explicit PyMC form (`wrap` or
`observe`), and the summed-out PyMC form (`logp`). PyMC is imported only inside those last two.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from inlier.models.aliases import Array, Params, Tensor
from inlier.models.families.base import Block, Cells, Family, Statistics
from inlier.models.families.layouts import Layout
from inlier.models.priors import Prior

RATE_NAMES = {"labels": "label_rate", "rows": "row_rate", "cells": "cell_rate"}
TAILS_NAMES = {"labels": "label_tails", "rows": "row_tails", "cells": "cell_tails"}

type Latents = dict[str, Array]
"""Values of the explicit model's discrete variables, by name."""


class Builder(Protocol):
    """The PyMC model under construction, as a process sees it."""

    model: Any
    params: Params
    explicit: bool
    """Whether latents become named variables. If not, the process sums them out in place."""

    def once(self, name: str, declare: Callable[[], Tensor]) -> Tensor:
        """A latent that several families share is declared by the first to ask."""

    def observe(self, name: str, dist: Tensor, observed: Any, dims: tuple[str, ...]) -> Tensor:
        """Register an unnamed distribution as an observed variable."""


class Rate(Protocol):
    """A chance of tails that is reported under `name`: learned if it has priors, and otherwise fixed."""

    @property
    def site(self) -> str: ...

    @property
    def name(self) -> str: ...

    @property
    def priors(self) -> dict[str, Prior]: ...

    def value(self, params: Params) -> Any: ...


class Process(ABC):
    site: str
    couples_rows = False
    """Whether the rows compete, so that they share one batch and have no log-likelihood of their own."""
    exact = True
    """Whether `mix` gives the likelihood itself, and not a bound on it."""
    hidden: tuple[str, ...] = ()
    """Parameters that the summary leaves out."""

    @property
    def coins(self) -> Sequence[Rate]:
        """Its rates. With none, the share of entries that are outliers is reported in their place."""
        return ()

    @property
    def priors(self) -> dict[str, Prior]:
        return {name: prior for coin in self.coins for name, prior in coin.priors.items()}

    def initial(self) -> Params:
        """Where the search for the mode starts its parameters."""
        return {name: prior.initial() for name, prior in self.priors.items()}

    def refuse_if_approximate(self, what: str) -> None:
        """Raise if `what` needs an exact likelihood that this process cannot give."""
        return

    def rate(self, params: Params, families: Sequence[Family]) -> Any:
        """What `rates_` reports of a process that has coins."""
        return float(self.coins[0].value(params))

    def rate_dims(self, families: Sequence[Family]) -> list[str | None]:
        """For each coin, the dimension along which the summary lists it."""
        return [None] * len(self.coins)

    def count_outliers(
        self, cells: Callable[[], Array], outlier_proba: Callable[[], Array], weights: Array
    ) -> tuple[float, float]:
        """For a process without coins: the expected outliers among some rows, and their entries.

        The first two give, only if called, each row's number of cells and the site's outlier probabilities.
        """
        return float(weights @ outlier_proba()), float(weights.sum())

    def rate_prior(self, class_shares: Array) -> tuple[float, float]:
        """The Beta, exact or matched, that a plot shows as the prior of a learned rate."""
        prior: Any = next(iter(self.priors.values()))
        return prior.a, prior.b

    def true_outliers(self, drawn: Latents, suffix: str = "") -> Array:
        """Which entries are outliers, in one draw of all the explicit model's variables."""
        return drawn[TAILS_NAMES[self.site] + suffix]


class Mixed(NamedTuple):
    """The log-likelihood with the latent summed out, and each entry's probability of being an inlier."""

    log_likelihood: Array
    heads: Array


class RowProcess(Process):
    """Picks the rows that come from the background. It also serves any site that has one entry a row."""

    @abstractmethod
    def mix(self, params: Params, log_p: Array, log_q: Any) -> Mixed:
        """From the log-likelihoods as an inlier and as an outlier, which have the rows on their last axis."""

    def tails(self, params: Params, log_q: Any, mixed: Mixed) -> Array:
        return 1 - mixed.heads

    def statistics(self, reach: Array, heads: Array) -> dict[str, Any]:
        """Evidence on its parameters, from the weight on each (class, ..., row) and the part of that which is heads."""
        return {}

    @abstractmethod
    def flip(self, params: Params, rows: int, rng: np.random.Generator) -> Array:
        """Which of so many new rows are outliers."""

    @abstractmethod
    def draw_latents(self, tails: Array, rng: np.random.Generator) -> Latents:
        """Given each row's posterior probability of being an outlier."""

    @abstractmethod
    def wrap(self, builder: Builder, good: Tensor, bad: Tensor, row: Array) -> Tensor:
        """The PyMC distribution of entries that are `good` or `bad`. `row` holds the row of each."""

    def logp(self, params: Params, log_p: Tensor, log_q: Tensor) -> Tensor:
        """`mix` in PyTensor. Only a story with more than one component needs it."""
        raise NotImplementedError(f"{type(self).__name__} cannot be summed out row by row.")


class Labels(NamedTuple):
    """The given labels, and where each lies in a flattened (class, row) table."""

    codes: Array
    positions: Array
    known: Any = None
    """Whatever else a process knows of these rows before the fit."""
    weights: Array | None = None
    """How many rows each stands for."""

    @classmethod
    def of(cls, codes: Array) -> "Labels":
        return cls(codes, codes * len(codes) + np.arange(len(codes)))

    def scattered(self, values: Any, classes: int) -> Array:
        table = np.zeros(classes * len(self.codes))
        table[self.positions] = values
        return table.reshape(classes, -1)

    def wrong(self, membership: Array) -> Array:
        """P(the given label is not the true class)."""
        others = membership.copy()
        others.put(self.positions, 0)
        return np.minimum(others.sum(0), 1)


class MixedLabels(NamedTuple):
    log_likelihood: Array
    membership: Array
    """P(true class | row, given label), as (class, row)."""
    statistics: dict[str, Any]
    """Evidence on the process's parameters, by name."""
    tails: Array | None = None
    """P(outlier). None means that the outliers are just the wrong labels."""
    judged: Array | None = None
    """P(true class), if the families are fitted to a `membership` that is something else."""

    @property
    def true_class(self) -> Array:
        return self.membership if self.judged is None else self.judged


class LabelProcess(Process):
    """Turns each row's true class into its given label."""

    site = "labels"

    def prepare(self, x: Any, y: Array) -> Labels:
        """Arrange the labels of some rows, once for all the passes over them."""
        return Labels.of(y)

    def as_generated(self) -> "LabelProcess":
        """The process that `spoil` draws from."""
        return self

    def fixed_at(self, params: Params) -> "LabelProcess":
        """The same process with nothing left to learn. Only the default `LogisticRegression` needs it."""
        raise NotImplementedError(f"{type(self).__name__} cannot be fixed. Use strict=True.")

    @abstractmethod
    def mix(self, params: Params, joint: Array, labels: Labels, heads_only: bool) -> MixedLabels:
        """`joint` is log p(row, true class), as (class, row).

        `heads_only` is a hint that may be ignored: `joint` is then p(c|x), and only training will use the result.
        """

    @abstractmethod
    def spoil(self, params: Params, true: Array, classes: int, rng: np.random.Generator) -> Array:
        """Given labels for these true classes."""

    @abstractmethod
    def draw_latents(
        self, mixed: MixedLabels, labels: Labels, true: Array, generative: bool, rng: np.random.Generator
    ) -> Latents:
        """`true` is a draw of the true classes. `generative` says that the columns, too, depend on them."""

    @abstractmethod
    def observe(self, builder: Builder, logits: Tensor, labels: Labels, classes: int, generative: bool) -> Tensor:
        """Add the variable `y`. If `generative` and explicit, add `true_class` before it and return that."""

    @abstractmethod
    def logp(self, params: Params, joint: Tensor, labels: Labels, classes: int) -> Tensor:
        """The log-likelihood of `mix`, in PyTensor."""


class FamilyTable(NamedTuple):
    """One family's log-likelihoods for a batch, with the classes on the first axis."""

    logs: Array
    layout: Layout
    statistics: Callable[[Array], Statistics]
    """From the weights of the entries or, if `cells_summed` is set, from those of the (class, row)."""
    cells_summed: Any = None
    """What a process keeps for itself, if it had to sum the cells out in making the table."""

    @classmethod
    def of(cls, params: Params, family: Family, block: Block, classes: slice) -> "FamilyTable":
        logs, statistics = family.table(params, block.values, classes)
        return cls(logs, block.layout, statistics)


class MixedCells(NamedTuple):
    """For each family, P(a cell is an inlier | class) is its row's factor times its entry's. None stands for 1."""

    log_likelihood: Array
    """As (class, row)."""
    entry_factors: Sequence[Array | None]
    row_factors: Sequence[Array | None]


class CellPosterior(NamedTuple):
    """What is known of a batch's cells once each row's class and coin have been drawn."""

    params: Params
    true: Array
    sound: Array
    """Whether each row is not junk."""
    tables: Sequence[FamilyTable]
    tails: Callable[[], list[Array | None]]
    """For each family, P(outlier) of its listed cells."""


class CellProcess(Process):
    """Picks the cells, within a row, that come from the background. `number` is a family's place in the story."""

    marginal = False
    """Whether an outlier comes from the column's margin over the classes, and not from its uniform background."""

    def table(self, params: Params, family: Family, block: Block, classes: slice) -> FamilyTable:
        return FamilyTable.of(params, family, block, classes)

    @abstractmethod
    def mix(self, params: Params, tables: Sequence[FamilyTable], backgrounds: Sequence[Any]) -> MixedCells:
        """`backgrounds` are the log densities of the tables' entries as outliers."""

    def statistics(self, number: int, reach: Array, heads: Array) -> dict[str, Any]:
        """Evidence on its parameters, from the weight on each entry and the part of that which is heads."""
        return {}

    def prior_tails(self, params: Params, number: int) -> Array | None:
        """P(tails) by column for the cells of a junk row, which says nothing of them."""
        return None

    @abstractmethod
    def flip(
        self, params: Params, families: Sequence[Family], listed: Sequence[Cells], rng: np.random.Generator
    ) -> list[Array]:
        """For each family, which of its listed cells are outliers."""

    @abstractmethod
    def draw_latents(
        self, posterior: CellPosterior, families: Sequence[Family], listed: Sequence[Cells], rng: np.random.Generator
    ) -> Latents: ...

    def declare(self, builder: Builder, families: Sequence[Family], listed: Sequence[Cells]) -> None:
        """Add the latents that span the families, before any of them is observed."""
        return

    def distribution(self, family: Family, params: Params, label: Tensor, cells: Cells) -> Tensor:
        """The PyMC distribution whose log density `logp` is to get as that of good entries."""
        return family.distribution(params, label, cells)

    @abstractmethod
    def wrap(self, builder: Builder, draws: "FamilyDraws") -> Tensor:
        """The PyMC distribution of one family's cells, outliers included."""

    @abstractmethod
    def logp(self, params: Params, tables: Sequence[tuple[Tensor, Tensor, Any]], classes: int) -> Tensor:
        """The log-likelihood of `mix` in PyTensor.

        A table is log p and log q, as (class, row, cell), and how many draws each (row, cell) stands for.
        """

    def rows_per_batch(self, classes: int) -> int | None:
        """None leaves it to the size of the families' tables."""
        return None

    def starts(self, x: Array, y: Array | None, with_junk_rows: bool, rng: np.random.Generator) -> list[Params] | None:
        """Starts to use in place of the families' own, if those do not suit it."""
        return None


class FamilyDraws(NamedTuple):
    """One family's cells, as the PyMC model lays them out."""

    number: int
    family: Family
    cells: Cells
    dims: tuple[str, ...]
    true_class: Tensor
    """Of each row."""
    background: Callable[[], Tensor]
    """The distribution of an outlying cell."""

    def good(self, params: Params) -> Tensor:
        return self.family.distribution(params, self.true_class[self.cells.row], self.cells)

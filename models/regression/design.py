"""The right side of a formula, bound to a training table, as plain matrices for any rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from formulae.categorical import ENCODINGS
from formulae.contrasts import pick_contrasts

from inlier.models.aliases import Array
from inlier.models.regression.formula import Formula, Product, Terms
from inlier.models.regression.syntax import Node
from inlier.models.regression.variables import Evaluator, Factor, as_labels, label_of, require_finite, require_room

INTERCEPT = "Intercept"
_MOST_GROUP_EFFECTS = 100_000


class Term(NamedTuple):
    name: str
    labels: list[Any] | None
    """Of its columns. None if it is one plain column."""
    compute: Callable[[pd.DataFrame], Any]

    @property
    def width(self) -> int:
        return 1 if self.labels is None else len(self.labels)

    def columns(self, table: pd.DataFrame) -> Array:
        with np.errstate(all="ignore"):
            values = np.asarray(self.compute(table), float).reshape(len(table), self.width)
        require_finite(self.name, values, table.index)
        return values


@dataclass(frozen=True)
class Grouping:
    """What stands around one bar: terms such as `1|clinic` and `dose|clinic`, with an effect for each group."""

    name: str
    terms: list[Term]
    groups: list[str]
    index: Callable[[pd.DataFrame], Array]
    """Each row's place among the groups, or −1 for a new one."""


class Matrices(NamedTuple):
    common: Array
    offset: Array
    by_group: list[tuple[Array, Array]]
    """For each grouping, the rows' groups and the columns whose effects vary by group."""


@dataclass(frozen=True)
class FormulaDesign:
    """Every table here holds the predictors under their names in the model, with labels as Categoricals."""

    common: list[Term]
    """The intercept, if there is one, is the first."""
    offsets: list[Term]
    groupings: list[Grouping]
    auxiliary: dict[str, list[Term]] = field(default_factory=dict)
    """The terms of each other parameter that has a formula. Their names begin with its own, as in `sigma_dose`."""

    @classmethod
    def of(cls, formula: Formula, table: pd.DataFrame, *, has_thresholds: bool = False) -> Self:
        """Thresholds take the place of the intercept. The size is checked before any term's columns are made."""
        terms, coder = Terms.of(formula.terms), _Coder(table)
        common = coder.terms([(), *terms.products])[1:] if has_thresholds else coder.terms(terms.with_intercept)
        offsets = [Term(str(node), None, partial(coder.evaluate, node)) for node in terms.offsets]
        auxiliary = {
            name: [one._replace(name=f"{name}_{one.name}") for one in coder.terms(Terms.of(tree).with_intercept)]
            for name, tree in formula.auxiliary
        }
        if empty := [name for name, own in auxiliary.items() if not own]:
            raise ValueError(f"The formula of {empty[0]} has no term, not even an intercept.")
        design = cls(common, offsets, [coder.grouping(*bar) for bar in terms.by_group], auxiliary)
        names = [term.name for term in (*design.terms, *(one for own in auxiliary.values() for one in own))]
        if not names and not has_thresholds:
            raise ValueError("The formula has no term, not even an intercept, so there is nothing to fit.")
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"Two terms of the formula are both named {repeated[0]!r}. Rename or drop one.")
        require_room("The formula", len(table), sum(term.width for term in design.terms))
        effects = sum(len(grouping.groups) * term.width for grouping in design.groupings for term in grouping.terms)
        if effects > _MOST_GROUP_EFFECTS:
            raise ValueError(f"The formula makes {effects:,} effects of groups. The limit is {_MOST_GROUP_EFFECTS:,}.")
        return design

    @property
    def terms(self) -> list[Term]:
        """Those that have coefficients."""
        return [*self.common, *(term for grouping in self.groupings for term in grouping.terms)]

    @property
    def slopes(self) -> list[Term]:
        return [term for term in self.common if term.name != INTERCEPT]

    @property
    def has_intercept(self) -> bool:
        return len(self.slopes) < len(self.common)

    def offset(self, table: pd.DataFrame) -> Array:
        return columns_of(self.offsets, table).sum(axis=1)

    def matrices(self, table: pd.DataFrame) -> Matrices:
        by_group = [(grouping.index(table), columns_of(grouping.terms, table)) for grouping in self.groupings]
        return Matrices(columns_of(self.common, table), self.offset(table), by_group)


def columns_of(terms: Sequence[Term], table: pd.DataFrame) -> Array:
    return np.column_stack([np.empty((len(table), 0)), *(term.columns(table) for term in terms)])


def spans(terms: Sequence[Term], start: int = 0) -> list[tuple[Term, slice]]:
    """Each term with the places of its columns."""
    ends = start + np.cumsum([term.width for term in terms], dtype=int)
    return [(term, slice(int(end) - term.width, int(end))) for term, end in zip(terms, ends, strict=True)]


def ones(table: pd.DataFrame) -> Array:
    return np.ones(len(table))


class _Variable(NamedTuple):
    """What the training table says of one. Truth values are a factor, as in R."""

    width: int
    """With a column for every level."""
    levels: list[str] | None = None
    contrast: Any = None


class _Coder:
    """Gives each factor of each term the contrasts that leave no column redundant, as R and patsy do."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table, self.evaluate, self.variables = table, Evaluator(), dict[Node, _Variable]()

    def terms(self, products: list[Product], suffix: str = "") -> list[Term]:
        by_numbers: dict[frozenset[Node], dict[Product, list[Node]]] = {}
        for one in sorted(products, key=len):
            variables = {node: self._variable(node) for node in one}
            require_room(repr(_name(one)), len(self.table), math.prod(each.width for each in variables.values()))
            factors = [node for node in one if variables[node].levels]
            by_numbers.setdefault(frozenset(one) - set(factors), {})[one] = factors
        codings = {one: found for alike in by_numbers.values() for one, found in pick_contrasts(alike).items()}
        terms: list[Term] = []
        for one in sorted(products, key=bool):
            terms += [self._term(one, in_full, suffix) for in_full in codings[one]]
            require_room("The formula", len(self.table), sum(term.width for term in terms))
        return terms

    def grouping(self, effects: list[Product], group: Product) -> Grouping:
        def keys(table: pd.DataFrame) -> pd.MultiIndex:
            values = [self.evaluate(node, table) for node in group]
            if any(not isinstance(one, Factor) and one.ndim > 1 for one in values):
                raise ValueError(f"{_name(group)!r} has several columns, so it cannot make groups.")
            return pd.MultiIndex.from_arrays([_labels(one) for one in values])

        known = keys(self.table).unique().sort_values()
        names = [":".join(key) for key in known]
        names = names if len(set(names)) == len(names) else [":".join(map(repr, key)) for key in known]
        places = pd.Index(list(known), tupleize_cols=False)
        terms = self.terms(effects, f"|{_name(group)}")
        return Grouping(_name(group), terms, names, lambda table: places.get_indexer(keys(table).to_flat_index()))

    def _variable(self, node: Node) -> _Variable:
        if node not in self.variables:
            self.variables[node] = _variable(str(node), self.evaluate(node, self.table))
        return self.variables[node]

    def _term(self, one: Product, in_full: dict[Node, bool], suffix: str) -> Term:
        nodes = tuple(node for node in one if node in in_full or not self.variables[node].levels)
        axes: list[list[Any]] = []
        for node in nodes:
            variable = self.variables[node]
            if variable.contrast is not None:
                axes.append(_coding(variable, in_full[node]).labels)
            elif in_full.get(node):
                axes.append(["False", "True"])
            elif not variable.levels and variable.width > 1:
                axes.append(list(range(variable.width)))
        labels = None if not axes else axes[0] if len(axes) == 1 else [", ".join(map(str, at)) for at in product(*axes)]
        name = _name(nodes) or ("1" if suffix else INTERCEPT)
        return Term(name + suffix, labels, partial(self._columns, nodes, in_full))

    def _columns(self, nodes: Product, in_full: dict[Node, bool], table: pd.DataFrame) -> Array:
        columns = np.ones((len(table), 1))
        for node in nodes:
            variable, values = self.variables[node], self.evaluate(node, table)
            if isinstance(values, Factor):
                codes = pd.Index(variable.levels).get_indexer(values.labels.categories)[values.labels.codes]
                if (codes < 0).any():
                    row = int(np.argmin(codes))
                    raise ValueError(
                        f"{str(node)!r} has the level {values.labels[row]!r} in row {table.index.tolist()[row]!r}, "
                        "which the fit has not seen."
                    )
                values = _coding(variable, in_full[node]).matrix[codes]
            elif in_full.get(node):
                values = np.column_stack([~values, values])
            columns = (columns[:, :, None] * values.reshape(len(table), 1, -1)).reshape(len(table), -1)
        return columns


def _variable(name: str, values: Array | Factor) -> _Variable:
    if not isinstance(values, Factor) and values.dtype != bool:
        return _Variable(values[0].size)
    levels = list(_labels(values).remove_unused_categories().categories)
    if len(levels) < 2:
        raise ValueError(f"{name!r} is the same in every row, so it has no effect to fit.")
    if not isinstance(values, Factor):
        return _Variable(2, levels)
    reference = None if values.reference is None else label_of(values.reference)
    if reference is not None and reference not in levels:
        raise ValueError(f"{name!r} names the level {reference!r}, which no row has.")
    return _Variable(len(levels), levels, ENCODINGS[values.contrast](reference))


def _coding(variable: _Variable, in_full: bool) -> Any:
    contrast = variable.contrast
    return (contrast.code_with_intercept if in_full else contrast.code_without_intercept)(variable.levels)


def _labels(values: Array | Factor) -> pd.Categorical:
    return values.labels if isinstance(values, Factor) else as_labels(values)


def _name(nodes: Product) -> str:
    return ":".join(map(str, nodes))

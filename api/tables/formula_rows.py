"""From a table to the rows that a formula uses: checked, typed, and without those that have gaps."""

import re
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from inlier.models.aliases import Array
from inlier.models.regression.families import STRAY, ResponseFamily
from inlier.models.regression.formula import Formula
from inlier.models.regression.rows import UsableRows
from inlier.models.regression.syntax import Node, model_name
from inlier.models.regression.variables import Evaluator, Factor, label_of
from inlier.models.wording import setting
from inlier.tables.named_columns import columns_of
from inlier.tables.reading.numbers import cell_numbers
from inlier.tables.schema import plain, shown

_MOST_STRAY = 0.1
_MOST_CLASSES = 100
_CENSORING = {"left": -1, "none": 0, "right": 1}


@dataclass(frozen=True)
class FormulaReader:
    formula: Formula
    likelihood: ResponseFamily
    groups: str | None
    rate_by: str | None
    levels: dict[str, list[str]] = field(default_factory=dict)
    """Of each predictor that holds labels, once training has set them."""
    orders: dict[str, list[str]] = field(default_factory=dict)
    """Of each ordered Categorical, with the levels that no row has."""
    truths: tuple[str, ...] = ()
    """The columns of True and False."""
    evaluate: Evaluator = field(default_factory=Evaluator)
    sources: list[str] = field(default_factory=list)
    classes: list[Any] | None = None

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.formula.columns, *filter(None, (self.groups, self.rate_by))]))

    def trained_on(self, table: pd.DataFrame) -> "FormulaReader":
        """The reader that knows this table's levels and classes."""
        self._check_form_of_response()
        table = columns_of(table, self.columns).dropna()
        if len(table) < 2:
            raise ValueError(
                f"The formula needs 2 or more rows with none of its columns missing, and has {len(table)}."
            )
        groups, used = self.formula.only_groups, self.formula.predictors
        reader = replace(
            self,
            levels={name: _levels(table[name]) for name in used if name in groups or _holds_labels(table[name])},
            orders={name: _order(one) for name, one in table.items() if getattr(one.dtype, "ordered", 0)},
            truths=tuple(name for name in used if pd.api.types.infer_dtype(table[name]) == "boolean"),
            sources=_levels(table[self.rate_by]) if self.rate_by else [],
        )
        if self.likelihood.values == "classes":
            return replace(reader, classes=reader._classes(table))
        reader._computed(self.formula.response, table)  # A scale() around it learns from these rows.
        return reader

    def read(self, table: pd.DataFrame, *, response: bool, trials: bool = True) -> UsableRows:
        formula, tried = self.formula, self.formula.trials if trials else None
        needed = self.columns if response else [*formula.predictors, *(tried.columns if tried else [])]
        table = columns_of(table, list(dict.fromkeys(needed)))
        positions = np.flatnonzero(table.notna().all(axis=1))
        table = table.iloc[positions]
        predictors = {model_name(name): self._predictor(table[name]) for name in formula.predictors}
        rows = UsableRows(positions, pd.DataFrame(predictors, index=table.index))
        if tried and len(table):
            rows = replace(rows, trials=self._trials(tried, table))
        return self._with_response(rows, table) if response and len(table) else rows

    def refuse_strays(self, rows: UsableRows, table: pd.DataFrame, *, allowed: bool) -> None:
        """A few responses that the family cannot produce are outliers. Many mean that it is the wrong family."""
        count, family, name = int(rows.stray.sum()), self.likelihood, self.formula.response_text
        if not count or (allowed and count <= max(_MOST_STRAY * len(rows), 1)):
            return
        first = rows.positions[np.argmax(rows.stray)]
        value = shown(table[self.formula.response.columns[0]].iloc[first])
        raise ValueError(
            f"The {family.name} family takes {family.values_in_words}, but {count:,} of the {len(rows):,} values of "
            f"{name!r} are not, such as {value} in row {shown(table.index[first])}. "
            + (
                "So many mean that another family is needed."
                if allowed
                else f"With {setting(outliers='labels')} a few are outliers."
            )
        )

    def _check_form_of_response(self) -> None:
        formula, family = self.formula, self.likelihood
        if (formula.trials is None) == (family.values == "successes"):
            raise ValueError(
                f"A response written p(successes, trials) and {setting(family='binomial')} need each other."
            )
        if formula.status is not None and (family.values in ("classes", "successes") or family.has_zeros):
            raise ValueError(f"A response of the {family.name} family cannot be censored.")
        if formula.level is not None and family.name != "bernoulli":
            raise ValueError(f"A response written y[level] needs {setting(family='bernoulli')}.")
        if formula.errors is not None and family.values != "real":
            raise ValueError(f"A response written se(y, s) needs the gaussian or t family, not {family.name}.")
        for name in (name for name, _ in formula.auxiliary if name not in family.others):
            has = f"Beside its mean it has {' and '.join(family.others)}" if family.others else "It has only a mean"
            raise ValueError(f"The {family.name} family has no {name} to give a formula. {has}.")

    def _sizes(self, node: Node | None, table: pd.DataFrame, what: str) -> Array | None:
        """Weights or standard errors. Only a weight may be 0."""
        if node is None:
            return None
        sizes = np.broadcast_to(self._computed(node, table), len(table)).astype(float)
        if (wrong := ~np.isfinite(sizes) | (sizes < 0 if what == "weight" else sizes <= 0)).any():
            first, least = np.argmax(wrong), "0 or more" if what == "weight" else "above 0"
            raise ValueError(
                f"A {what} must be {least}, but {str(node)!r} is {sizes[first]:g} in row {shown(table.index[first])}."
            )
        return sizes

    def _predictor(self, column: pd.Series) -> Any:
        name = str(column.name)
        if name not in self.levels:
            values = _numbers(column)
            if name in self.truths and not np.isin(values, (0, 1)).all():
                raise ValueError(f"Column {name!r} must hold True and False, as it did in the fit.")
            return values.astype(bool) if name in self.truths else values
        levels = self.levels[name]
        labels = _respelled(_labels(column), levels, name)
        if len(new := labels[~labels.isin(levels)]) and name not in self.formula.only_groups:
            raise ValueError(
                f"Column {name!r} has the level {shown(new.iloc[0])} in row {shown(new.index[0])}, which the fit has "
                f"not seen. It knows {', '.join(map(shown, levels[:8]))}{', …' if len(levels) > 8 else ''}."
            )
        return self._categorical(name, labels)

    def _categorical(self, name: str, labels: pd.Series) -> pd.Categorical:
        known = self.orders.get(name) or self.levels.get(name, [])
        return pd.Categorical(labels, list(dict.fromkeys([*known, *labels.unique()])), ordered=name in self.orders)

    def _in_response(self, name: str, labels: pd.Series) -> pd.Categorical:
        return self._categorical(name, labels)

    def _computed(self, node: Node, table: pd.DataFrame) -> Array:
        if node.kind == "column":
            return _numbers(table[node.text])
        typed = {
            model_name(name): self._in_response(name, _labels(one)) if _holds_labels(one) else _numbers(one)
            for name, one in table[node.columns].items()
        }
        values = self.evaluate(node, pd.DataFrame(typed, table.index))
        if isinstance(values, Factor) or values.ndim > 1:
            raise ValueError(f"Before the ~, {str(node)!r} must be one number for each row.")
        return values

    def _trials(self, node: Node, table: pd.DataFrame) -> Array:
        trials = self._computed(node, table)
        if (wrong := (trials < 0) | (trials % 1 != 0)).any():
            first = np.argmax(wrong)
            raise ValueError(
                f"The trials {str(node)!r} are {trials[first]:g} in row {shown(table.index[first])}: no count."
            )
        return trials.astype(np.int64)

    def _class_values(self, table: pd.DataFrame) -> pd.Series:
        response, level = self.formula.response, self.formula.level
        is_column = response.kind == "column"
        values = table[response.text] if is_column else pd.Series(self._computed(response, table), table.index)
        return values if level is None else _labels(values) == level

    def _classes(self, table: pd.DataFrame) -> list[Any]:
        values, name = self._class_values(table), self.formula.response_text
        if self.likelihood.name == "cumulative" and _holds_labels(values) and not getattr(values.dtype, "ordered", 0):
            raise ValueError(
                f"The cumulative family needs the order of the classes of {name!r}. Give them as numbers, or as an "
                "ordered pandas Categorical."
            )
        spelled = dict(zip(_labels(values), map(plain, values), strict=True))
        labels = _levels(values)
        if self.likelihood.name == "bernoulli":
            commonest = _labels(values).value_counts().index[:2]
            labels = [label for label in labels if label in commonest]
        if not 2 <= len(labels) <= _MOST_CLASSES:
            raise ValueError(f"{name!r} must have from 2 to {_MOST_CLASSES} classes, and has {len(labels):,}.")
        return [spelled[label] for label in labels]

    def _with_response(self, rows: UsableRows, table: pd.DataFrame) -> UsableRows:
        if self.classes:
            known = list(_labels(pd.Series(self.classes)))
            given = _respelled(_labels(self._class_values(table)), known, self.formula.response_text)
            y = pd.Index(known).get_indexer(given)
            stray = y < 0
        else:
            y = self._computed(self.formula.response, table).astype(float)
            stray = self.likelihood.cannot_produce(y, rows.trials)
            if self.likelihood.values in ("count", "successes"):
                y = np.where(stray, STRAY, y).astype(np.int64)
        status = self.formula.status
        censoring = None if status is None else np.where(stray, 0, _censoring(table[status.columns[0]]))
        groups = self.groups and _labels(table[self.groups]).to_numpy(object)
        sources = self.rate_by and _respelled(_labels(table[self.rate_by]), self.sources, self.rate_by).to_numpy(object)
        weights = self._sizes(self.formula.weights, table, "weight")
        rows = replace(rows, weights=weights, errors=self._sizes(self.formula.errors, table, "standard error"))
        return replace(rows, y=y, stray=stray, censoring=censoring, groups=groups, sources=sources)


def _holds_labels(column: pd.Series) -> bool:
    """Words among numbers would make a factor with a level for each number."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    kind = pd.api.types.infer_dtype(column, skipna=True)
    return kind == "string" or (kind.startswith("mixed") and float(np.isnan(cell_numbers(column)).mean()) > 0.5)


def _labels(column: pd.Series) -> pd.Series:
    codes, values = pd.factorize(column)
    return pd.Series(np.array([label_of(value) for value in values], dtype=object)[codes], column.index, dtype=object)


def _respelled(labels: pd.Series, known: list[str], name: str) -> pd.Series:
    """A spreadsheet saves 01 as 1, and True as TRUE. A new label is the known one that it is so saved from, or as."""
    if not len(new := labels[~labels.isin(known)].unique()):
        return labels
    by_saved: dict[str, list[str]] = {}
    for level in known:
        by_saved.setdefault(_as_saved(level), []).append(level)
    found = {}
    for label in new:
        saved = _as_saved(label)
        # 1.10 may be another code than 1.1, but 01 is no other than 1.
        levels = by_saved.get(saved, []) if label == saved or "." not in saved else []
        levels = [level for level in levels if saved in (label, level) or saved.isalpha()]
        if len(levels) > 1:
            raise ValueError(f"In column {name!r}, {label!r} could be the fit's {levels[0]!r} or its {levels[1]!r}.")
        found[label] = levels[0] if levels else label
    return labels.map(lambda label: found.get(label, label)).astype(object)


def _as_saved(label: str) -> str:
    if re.fullmatch(r"[-+]?[0-9]{1,20}(\.[0-9]{1,8})?", label):
        return f"{Decimal(label).normalize():f}"
    return label.upper() if label.upper() in ("TRUE", "FALSE") else label


def _order(column: pd.Series) -> list[str]:
    return list(dict.fromkeys(map(label_of, column.cat.categories)))


def _levels(column: pd.Series) -> list[str]:
    """Those that occur, in the order of an ordered Categorical, and else by value."""
    present = column.drop_duplicates()
    if not getattr(column.dtype, "ordered", False):
        present = pd.Series(pd.factorize(present.astype(object), sort=True)[1])
    else:
        present = present.sort_values()
    return list(_labels(present).unique())


def _numbers(column: pd.Series) -> Array:
    if pd.api.types.infer_dtype(column).startswith(("date", "time", "period")):
        raise ValueError(
            f"Column {column.name!r} holds dates or times. Make it a number first, such as days from a start."
        )
    values = cell_numbers(column)
    if (wrong := ~np.isfinite(values)).any():
        first = np.argmax(wrong)
        raise ValueError(
            f"Column {column.name!r} must hold numbers, but has {shown(column.iloc[first])} "
            f"in row {shown(column.index[first])}."
        )
    return values


def _censoring(column: pd.Series) -> Array:
    codes = _labels(column).str.strip().str.lower().map(_CENSORING)
    if codes.isna().any():
        first = np.argmax(codes.isna())
        raise ValueError(
            f"Column {column.name!r} must say 'none', 'right' (the true value is at least this) or 'left' (at most), "
            f"but has {shown(column.iloc[first])} in row {shown(column.index[first])}."
        )
    return codes.to_numpy(int)

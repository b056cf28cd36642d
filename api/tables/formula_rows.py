"""From a table to the rows that a formula uses: checked, typed, and without those that have gaps."""

from dataclasses import dataclass, replace
from typing import Any

import formulae
import numpy as np
import pandas as pd

from inlier.models.aliases import Array
from inlier.models.regression.design import require_finite
from inlier.models.regression.families import STRAY, ResponseFamily
from inlier.models.regression.formula import NAMESPACE, Expression, Formula, model_name
from inlier.models.regression.rows import UsableRows
from inlier.tables.named_columns import columns_of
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
    levels: dict[str, list[str]] | None = None
    """Of each predictor that holds labels, once training has set them."""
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
        terms = self.formula.terms
        labelled = [name for name in terms.columns if name in terms.only_groups or _holds_labels(table[name])]
        return replace(self, levels={name: _levels(table[name]) for name in labelled}, classes=self._classes(table))

    def read(self, table: pd.DataFrame, *, response: bool, trials: bool = True) -> UsableRows:
        formula, tried = self.formula, self.formula.trials if trials else None
        needed = self.columns if response else [*formula.terms.columns, *(tried.columns if tried else [])]
        table = columns_of(table, list(dict.fromkeys(needed)))
        positions = np.flatnonzero(table.notna().all(axis=1))
        table = table.iloc[positions]
        predictors = {model_name(name): self._predictor(table[name]) for name in formula.terms.columns}
        rows = UsableRows(positions, pd.DataFrame(predictors, index=table.index))
        if tried and len(table):
            rows = replace(rows, trials=_trials(tried, table))
        return self._with_response(rows, table) if response and len(table) else rows

    def refuse_strays(self, rows: UsableRows, table: pd.DataFrame, *, allowed: bool) -> None:
        """A few responses that the family cannot produce are outliers. Many mean that it is the wrong family."""
        count, family, name = int(rows.stray.sum()), self.likelihood, str(self.formula.response)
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
                else "With outliers='labels' a few are outliers."
            )
        )

    def _check_form_of_response(self) -> None:
        formula, family = self.formula, self.likelihood
        if (formula.trials is None) == (family.name == "binomial"):
            raise ValueError("A response written p(successes, trials) and family='binomial' need each other.")
        if formula.status is not None and family.values in ("classes", "successes"):
            raise ValueError(f"A response of the {family.name} family cannot be censored.")
        if formula.level is not None and family.name != "bernoulli":
            raise ValueError("A response written y[level] needs family='bernoulli'.")

    def _predictor(self, column: pd.Series) -> Any:
        assert self.levels is not None
        name, terms = str(column.name), self.formula.terms
        if name not in self.levels:
            values = _numbers(column)
            return values.astype(int) if name in terms.made_factors and (values % 1 == 0).all() else values
        labels, levels = _labels(column), self.levels[name]
        if len(new := labels[~labels.isin(levels)]) and name not in terms.only_groups:
            raise ValueError(
                f"Column {name!r} has the level {shown(new.iloc[0])} in row {shown(new.index[0])}, which the fit has "
                f"not seen. It knows {', '.join(map(shown, levels[:8]))}{', …' * (len(levels) > 8)}."
            )
        return pd.Categorical(labels, [*levels, *new.unique()], ordered=True)

    def _class_values(self, table: pd.DataFrame) -> pd.Series:
        response, level = self.formula.response, self.formula.level
        values = (
            table[response.columns[0]] if response.is_column else pd.Series(_computed(response, table), table.index)
        )
        return values if level is None else _labels(values) == level

    def _classes(self, table: pd.DataFrame) -> list[Any]:
        if self.likelihood.values != "classes":
            return []
        values, name = self._class_values(table), str(self.formula.response)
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
            y = pd.Index(_labels(pd.Series(self.classes))).get_indexer(_labels(self._class_values(table)))
            stray = y < 0
        else:
            y = _computed(self.formula.response, table).astype(float)
            stray = self.likelihood.cannot_produce(y, rows.trials)
            if self.likelihood.values in ("count", "successes"):
                y = np.where(stray, STRAY, y).astype(np.int64)
        status = self.formula.status
        censoring = None if status is None else np.where(stray, 0, _censoring(table[status.columns[0]]))
        groups, sources = (name and _labels(table[name]).to_numpy(object) for name in (self.groups, self.rate_by))
        return replace(rows, y=y, stray=stray, censoring=censoring, groups=groups, sources=sources)


def _holds_labels(column: pd.Series) -> bool:
    """Words among numbers would make a factor with a level for each number."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    kind = pd.api.types.infer_dtype(column, skipna=True)
    return kind == "string" or (kind.startswith("mixed") and pd.to_numeric(column, errors="coerce").isna().mean() > 0.5)


def _labels(column: pd.Series) -> pd.Series:
    """As text, with 3 and 3.0 the same."""

    def label(value: Any) -> str:
        return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)

    codes, values = pd.factorize(column)
    return pd.Series(np.array([label(value) for value in values], dtype=object)[codes], column.index, dtype=object)


def _levels(column: pd.Series) -> list[str]:
    """Sorted as Bambi sorts them: in the order of an ordered Categorical, and else by value."""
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
    values = pd.to_numeric(column.astype(object) if column.dtype == "category" else column, errors="coerce")
    if (wrong := ~np.isfinite(values.to_numpy(float, na_value=np.nan))).any():
        first = np.argmax(wrong)
        raise ValueError(
            f"Column {column.name!r} must hold numbers, but has {shown(column.iloc[first])} "
            f"in row {shown(column.index[first])}."
        )
    return values.to_numpy(float)


def _computed(expression: Expression, table: pd.DataFrame) -> Array:
    if expression.is_column:
        return _numbers(table[expression.columns[0]])
    if not expression.columns:
        return np.full(len(table), expression.tokens[0].literal if len(expression.tokens) == 1 else np.nan, float)
    columns = {name: table[name] for name in expression.columns}
    typed = {model_name(name): one.to_numpy() if _holds_labels(one) else _numbers(one) for name, one in columns.items()}
    try:
        with np.errstate(all="ignore"):
            design = formulae.design_matrices(f"0 + I({expression.source})", pd.DataFrame(typed), "pass", 0, NAMESPACE)
        values = np.asarray(design.common.design_matrix).reshape(len(table))
    except Exception as error:  # formulae raises a dozen kinds, for the same few causes.
        raise ValueError(f"The response {str(expression)!r} cannot be computed: {str(error).rstrip('.')}.") from error
    require_finite(str(expression), values, table.index)
    return values


def _trials(expression: Expression, table: pd.DataFrame) -> Array:
    trials = _computed(expression, table)
    if (wrong := ~(trials >= 0) | (trials % 1 != 0)).any():
        first = np.argmax(wrong)
        raise ValueError(
            f"The trials {str(expression)!r} are {trials[first]:g} in row {shown(table.index[first])}: no count."
        )
    return trials.astype(np.int64)


def _censoring(column: pd.Series) -> Array:
    codes = _labels(column).str.strip().str.lower().map(_CENSORING)
    if codes.isna().any():
        first = np.argmax(codes.isna())
        raise ValueError(
            f"Column {column.name!r} must say 'none', 'right' (the true value is at least this) or 'left' (at most), "
            f"but has {shown(column.iloc[first])} in row {shown(column.index[first])}."
        )
    return codes.to_numpy(int)

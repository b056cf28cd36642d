"""A `Regression`'s responses, and what the outliers changed in it or in anyone's model."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from inlier.estimators.regression import Regression
from inlier.estimators.shared_help import with_shared_help
from inlier.plots.fits import draw_slips, fit_style
from inlier.plots.points import draw_points, positions
from inlier.plots.style import PLAIN_FIT, TOLERANT_FIT, axes_or_new, legend_below, literal
from inlier.tables.reading.numbers import cell_numbers

_MOST_TERMS = 40
_REACH = 1.96
"""Of an error bar, in standard errors."""


@with_shared_help
def plot_changes(fit: Any, idata: Any = None, *, prob: float = 0.9, ax: Axes | None = None) -> Axes:
    """What the outliers changed: each coefficient and scale of the plain fit, beside the tolerant fit's.

    The numbers have units of their own, so each row has its own scale, on which its zero is marked if it is in view.
    The estimates are written beside them, and `fit.changes()` or `inlier.changes` has the table.

    Parameters
    ----------
    fit : Regression, pymc.Model or DataFrame
        A fitted `Regression` with outliers, or a model from `tolerant`, whose plain fit is then made. Or the table from
        `inlier.changes`, which spares that fit.
    idata : xarray.DataTree, optional
        The draws of a PyMC model.
    prob : float, default 0.9
        The probability within each interval. A table from `inlier.changes` has its own.
    {ax_and_returns}

    Examples
    --------
    >>> import pandas as pd
    >>> import inlier
    >>> table = pd.DataFrame({"dose": range(8), "gain": [0.2, 2.1, 3.7, 6.4, 8.1, 99.0, 11.8, 14.3]})
    >>> ax = inlier.plot_changes(inlier.Regression("gain ~ dose", method="map").fit(table))
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['Intercept', 'dose', 'sigma']
    """
    table = _changes_of(fit, idata, prob)
    prob = table.attrs.get("prob", prob)
    shown = table.iloc[np.sort(np.argsort(-table["shift"].abs().to_numpy(), kind="stable")[:_MOST_TERMS])]
    values = shown.drop(columns="shift")
    low, high = values.min(axis=1), values.max(axis=1)
    if not (sampled := values.notna().all(axis=None)):  # Two bare points would always span the row.
        low, high = low.clip(upper=0), high.clip(lower=0)
    width, heights = (high - low).replace(0, 1), np.arange(len(shown))
    place, zero = values.sub(low, axis=0).div(width, axis=0), (-low / width).where(lambda at: at.between(-0.05, 1.05))

    ax = axes_or_new(ax, 7, 1.6 + 0.5 * len(shown))
    ax.vlines(zero, heights - 0.4, heights + 0.4, color="0.4", linewidth=1, label="zero")
    for side, offset, marker, style in ("plain", -0.16, "s", PLAIN_FIT), ("tolerant", 0.16, "o", TOLERANT_FIT):
        colour, label = style["color"], f"{side} fit, {prob:.0%} interval" if sampled else f"{side} fit"
        ax.hlines(heights + offset, place[f"{side}_lower"], place[f"{side}_upper"], color=colour, linewidth=2)
        ax.plot(place[side], heights + offset, marker, color=colour, label=label)
        for height, estimate in zip(heights + offset, shown[side], strict=True):
            ax.text(1.08, height, f"{estimate:.4g}", color=colour, va="center", fontsize=9)
    ax.set_yticks(heights, [literal(name, 30) for name in shown.index])
    ax.set(xticks=[], xlim=(-0.07, 1.22), ylim=(len(shown) - 0.4, -0.6), xlabel="each row on its own scale")
    if len(shown) < len(table):
        ax.set_ylabel(f"the {len(shown)} that changed most, of {len(table):,}")
    legend_below(ax, 3)
    return ax


def _changes_of(fit: Any, idata: Any, prob: float) -> pd.DataFrame:
    if idata is None and isinstance(fit, Regression):
        return fit.changes(prob)
    if idata is None and isinstance(fit, pd.DataFrame) and {"plain", "tolerant", "shift"} <= set(fit.columns):
        return fit
    if idata is None or isinstance(fit, Regression | pd.DataFrame):
        raise TypeError(
            "plot_changes takes a fitted Regression, a tolerant PyMC model and its draws, or the table from "
            f"inlier.changes; not a {type(fit).__name__} {'alone' if idata is None else 'and draws'}."
        )
    from inlier.comparing import changes  # It imports PyMC.

    return changes(fit, idata, prob)


def plot_responses(regression: Regression, x: Any, y: Any, ax: Axes | None) -> Axes:
    """By default the response against its only predictor, with the fitted means, or else against those."""
    fit = regression._fitted
    table, predictors = fit.table.iloc[fit.rows.positions], fit.reader.formula.terms.columns
    for side, name in ("x", x), ("y", y):
        if name is not None and name not in [*table.columns, *(["residual"] if side == "y" else [])]:
            raise ValueError(f"{side} names {name!r}, but the fit has the columns {', '.join(map(repr, table))}.")
    if fit.rows.errors is not None and x is None and y is None and not predictors:
        return _plot_forest(regression, table, ax)
    x = predictors[0] if x is None and len(predictors) == 1 else x
    response, means = _response_and_means(regression, table)
    if is_residual := y == "residual" and y not in table:
        if fit.reader.classes:
            raise ValueError("Classes have no residuals. Leave y out to see the probability of each given class.")
        table = table.assign(residual=response.to_numpy() - means.to_numpy())
    across, up = (default if name is None else _for_axis(table[name]) for name, default in ((x, means), (y, response)))
    ax = axes_or_new(ax)
    xs, ys = positions(ax, "x", across), positions(ax, "y", up)
    proba = _suspicion(fit, table.index, "response")
    if is_residual:
        ax.axhline(0, color="0.6", linewidth=1, zorder=0)
    elif fit.rows.errors is not None and y is None:
        ax.vlines(xs, ys - _REACH * fit.rows.errors, ys + _REACH * fit.rows.errors, color="0.6", linewidth=1, zorder=0)
    draw_points(ax, xs, ys, proba)
    if fit.judgement and y is None and not fit.reader.classes:
        draw_slips(ax, xs, ys, fit.judgement, 1.0 if fit.rows.trials is None else np.maximum(fit.rows.trials, 1))
    if y is None and not fit.reader.classes and (x is None or predictors == [x]) and across.dtype != "category":
        order = np.argsort(xs)
        ax.plot(xs[order], means.to_numpy()[order], **fit_style(proba is not None))
    legend_below(ax)
    return ax


def _suspicion(fit: Any, index: pd.Index, what: str) -> pd.Series | None:
    if not fit.has_group_coins:
        return pd.Series(fit.proba, index, name=f"probability that the {what} is wrong") if fit.is_tolerant else None
    proba = np.maximum(fit.group_proba_by_row, fit.proba if fit.is_tolerant else 0)
    return pd.Series(
        proba, index, name=f"probability that the {what + ' or its ' if fit.is_tolerant else ''}group is wrong"
    )


def _plot_forest(regression: Regression, table: pd.DataFrame, ax: Axes | None) -> Axes:
    """Each study with its 95% interval, from the top down, and the pooled mean."""
    fit, heights = regression._fitted, -np.arange(len(table), dtype=float)
    y, reach = fit.rows.y, _REACH * fit.rows.errors
    ax = axes_or_new(ax, 7, min(1.8 + 0.28 * len(table), 12))
    ax.hlines(heights, y - reach, y + reach, color="0.5", linewidth=1, zorder=1, label="95% interval")
    draw_points(ax, y, heights, proba := _suspicion(fit, table.index, "study"))
    style = fit_style(proba is not None)
    ax.axvline(regression.predict(table[:1]).item(), **style)
    if fit.arguments["method"] != "map":
        ends = regression.predict_interval(table[:1], 0.95, of="mean").iloc[0]
        ax.axvspan(*ends, color=style["color"], alpha=0.15, linewidth=0)
    step = len(table) // _MOST_TERMS + 1
    ax.set_yticks(heights[::step], [literal(label, 30) for label in table.index[::step]])
    ax.set_xlabel(literal(fit.reader.formula.response_text, 60))
    legend_below(ax)
    return ax


def _response_and_means(regression: Regression, table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    rows, name = regression._fitted.rows, regression._fitted.reader.formula.response_text
    if classes := regression._fitted.reader.classes:
        given = regression.predict_proba(table).to_numpy()[np.arange(len(rows)), rows.y]
        means = pd.Series(np.where(rows.stray, 0, given), name="fitted probability of the given class")
        return pd.Series(pd.Categorical.from_codes(rows.y, classes), name=name), means
    values = cell_numbers(table[name]) if name in table else rows.y
    if rows.trials is not None:
        values, name = values / np.maximum(rows.trials, 1), f"share of {name}"
    return pd.Series(values, name=name), regression.predict(table).rename("fitted mean")


def _for_axis(column: pd.Series) -> pd.Series:
    return column.astype(float) if pd.api.types.is_numeric_dtype(column) else column.astype("category")

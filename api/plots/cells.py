"""The cell map."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import sparse

from inlier.estimators.options import need_site, whole_number
from inlier.estimators.shared_help import with_shared_help
from inlier.models.aliases import Array
from inlier.plots.style import PROBABILITY_COLOURS, SLANTED, axes_or_new, literal
from inlier.plots.subject import subject_of

_MOST_COLUMNS, _MOST_NAMED_ROWS = 25, 100


@with_shared_help
def plot_cells(fit: Any, *, max_rows: int = 30, ax: Axes | None = None) -> Axes:
    """A map of the cells' outlier probabilities, for an estimator with `outliers="cells"` or an `Audit`.

    It shows the `max_rows` most suspect rows and the 25 most suspect columns, in the table's order.

    Parameters
    ----------
    fit : estimator or Audit
        A fitted estimator with "cells" among its `outliers`, or an audit of a table.
    max_rows : int, default 30
        The most rows to show.
    {ax_and_returns}

    Examples
    --------
    >>> import inlier
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> X.iloc[3, 0] = 40
    >>> ax = inlier.plot_cells(inlier.NaiveBayes(outliers="cells").fit(X, y), max_rows=5)
    >>> ax.get_ylabel()
    'row (5 most suspect of 150)'
    """
    subject, max_rows = subject_of(fit), whole_number("max_rows", max_rows)
    need_site("cells", subject.sites)
    probability = subject.probability("cells")
    rows = _most_suspect(probability, max_rows)
    columns = _most_suspect(probability[rows].T, _MOST_COLUMNS)
    shown = _dense(probability[rows][:, columns])

    named = np.arange(0, len(rows), 1 + (len(rows) - 1) // _MOST_NAMED_ROWS)
    ax = axes_or_new(ax, 4.5 + 0.2 * len(columns), max(3.5, 1.8 + 0.14 * len(named)))
    gaps: dict = {"edgecolors": "white", "linewidth": 0.5} if len(named) == len(rows) else {}
    cells = ax.pcolormesh(shown, cmap=PROBABILITY_COLOURS, vmin=0, vmax=1, **gaps)
    ax.figure.colorbar(cells, ax=ax, label="probability that the cell is an outlier")
    if subject.columns:
        across, down = np.nonzero([subject.columns[place].iloc[rows].isna() for place in columns])
        if len(across):
            ax.scatter(across + 0.5, down + 0.5, s=14, marker="x", color="0.45", linewidths=0.7)
            ax.set_title("× missing", loc="right", fontsize=8, color="0.4")

    names = [literal(subject.names[place], 24) for place in columns]
    ax.set_xticks(np.arange(len(columns)) + 0.5, names, fontsize=8, **SLANTED)
    ax.set_yticks(named + 0.5, [literal(row) for row in subject.index[rows[named]]], fontsize=7)
    ax.set(xlim=(0, len(columns)), ylim=(len(rows), 0), ylabel=_counted("row", len(rows), len(subject.index)))
    if len(columns) < len(subject.names):
        ax.set_xlabel(_counted("column", len(columns), len(subject.names)))
    return ax


def _most_suspect(probability: Any, count: int) -> Array:
    """The rows with the worst cells. Among those that have a sure one, the rows with the most."""
    worst, total = np.ravel(_dense(probability.max(axis=1))), probability.sum(axis=1)
    return np.sort(np.lexsort([-total, -worst.round(2)])[:count])


def _dense(values: Any) -> Array:
    return values.toarray() if sparse.issparse(values) else values


def _counted(unit: str, shown: int, total: int) -> str:
    return unit if shown == total else f"{unit} ({shown:,} most suspect of {total:,})"

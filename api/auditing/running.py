"""The audit's two entry points: check the table, then judge cells and rows, then labels on the repaired table."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from threadpoolctl import threadpool_limits

from inlier.auditing.columns import AuditedColumn, read_columns
from inlier.auditing.evidence import Evidence
from inlier.auditing.held_out import label_posterior
from inlier.auditing.labels_in import label_evidence, label_notes, match_probabilities, read_labels
from inlier.auditing.notes import cell_and_row_notes
from inlier.auditing.result import Audit
from inlier.estimators.options import seed_from, workers
from inlier.inference.auditing.cells_and_rows import TablePosterior, table_posterior
from inlier.inference.auditing.coins.labels import posterior_from_proba
from inlier.inference.auditing.settings import SETTINGS
from inlier.models.aliases import Array
from inlier.models.priors.column_summary import robust_sd
from inlier.tables.frames import as_frame
from inlier.tables.schema import plain, shown

LIMITS = {"rows": 1_000_000, "columns": 500, "cells": 20_000_000}
LEAST_ROWS = 5


def audit(
    table: Any, label: Any = None, ignore: Any = (), random_state: Any = None, n_jobs: int | None = None
) -> Audit:
    """Find the wrong labels, junk rows and bad cells of a DataFrame, each with a probability.

    ID, constant, date and free-text columns are set aside unasked. The table is not changed.

    Parameters
    ----------
    table : DataFrame or array_like
        One row a record.
    label : column name, optional
        The column of class labels, if there is one.
    ignore : column name or list of them, optional
        Columns to leave out.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
        Makes the result repeatable.
    n_jobs : int, optional
        Threads to use; -1 for one a core. The result is the same for any number.

    Returns
    -------
    Audit
        The findings, and a probability for every entry.

    Examples
    --------
    >>> import inlier
    >>> from sklearn.datasets import load_iris
    >>> table = load_iris(as_frame=True).data
    >>> table.iloc[3, 0] = 46
    >>> found = inlier.audit(table, random_state=0).findings.iloc[0]
    >>> print(found["row"], found["column"])
    3 sepal length (cm)
    """
    frame, ignored = _checked(table, label, ignore)
    rng = np.random.default_rng(seed_from(random_state))
    labels = None if label is None else read_labels(frame[label])
    with _workers(n_jobs), _progress() as step:
        step("reading the columns")
        columns, set_aside = read_columns(frame if label is None else frame.drop(columns=[label]), ignored)
        if not columns:
            reasons = "; ".join(f"{shown(plain(name))}: {reason}" for name, reason in list(set_aside.items())[:5])
            raise ValueError(f"No column is left to judge{' (' + reasons + ')' if reasons else ' beside the label'}.")
        numeric, categorical = ([c for c in columns if (c.levels is None) == wanted] for wanted in (True, False))
        numbers, codes = _stacked(numeric, len(frame), float), _stacked(categorical, len(frame), int)
        judged = table_posterior(numbers, codes, rng, step)
        proba, expected = _by_column(numeric, categorical, judged)
        notes, of_labels = cell_and_row_notes(numeric, frame.index, judged), None
        if labels:
            # On the repaired table, so that a bad cell does not make its label look wrong too.
            suspect = np.isnan(numbers) | (judged.number_proba > SETTINGS.repaired_above)
            numbers = np.where(suspect, judged.expected_numbers, numbers)
            codes = np.where(judged.category_proba > SETTINGS.flagged_above, judged.expected_codes, codes)
            verdict = label_posterior(numbers, codes, labels.values, len(labels.levels or ()), rng, step)
            of_labels = label_evidence(frame[label], labels, verdict, 1 - judged.row_proba)
            notes += label_notes(labels, verdict)
    names = frame.columns[frame.columns.isin([column.name for column in columns])]
    cell_proba, cell_expected = (
        pd.DataFrame({place: cells[name] for place, name in enumerate(names)})
        .set_axis(frame.index)
        .set_axis(names, axis=1)
        for cells in (proba, expected)
    )
    return Audit(Evidence(frame, cell_proba, cell_expected, judged.row_proba, of_labels, set_aside, notes))


def audit_labels(labels: Any, pred_probs: Any, random_state: Any = None) -> Audit:
    """Find the wrong labels from any classifier's held-out probabilities, with one row for each label.

    Parameters
    ----------
    labels : array_like of shape (rows,)
        The labels as they were given.
    pred_probs : array_like or DataFrame of shape (rows, classes)
        Its columns are the classes in sorted order, as in scikit-learn, unless they name the classes.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
        Makes the result repeatable.

    Returns
    -------
    Audit
        The findings, and a probability for every label.

    Examples
    --------
    >>> import inlier
    >>> held_out = [[0.99, 0.01]] * 30 + [[0.01, 0.99]] * 30
    >>> inlier.audit_labels([1] + [0] * 29 + [1] * 30, held_out).findings["row"].tolist()
    [0]
    """
    if np.ndim(labels) != 1:
        raise ValueError(f"labels must hold one label a row, not have shape {np.shape(labels)}.")
    given = pd.Series(labels, copy=True)
    given = given.rename("label" if given.name is None else given.name)
    _refuse_size(len(given), 1)
    if isinstance(pred_probs, pd.DataFrame) and not isinstance(labels, pd.Series) and len(pred_probs) == len(given):
        given = given.set_axis(pred_probs.index)
    elif isinstance(pred_probs, pd.DataFrame) and _reordered(given.index, pred_probs.index):
        raise ValueError("pred_probs has the labels' index in another order. Sort one of them like the other.")
    coded, proba = match_probabilities(given, pred_probs)
    verdict = posterior_from_proba(coded.values, proba, np.random.default_rng(seed_from(random_state)))
    no_cells, of_labels = pd.DataFrame(index=given.index), label_evidence(given, coded, verdict, 1.0)
    return Audit(Evidence(given.to_frame(), no_cells, no_cells, None, of_labels, {}, label_notes(coded, verdict)))


def _reordered(first: pd.Index, second: pd.Index) -> bool:
    return len(first) == len(second) and not first.equals(second) and bool(first.isin(second).all())


def _checked(table: Any, label: Any, ignore: Any) -> tuple[pd.DataFrame, list[Any]]:
    frame = as_frame(table)[0]
    ignored = list(ignore) if pd.api.types.is_list_like(ignore) else [] if ignore is None else [ignore]
    for role, name in [("label", label)] * (label is not None) + [("ignore", name) for name in ignored]:
        if not pd.api.types.is_hashable(name):
            raise ValueError(f"{role} must be the name of a column of the table, not a {type(name).__name__}.")
        if name not in frame.columns:
            known = ", ".join(shown(plain(column)) for column in frame.columns[:8]) + ", ..." * (frame.shape[1] > 8)
            raise ValueError(f"{role} names the column {shown(plain(name))}, which the table lacks. It has {known}.")
    _refuse_size(len(frame), frame.shape[1] - len({*ignored, label} - {None}))
    return frame.copy(), ignored


def _refuse_size(rows: int, columns: int) -> None:
    if rows < LEAST_ROWS:
        raise ValueError(f"Too few rows: the table has {rows}, and an audit needs at least {LEAST_ROWS}.")
    for unit, size in {"rows": rows, "columns": columns, "cells": rows * columns}.items():
        if size > LIMITS[unit]:
            raise ValueError(f"The table has {size:,} {unit}, and an audit's limit is {LIMITS[unit]:,}. Audit a part.")


@contextmanager
def _workers(n_jobs: int | None) -> Iterator[None]:
    """Threads, since the work is in NumPy and in compiled trees, and a process would first import PyMC."""
    # The matrices are small, so BLAS's own threads would only compete with these.
    with parallel_config("threading", n_jobs=workers(n_jobs) or 1), threadpool_limits(1, "blas"):
        yield


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """Shows the current step, at a terminal only."""
    console, parts = (
        Console(stderr=True),
        (SpinnerColumn(), TextColumn("Auditing: {task.description}"), TimeElapsedColumn()),
    )
    with Progress(*parts, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("")
        yield lambda doing: progress.update(task, description=doing)


def _stacked(columns: list[AuditedColumn], rows: int, dtype: type) -> Array:
    return np.array([column.values for column in columns], dtype).reshape(len(columns), rows).T


def _by_column(
    numeric: list[AuditedColumn], categorical: list[AuditedColumn], judged: TablePosterior
) -> tuple[dict[Any, Array], dict[Any, Any]]:
    """Each cell's probability and expected value. A junk row is one finding, so its cells are not flagged too."""
    proba, expected, sound = {}, {}, 1 - judged.row_proba
    for place, column in enumerate(numeric):
        proba[column.name] = np.maximum(judged.number_proba[:, place], column.plain_faults) * sound
        expected[column.name] = _rounded(judged.expected_numbers[:, place], column.values)
    for place, column in enumerate(categorical):
        unlikely = judged.category_proba[:, place]
        proba[column.name] = np.maximum(unlikely, column.plain_faults) * sound
        respelt = (column.plain_faults > unlikely) & (column.values >= 0)
        codes = np.where(respelt, column.values, judged.expected_codes[:, place])
        expected[column.name] = pd.Series(np.fromiter([*(column.levels or ()), None], object)[codes], dtype=object)
    return proba, expected


def _rounded(expected: Array, values: Array) -> Array:
    """To the column's own decimals, and to no more than a hundredth of its spread."""
    sample = values[~np.isnan(values)][:1000]
    decimals = 2 - int(np.floor(np.log10(robust_sd(sample - np.median(sample)) or 1.0)))
    as_written = (d for d in range(decimals) if np.isclose(sample, sample.round(d), rtol=1e-12, atol=0).mean() > 0.9)
    return expected.round(next(as_written, decimals)) + 0.0

"""The audit's two entry points."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from threadpoolctl import threadpool_limits

from inlier.auditing.assessment import Assessment
from inlier.auditing.columns.cells import UNITS, without_blanks
from inlier.auditing.columns.request import LEAST_ROWS, AuditRequest, refuse_size
from inlier.auditing.earlier import with_reviews
from inlier.auditing.judging import judge_table
from inlier.auditing.labels_in import CodedLabels, label_assessment, label_causes, label_notes, lone_label_proba
from inlier.auditing.reference.batch import judge_batch, with_the_names_of
from inlier.auditing.result import Audit
from inlier.auditing.review.carrying import reviews_in
from inlier.auditing.stated.enforcing import read_rules
from inlier.estimators.options import seed_from, workers
from inlier.inference.label_noise.posterior import posterior_from_proba
from inlier.tables.frames import as_frame
from inlier.tables.probabilities import labels_beside, match_probabilities


def audit(
    table: Any,
    label: Any = None,
    ignore: Any = (),
    random_state: Any = None,
    n_jobs: int | None = None,
    *,
    key: Any = None,
    group: Any = None,
    time: Any = None,
    kinds: Any = None,
    reference: Any = None,
    decisions: Any = None,
    rules: Any = None,
) -> Audit:
    """Find the wrong labels, junk rows, duplicates and bad cells of a DataFrame, each with a probability.

    It learns the table's rules, such as that a total is the sum of its parts, and judges the other cells against
    the rest of their row. The table is not changed.

    Parameters
    ----------
    table : DataFrame, Polars or Arrow table, or array_like
        One row a record.
    label : column name, optional
        The column of class labels, if there is one.
    ignore : column name or list of them, optional
        Columns to leave out. The result holds none of their cells.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
        Makes the result repeatable.
    n_jobs : int, optional
        Threads to use; -1 for one a core. The result is the same for any number.
    key : column name or list of them, optional
        What names a row. A row that repeats an earlier one's key is a duplicate.
    group : column name, optional
        Whose row it is, such as a patient or a firm. A value is then also judged against its group's others.
    time : column name, optional
        Dates or numbers that order the rows, within each group if there are groups.
    kinds : dict, optional
        The kind of some columns, in place of the inferred one: "quantity", "count", "levels", "category", "code",
        "clock", "angle", "date", "identifier" or "text".
    reference : as table, optional
        A trusted table with the same columns. The audit learns from it, and judges `table` by it, even a single row.
        A column that is stuck, capped, moved, emptier or otherwise changed is then one finding of kind "column".
    decisions : DataFrame, str or path-like, optional
        Earlier findings with their decisions, or a file of them. What was kept is not raised again for the same
        record, which is known by its cells or its key.
    rules : list of str, str or path-like, optional
        Rules that must hold, such as "age >= 0", "sex in [f, m]" or "total = net + shipping", one to a line, or a file
        of them. A breach is certain. "never learn store determines town" vetoes a learned rule.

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
    frame = as_frame(table)[0]
    if isinstance(reference, str | os.PathLike):
        raise TypeError("reference must be a DataFrame, not a path; read the file first.")
    trusted = None if reference is None else with_the_names_of(frame, as_frame(reference)[0])
    names = frame.columns if trusted is None else frame.columns.union(trusted.columns, sort=False)
    request = AuditRequest.of(names, label, ignore, key, group, time, kinds)
    columns = sum(name not in (*request.ignore, label) for name in frame.columns)
    refuse_size(len(frame), columns, least_rows=LEAST_ROWS if trusted is None and rules is None else 1)
    reviews = [] if decisions is None else reviews_in(decisions)
    frame, rng = frame.copy(), np.random.default_rng(seed_from(random_state))
    frame.attrs = {UNITS: table.attrs.get(UNITS, {})} if isinstance(table, pd.DataFrame) else {}
    if stated := None if rules is None else read_rules(rules, frame, request, trusted):
        request = replace(request, kinds=stated.columns.implied | request.kinds)
    # Threads, since the work is in NumPy and in compiled trees, and a process would first import PyMC.
    # The matrices are small, so BLAS's own threads would only compete with these.
    with parallel_config("threading", n_jobs=workers(n_jobs) or 1), threadpool_limits(1, "blas"), _progress() as step:
        if trusted is None and len(frame) < LEAST_ROWS:
            refuse_size(len(frame), columns, least_rows=1 if stated and stated.rules else LEAST_ROWS)
            assessment = _unjudged(frame, request)
        elif trusted is None:
            assessment = judge_table(frame, request, rng, step, np.ones(len(frame), bool), frame.index, stated)
        else:
            assessment = judge_batch(frame, trusted, request, rng, step, stated)
    assessment = stated.added_to(assessment) if stated else assessment
    assessment = assessment.without_ignored(request.ignore)
    return Audit(with_reviews(assessment, frame, reviews)[0] if reviews else assessment)


def _unjudged(table: pd.DataFrame, request: AuditRequest) -> Assessment:
    """For a table that only stated rules can judge."""
    no_cells = pd.DataFrame(index=table.index)
    set_aside = dict.fromkeys(table, "too few rows to learn from") | dict.fromkeys(request.ignore, "ignored, as asked")
    return Assessment(table, no_cells, no_cells, np.zeros(len(table)), None, set_aside, [], key=request.key)


def audit_labels(labels: Any, pred_probs: Any, random_state: Any = None) -> Audit:
    """Find the wrong labels from any classifier's held-out probabilities, with one row for each label.

    Parameters
    ----------
    labels : array_like of shape (rows,)
        The labels as they were given.
    pred_probs : array_like or DataFrame of shape (rows, classes)
        Its columns are the classes in sorted order, as in scikit-learn, unless they name the classes. For two
        classes, the second column will do.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
        Makes the result repeatable.

    Returns
    -------
    Audit
        The findings, and a probability for every label.

    Examples
    --------
    >>> import inlier
    >>> held_out = [0.001, 0.01, 0.1] * 10 + [0.9, 0.99, 0.999] * 10
    >>> inlier.audit_labels([1] + [0] * 29 + [1] * 30, held_out).findings["row"].tolist()
    [0]
    """
    given = labels_beside(labels, pred_probs, ("labels", "pred_probs"))
    given = given.rename("label" if given.name is None else given.name)
    refuse_size(len(given), 1)
    codes, classes, proba = match_probabilities(without_blanks(given), pred_probs, "pred_probs")
    coded = CodedLabels(given.name, codes, classes, np.zeros(len(codes)))
    rng = np.random.default_rng(seed_from(random_state))
    posterior = posterior_from_proba(coded.codes, [proba], rng, lone_label_proba)
    no_cells, of_labels = pd.DataFrame(index=given.index), label_assessment(given, coded, posterior, 1.0)
    notes, causes = label_notes(coded, posterior), label_causes(of_labels, coded, {})
    return Audit(Assessment(given.to_frame(), no_cells, no_cells, None, of_labels, {}, notes, causes=causes))


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """Shows the current step, at a terminal only."""
    console = Console(stderr=True)
    parts = SpinnerColumn(), TextColumn("Auditing: {task.description}"), TimeElapsedColumn()
    with Progress(*parts, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("")
        yield lambda doing: progress.update(task, description=doing)

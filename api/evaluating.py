"""Score classifiers on a test set whose labels are partly wrong."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from inlier.estimators.options import probability, seed_from
from inlier.inference.label_noise.accuracy import TrueScores, true_scores
from inlier.inference.threads import one_thread
from inlier.models.aliases import Array
from inlier.tables.probabilities import labels_beside, match_probabilities
from inlier.tables.schema import first_few, plain, shown
from inlier.tables.targets import MAX_CLASSES, distinct_labels

MAX_MODELS = 50
ROWS_TO_RECHECK = 100


def evaluate(
    given: Any, proba: Any, *, rechecked: Any = None, prob: float = 0.9, random_state: Any = None
) -> pd.DataFrame:
    """A classifier's accuracy, precision and recall, as they would be if the test labels were right.

    A row's true class is drawn from the model's probabilities, recalibrated, and its label from that class's row of a
    confusion matrix. The model is scored against draws of the true classes. A wrong label looks much like a hard row,
    so the intervals are wide where the model is seldom sure.

    Parameters
    ----------
    given : array_like of shape (rows,)
        The test labels. The model must not have learned from these rows.
    proba : array_like or DataFrame of shape (rows, classes), or a dict of them
        From `predict_proba`. The columns are the classes in sorted order, unless they name the classes. For two
        classes, the second column will do. A dict holds several models, by name.
    rechecked : Series or dict, optional
        The true classes of the rows that you have looked up, by the index of `given`, or by position if it has none.
        Include the rows whose label proved right.
    prob : float, default 0.9
        The probability within each interval.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
        Makes the result repeatable.

    Returns
    -------
    DataFrame
        Its rows are `accuracy`, and `precision[c]` and `recall[c]` for each class. Its columns are the `estimate`, the
        interval's `lower` and `upper` ends, and the figure `as_given`, by the labels as they stand. Several models add
        a first level to the index, and the column `best`: the probability that the model leads on that metric.
        `attrs["recheck"]` lists up to 100 rows whose true class would tell most, the most telling first.

    Examples
    --------
    >>> import numpy as np, inlier
    >>> rng = np.random.default_rng(0)
    >>> proba = rng.beta(0.1, 0.1, 2000)
    >>> true = rng.random(2000) < proba
    >>> given = true ^ (rng.random(2000) < 0.15)
    >>> accuracy = inlier.evaluate(given, proba, random_state=0).loc["accuracy"]
    >>> bool(accuracy["as_given"] < accuracy["lower"] < np.mean((proba > 0.5) == true) < accuracy["upper"])
    True
    """
    prob, several = probability("prob", prob), isinstance(proba, Mapping)
    models = {f"proba[{shown(name)}]": one for name, one in proba.items()} if several else {"proba": proba}
    if (
        isinstance(proba, list | tuple)
        and proba
        and np.ndim(proba[0])
        and len(proba[0]) == np.size(given) != len(proba)
    ):
        raise ValueError("proba is a list of models. Give them as a dict, by name.")
    if not 0 < len(models) <= MAX_MODELS:
        raise ValueError(f"proba holds {len(models):,} models. Give from 1 to {MAX_MODELS}.")
    index, codes, classes, probabilities = _read(given, models)
    checked = _read_rechecked(rechecked, index, classes)
    with one_thread():
        scores = true_scores(codes, checked, probabilities, np.random.default_rng(seed_from(random_state)))
    metrics = ["accuracy", *(f"{metric}[{label}]" for metric in ("precision", "recall") for label in classes)]
    columns = _columns(scores, prob) | ({"best": _chance_of_leading(scores.on_new_rows)} if several else {})
    rows = pd.MultiIndex.from_product([list(proba) if several else [0], metrics], names=["model", "metric"])
    table = pd.DataFrame({name: values.ravel() for name, values in columns.items()}, rows)
    table = table if several else table.droplevel("model")
    # Where nothing is in doubt, the rows that the models get wrong are still the ones to look at.
    doubted = np.mean([1 - one[np.arange(len(codes)), codes] for one in probabilities], axis=0)
    order = np.lexsort([-doubted, -scores.worth_checking])
    table.attrs["recheck"] = index[order[checked[order] < 0][:ROWS_TO_RECHECK]].tolist()
    return table


def _read(given: Any, models: dict[str, Any]) -> tuple[pd.Index, Array, list[Any], list[Array]]:
    """The rows' index, the labels' codes, the classes, and each model's probabilities in their order."""
    for name, one in models.items():
        if isinstance(one, pd.Series | pd.DataFrame) or name == next(reversed(models)):
            given = labels_beside(given, one, ("given", name))
    if not len(given):
        raise ValueError("given has no labels.")
    if len(distinct := distinct_labels(given.rename("given"))[1]) > MAX_CLASSES:
        raise ValueError(f"given has {len(distinct):,} classes, and the limit is {MAX_CLASSES:,}.")
    matched = {name: match_probabilities(given, one, name) for name, one in models.items()}
    codes, classes, _ = next(iter(matched.values()))
    for name, one in matched.items():
        if set(one.classes) != set(classes):
            raise ValueError(f"{name} has the classes {first_few(one.classes)}, and not {first_few(classes)}.")
    in_order = [one.proba[:, [one.classes.index(label) for label in classes]] for one in matched.values()]
    return given.index, codes, [plain(label) for label in classes], in_order


def _read_rechecked(rechecked: Any, index: pd.Index, classes: list[Any]) -> Array:
    """Each row's checked class as a code, or -1."""
    checked = np.full(len(index), -1)
    if rechecked is None:
        return checked
    if not isinstance(rechecked, pd.Series | Mapping):
        raise ValueError(f"rechecked must be a Series or a dict, from row to true class; not {shown(rechecked)}.")
    answers = pd.Series(rechecked, dtype=object)
    if answers.index.equals(index):
        places = np.arange(len(index))
    elif index.has_duplicates or answers.index.has_duplicates:
        raise ValueError("rechecked names its rows by index, so neither it nor given may repeat one.")
    elif ((places := index.get_indexer(answers.index)) < 0).any():
        raise ValueError(f"rechecked names the row {shown(plain(answers.index[places.argmin()]))}, which given lacks.")
    for place, (row, label) in zip(places, answers.items(), strict=True):
        if pd.isna(label):
            continue
        if plain(label) not in classes:
            raise ValueError(f"rechecked gives row {shown(row)} the class {shown(label)}, which proba lacks.")
        checked[place] = classes.index(plain(label))
    return checked


def _columns(scores: TrueScores, prob: float) -> dict[str, Array]:
    with warnings.catch_warnings(action="ignore"):  # A class that is never predicted has no precision.
        estimate = np.nanmedian(scores.on_these_rows, axis=0)
        tails = [(1 - prob) / 2, (1 + prob) / 2]
        here, anywhere = (np.nanquantile(draws, tails, axis=0) for draws in (scores.on_these_rows, scores.on_new_rows))
    lower, upper = np.minimum(here[0], anywhere[0]), np.maximum(here[1], anywhere[1])  # The first can reach 0 and 1.
    return {"estimate": estimate, "lower": lower, "upper": upper, "as_given": scores.as_given}


def _chance_of_leading(draws: Array) -> Array:
    """Models that tie share the lead."""
    leads = draws >= np.nan_to_num(draws).max(1, keepdims=True) - 1e-12
    return (leads / leads.sum(1, keepdims=True).clip(1)).mean(0)

"""Match anyone's predicted probabilities to the labels that they are about."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from inlier.models.aliases import Array
from inlier.tables.schema import first_few, plain, shown


class Matched(NamedTuple):
    codes: Array
    """Of the labels, into `classes`; −1 where blank."""
    classes: list[Any]
    proba: Array
    """As (row, class)."""


def class_order(label: Any) -> tuple[bool, Any]:
    return isinstance(plain(label), str), plain(label)


def labels_beside(labels: Any, predicted: Any, names: tuple[str, str]) -> pd.Series:
    """The labels, on their own index or else on that of `predicted`. `names` has the two arguments' names."""
    if np.ndim(labels) != 1:
        raise ValueError(f"{names[0]} must hold one label a row, not have shape {np.shape(labels)}.")
    given = pd.Series(labels, copy=True)
    if not isinstance(predicted, pd.Series | pd.DataFrame) or len(predicted) != len(given):
        return given
    if not isinstance(labels, pd.Series):
        return given.set_axis(predicted.index)
    if not given.index.equals(predicted.index) and given.index.isin(predicted.index).all():
        raise ValueError(f"{names[1]} has the labels' index in another order. Sort one of them like the other.")
    return given


def match_probabilities(given: pd.Series, predicted: Any, name: str) -> Matched:
    """The columns are the classes in sorted order, unless they name the classes. Blank labels are NaN."""
    try:
        proba = np.asarray(predicted, float)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a table of numbers, with one column for each class.") from None
    if proba.ndim not in (1, 2) or len(proba) != len(given) or not proba.size:
        raise ValueError(f"{name} must have {len(given):,} rows and a column for each class, not shape {proba.shape}.")
    codes, distinct = pd.factorize(given)
    in_order = sorted(distinct, key=class_order)
    named = list(predicted.columns) if isinstance(predicted, pd.DataFrame) else [getattr(predicted, "name", None)]
    if one_column := proba.size == len(proba):
        if len(distinct) > 2:
            raise ValueError(
                f"{name} has one column, but the labels have {len(distinct):,} classes. Give one for each."
            )
        of_first = isinstance(named[0], str) and in_order[:1] == named
        proba = np.column_stack([proba, 1 - proba] if of_first else [1 - proba, proba])
    if (bad := ~((proba >= 0).all(1) & (np.abs(proba.sum(1) - 1) <= 0.02))).any():
        row = shown(plain(given.index[bad.argmax()]))
        raise ValueError(f"Row {row} of {name} is not a set of probabilities: none negative, and summing to 1.")
    if not one_column and len(named) > 1 and _spelled_otherwise(named, in_order):
        raise ValueError(
            f"The columns of {name} are {first_few(named)}, but the labels' classes are {first_few(in_order)}. "
            "Spell them alike, or pass an array whose columns are the classes in sorted order."
        )
    named = [] if named == list(range(len(named))) else named  # A DataFrame's default numbers name no class.
    for classes in named, in_order, list(range(proba.shape[1])):
        if len(classes) == proba.shape[1] and set(distinct) <= set(classes):
            codes = np.array([*(classes.index(label) for label in distinct), -1])[codes]
            if len(classes) == 2 and classes is not named:
                _refuse_other_class(codes, proba[:, 1], classes, name)
            elif classes not in (named, in_order) and _count_from_one(codes, proba):
                break
            return Matched(codes, classes, proba / proba.sum(1, keepdims=True))
    raise ValueError(
        f"The labels have {len(distinct):,} classes but {name} has {proba.shape[1]:,} columns. "
        "Pass a DataFrame whose columns are the classes."
    )


def _spelled_otherwise(named: list[Any], in_order: list[Any]) -> bool:
    """Whether the columns name some of the classes but not all, in an order that reading by position would mistake."""
    if set(in_order) <= set(named) or named == list(range(len(named))):
        return False
    names, classes = ([str(one).strip().casefold() for one in side] for side in (named, in_order))
    return any(one in classes and classes.index(one) != place for place, one in enumerate(names))


def _count_from_one(codes: Array, proba: Array) -> bool:
    """Whether labels that lack a class agree better with the column before their number than with that at it."""
    predicted, codes = proba.argmax(1)[codes >= 0], codes[codes >= 0]
    return bool((codes > 0).all() and (predicted == codes - 1).sum() > (predicted == codes).sum())


def _refuse_other_class(codes: Array, of_second: Array, classes: list[Any], name: str) -> None:
    """A nameless column does not say whose it is, and a wrong guess would make a good model look useless."""
    first, second = of_second[codes == 0], of_second[codes == 1]
    if len(first) and len(second):
        error = of_second.std() * np.sqrt(1 / len(first) + 1 / len(second))
        if first.mean() - second.mean() > 3 * error + 1e-9:
            raise ValueError(
                f"The last column of {name} is read as the probability of {shown(plain(classes[1]))}, but it is "
                f"higher for {shown(plain(classes[0]))}. Pass a DataFrame whose columns are the classes."
            )

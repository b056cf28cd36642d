"""From a table with one row a vote to codes, and the names that they stand for."""

import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from inlier.models.aliases import Array
from inlier.models.crowd.votes import Votes
from inlier.models.wording import argument
from inlier.tables.named_columns import columns_of
from inlier.tables.schema import shown

_MOST_CLASSES = 200
_MOST_CELLS = 50_000_000
_LEAST_PRIOR = 1e-4
"""So that no classifier's certainty outweighs any number of votes."""


@dataclass(frozen=True)
class Ballots:
    index: pd.Index
    codes: Array
    """For each row of the table, its item, rater and label; −1 where one is blank."""
    items: pd.Index
    raters: pd.Index
    classes: pd.Index
    gold: Array
    item_prior: Array

    @classmethod
    def read(cls, table: Any, columns: list[Any], gold: Any, prior: Any, fitted: "Ballots | None" = None) -> Self:
        """With `fitted`, its raters and classes are kept, and new raters are numbered after its own."""
        if len(set(map(str, columns))) < 3:
            raise ValueError(f"item, rater and label must name three different columns, not {shown(columns)}.")
        named = columns_of(table, [str(name) for name in columns])
        (item, items), (rater, raters) = (_coded(named.iloc[:, place]) for place in range(2))
        label, classes = _coded(_respelled(named.iloc[:, 2], () if fitted is None else fitted.classes))
        if not ((item >= 0) & (rater >= 0) & (label >= 0)).any():
            raise ValueError("The table has no vote: no row has an item, a rater and a label.")
        gold = _respelled(_as_answers(gold, items), classes if fitted is None else fitted.classes)
        prior = _as_prior(prior, items)
        prior.columns = pd.Index(_respelled(prior.columns.to_series(), classes if fitted is None else fitted.classes))
        if fitted is None:
            known = _with_classes(classes, {"gold": gold.unique(), "prior": prior.columns})
            _refuse_too_large(len(items), len(raters), len(known), classes.name)
        else:
            known, places = fitted.classes, _places(raters, fitted.raters)
            places[places < 0] = len(fitted.raters) + np.arange((places < 0).sum())
            rater, raters = _recoded(rater, places), fitted.raters
            if unseen := [one for one in (*classes, *gold, *prior.columns) if one not in known]:
                raise ValueError(f"The label {shown(unseen[0])} is none of the fit's classes, {shown(list(known))}.")
        if len(prior) and (lacking := [one for one in classes if one not in prior.columns]):
            raise ValueError(f"prior has no column for the class {shown(lacking[0])}.")
        answers, chances = np.full(len(items), -1), np.full((len(items), len(known)), np.nan)
        answers[items.get_indexer(gold.index)] = known.get_indexer(gold)
        given = prior.reindex(columns=known, fill_value=0).to_numpy(float).clip(min=_LEAST_PRIOR)
        chances[items.get_indexer(prior.index)] = given / given.sum(axis=1, keepdims=True)
        codes = np.column_stack([item, rater, _recoded(label, known.get_indexer(classes))])
        return cls(table.index, codes, items, raters, known, answers, chances)

    @cached_property
    def complete(self) -> Array:
        return (self.codes >= 0).all(axis=1)

    @cached_property
    def counted(self) -> Array:
        """The rows that count: of a rater's votes on one item, the last."""
        rows = np.flatnonzero(self.complete)
        item, rater, _ = self.codes[rows].T
        return rows[~pd.Series(item * (rater.max() + 1) + rater).duplicated(keep="last").to_numpy()]

    @cached_property
    def votes(self) -> Votes:
        item, rater, label = self.codes[self.counted].T
        rater = np.minimum(rater, len(self.raters))  # Every new rater is the average one.
        return Votes(item, rater, label, max(len(self.raters), rater.max() + 1), self.gold, self.item_prior)


def _coded(column: pd.Series) -> tuple[Array, pd.Index]:
    codes, values = pd.factorize(column, sort=True)
    names = pd.Index(np.asarray(values), name=column.name, tupleize_cols=False)
    if names.dtype.kind == "f" and (codes < 0).any() and (names % 1 == 0).all():
        names = names.astype(int)  # Blanks made them floats.
    blank = np.array([isinstance(name, str) and not name.strip() for name in names], dtype=bool)
    return _recoded(codes, np.where(blank, -1, np.cumsum(~blank) - 1)), names[~blank]


def _respelled(labels: pd.Series, known: Collection[Any]) -> pd.Series:
    """Labels with the same `class_key` get one spelling: the known one, or else the commonest."""
    given, spelling = [label for label in labels.value_counts().index if label not in known], dict[str, Any]()
    for label in (*known, *given):
        spelling.setdefault(class_key(label), label)
    changed = {label: chosen for label in given if (chosen := spelling[class_key(label)]) != label}
    return labels.astype(object).map(lambda label: changed.get(label, label)) if changed else labels


def class_key(label: Any) -> str:
    """The same for Cat and cat. A single letter keeps its case, since a and A may well be two classes."""
    text = _name_key(label)
    return text.casefold() if len(text) > 1 else text


def _name_key(name: Any) -> str:
    """The same for 1, 1.0, "1" and "1.0", since a trip through a file turns any of them into any other."""
    return re.sub(r"^(-?(?:0|[1-9]\d*))\.0+$", r"\1", str(name).strip())


def loosely(label: Any) -> str:
    return _name_key(label).casefold()


def _places(names: pd.Index, known: pd.Index) -> Array:
    """Where each name is among the known ones, as it is or by its `_name_key`; −1 if nowhere."""
    places = known.get_indexer(names)
    if (lost := places < 0).any():
        by_key = {_name_key(name): place for place, name in enumerate(known)}
        places[lost] = [by_key.get(_name_key(name), -1) for name in names[lost]]
    return places


def _recoded(codes: Array, places: Array) -> Array:
    return np.append(places, -1)[codes]


def _as_answers(gold: Any, items: pd.Index) -> pd.Series:
    if not isinstance(gold, pd.Series | dict | None):
        raise TypeError(f"gold must be a Series or a dict from item to class, not a {type(gold).__name__}.")
    answers = pd.Series(gold, dtype=object).dropna()
    pairs = pd.DataFrame({"item": answers.index, "answer": answers.to_numpy()})
    return _of_known_items("gold", answers[~pairs.duplicated().to_numpy()], items)


def _as_prior(prior: Any, items: pd.Index) -> pd.DataFrame:
    if not isinstance(prior, pd.DataFrame | None):
        raise TypeError(f"prior must be a DataFrame of items by classes, not a {type(prior).__name__}.")
    prior = _of_known_items("prior", pd.DataFrame(prior).dropna(how="all"), items)
    values = prior.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    if (wrong := ~((values >= 0).all(axis=1) & (abs(values.sum(axis=1) - 1) < 0.02))).any():
        raise ValueError(
            f"prior must hold probabilities that sum to 1, and does not for {shown(prior.index[wrong][0])}."
        )
    return prior


def _of_known_items(argument: str, given: Any, items: pd.Index) -> Any:
    places = _places(given.index, items)
    matched = given[places >= 0].set_axis(items[places[places >= 0]])
    if matched.index.has_duplicates:
        repeated = matched.index[matched.index.duplicated()][0]
        raise ValueError(f"{argument} differs, or is repeated, for {shown(repeated)}.")
    # Answers for a larger set, of which these items are a part, are no mistake.
    if len(lost := given.index[places < 0]) and len(matched) < len(items):
        message = (
            f"{len(lost):,} of the {len(given):,} names in {argument} match no item. It names items such as "
            f"{shown(lost[0])}; the votes, {shown(items[0])}."
        )
        if len(lost) > len(matched):
            raise ValueError(f"{message} Respell those, or leave them out.")
        warnings.warn(message, stacklevel=2)
    return matched


def _with_classes(classes: pd.Index, others: dict[str, Any]) -> pd.Index:
    """A class that nobody voted for is still a class, unless that looks like a matter of spelling."""
    for name, labels in others.items():
        new = [label for label in labels if label not in classes]
        twins = [label for label in new if loosely(label) in map(loosely, classes)]
        if twins or (new and len(new) == len(labels)):
            raise ValueError(
                f"{argument(name)} names classes such as {shown((twins or new)[0])}; the votes, {shown(list(classes))}."
            )
        classes = pd.Index([*classes, *new], name=classes.name) if new else classes
    return classes


def _refuse_too_large(items: int, raters: int, classes: int, label: Any) -> None:
    if not 2 <= classes <= _MOST_CLASSES:
        raise ValueError(f"Column {label!r} must hold from 2 to {_MOST_CLASSES} classes, and has {classes:,}.")
    if max(items, raters * classes) * classes > _MOST_CELLS:
        raise ValueError(
            f"{items:,} items, {raters:,} raters and {classes:,} classes are too many: items × classes and raters × "
            f"classes² may each be up to {_MOST_CELLS:,}."
        )

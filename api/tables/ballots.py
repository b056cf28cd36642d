"""From a table with one row a vote to codes, and the names that they stand for."""

import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from inlier.inference.crowd.choosing import MOST_RATINGS, are_scores
from inlier.models.aliases import Array
from inlier.models.crowd.ordinal import PLACES
from inlier.models.crowd.votes import Scores, Votes
from inlier.models.wording import argument, setting
from inlier.tables.named_columns import columns_of
from inlier.tables.reading.numbers import LARGEST_VALUE, cell_numbers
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
    """Of scores, these are the distinct numbers."""
    gold: Array
    """By item, the code of its known class or −1; or its known score or NaN."""
    item_prior: Array
    """By item and class. Scores have no columns here."""

    @classmethod
    def read(
        cls, table: Any, columns: list[Any], gold: Any, prior: Any, fitted: Self | None = None, scale: str | None = None
    ) -> Self:
        """With `fitted`, its raters and classes are kept, and new raters are numbered after its own."""
        if len(set(map(str, columns))) < 3:
            raise ValueError(f"item, rater and label must name three different columns, not {shown(columns)}.")
        named = columns_of(table, [str(name) for name in columns])
        (item, items), (rater, raters) = (_coded(named.iloc[:, place]) for place in range(2))
        label, classes = _coded(named.iloc[:, 2])
        if not (complete := (item >= 0) & (rater >= 0) & (label >= 0)).any():
            raise ValueError("The table has no vote: no row has an item, a rater and a label.")
        if fitted is not None:
            places = _places(raters, fitted.raters)
            places[places < 0] = len(fitted.raters) + np.arange((places < 0).sum())
            rater, raters, scale = _recoded(rater, places), fitted.raters, "numeric" if fitted.numeric else "nominal"
        if scale == "numeric" or (scale is None and _seem_scores(item[complete], label[complete], classes)):
            if prior is not None:
                raise ValueError(f"prior is for classes, and these votes are scores. See {argument('scale')}.")
            numbers, places = np.unique(_as_scores(classes, f"Column {classes.name!r}"), return_inverse=True)
            if fitted is None and len(np.unique(places[label[complete]])) < 2:
                raise ValueError(f"Column {classes.name!r} must hold two different scores or more.")
            gold, values = _as_answers(gold, items), np.full(len(items), np.nan)
            values[items.get_indexer(gold.index)] = _as_scores(pd.Index(gold), argument("gold"))
            codes, scores = (
                np.column_stack([item, rater, _recoded(label, places)]),
                pd.Index(numbers, name=classes.name),
            )
            return cls(table.index, codes, items, raters, scores, values, np.zeros((len(items), 0)))

        label, classes = _coded(_respelled(named.iloc[:, 2], () if fitted is None else fitted.classes))
        gold = _respelled(_as_answers(gold, items), classes if fitted is None else fitted.classes)
        prior = _as_prior(prior, items)
        prior.columns = pd.Index(_respelled(prior.columns.to_series(), classes if fitted is None else fitted.classes))
        if fitted is None:
            known = _in_order(_with_classes(classes, {"gold": gold.unique(), "prior": prior.columns}), named.iloc[:, 2])
            _refuse_too_large(len(items), len(raters), len(known), classes.name, scale)
            if scale == "ordinal" and not is_ordered(known, named.iloc[:, 2]):
                raise ValueError(
                    f"Ratings need an order, and {shown(list(known))} are not all numbers. Make the column an ordered "
                    "Categorical, or in the command give --levels."
                )
        else:
            known = fitted.classes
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

    def with_classes_in(self, order: Array) -> Self:
        places = np.argsort(order)
        codes = np.column_stack([self.codes[:, :2], _recoded(self.codes[:, 2], places)])
        gold, prior = _recoded(self.gold, places), self.item_prior[:, order]
        return replace(self, codes=codes, classes=self.classes[order], gold=gold, item_prior=prior)

    @property
    def numeric(self) -> bool:
        return not self.item_prior.shape[1]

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
    def votes(self) -> Any:
        """`Votes`, or `Scores`."""
        item, rater, label = self.codes[self.counted].T
        rater = np.minimum(rater, len(self.raters))  # Every new rater is the average one.
        n_raters = max(len(self.raters), rater.max() + 1)
        if self.numeric:
            return Scores(item, rater, self.classes.to_numpy()[label], n_raters, self.gold)
        return Votes(item, rater, label, n_raters, self.gold, self.item_prior)


def as_numbers(labels: pd.Index) -> Array:
    """NaN for a label that is no number."""
    numbers = cell_numbers(labels.to_series() if labels.dtype.kind in "iuf" else labels.astype(object).tolist())
    return np.where(np.abs(numbers) <= LARGEST_VALUE, numbers, np.nan)


def _as_scores(labels: pd.Index, where: str) -> Array:
    if (unread := np.isnan(numbers := as_numbers(labels))).any():
        raise ValueError(
            f"{where} holds scores, and {shown(labels[unread][0])} is no number. Mend it or leave it blank; or if the "
            f"votes are classes, give {setting(scale='nominal')}."
        )
    return numbers


def _seem_scores(item: Array, label: Array, labels: pd.Index) -> bool:
    """A few words among the numbers do not make them classes."""
    votes = as_numbers(labels)[label]
    if (read := ~np.isnan(votes)).mean() < 0.7:
        return False
    distinct, rank = np.unique(votes[read], return_inverse=True)
    whole, steps = (distinct % 1 == 0).all(), np.diff(distinct)
    if len(distinct) <= MOST_RATINGS and (whole or np.allclose(steps, steps[:1], atol=0)):
        return False
    return are_scores(item[read], rank) if np.bincount(item[read]).max() > 1 else not whole


def _levels(column: pd.Series) -> pd.Index | None:
    return column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered else None


def is_ordered(classes: pd.Index, column: pd.Series) -> bool:
    return _levels(column) is not None or not np.isnan(as_numbers(classes)).any()


def _in_order(classes: pd.Index, column: pd.Series) -> pd.Index:
    """By an ordered column's categories, or as numbers, so that "10" follows "9"."""
    if (levels := _levels(column)) is None:
        return classes[np.argsort(as_numbers(classes), kind="stable")] if is_ordered(classes, column) else classes
    ranks = {class_key(level): rank for rank, level in enumerate(levels)}
    if strays := [label for label in classes if class_key(label) not in ranks]:
        raise ValueError(f"{shown(strays[0])} is none of the ordered classes, {shown(list(levels))}.")
    return classes[np.argsort([ranks[class_key(label)] for label in classes])]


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


def _refuse_too_large(items: int, raters: int, classes: int, label: Any, scale: str | None) -> None:
    if not 2 <= classes <= _MOST_CLASSES:
        advice = f" For scores, give {setting(scale='numeric')}." if classes > 2 else ""
        raise ValueError(f"Column {label!r} must hold from 2 to {_MOST_CLASSES} classes, and has {classes:,}.{advice}")
    most = _MOST_CELLS // len(PLACES) if scale == "ordinal" else _MOST_CELLS
    if max(items, raters * classes) * classes > most:
        raise ValueError(
            f"{items:,} items, {raters:,} raters and {classes:,} classes are too many: items × classes and raters × "
            f"classes² may each be up to {most:,}."
        )

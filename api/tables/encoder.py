"""From the user's table and target to the numbers that a story is made from."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from inlier.models.aliases import Array
from inlier.models.families.linear import summarise_regression
from inlier.models.priors.column_summary import ColumnSummary, summarise
from inlier.tables import encoding, frames, targets, terms, word_counts
from inlier.tables.encoding import Encoded
from inlier.tables.kinds import AS_TERMS, modelled_kinds
from inlier.tables.schema import Schema, plain
from inlier.tables.training import Training


@dataclass(frozen=True)
class Encoder:
    """What an estimator wants of its table."""

    owner: str
    """The estimator's name, for messages."""
    target: Literal["class", "number"] | None = None
    by_class: bool = False
    """Whether the columns' noise is measured within the classes."""
    kinds: dict[Any, str] | None = None
    """With these, which may be empty, the other columns' kinds are inferred. Without, all are numbers."""
    as_terms: bool = False
    """Whether categories become dummies and missing cells are filled in, as a regression needs."""
    keeps_redundant: bool = False
    """Whether constant and repeated columns stay."""
    words: Literal["presence", "counts"] | None = None

    def learn(self, X: Any, y: Any) -> Training:
        schema, table = word_counts.learn_words(X) if self.words else self._learn_columns(X)
        table = self.as_modelled(table)
        refuse_too_few(table.x.shape[0])
        if self.target == "class":
            schema = with_classes(schema, self._series(y, table))
        codes = self.encode_target(schema, y, table)
        if codes is not None:
            schema = replace(schema, target_name=targets.name_of(y))
        return Training(schema, self.summarise(table.x, codes), table.x, codes, table.index, table.columns)

    def _learn_columns(self, X: Any) -> tuple[Schema, Encoded]:
        frame, named = frames.as_frame(X)
        refuse_too_few(len(frame))
        if self.as_terms:
            schema, x = _learn_terms(frame, self.kinds or {})
        else:
            columns = encoding.learn_columns(frame, self.kinds)
            x = encoding.set_aside_uninformative(
                encoding.encode(frame, columns, True)[0], columns, self.keeps_redundant
            )
            schema = Schema(columns)
        return schema, Encoded(x, frame.index, frame.columns) if named else Encoded(x)

    def encode(self, frame: pd.DataFrame, schema: Schema, named: bool = True) -> Encoded:
        """Rows with the schema's columns. `named` says that the frame's index is the user's own."""
        if schema.inputs:
            x, unseen = terms.encode(frame, schema), None
        else:  # A regression that was saved in format 1 has no way to fill in a cell.
            x, unseen = encoding.encode(frame, schema.columns, missing_ok=not self.as_terms)
        return self.as_modelled(Encoded(x, frame.index, frame.columns, unseen) if named else Encoded(x, unseen=unseen))

    def as_modelled(self, table: Encoded) -> Encoded:
        if self.words == "presence":
            return word_counts.as_presence(table)
        return word_counts.as_tokens(table, self.owner) if self.words else table

    def encode_target(self, schema: Schema, y: Any, table: Encoded) -> Array | None:
        if self.target == "class":
            return targets.label_codes(self._series(y, table), schema)
        return encoding.to_numbers(self._series(y, table), missing_ok=False).copy() if self.target else None

    def _series(self, y: Any, table: Encoded) -> pd.Series:
        return targets.as_series(y, table.x.shape[0], table.index, self.owner)

    def summarise(self, x: Any, y: Any) -> ColumnSummary:
        if self.words:
            return summarise(np.empty((0, 0)))
        return summarise_regression(x, y) if self.target == "number" else summarise(x, y if self.by_class else None)


def _learn_terms(frame: pd.DataFrame, kinds: dict[Any, str]) -> tuple[Schema, Array]:
    kinds = modelled_kinds(kinds, frame.columns, AS_TERMS)
    inputs = [terms.describe_input(column, kinds.get(name)) for name, column in frame.items()]
    schema = Schema(terms.value_terms(inputs, len(frame)), inputs=inputs)
    values = terms.read_values(frame, inputs, schema.columns)
    sample = values[:: terms.filling_stride(len(frame))]
    schema = terms.with_filling(schema, sample, np.isnan(values).any(0), np.fmin.reduce(values))
    x = encoding.set_aside_uninformative(terms.complete(values, frame, schema), schema.columns, False)
    schema = replace(schema)
    # New rows are filled in without the columns that were just set aside, and so must these be.
    return schema, terms.encode(frame, schema) if len(schema.columns) > max(values.shape[1], x.shape[1]) else x


def with_classes(schema: Schema, labels: pd.Series) -> Schema:
    classes = targets.learn_classes(labels)
    return replace(schema, classes=[plain(label) for label in classes], class_dtype=classes.dtype.str)


def refuse_too_few(rows: int) -> None:
    if rows < 2:
        samples = "1 sample" if rows == 1 else f"{rows} samples"
        raise ValueError(f"Too few rows: the table has {samples}, and a fit needs at least 2.")

"""A model's outlier probabilities for one table, gathered so that they can be listed, written and drawn."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_clusterer


@dataclass(frozen=True)
class Suspicion:
    """Everything is on `index`. A site that was not fitted is None."""

    index: pd.Index
    labels: pd.Series | None = None
    rows: pd.Series | None = None
    cells: pd.DataFrame | None = None
    words: pd.DataFrame | None = None  # For text, in place of cells: see `worst_words`.
    given: pd.Series | None = None
    suggested: pd.Series | None = None
    clusters: pd.Series | None = None

    @classmethod
    def of_fit(cls, estimator: Any, X: pd.DataFrame, y: pd.Series | None) -> Self:
        def by_row(attribute: str) -> pd.Series | None:
            values = getattr(estimator, attribute, None)
            return None if values is None else pd.Series(np.asarray(values), index=X.index)

        # A clustering's one inlier is its best row, which says nothing against the others.
        if is_clusterer(estimator):
            return cls(X.index, clusters=by_row("labels_"))
        return cls(
            X.index,
            labels=by_row("label_error_proba_"),
            rows=by_row("row_outlier_proba_"),
            given=y,
            suggested=by_row("suggested_labels_"),
            **cells_or_words(estimator, getattr(estimator, "cell_outlier_proba_", None), X.index),
        )

    def table(self) -> pd.DataFrame:
        """One row for each of the table's, one column for each thing known about it."""
        named = {
            "cluster": self.clusters,
            "label": self.given,
            "suggested_label": self.suggested,
            "label_error_probability": self.labels,
            "row_outlier_probability": self.rows,
        }
        table = pd.DataFrame({name: values for name, values in named.items() if values is not None}, self.index)
        if self.cells is not None:
            table = table.join(self.cells.rename(columns=lambda name: f"cell_outlier_probability[{name}]"))
        if self.words is not None:
            table = table.join(self.words.set_axis(["most_suspect_word", "word_outlier_probability"], axis=1))
        return table


def cells_or_words(estimator: Any, probability: Any, index: pd.Index) -> dict[str, pd.DataFrame]:
    """Cell probabilities as the field of `Suspicion` that suits them."""
    if probability is None:
        return {}
    if not sparse.issparse(probability):
        return {"cells": probability}
    if hasattr(estimator, "vocabulary_"):
        return {"words": worst_words(probability, estimator.vocabulary_, index)}
    return {"cells": pd.DataFrame(probability.toarray(), index, estimator.feature_names_in_)}


def worst_words(probability: Any, vocabulary: list[str], index: pd.Index) -> pd.DataFrame:
    """Each document's most suspect word, and its probability. A column for every word would not fit in memory."""
    probability = sparse.csr_array(probability)
    words = np.asarray(vocabulary, dtype=object)[np.ravel(probability.argmax(axis=1))]
    highest = probability.max(axis=1).toarray().ravel()
    return pd.DataFrame({"word": pd.Series(words, index).where(highest > 0), "probability": highest}, index)

"""A new table from a fitted model of the zoo."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from inlier.estimators.options import whole_number
from inlier.inference.zoo.problem import ZooProblem
from inlier.models.aliases import Params
from inlier.models.simulation import simulate
from inlier.tables import encoding, terms
from inlier.tables.training import Training
from inlier.tables.word_counts import as_texts

_SIMULATED_CELLS_AT_ONCE = 2_000_000


def simulated_table(
    problem: ZooProblem, training: Training, params: Params, n_samples: int | None, rng: np.random.Generator
) -> Any:
    story, trained = problem.predictive, problem.x
    rows = np.arange(trained.shape[0])
    if n_samples is not None:
        shares = None if training.weights is None else training.weights / training.rows
        rows = rng.choice(rows, whole_number("n_samples", n_samples), p=shares)
    if sparse.issparse(trained):
        chunks = np.array_split(rows, min(len(rows), 1 + len(rows) * trained.shape[1] // _SIMULATED_CELLS_AT_ONCE))
        drawn = (simulate(story, params, np.nan_to_num(trained[chunk].toarray()), rng) for chunk in chunks)
        parts = [(sparse.csr_array(x), y) for x, y in drawn]
        x, y = sparse.vstack([x for x, _ in parts], format="csr"), np.concatenate([y for _, y in parts])
    else:
        x, y = simulate(story, params, np.nan_to_num(trained[rows]), rng)
    if not story.generates_target:
        return _decoded(x, training)
    return _decoded(x, training), training.schema.class_array[y] if story.class_model else y


def _decoded(x: Any, training: Training) -> Any:
    """Simulated rows, in the form that the training table had."""
    schema, columns = training.schema, training.columns
    if schema.from_text:
        texts = as_texts(x, schema)
        return texts if columns is None else pd.DataFrame(texts, columns=columns)
    if sparse.issparse(x):
        return x
    frame = (
        terms.decode(schema.widen(x, twins=True, constants=True), schema)
        if schema.inputs
        else encoding.decode(x, schema)
    )
    return frame.to_numpy(copy=True) if columns is None else frame.set_axis(columns, axis=1)

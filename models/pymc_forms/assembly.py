"""Put a story and a table together as a `pm.Model`."""

from typing import Any

import numpy as np
import pymc as pm
from scipy import sparse

from inlier.models.aliases import Array, Tensor
from inlier.models.data import Data
from inlier.models.families.categorical import Tokens
from inlier.models.pymc_forms.generative import ModelBuilder
from inlier.models.pymc_forms.joint import observe_rows
from inlier.models.pymc_forms.parameters import declare_parameters
from inlier.models.story import Story

MAX_DENSIFIED_CELLS = 20_000_000


def assemble(model: pm.Model, story: Story, data: Data, explicit: bool) -> None:
    """Fill an empty model that has the coordinates. Missing cells are observed as 0, and left out of the logp."""
    x, y = data.x, data.y
    _refuse_unwritable(story, x, explicit)
    if data.weights is not None and (explicit or story.rows_are_dependent):
        raise ValueError("Weighted rows have a PyMC model only if they are independent, and their coins summed out.")
    x = x.toarray() if sparse.issparse(x) else x
    present = ~np.isnan(x)
    x = np.where(present, x, 0.0)
    with model:
        params = declare_parameters(story)
        if explicit or len(story.components) == 1:
            ModelBuilder(story, params, explicit).add_data(x, present, y)
        else:
            assert y is not None
            observe_rows(story, params, x, present, y)
        if data.weights is not None:
            pm.Potential("row_weights", _further_copies(model, story, x, present, data.weights))


def _further_copies(model: pm.Model, story: Story, x: Array, present: Array, weights: Array) -> Tensor:
    """The observed variables count each row once. This is the log-likelihood of its other `weight - 1` copies."""
    terms = {rv.name: pm.logp(rv, model.rvs_to_values[rv], warn_rvs=False) for rv in model.observed_RVs}
    total = 0
    for name, logp in (terms | {potential.name: potential for potential in model.potentials}).items():
        by_row = model.named_vars_to_dims[name][0] == "row"
        own = weights if by_row else weights[story.families[0].list_cells(x, present).row]
        total += ((own - 1) * logp.T).sum()
    return total


def _refuse_unwritable(story: Story, x: Any, explicit: bool) -> None:
    if not explicit:
        story.refuse_if_approximate("The summed-out PyMC model")
    cells = x.shape[0] * x.shape[1] if sparse.issparse(x) else 0
    if explicit and any(isinstance(family, Tokens) for family in story.families):
        counts = x.data if sparse.issparse(x) else x
        if (counts != np.round(counts)).any():
            raise ValueError("The explicit model draws each token, so it needs counts that are whole numbers.")
        cells = max(cells, counts.sum() * x.shape[1])
    if cells > MAX_DENSIFIED_CELLS:
        raise ValueError(
            f"The PyMC form of this model would hold {cells:,.0f} cells, and the limit is {MAX_DENSIFIED_CELLS:,}. "
            "Build it on fewer rows or columns. Fitting and predicting do not need it."
        )

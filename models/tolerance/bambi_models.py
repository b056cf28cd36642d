"""The PyMC model inside a Bambi model, with the intercepts that Bambi's `predict` expects.

Bambi centres the predictors, so the intercept that it samples is the level at their means. Only its own `fit` turns
that into the level where they are 0.
"""

from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.model.fgraph import ModelFreeRV, fgraph_from_model, model_from_fgraph
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import graph_inputs

from inlier.models.tolerance.graphs import transformed


def pymc_model_of(bambi: Any) -> pm.Model:
    """Each centred intercept is sampled as `<name>_centered`, and `<name>` follows from it."""
    from bambi.utils import get_aliased_name

    if not bambi.built:
        bambi.build()
    model = bambi.backend.model
    for part in bambi.backend.distributional_components.values():
        if (design := part.design_matrix_without_intercept) is None:
            continue
        name = get_aliased_name(part.component.intercept_term)
        model = transformed(model, partial(_renamed, old=name, new=f"{name}_centered"))
        centred = model[f"{name}_centered"]
        slopes = pt.concatenate(
            [
                model[get_aliased_name(term)].reshape((-1, *centred.shape))
                for term in part.component.common_terms.values()
            ]
        )
        level = centred - pt.tensordot(design.mean(axis=0), slopes, 1)
        pm.Deterministic(name, level, model=model, dims=model.named_vars_to_dims.get(centred.name))
    return model


def has_centred_intercept(model: pm.Model) -> bool:
    """Whether Bambi built it, and centred its predictors. Their means are then lost."""
    if "__obs__" not in model.coords or not any(rv.name.endswith("Intercept") for rv in model.free_RVs):
        return False
    tables = [part.data for part in graph_inputs(model.observed_RVs) if isinstance(part, Constant)]
    designs = [table for table in tables if np.ndim(table) == 2 and table.dtype.kind == "f" and table.any()]
    return any((np.abs(design.mean(axis=0)) <= 1e-6 * design.std(axis=0)).all() for design in designs)


def _renamed(model: pm.Model, old: str, new: str) -> pm.Model:
    fgraph, copies = fgraph_from_model(model)
    variable = copies[model[old]]
    (rv, value), op = variable.owner.inputs, variable.owner.op
    rv.name, value.name = new, value.name.replace(old, new, 1)
    fgraph.replace(variable, ModelFreeRV(new, op.dims, op.transform)(rv, value))
    return model_from_fgraph(fgraph, mutate_fgraph=True)

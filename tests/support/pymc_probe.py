"""Evaluate a PyMC model at parameter values, with no compiler."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import Mode

from inlier.models.distributions.graph import without_compiler
from inlier.models.distributions.numpy_linker import NumPyLinker

# Next to no rewriting, which on tiny data takes far longer than it saves.
AS_WRITTEN = Mode(NumPyLinker(allow_gc=True, use_cloop=False, c_thunks=False), "minimum_compile").including(
    "inline_ofg_expansion"
)


def quick_function(inputs, outputs):
    with without_compiler():
        return pytensor.function(inputs, outputs, mode=AS_WRITTEN, on_unused_input="ignore")


def draw(variables, draws):
    with without_compiler():
        return pm.draw(variables, draws=draws, random_seed=0, mode=AS_WRITTEN)


def unconstrained(model, params):
    """The values of the model's continuous value variables."""
    point = {}
    for rv in model.free_RVs:
        if rv.name in params:
            value, transform = pt.as_tensor(np.asarray(params[rv.name], float)), model.rvs_to_transforms[rv]
            point[model.rvs_to_values[rv].name] = (
                value if transform is None else transform.forward(value, *rv.owner.inputs)
            )
    return dict(zip(point, quick_function([], list(point.values()))(), strict=True))


def at_values(model, outputs):
    function = quick_function(model.value_vars, outputs)
    return lambda point: function(*(point[variable.name] for variable in model.value_vars))


def map_values(estimator):
    return {name: variable.values[0, 0] for name, variable in estimator.idata_["posterior"].data_vars.items()}

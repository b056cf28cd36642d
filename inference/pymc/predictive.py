"""The posterior predictive of anyone's model, for many draws in each call where its distributions allow that."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pymc.sampling.forward import observed_dependent_deterministics
from pytensor.compile.builders import OpFromGraph
from pytensor.graph.traversal import ancestors, toposort
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.random.type import RandomType

from inlier.inference.pymc.labels import labelled
from inlier.inference.pymc.probabilities import CHUNK_VALUES, draws_of
from inlier.models.aliases import Tensor
from inlier.models.distributions.batching import batched
from inlier.models.distributions.graph import QUICK_MODE, quick_function, without_compiler

_SCALAR_DISTRIBUTIONS = ("pymc.distributions.continuous", "pymc.distributions.discrete")


def posterior_predictive(model: pm.Model, idata: xr.DataTree, rng: np.random.Generator) -> xr.Dataset:
    """What `pm.sample_posterior_predictive` gives. That takes one draw at a time, but takes any model."""
    if not model.potentials:  # PyMC warns that it ignores them.
        with suppress(Exception):
            return _in_batches(model, idata["posterior"].to_dataset(), rng)
    logger = logging.getLogger("pymc.sampling.forward")
    level = logger.level
    logger.setLevel(logging.WARNING)  # Its "Sampling: [y]" would read as if the fit had begun again.
    try:
        with without_compiler():
            drawn = pm.sample_posterior_predictive(
                idata, model=model, random_seed=rng, progressbar=False, compile_kwargs={"mode": QUICK_MODE}
            )
    finally:
        logger.setLevel(level)
    return drawn["posterior_predictive"].to_dataset()


def _in_batches(model: pm.Model, posterior: xr.Dataset, rng: np.random.Generator) -> xr.Dataset:
    wanted = [*model.observed_RVs, *observed_dependent_deterministics(model)]
    inputs = {rv: rv.type() for rv in model.free_RVs}
    outputs = _written_out(wanted, inputs)
    if not all(_takes_batches(part.owner.op) for part in ancestors(outputs) if part.owner and _is_random(part.owner)):
        raise NotImplementedError
    stacks = {one: pt.tensor(dtype=one.dtype, shape=(None, *one.type.shape)) for one in inputs.values()}
    seed = int(rng.integers(2**31))
    draw = quick_function(list(stacks.values()), batched(outputs, stacks, redraw=True), random_seed=seed)
    values, shape = [draws_of(rv, posterior) for rv in inputs], (posterior.sizes["chain"], posterior.sizes["draw"])

    chunks = [draw(*(one[:1] for one in values))]
    length = max(CHUNK_VALUES // sum(one.size for one in chunks[0]), 1)
    chunks += [draw(*(one[start : start + length] for one in values)) for start in range(1, len(values[0]), length)]
    drawn = {
        rv.name: np.concatenate(parts).reshape(shape + parts[0].shape[1:])
        for rv, parts in zip(wanted, zip(*chunks, strict=True), strict=True)
    }
    return labelled(model, drawn).assign_coords(chain=posterior["chain"], draw=posterior["draw"])


def _written_out(outputs: Sequence[Tensor], given: dict[Any, Any]) -> list[Tensor]:
    """With `given` put in, and each random variable that is made of others replaced by its recipe."""
    new = dict(given)
    for node in toposort(outputs, blockers=given):
        inputs = [new.get(old, old) for old in node.inputs]
        if isinstance(node.op, OpFromGraph) and _is_random(node):
            made = _written_out(node.op.fgraph.bind(inputs), {one: one for one in inputs})
        else:
            made = node.clone_with_new_inputs(inputs, strict=False).outputs
        new.update({old: one for old, one in zip(node.outputs, made, strict=True) if old not in given})
    return [new.get(output, output) for output in outputs]


def _is_random(node: Any) -> bool:
    return any(isinstance(part.type, RandomType) for part in node.inputs)


def _takes_batches(op: Any) -> bool:
    """Someone's own `random` function may expect one set of parameters."""
    home = type(op).__module__
    return isinstance(op, RandomVariable) and (
        home == "pytensor.tensor.random.basic" or (home in _SCALAR_DISTRIBUTIONS and not any(op.ndims_params))
    )

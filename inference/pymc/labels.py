"""Name the axes of arrays as a PyMC model does."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from arviz_base import dict_to_dataset
from pymc.backends.arviz import coords_and_dims_for_inferencedata

from inlier.models.aliases import Array
from inlier.models.distributions.groups import dim_indexed_by, group_dim
from inlier.models.tolerance.coins import contaminations_of


def labelled(
    model: pm.Model, arrays: Mapping[str, Array], *, sampled: bool = True, by_coin: bool = False
) -> xr.Dataset:
    """A value for each entry has the leading axes of its variable. `by_coin`, a grouped one has its groups'."""
    coords, dims = coords_and_dims_for_inferencedata(model)
    sample_dims = ["chain", "draw"] if sampled else []
    dims = {name: dims.get(name, [])[: np.ndim(array) - len(sample_dims)] for name, array in arrays.items()}
    for found in contaminations_of(model) if by_coin else []:
        for name in {found.name, found.variable.rv.name} & arrays.keys() if found.groups is not None else ():
            own = group_dim(found.name)
            dim = own if own in coords else dim_indexed_by(model, found.groups) or own
            length = arrays[name].shape[-1]
            dims[name] = [dim if len(coords.get(dim, ())) == length else own]
            coords[own] = _labels_of_groups(coords.get(dim), length)
    # An axis of another length than its dim, as in Bambi's ordinal models, goes without the name.
    options = {"sample_dims": sample_dims, "inference_library": pm, "skip_event_dims": True}
    return dict_to_dataset(dict(arrays), coords=coords, dims=dims, **options)


def _labels_of_groups(known: Any, length: int) -> Array:
    if known is None:
        return np.arange(length)
    new = [f"new group {place}" for place in range(len(known), length)]
    return np.array([*map(str, known), *new]) if new else np.asarray(known)[:length]

"""A rate's posterior in a few numbers, so that outlier probabilities can carry it without the draws."""

from typing import Any

import numpy as np
import xarray as xr

RATE_LEVELS = np.linspace(0, 1, 101).round(2)


def quantiles_of(draws: xr.DataArray) -> dict[str, Any]:
    """As attributes that netCDF can store. A rate with two or more axes of its own gets none."""
    sample_dims = [dim for dim in draws.dims if dim in ("chain", "draw", "sample")]
    own = [dim for dim in draws.dims if dim not in sample_dims]
    if len(own) > 1:
        return {}
    quantiles = {"rate_quantiles": np.ravel(draws.quantile(RATE_LEVELS, sample_dims).transpose(*own, ...))}
    return quantiles | ({"rate_sources": [str(label) for label in draws[own[0]].values]} if own else {})

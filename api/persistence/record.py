"""All that a fitted estimator holds beside its DataTree, as plain arrays, and the way back.

Whatever a heuristic chose is written down and never chosen again, so changing a default changes no saved fit.
Renaming or dropping anything that is written here, a field of `Schema` included, needs a new format version.
"""

import json
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

import inlier
from inlier.estimators.base import Estimator
from inlier.models.priors import Beta, Dirichlet, Gamma, Normal, Prior, Wishart
from inlier.models.priors.column_summary import ColumnSummary
from inlier.persistence.json_forms import pack, unpack
from inlier.tables.schema import Column, Schema
from inlier.tables.training import Training

_SPARSE_PARTS = ("data", "indices", "indptr")
_HYPERPARAMETERS: dict[type[Prior], tuple[str, ...]] = {
    Normal: ("mean", "sd"),
    Beta: ("a", "b"),
    Dirichlet: ("concentration",),
    Gamma: ("a", "rate", "ceiling"),
    Wishart: ("dof", "scatter", "floor"),
}


def record(estimator: Estimator) -> xr.Dataset:
    training = estimator._training
    # A user's subclass comes back as the estimator that it extends.
    kind = next(kind for kind in type(estimator).__mro__ if kind.__module__.startswith("inlier."))
    arguments = {field.name for field in fields(kind)}
    header = {
        "estimator": kind.__name__,
        "params": pack({name: value for name, value in estimator._fitted_params.items() if name in arguments}),
        "schema": {key: value for key, value in asdict(training.schema).items() if key != "kept"},
        "index": pack(training.index),
        "columns": pack(training.columns),
        "defaults": pack(training.defaults),
        "priors": {
            name: {key: pack(getattr(prior, key)) for key in _HYPERPARAMETERS[type(prior)]}
            for name, prior in estimator._story.priors.items()
        },
    }
    x = training.x
    arrays = {f"summary_{key}": value for key, value in asdict(training.summary).items()}
    arrays |= {f"x_{part}": getattr(x, part) for part in _SPARSE_PARTS} if sparse.issparse(x) else {"x": x}
    arrays |= {} if training.y is None else {"y": training.y}
    # The cells' blame is as large as the table, and is computed when read.
    arrays |= {f"blame_{key}": value for key, value in estimator._blame.items() if key != "cells"}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    return xr.Dataset({key: ([f"{key}_{axis}" for axis in range(v.ndim)], v) for key, v in arrays.items()})


def rebuild(recorded: xr.Dataset, idata: xr.DataTree) -> Estimator:
    arrays = {str(key): variable.values for key, variable in recorded.data_vars.items()}
    header = json.loads(arrays["header"].tobytes())
    kind = getattr(inlier, header["estimator"])
    if not (isinstance(kind, type) and issubclass(kind, Estimator)):
        raise ValueError(f"{header['estimator']} is not an estimator")
    estimator = kind(**unpack(header["params"]))
    training = _training(header, arrays)
    problem = estimator._pose(training)
    for name, prior in problem.judge.priors.items():
        for key in _HYPERPARAMETERS[type(prior)]:
            setattr(prior, key, unpack(header["priors"][name][key]))
    for name, prior in problem.story.priors.items():
        if idata["posterior"][name].shape[2:] != prior.shape:
            raise ValueError(f"the draws of {name} have the wrong shape")
    blame = {key.removeprefix("blame_"): value for key, value in arrays.items() if key.startswith("blame_")}
    return estimator._adopt(training, problem, idata, blame)


def _training(header: dict[str, Any], arrays: dict[str, Any]) -> Training:
    schema = Schema(**header["schema"] | {"columns": [Column(**column) for column in header["schema"]["columns"]]})
    summary = ColumnSummary(*(arrays[f"summary_{field.name}"] for field in fields(ColumnSummary)))
    if "x" in arrays:
        x = arrays["x"]
    else:
        shape = len(arrays["x_indptr"]) - 1, len(schema.columns)
        x = sparse.csr_array(tuple(arrays[f"x_{part}"] for part in _SPARSE_PARTS), shape)
        x.check_format(full_check=True)
    return Training(
        schema, summary, x, arrays.get("y"), *(unpack(header[key]) for key in ("index", "columns", "defaults"))
    )

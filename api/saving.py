"""One netCDF file a fit: the groups of its DataTree, and a group `inlier` with what rebuilds the estimator."""

import json
import os
import tempfile
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

import inlier
from inlier import json_forms
from inlier.estimators.base import Estimator, Training
from inlier.inference import judging, results
from inlier.models.column_summary import ColumnSummary
from inlier.schema import Column, Schema

FORMAT_VERSION = 1
_GROUP = "inlier"
_SPARSE_PARTS = ("data", "indices", "indptr")


def save(estimator: Estimator, path: str | os.PathLike[str]) -> None:
    tree = estimator.idata_.copy()
    tree["posterior"] = estimator._posterior
    tree[_GROUP] = _describe(estimator)
    tree.attrs = tree.attrs | {"inlier_format": FORMAT_VERSION}
    target = Path(path)
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {target}: the folder {target.parent} does not exist.")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".inlier-") as folder:
        draft = Path(folder, "fit.nc")
        tree.to_netcdf(draft, engine="h5netcdf")
        draft.replace(target)


def _describe(estimator: Estimator) -> xr.Dataset:
    schema, summary, x, y, index = estimator._training
    name = next(kind.__name__ for kind in type(estimator).__mro__ if kind.__name__ in inlier.__all__)
    header = {
        "estimator": name,
        "params": json_forms.pack(estimator._fitted_params),
        "schema": {key: value for key, value in asdict(schema).items() if key != "kept"},
        "index": json_forms.pack_index(index),
        "input": {
            key: json_forms.pack(getattr(estimator, key, None)) for key in ("n_features_in_", "feature_names_in_")
        },
    }
    arrays = {f"summary_{key}": value for key, value in asdict(summary).items()}
    arrays |= {f"x_{part}": getattr(x, part) for part in _SPARSE_PARTS} if sparse.issparse(x) else {"x": x}
    arrays |= {} if y is None else {"y": y}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    return xr.Dataset({key: ([f"{key}_{axis}" for axis in range(v.ndim)], v) for key, v in arrays.items()})


def load(path: str | os.PathLike[str]) -> Any:
    """Read back an estimator that `save` wrote. The file holds data only: nothing in it is run."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"There is no file {os.fspath(path)}.")
    try:
        tree = xr.load_datatree(path, engine="h5netcdf")
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise ValueError(f"{os.fspath(path)} is not a saved inlier fit, or it is truncated or damaged.") from error
    version = tree.attrs.pop("inlier_format", None)
    if not isinstance(version, int | np.integer):
        raise ValueError(f"{os.fspath(path)} is a netCDF file, but not a fit saved by inlier.")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{os.fspath(path)} has format version {version}, from a newer inlier; this one reads up to "
            f"{FORMAT_VERSION}. Upgrade pymc-inlier."
        )
    try:
        return _rebuild(tree)
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise ValueError(f"{os.fspath(path)} is a damaged inlier fit ({error!r}).") from error


def _rebuild(tree: xr.DataTree) -> Estimator:
    arrays = {str(key): variable.values for key, variable in tree[_GROUP].data_vars.items()}
    del tree[_GROUP]
    header = json.loads(arrays["header"].tobytes())
    kind = getattr(inlier, header["estimator"])
    if not (isinstance(kind, type) and issubclass(kind, Estimator)):
        raise ValueError(f"{header['estimator']} is not an estimator")
    estimator = kind(**json_forms.unpack(header["params"]))
    schema = Schema(**header["schema"] | {"columns": [Column(**column) for column in header["schema"]["columns"]]})
    summary = ColumnSummary(*(arrays[f"summary_{field.name}"] for field in fields(ColumnSummary)))
    if "x" in arrays:
        x = arrays["x"]
    else:
        shape = len(arrays["x_indptr"]) - 1, len(schema.columns)
        x = sparse.csr_array(tuple(arrays[f"x_{part}"] for part in _SPARSE_PARTS), shape)
        x.check_format(full_check=True)
    training = Training(schema, summary, x, arrays.get("y"), json_forms.unpack_index(header["index"]))
    for key, value in header["input"].items():
        if value is not None:
            setattr(estimator, key, json_forms.unpack(value))
    problem = estimator._pose(training)
    blame = results.blame(problem, judging.each_draw(problem.story, tree["posterior"]))
    return estimator._adopt(training, problem, tree, blame)

"""One netCDF file a fit: the groups of its DataTree, and a group `inlier` with what rebuilds the estimator."""

import os
import tempfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr

from inlier.estimators.base import Estimator
from inlier.persistence.record import rebuild, record

FORMAT_VERSION = 1
_VERSION_ATTRIBUTE = "inlier_format"
_GROUP = "inlier"


def save(estimator: Estimator, path: str | os.PathLike[str]) -> None:
    target = Path(path).resolve()  # So that a link is written through, and not replaced.
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {os.fspath(path)}: the folder {target.parent} does not exist.")
    if target.is_dir():
        raise IsADirectoryError(f"Cannot save to {os.fspath(path)}: it is a folder.")
    tree = estimator.idata_.copy()
    tree["posterior"] = estimator._posterior
    tree[_GROUP] = record(estimator)
    tree.attrs = tree.attrs | {_VERSION_ATTRIBUTE: FORMAT_VERSION}
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".inlier-") as folder:
        draft = Path(folder, "fit.nc")
        tree.to_netcdf(draft, engine="h5netcdf")
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(target)


def load(path: str | os.PathLike[str]) -> Any:
    """Read back an estimator that `save` wrote. The file holds data only: nothing in it is run."""
    name = os.fspath(path)
    _check_version(name)
    try:
        tree = xr.load_datatree(name, engine="h5netcdf")
        recorded = tree[_GROUP].to_dataset()
        del tree[_GROUP], tree.attrs[_VERSION_ATTRIBUTE]
        return rebuild(recorded, tree)
    except (OSError, RuntimeError, LookupError, TypeError, ValueError, AttributeError) as error:
        raise ValueError(f"{name} is a damaged inlier fit ({error!r}).") from error


def _check_version(name: str) -> None:
    """Reads one attribute, since a foreign file may be huge and a newer one laid out in any way."""
    if not Path(name).is_file():
        raise FileNotFoundError(f"There is no file {name}.")
    try:
        with h5py.File(name) as file:
            version = np.ravel(file.attrs.get(_VERSION_ATTRIBUTE, []))
    except PermissionError:
        raise
    except (OSError, RuntimeError, KeyError) as error:
        raise ValueError(f"{name} is not a saved inlier fit, or it is truncated or damaged.") from error
    if version.shape != (1,) or version.dtype.kind not in "iu":
        raise ValueError(f"{name} is a netCDF or HDF5 file, but not a fit saved by inlier.")
    if version[0] > FORMAT_VERSION:
        raise ValueError(
            f"{name} has format version {version[0]}, from a newer inlier; this one reads up to "
            f"{FORMAT_VERSION}. Upgrade pymc-inlier."
        )

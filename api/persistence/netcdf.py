"""One netCDF file a fit: the groups of its DataTree, and a group `inlier` with what rebuilds the estimator."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
import xarray as xr

from inlier.persistence.json_forms import pack, unpack
from inlier.persistence.record import FORMAT_VERSION, Record, refuse_newer
from inlier.whole_files import staged

_VERSION_ATTRIBUTE = "inlier_format"
_OTHER_ATTRIBUTES = "inlier_attributes"
_GROUP = "inlier"


def write_fit(estimator: str, record: Record, path: str | os.PathLike[str]) -> None:
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {os.fspath(path)}: the folder {target.parent} does not exist.")
    if target.is_dir():
        raise IsADirectoryError(f"Cannot save to {os.fspath(path)}: it is a folder.")
    tree, header = record.idata.copy(), {"estimator": estimator} | {key: pack(v) for key, v in record.values.items()}
    arrays = record.arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
    tree[_GROUP] = xr.Dataset({key: ([f"{key}_{axis}" for axis in range(v.ndim)], v) for key, v in arrays.items()})
    tree.attrs = tree.attrs | {_VERSION_ATTRIBUTE: FORMAT_VERSION}
    for holder in _holders_of_attributes(tree):
        holder.attrs = _for_netcdf(holder.attrs)
    # In memory first: HDF5 crashes the process when a write of its own fails, as on a full disk.
    # As bytes: Python 3.12 can crash when it collects a view that an error has kept alive.
    content = bytes(tree.to_netcdf(engine="h5netcdf"))
    with staged([Path(path)]) as (draft,):
        draft.write_bytes(content)


class SavedFit(NamedTuple):
    version: int
    header: dict[str, Any]
    """The estimator's name and the record's values, in JSON's types."""
    arrays: dict[str, Any]
    idata: xr.DataTree


def read_fit(name: str) -> SavedFit:
    version = _read_version(name)
    with reporting_damage(name):
        tree = xr.load_datatree(name, engine="h5netcdf")
        arrays = {str(key): variable.values for key, variable in tree[_GROUP].data_vars.items()}
        del tree[_GROUP], tree.attrs[_VERSION_ATTRIBUTE]
        for holder in _holders_of_attributes(tree):
            holder.attrs.update(unpack(json.loads(holder.attrs.pop(_OTHER_ATTRIBUTES, "[]"))))
        return SavedFit(version, json.loads(arrays.pop("header").tobytes()), arrays, tree)


@contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, LookupError, TypeError, ValueError, AttributeError) as error:
        raise ValueError(f"{name} is a damaged inlier fit ({error!r}).") from error


def _holders_of_attributes(tree: xr.DataTree) -> Iterator[Any]:
    for node in tree.subtree:
        yield node
        yield from node.variables.values()


def _for_netcdf(attributes: dict[Any, Any]) -> dict[Any, Any]:
    """Text and numbers stay as they are, for any reader. All else, such as True or None, goes into one JSON text."""
    native = {
        key: value
        for key, value in attributes.items()
        if isinstance(key, str)
        and isinstance(value, str | int | float | np.number | np.ndarray)
        and np.ndim(value) < 2
        and (isinstance(value, str) or np.asarray(value).dtype.kind in "iuf")
    }
    others = {key: value for key, value in attributes.items() if key not in native}
    return native | ({_OTHER_ATTRIBUTES: json.dumps(pack(others))} if others else {})


def _read_version(name: str) -> int:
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
    refuse_newer(version[0], name)
    return int(version[0])

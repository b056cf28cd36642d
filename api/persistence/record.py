"""All that a fitted estimator holds, as plain values and arrays, and the way back.

Whatever a heuristic chose is written down and never chosen again, so changing a default changes no saved fit.
Renaming or dropping anything that is written here, a field of `Schema` included, needs a new format version.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

from inlier.models.aliases import Array
from inlier.models.priors.column_summary import ColumnSummary
from inlier.tables.schema import Column, Schema
from inlier.tables.training import Training

FORMAT_VERSION = 3

_SPARSE_PARTS = ("data", "indices", "indptr")
_RESPONSIBILITY = "blame_"
_DEFAULT = "default_"
_HYPERPARAMETERS = {
    "Normal": ("mean", "sd"),
    "Beta": ("a", "b"),
    "Dirichlet": ("concentration",),
    "Gamma": ("a", "rate", "ceiling"),
    "ExcessDof": ("a", "rate"),
    "Wishart": ("dof", "scatter", "floor"),
}


@dataclass(frozen=True)
class Record:
    estimator: str
    """The public name of its class."""
    arguments: dict[str, Any]
    """As they were when it was fitted."""
    training: Training
    hyperparameters: dict[str, dict[str, Any]]
    posterior: xr.Dataset
    responsibilities: Mapping[str, Any]

    def parts(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """A header and named arrays, with no class of inlier's in them. The posterior is kept beside these."""
        training, x = self.training, self.training.x
        header = {
            "estimator": self.estimator,
            "params": self.arguments,
            "schema": {key: value for key, value in asdict(training.schema).items() if key != "kept"},
            "index": training.index,
            "columns": training.columns,
            "defaults": {name: {} if isinstance(v, dict) else v for name, v in training.defaults.items()},
            "priors": self.hyperparameters,
        }
        arrays = {f"summary_{key}": value for key, value in asdict(training.summary).items()}
        arrays |= {f"x_{part}": getattr(x, part) for part in _SPARSE_PARTS} if sparse.issparse(x) else {"x": x}
        arrays |= {} if training.y is None else {"y": training.y}
        for name, group in training.defaults.items():
            if isinstance(group, dict):  # These can be as large as the table, too large for the header.
                arrays |= {f"{_DEFAULT}{name}.{key}": np.asarray(value) for key, value in group.items()}
        # The cells' are as large as the table, and are computed when read.
        arrays |= {_RESPONSIBILITY + key: value for key, value in self.responsibilities.items() if key != "cells"}
        return header, arrays

    @classmethod
    def from_parts(
        cls, version: int, header: dict[str, Any], arrays: dict[str, Any], posterior: xr.Dataset
    ) -> "Record":
        listed = {key: header["schema"].get(key) for key in ("columns", "inputs")}
        schema = Schema(**header["schema"] | {key: v and [Column(**one) for one in v] for key, v in listed.items()})
        defaults: dict[str, Any] = {
            name: {} if isinstance(value, dict) else value for name, value in header["defaults"].items()
        }
        for key in filter(lambda key: key.startswith(_DEFAULT), arrays):
            group, _, name = key.removeprefix(_DEFAULT).partition(".")
            defaults[group][name] = arrays[key]
        if version < 3:
            defaults["stray_shares"] = None
        arguments = header["params"] | ({"strict": True} if version == 1 else {})
        summary = ColumnSummary(*(arrays[f"summary_{field.name}"] for field in fields(ColumnSummary)))
        if "x" in arrays:
            x = arrays["x"]
        else:
            shape = len(arrays["x_indptr"]) - 1, len(schema.columns)
            x = sparse.csr_array(tuple(arrays[f"x_{part}"] for part in _SPARSE_PARTS), shape)
            x.check_format(full_check=True)
        training = Training(schema, summary, x, arrays.get("y"), header["index"], header["columns"], defaults)
        kept = {key.removeprefix(_RESPONSIBILITY): v for key, v in arrays.items() if key.startswith(_RESPONSIBILITY)}
        return cls(header["estimator"], arguments, training, header["priors"], posterior, kept)


def hyperparameters_of(priors: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    return {name: {key: getattr(prior, key) for key in _keys(prior)} for name, prior in priors.items()}


def restore_hyperparameters(priors: Mapping[str, Any], saved: dict[str, dict[str, Any]]) -> None:
    for name, prior in priors.items():
        for key in _keys(prior):
            setattr(prior, key, saved[name][key])


def refuse_newer(version: int, what: str) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{what} has format version {version}, from a newer inlier; this one reads up to "
            f"{FORMAT_VERSION}. Upgrade pymc-inlier."
        )


def _keys(prior: Any) -> tuple[str, ...]:
    return _HYPERPARAMETERS[type(prior).__name__]

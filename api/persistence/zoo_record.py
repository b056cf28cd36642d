"""What a model of the zoo puts in its record: the table, the probabilities of its entries, and the priors' numbers."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np
from scipy import sparse

from inlier.models.priors.column_summary import ColumnSummary
from inlier.persistence.record import Record
from inlier.tables.defaults import Defaults
from inlier.tables.schema import Column, Schema
from inlier.tables.training import Training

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


def zoo_record(training: Training, priors: Mapping[str, Any], responsibilities: Mapping[str, Any]) -> Record:
    defaults = training.defaults.to_plain()
    values = {
        "schema": {key: value for key, value in asdict(training.schema).items() if key != "kept"},
        "index": training.index,
        "columns": training.columns,
        "defaults": {name: {} if isinstance(v, dict) else v for name, v in defaults.items()},
        "priors": hyperparameters_of(priors),
    }
    arrays = table_arrays(training.x, training.y, asdict(training.summary), responsibilities)
    for name, group in defaults.items():
        if isinstance(group, dict):  # These can be as large as the table, too large for JSON.
            arrays |= {f"{_DEFAULT}{name}.{key}": np.asarray(value) for key, value in group.items()}
    return Record(values, arrays)


def table_arrays(x: Any, y: Any, summary: Mapping[str, Any], responsibilities: Mapping[str, Any]) -> dict[str, Any]:
    arrays = {f"summary_{key}": value for key, value in summary.items()}
    arrays |= {f"x_{part}": getattr(x, part) for part in _SPARSE_PARTS} if sparse.issparse(x) else {"x": x}
    arrays |= {} if y is None else {"y": y}
    # The cells' are as large as the table, and are computed when read.
    return arrays | {_RESPONSIBILITY + key: value for key, value in responsibilities.items() if key != "cells"}


def training_of(record: Record) -> Training:
    values, arrays = record.values, record.arrays
    listed = {key: values["schema"].get(key) for key in ("columns", "inputs")}
    schema = Schema(**values["schema"] | {key: v and [Column(**one) for one in v] for key, v in listed.items()})
    defaults: dict[str, Any] = {
        name: {} if isinstance(value, dict) else value for name, value in values["defaults"].items()
    }
    for key, array in _under(_DEFAULT, arrays).items():
        group, _, name = key.partition(".")
        defaults[group][name] = array
    summary = ColumnSummary(*(arrays[f"summary_{field.name}"] for field in fields(ColumnSummary)))
    if "x" in arrays:
        x = arrays["x"]
    else:
        shape = len(arrays["x_indptr"]) - 1, len(schema.columns)
        x = sparse.csr_array(tuple(arrays[f"x_{part}"] for part in _SPARSE_PARTS), shape)
        x.check_format(full_check=True)
    return Training(
        schema, summary, x, arrays.get("y"), values["index"], values["columns"], Defaults.from_plain(defaults)
    )


def responsibilities_of(record: Record) -> dict[str, Any]:
    return _under(_RESPONSIBILITY, record.arrays)


def hyperparameters_of(priors: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    return {name: {key: getattr(prior, key) for key in _keys(prior)} for name, prior in priors.items()}


def restore_hyperparameters(priors: Mapping[str, Any], record: Record) -> None:
    for name, prior in priors.items():
        for key in _keys(prior):
            setattr(prior, key, record.values["priors"][name][key])


def _keys(prior: Any) -> tuple[str, ...]:
    return _HYPERPARAMETERS[type(prior).__name__]


def _under(prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}

"""A fitted `Regression` in a file: its arguments, its columns and its priors, as JSON.

A formula and a prior both name code. On the way back, the first may name only the functions that `Formula` lists, and
the second only PyMC's distributions.
"""

import os
from typing import Any

import bambi as bmb
import numpy as np
import pandas as pd
import pymc as pm

from inlier.models.regression.formula import Formula
from inlier.persistence.formula_0_2 import formula_of_0_2
from inlier.persistence.json_forms import pack, unpack
from inlier.persistence.netcdf import SavedFit, write_tree

_ORDERED = "ordered"


def write_regression(fit: Any, path: str | os.PathLike[str]) -> None:
    """`fit` is a `FormulaFit`."""
    header = {
        "estimator": "Regression",
        "params": pack(fit.arguments | {"priors": None}),
        "given_priors": _pack_prior(fit.arguments["priors"]),
        # Under another key than release 0.2.0's, which would misread the formula of a newer fit.
        "priors" if fit.is_from_0_2 else "all_priors": _pack_prior(fit.priors),
        "on_basis": fit.on_basis,
        "index": pack(fit.table.index),
        "table": {name: pack(pd.Index(column)) for name, column in fit.table.items()},
        "skips_strays": fit.skips_strays,
    }
    write_tree(fit.idata, header, {} if fit.proba is None else {"proba": fit.proba}, path)


def read_regression(saved: SavedFit) -> tuple[Any, ...]:
    """The fields of a `FormulaFit`."""
    header = saved.header
    arguments = unpack(header["params"]) | {"priors": _unpack_prior(header["given_priors"])}
    is_from_0_2 = "priors" in header
    (formula_of_0_2 if is_from_0_2 else Formula.parse)(arguments["formula"])
    table = pd.DataFrame({name: unpack(column) for name, column in header["table"].items()})
    table, proba = table.set_axis(unpack(header["index"])), saved.arrays.get("proba")
    priors, on_basis = _unpack_prior(header["priors" if is_from_0_2 else "all_priors"]), header.get("on_basis", [])
    return arguments, table, priors, saved.idata, proba, header["skips_strays"], on_basis, is_from_0_2


def _pack_prior(prior: Any) -> Any:
    """Also a dict of priors, and each argument of one."""
    if isinstance(prior, bmb.Prior) and prior.dist is None:
        return {"prior": prior.name, "noncentered": prior.noncentered, "arguments": _pack_prior(prior.args)}
    if isinstance(prior, dict):
        return {"named": {name: _pack_prior(one) for name, one in prior.items()}}
    if isinstance(prior, pm.distributions.transforms.Ordered) and prior.ascending and not prior.positive:
        return _ORDERED
    if prior is None or np.asarray(prior).dtype.kind in "iuf":
        return np.asarray(prior).tolist()
    raise ValueError(f"A saved fit holds no code, so its priors must be PyMC's distributions on numbers; not {prior}.")


def _unpack_prior(form: Any) -> Any:
    match form:
        case {"prior": str(name), "noncentered": noncentered, "arguments": arguments}:
            kind = getattr(pm, name, None)
            if not (isinstance(kind, type) and issubclass(kind, pm.Distribution)):
                raise ValueError(f"{name} is not a distribution")
            return bmb.Prior(name, noncentered=noncentered, **_unpack_prior(arguments))
        case {"named": named}:
            return {name: _unpack_prior(one) for name, one in named.items()}
        case list():
            return np.array(form, dtype=float)
        case None | int() | float():
            return form
    if form != _ORDERED:
        raise ValueError(f"{form!r} is no argument of a prior")
    return pm.distributions.transforms.ordered

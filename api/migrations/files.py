"""The record in a saved file of any format."""

from typing import Any

import pandas as pd

from inlier.migrations.pickles import upgraded_zoo_arrays, upgraded_zoo_values
from inlier.persistence.json_forms import unpack
from inlier.persistence.netcdf import SavedFit
from inlier.persistence.record import Record


def record_in(saved: SavedFit) -> Record:
    version, header = saved.version, dict(saved.header)
    estimator = header.pop("estimator")
    if version < 3 and estimator == "Regression":
        return Record(_regression_values(header), saved.arrays, saved.idata)
    values = {key: unpack(form) for key, form in header.items()}
    if version < 3 and estimator != "Crowd":
        priors = {name: {key: unpack(v) for key, v in own.items()} for name, own in header["priors"].items()}
        values = upgraded_zoo_values(version, values | {"priors": priors})
        return Record(values, upgraded_zoo_arrays(saved.arrays), saved.idata)
    return Record(values, saved.arrays, saved.idata)


def _regression_values(header: dict[str, Any]) -> dict[str, Any]:
    from inlier.persistence.prior_forms import unpack_prior

    table = pd.DataFrame({name: unpack(column) for name, column in header["table"].items()})
    return {
        "params": unpack(header["params"]) | {"priors": unpack_prior(header["given_priors"]), "strict": True},
        "table": table.set_axis(unpack(header["index"])),
        "priors": unpack_prior(header["priors"]),
        "skips_strays": header["skips_strays"],
        "on_basis": [],
        "dialect": "formulae",
        "judges": [],
    }

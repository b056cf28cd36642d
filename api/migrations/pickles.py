"""The record in a pickle of release 0.1.0 or 0.2.0. Of the internal objects that they hold, only the data are read."""

from typing import Any

import pandas as pd

from inlier.migrations.findings import was_exact
from inlier.persistence.record import Record

type State = dict[str, Any]


def take_old_record(state: State) -> Record | None:
    """Whatever is read is taken out of `state`. An unfitted estimator has no record."""
    state.pop("converged_", None)
    if "idata_" in state:
        state["_idata"] = state.pop("idata_")
    readers = {
        "_problem": _zoo_of_0_1,
        "inlier_record": _zoo_of_0_2,
        "_fit": _regression,
        "_record": _crowd,
        "_evidence": _audit,
        "_outcome": _check,
    }
    return next((read(state) for key, read in readers.items() if key in state), None)


def upgraded_zoo_values(version: int, values: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had only strict fits, and until format 3 stray words were drawn by the class weights."""
    arguments = values["params"] | {"strict": True} if version == 1 else values["params"]
    return values | {"params": arguments, "defaults": values["defaults"] | {"stray_shares": None}}


def upgraded_zoo_arrays(arrays: dict[str, Any]) -> dict[str, Any]:
    """Format 2 had another name for the weight of a regression's prior on its scale."""
    return {key.replace("pilot.imagined_share", "pilot.prior_rows_per_row"): array for key, array in arrays.items()}


def _zoo_of_0_1(state: State) -> Record:
    from inlier.persistence.zoo_record import hyperparameters_of, table_arrays

    for name in "_sites", "_judging_draws", "_bandwidth":
        state.pop(name, None)
    state.setdefault("strict", True)  # So that a refit is strict too.
    training = state.pop("_training")
    schema = {key: value for key, value in vars(training.schema).items() if key != "kept"}
    values = {
        "params": state.pop("_fitted_params"),
        "schema": schema | {"columns": [vars(column) for column in schema["columns"]]},
        "index": training.index,
        "columns": training.columns,
        "defaults": training.defaults | ({"centres": state.pop("_centres")} if "_centres" in state else {}),
        "priors": hyperparameters_of(vars(state.pop("_problem").judge)["priors"]),
    }
    arrays = table_arrays(training.x, training.y, vars(training.summary), state.pop("_blame"))
    return Record(upgraded_zoo_values(1, values), arrays, _as_tree(state.pop("_posterior")))


def _zoo_of_0_2(state: State) -> Record:
    version, values, arrays, posterior = state.pop("inlier_record")
    return Record(upgraded_zoo_values(version, values), upgraded_zoo_arrays(arrays), _as_tree(posterior))


def _as_tree(posterior: Any) -> Any:
    import xarray as xr

    return xr.DataTree.from_dict({"posterior": posterior})


def _regression(state: State) -> Record:
    fit = vars(state.pop("_fit"))
    state.update(_idata=fit["idata"], strict=True)
    values = {name: fit[name] for name in ("table", "priors", "skips_strays")}
    values |= {"params": fit["arguments"] | {"strict": True}, "on_basis": [], "dialect": "formulae", "judges": []}
    return Record(values, {} if fit["proba"] is None else {"proba": fit["proba"]}, fit["idata"])


def _crowd(state: State) -> Record:
    old = state.pop("_record")
    ballots, calibration = vars(old.ballots), {"correlation": old.calibration[0], "plain_share": old.calibration[1]}
    values = {"params": old.arguments, "priors": vars(old.priors), "calibration": calibration}
    values |= {name: ballots[name] for name in ("index", "items", "raters", "classes")}
    return Record(values, {name: ballots[name] for name in ("codes", "gold", "item_prior")}, old.idata)


def _audit(state: State) -> Record:
    state.pop("_placed_findings", None)
    old = vars(state.pop("_evidence"))
    values = {name: value for name, value in old.items() if name not in ("findings", "judged_share")}
    values["labels"] = None if old["labels"] is None else vars(old["labels"])
    if (earlier := old.get("earlier")) is not None:
        carried = earlier[1].copy()
        exact = list(map(was_exact, carried["source"], carried["expected"]))
        carried.insert(carried.columns.get_loc("source") + 1, "exact", pd.Series(exact, carried.index, object))
        values["earlier"] = {"decided": earlier[0], "carried": carried}
    if causes := old.get("causes"):  # The findings ask whether there is an expected value.
        values["causes"] = {place: (*cause[:2], was_exact(cause[0], True)) for place, cause in causes.items()}
    if (duplicates := old.get("duplicates")) is not None:
        values["duplicates"] = {"proba": duplicates[0], "first": duplicates[1]}
    if "kinds" not in old:  # Release 0.1.0 judged numbers and categories, and set every ID and text aside.
        kinds = {
            name: "number" if dtype.kind == "f" else "category" for name, dtype in old["cell_expected"].dtypes.items()
        }
        unjudged = [name for name, reason in old["set_aside"].items() if reason.startswith(("an ID", "free text"))]
        values["kinds"] = kinds | dict.fromkeys(unjudged, "identifier")
    return Record(values, {})


def _check(state: State) -> Record:
    outcome = dict(zip(("table", "curves", "left_out"), state.pop("_outcome"), strict=True))
    kind = state.pop("_draw").__name__.removeprefix("plot_")
    return Record({"subject": state.pop("_subject"), "kind": kind, "outcome": outcome}, {})

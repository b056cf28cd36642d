"""A fit's record inside a pickle, beside the estimator's class, present parameters and other attributes."""

from typing import Any

from inlier.persistence.record import FORMAT_VERSION, Record, hyperparameters_of, refuse_newer

_KEY = "inlier_record"
_INTERNALS_OF_FIRST_RELEASE = ("_sites", "_judging_draws", "_bandwidth")


def with_record(state: dict[str, Any], record: Record) -> dict[str, Any]:
    return state | {_KEY: (FORMAT_VERSION, *record.parts(), record.posterior)}


def split_record(state: dict[str, Any], estimator: str) -> tuple[dict[str, Any], Record | None]:
    """The attributes, and the record if the estimator was fitted."""
    state = dict(state)
    if _KEY in state:
        version, *parts = state.pop(_KEY)
        refuse_newer(version, "This pickle")
        record = Record.from_parts(version, *parts)
    elif "_problem" in state:
        record = _from_first_release(state, estimator)
    else:
        return state, None
    # A fit from before there was a choice was strict, and so is a refit of it.
    return {"strict": record.arguments["strict"]} | state, record


def _from_first_release(state: dict[str, Any], estimator: str) -> Record:
    """Release 0.1.0 pickled its internals. Only their data are read, and they are taken out of `state`."""
    for name in _INTERNALS_OF_FIRST_RELEASE:
        state.pop(name, None)
    training, priors = state.pop("_training"), vars(state.pop("_problem").judge)["priors"]
    if "_centres" in state:
        training.defaults["centres"] = state.pop("_centres")
    posterior, responsibilities = state.pop("_posterior"), state.pop("_blame")
    as_then = Record(
        estimator, state.pop("_fitted_params"), training, hyperparameters_of(priors), posterior, responsibilities
    )
    return Record.from_parts(1, *as_then.parts(), posterior)

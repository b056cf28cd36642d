"""The JSON form of a prior of Bambi's. A prior names code, so on the way back it may name only PyMC's distributions."""

from typing import Any

import bambi as bmb
import numpy as np
import pymc as pm

_ORDERED = "ordered"


def pack_prior(prior: Any) -> Any:
    """Also a dict of priors, and each argument of one."""
    if isinstance(prior, bmb.Prior) and prior.dist is None:
        return {"prior": prior.name, "noncentered": prior.noncentered, "arguments": pack_prior(prior.args)}
    if isinstance(prior, dict):
        return {"named": {name: pack_prior(one) for name, one in prior.items()}}
    if isinstance(prior, pm.distributions.transforms.Ordered) and prior.ascending and not prior.positive:
        return _ORDERED
    if prior is None or np.asarray(prior).dtype.kind in "iuf":
        return np.asarray(prior).tolist()
    raise ValueError(f"A saved fit holds no code, so its priors must be PyMC's distributions on numbers; not {prior}.")


def unpack_prior(form: Any) -> Any:
    match form:
        case {"prior": str(name), "noncentered": noncentered, "arguments": arguments}:
            kind = getattr(pm, name, None)
            if not (isinstance(kind, type) and issubclass(kind, pm.Distribution)):
                raise ValueError(f"{name} is not a distribution")
            return bmb.Prior(name, noncentered=noncentered, **unpack_prior(arguments))
        case {"named": named}:
            return {name: unpack_prior(one) for name, one in named.items()}
        case list():
            return np.array(form, dtype=float)
        case None | int() | float():
            return form
    if form != _ORDERED:
        raise ValueError(f"{form!r} is no argument of a prior")
    return pm.distributions.transforms.ordered

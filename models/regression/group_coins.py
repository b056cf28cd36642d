"""A coin on each group's random effects.

    effects ~ the groups' normal distribution, or with a small chance a wide Student-t

The effects are declared as that Student-t, and a potential turns it into the mixture, with the coins summed out.
"""

from typing import Any

import pymc as pm
import pytensor.tensor as pt

from inlier.models.aliases import Tensor

_DOF, _WIDENING = 2.0, 4.0
_RATE_PRIOR = 1.0, 19.0


def effects_of_groups(name: str, mean: Any, sd: Any, *, has_coin: bool, **shape: Any) -> Tensor:
    if has_coin:
        return pm.StudentT(name, _DOF, mu=mean, sigma=_WIDENING * sd, **shape)
    return pm.Normal(name, mean, sd, **shape)


def flip_coins(grouping: str, standard: list[Tensor]) -> None:
    """`standard` are the effects in sds of their distribution, with the groups on the first axis."""
    z = pt.concatenate([part.reshape((part.shape[0], -1)) for part in standard], axis=1)
    log_ratio = (pm.logp(pm.Normal.dist(), z) - pm.logp(pm.StudentT.dist(_DOF, sigma=_WIDENING), z)).sum(axis=1)
    rate = pm.Beta(f"{grouping}_outlier_rate", *_RATE_PRIOR)
    heads, tails = pt.log1p(-rate) + log_ratio, pt.log(rate)
    pm.Potential(f"{grouping}_coins", pt.logaddexp(heads, tails).sum())
    pm.Deterministic(f"{grouping}_outlier_proba", pt.sigmoid(tails - heads), dims=f"{grouping}__factor_dim")

"""Processes on class labels: from the joint of each row with each true class, to the likelihood of its given label."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from inlier.models.aliases import Array, Params
from inlier.models.log_space import normalise, safe_log
from inlier.models.priors import Dirichlet, Prior
from inlier.models.processes.coin import Coin, Index


class Labels(NamedTuple):
    """The given labels, and where each lies in a flattened (class, row) table."""

    codes: Array
    positions: Array

    @classmethod
    def of(cls, codes: Array) -> "Labels":
        return cls(codes, codes * len(codes) + np.arange(len(codes)))

    def scattered(self, values: Any, classes: int) -> Array:
        table = np.zeros(classes * len(self.codes))
        table[self.positions] = values
        return table.reshape(classes, -1)


class MixedLabels(NamedTuple):
    log_likelihood: Array
    membership: Array
    """P(true class | row, given label), as (class, row)."""
    statistics: dict[str, Any]
    tails: Array | None = None


def trust_labels(joint: Array, labels: Labels | None) -> MixedLabels:
    """No label noise. Rows without labels get their class posterior (eq. 17)."""
    if len(joint) == 1:
        return MixedLabels(joint[0], np.ones(joint.shape), {})
    if labels is None:
        return MixedLabels(*normalise(joint), {})
    return MixedLabels(joint.take(labels.positions), labels.scattered(1.0, len(joint)), {})


@dataclass(frozen=True)
class UniformLabels:
    """An outlying label is drawn uniformly, so one time in C it is the true one all the same (eq. 3, 5-7)."""

    process: Coin | Index
    site = "labels"

    @property
    def priors(self) -> dict[str, Prior]:
        return self.process.priors

    def mix(self, params: Params, joint: Array, labels: Labels, heads_only: bool) -> MixedLabels:
        """`heads_only` is for training where `joint` is p(c|x), which sums to 1 and so learns nothing from tails."""
        classes = len(joint)
        log_total, posterior = (0.0, None) if heads_only else normalise(joint)
        log_q = log_total - np.log(classes)
        mixed = self.process.mix(params, joint.take(labels.positions), log_q)
        membership = labels.scattered(mixed.heads, classes)
        statistics = self.process.statistics(np.array([[len(mixed.heads)]]), mixed.heads[None])
        if posterior is None:
            return MixedLabels(mixed.log_likelihood, membership, statistics)
        tails = self.process.tails(params, log_q, mixed)
        return MixedLabels(mixed.log_likelihood, membership + tails * posterior, statistics, tails)


@dataclass(frozen=True)
class Confusion:
    """The given label is drawn from the true class's row of a confusion matrix."""

    prior: Dirichlet
    site = "labels"

    @property
    def priors(self) -> dict[str, Prior]:
        return {"confusion": self.prior}

    def mix(self, params: Params, joint: Array, labels: Labels, heads_only: bool) -> MixedLabels:
        log_likelihood, membership = normalise(joint + safe_log(params["confusion"]).take(labels.codes, axis=1))
        counts = membership @ labels.scattered(1.0, len(joint)).T
        return MixedLabels(log_likelihood, membership, {"confusion": counts})

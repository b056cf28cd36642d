"""The training pass of logistic regression with a coin on each label, fused and outside log space.

The coin keeps every row's likelihood above e/C, so nothing can underflow, and this takes half the exponentials and
logarithms of the general pass. It is the inner loop of the zoo's most used model.
"""

import numpy as np

from inlier.models.aliases import Params
from inlier.models.batches import Batch
from inlier.models.e_step import Sums
from inlier.models.families.logistic import Logistic
from inlier.models.processes.coin import Coin
from inlier.models.processes.uniform_labels import UniformLabels
from inlier.models.story import Story

_LEAST_RATE = 1e-100
_LARGEST_TOTAL = 1e150


def logistic_coin_sums(story: Story, params: Params, batch: Batch) -> tuple[float, Sums] | None:
    """What `EStep` would give; None for another story, for weighted rows, or at values that need log space."""
    family, labels = story.class_model, story.labels
    if not (isinstance(family, Logistic) and type(labels) is UniformLabels and batch.labels):
        return None
    if batch.weights is not None:
        return None
    if type(coin := labels.process) is not Coin or not (rate := float(coin.value(params))) > _LEAST_RATE:
        return None
    design, weights, given = batch.blocks[0].values, family.weights(params), batch.labels.positions
    odds = np.empty((story.classes, design.shape[1]))
    odds[0] = 1
    np.exp(np.matmul(weights[1:] - weights[0], design, out=odds[1:]), out=odds[1:])
    total = odds.sum(0)
    if not total.max() < _LARGEST_TOTAL:
        return None
    as_heads = odds.take(given)
    as_heads *= 1 - rate
    as_heads /= total
    likelihood = as_heads + rate / story.classes
    heads = np.divide(as_heads, likelihood, out=as_heads)
    odds *= np.divide(heads, total, out=total)
    odds.ravel()[given] -= heads
    kept = heads.sum()
    sums: Sums = {0: (-(odds @ design.T),), coin.name: (len(heads) - kept, kept)}
    return float(np.log(likelihood, out=likelihood).sum()), sums

"""The outlier rate at each site. Where a process has no coin, the share of entries that are outliers stands for it."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from inlier.inference.zoo import averaging
from inlier.inference.zoo.bound_story import BoundStory
from inlier.models.aliases import Array, Params
from inlier.models.data import Data
from inlier.models.story import Story


def site_rates(bound: BoundStory, posterior: Any, responsibilities: Mapping[str, Any]) -> dict[str, Any]:
    story = bound.predictive
    means = {name: posterior[name].values.mean((0, 1)) for coin in story.coins for name in coin.priors}
    rates = {site: process.rate(means, story.families) for site, process in story.processes.items() if process.coins}
    if len(rates) == len(story.processes):
        return rates
    if not bound.x.shape[0]:  # What needs the rows was worked out while they were at hand.
        return {site: responsibilities[f"rate_{site}"].item() for site in story.processes if site not in rates} | rates
    draws = averaging.thinned(averaging.each_draw(bound.story, posterior), bound.x)
    return rates | shares(count_outliers(story, draws, responsibilities, bound.data))


def count_outliers(
    story: Story, draws: list[Params], known: Mapping[str, Any], data: Data
) -> dict[str, tuple[float, float]]:
    """The outliers and the entries at each site without a coin. Both add up over chunks."""

    def outlier_proba(site: str) -> Array:
        return known[site] if site in known else averaging.average(story, draws, data, [site])[site]

    weights = np.ones(len(data)) if data.weights is None else data.weights
    return {
        site: process.count_outliers(partial(_cells_by_row, story, data.x), partial(outlier_proba, site), weights)
        for site, process in story.processes.items()
        if not process.coins
    }


def shares(counts: Mapping[str, tuple[float, float]]) -> dict[str, float]:
    return {site: outliers / entries if entries else 1.0 for site, (outliers, entries) in counts.items()}


def _cells_by_row(story: Story, x: Any) -> Array:
    present = ~np.isnan(x) if isinstance(x, np.ndarray) else np.ones((1, x.shape[1]), bool)
    return np.asarray(sum(np.asarray(family.multiplicity(x, present).sum(1)) for family in story.families))

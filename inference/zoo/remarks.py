"""Remarks on a zoo fit that may mislead. Each is None if there is nothing to say."""

import numpy as np
import xarray as xr

from inlier.inference.verdict import Remark
from inlier.inference.zoo.bound_story import BoundStory
from inlier.models.aliases import Array, Params
from inlier.models.priors import Gamma
from inlier.models.processes.base import RATE_NAMES
from inlier.models.story import Story
from inlier.models.wording import setting

_NOTABLE_RATE = 0.1
_IMPLAUSIBLE_RATES = {"cells": 0.35, "labels": 0.5, "rows": 0.3}
_COLLAPSED_SCALE = 0.1
_EMPTIED_SHARE = 0.2
_LEAST_ROWS_TO_EMPTY = 5


def cautions(bound: BoundStory, idata: xr.DataTree, class_totals: tuple[Array, Array] | None) -> list[Remark | None]:
    """Under label noise, `class_totals` has each class's rows as they were given, and as the fit sees them."""
    story = bound.story
    emptied = on_emptied_class(bound, *class_totals) if class_totals else None
    return [
        on_truncation(story),
        on_spikes(story, idata),
        emptied or on_high_rate(story, idata),
        on_certain_tails(story),
    ]


def on_spikes(story: Story, idata: xr.DataTree) -> Remark | None:
    """A normal can shrink onto a value that many cells share, and then calls all the others outliers."""
    if "cell_rate" not in idata["posterior"]:
        return None
    posterior = idata["posterior"].to_dataset().mean(("chain", "draw"))
    rates = posterior["cell_rate"].to_series()
    suspect = rates >= _IMPLAUSIBLE_RATES["cells"]
    if isinstance(prior := story.priors.get("precision"), Gamma) and prior.shape[-1] == len(rates):
        shrunk = (posterior["precision"].values / prior.unit).max(0) > _COLLAPSED_SCALE**-2
        suspect |= shrunk & (rates >= _NOTABLE_RATE)
    if not suspect.any():
        return None
    worst = rates[suspect].sort_values(ascending=False)
    advice = "Unless it really is that corrupt, it is far from normal: transform it, or bin it into categories."
    if others := ", ".join(f"'{name}'" for name in worst.index[1:6]):
        advice += f" The same goes for {others}{' and more' if len(worst) > 6 else ''}."
    return Remark("high_rate", f"Column '{worst.index[0]}' has a cell rate of {worst.iloc[0]:.0%}.", advice)


def on_high_rate(story: Story, idata: xr.DataTree) -> Remark | None:
    """A model takes whatever does not fit its shape for an error."""
    for site in "labels", "rows":
        name, limit = RATE_NAMES[site], _IMPLAUSIBLE_RATES[site]
        if name in story.priors and (rate := idata["posterior"][name].mean().item()) > limit:
            return Remark(
                "high_rate",
                f"The rate on the {site} is {rate:.0%}.",
                "Unless they really are that bad, the model does not suit these columns: transform them, and compare "
                f"{setting(outliers=None)}.",
            )
    return None


def on_floor(story: Story, params: Params) -> Remark | None:
    if not any(prior.on_floor(params[name]) for name, prior in story.priors.items()):
        return None
    return Remark(
        "boundary",
        "A scale has shrunk to its floor, onto tied or too few rows, and the likelihood would rise further below it.",
        f"That scale is not an estimate: use {setting(prior='weak')}.",
    )


def on_emptied_class(bound: BoundStory, given: Array, kept: Array) -> Remark | None:
    """If only labels can be wrong, a wild row may take a class for itself, and the class's own rows are flagged."""
    story = bound.story
    if not (story.labels and story.families) or story.rows or story.cells:
        return None
    emptied = np.flatnonzero((given >= _LEAST_ROWS_TO_EMPTY) & (kept < _EMPTIED_SHARE * given))
    if not emptied.size:
        return None
    code = emptied[0]
    return Remark(
        "suspect_flags",
        f"Class '{bound.coords['class'][code]}' is given to {given[code]:,.0f} rows, but the fit leaves it about "
        f"{kept[code]:,.0f}. One wild value can do that, and the labels then take the blame.",
        f"Compare {setting(outliers=('labels', 'rows'))}.",
    )


def on_certain_tails(story: Story) -> Remark | None:
    if any(not coin.priors and coin.value({}) == 1 for coin in story.coins):
        return Remark(
            "boundary", "At a rate of exactly 1 every entry is an outlier, so the data say nothing of the good ones."
        )
    return None


def on_truncation(story: Story) -> Remark | None:
    if story.likelihood_is_exact:
        return None
    return Remark("approximate", "The sum over the cells' coins is approximate at this many columns.")

"""Say when a table has two plausible readings: modes that disagree about which entries are the outliers."""

import numpy as np

from inlier.inference.verdict import Remark
from inlier.inference.zoo import averaging
from inlier.inference.zoo.em import Estimate
from inlier.models.aliases import Array, Params
from inlier.models.data import Data
from inlier.models.priors.column_summary import robust_sd
from inlier.models.story import Story
from inlier.models.wording import setting

_PLAUSIBLE_LOG_HEIGHT = 3.0
_LEAST_DISPUTED = 2
_MOST_APART = 0.5
_REMOTE_SDS = 3.0
_SURE = 0.999
_FEW_IN_DOUBT = 0.25


def stand_apart(tails: Array, sure: float = 0.95) -> bool:
    """Whether few rows are in doubt, beside those flagged. A line through one stretch of a curve leaves many."""
    in_doubt = ((tails > 0.3) & (tails < sure)).sum()
    return bool(0 < (tails > 0.5).mean() < _MOST_APART and in_doubt <= _FEW_IN_DOUBT * (tails > 0.5).sum())


def outlier_proba(story: Story, params: Params, data: Data) -> Array:
    """Each row's highest, of its label and itself."""
    by_site = averaging.average(story, [params], data, story.processes.keys() - {"cells"})
    return np.max([np.ravel(own) for own in by_site.values()], axis=0)


def first_to_resist_leverage(story: Story, modes: list[Estimate], data: Data) -> int:
    """Of modes in order of height, the place of one that suits the central rows better than the highest does.

    Its outliers must be clear, and those that the highest keeps must lie far out in the predictors, from where a few
    rows can buy a line. If there is no such mode, the place is 0.
    """
    deviations = data.x - np.median(data.x, axis=0)
    remote = (np.abs(deviations) > _REMOTE_SDS * np.array([robust_sd(column) for column in deviations.T])).any(1)
    if not 0 < remote.mean() < _MOST_APART:
        return 0
    of_highest = outlier_proba(story, modes[0].params, data)
    central = averaging.log_likelihood(story, [mode.params for mode in modes], data)[:, ~remote].sum(1)
    for place, mode in enumerate(modes[1:], 1):
        tails = outlier_proba(story, mode.params, data)
        disputed = (tails > 0.5) & (of_highest < 0.5)
        if disputed.any() and remote[disputed].mean() > 0.5 and stand_apart(tails, _SURE):
            # The rate differs between the modes, and is no evidence on the line.
            kept = np.log1p(-np.array([tails.mean(), of_highest.mean()])) * (~remote).sum()
            if central[place] - kept[0] > central[0] - kept[1]:
                return place
    return 0


def on_higher_mode(sampled: bool) -> Remark:
    """For a mode that MAP passes over. Draws of the strict model are not kept from it."""
    if sampled:
        which = (
            "MAP reports the mode that the high-breakdown start leads to, but these draws favour a higher one near the "
            "least-squares fit, as can happen when outliers have leverage."
        )
    else:
        which = (
            "This is the mode that the high-breakdown start leads to. A higher one lies near the least-squares fit, as "
            "it can when outliers have leverage."
        )
    return Remark("two_readings", f"The table has two readings. {which}", f"Compare {setting(outliers='rows')}.")


def on_two_readings(story: Story, modes: list[Estimate], data: Data) -> Remark | None:
    """The first of `modes` is the one reported."""
    if any(mode.passed_over for mode in modes):
        return on_higher_mode(sampled=False)
    rivals = [mode for mode in modes[1:] if mode.converged and mode.value > modes[0].value - _PLAUSIBLE_LOG_HEIGHT]
    sites = [site for site in story.processes if site != "cells"]
    if not (rivals and sites) or story.rows_are_dependent:
        return None
    ours, *theirs = (outlier_proba(story, mode.params, data) for mode in (modes[0], *rivals))
    other = max(theirs, key=lambda tails: (np.abs(tails - ours) > 0.5).sum())
    if (np.abs(other - ours) > 0.5).sum() < _LEAST_DISPUTED:
        return None
    return Remark(
        "two_readings",
        f"The table has two readings that fit about equally well: one mode takes {(ours > 0.5).mean():.0%} of the "
        f"{sites[0]} for outliers, and another {(other > 0.5).mean():.0%}. The data alone cannot choose.",
        "Look at those rows, or put a prior on the rate.",
    )

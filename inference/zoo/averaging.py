"""Average over posterior draws what a story says of each row. Only one batch of one draw is held at a time."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax

from inlier.models.aliases import Array, Params
from inlier.models.batches import batches
from inlier.models.data import Data
from inlier.models.e_step import EStep
from inlier.models.log_space import safe_log
from inlier.models.story import Story

_CELLS_TIMES_DRAWS = 10_000_000
_LEAST_DRAWS, _MOST_DRAWS = 200, 1_000


def each_draw(story: Story, posterior: Any) -> list[Params]:
    """The free parameters at each draw, from arrays that begin (chain, draw)."""
    flat = {name: np.asarray(posterior[name]).reshape(-1, *prior.shape) for name, prior in story.priors.items()}
    return [dict(zip(flat, values, strict=True)) for values in zip(*flat.values(), strict=True)]


def thinned(draws: Any, x: Any) -> Any:
    """Evenly spaced draws, fewer on a large table, where the posterior is narrow and a pass is slow."""
    wanted = np.clip(_CELLS_TIMES_DRAWS // max(x.size, 1), _LEAST_DRAWS, _MOST_DRAWS)
    return draws[:: max(1, len(draws) // wanted)]


def e_steps(story: Story, draws: list[Params], data: Data) -> Iterator[tuple[int, EStep]]:
    for batch in batches(story, data, by_class=not sparse.issparse(data.x)):
        for number, params in enumerate(draws):
            with np.errstate(divide="ignore", under="ignore"):
                yield number, EStep(story, params, batch)


def _label_tails(e_step: EStep) -> Array:
    """A confusion matrix has no coin: there an outlier is a wrong label."""
    tails = e_step.mixed_labels.tails
    return e_step.wrong_label() if tails is None else tails


def _true_class(e_step: EStep) -> Array:
    if e_step.batch.labels or not (calibration := e_step.story.calibration):
        return e_step.mixed_labels.true_class.T
    return softmax(calibration.logits(e_step.joint.T), axis=1)


def class_logs(story: Story, params: Params, x: Any) -> Array:
    """log p(row, true class), as (row, class), with no calibration."""
    return np.hstack([e_step.joint for _, e_step in e_steps(story, [params], Data(x))]).T


def _cell_tails(e_step: EStep) -> Any:
    parts = zip(e_step.story.families, e_step.cell_tails(e_step.sound), strict=True)
    flipped = [(family.columns, tails) for family, tails in parts if tails is not None]
    if len(flipped) == 1:
        return flipped[0][1]
    return np.hstack([tails for _, tails in flipped])[
        :, np.argsort(np.concatenate([columns for columns, _ in flipped]))
    ]


def _site_tails(story: Story, site: str) -> Callable[[EStep], Any]:
    process = story.processes[site]
    if process is story.labels:
        return _label_tails
    return _cell_tails if process is story.cells else lambda e: (e.membership * e.row_tails()).sum(0)


def average(story: Story, draws: list[Params], data: Data, wanted: Collection[str]) -> dict[str, Any]:
    """Rows come first in each result. `wanted` may hold any site, for P(tails), and "wrong" and "class"."""
    questions: dict[str, Callable[[EStep], Any]] = {
        "wrong": EStep.wrong_label,
        "class": _true_class,
    }
    questions |= {site: _site_tails(story, site) for site in story.processes}
    totals: dict[str, list[Any]] = {name: [] for name in wanted}
    order = []
    for number, e_step in e_steps(story, draws, data) if wanted else ():
        if number == 0:
            order.append(e_step.batch.rows)
        for name, parts in totals.items():
            answer = questions[name](e_step)
            if number == 0:
                parts.append(answer.copy())
            elif sparse.issparse(answer):
                parts[-1].data += answer.data
            else:
                parts[-1] += answer
    return {name: _gathered(parts, order, data.x, len(draws)) for name, parts in totals.items()}


def allowing_for_populations(story: Story, averages: dict[str, Any], x: Any) -> dict[str, Any]:
    """As they are reported: a row that is not like the good ones may be of another population, and no junk."""
    if not (story.chance_of_junk and "rows" in averages):
        return averages
    return averages | {"rows": averages["rows"] * story.chance_of_junk(x)}


def _gathered(parts: list[Any], order: list[Any], x: Any, draws: int) -> Any:
    if sparse.issparse(x) and sparse.issparse(parts[0]):
        return sparse.vstack(parts, format="csr") / draws
    result = np.empty((x.shape[0], *parts[0].shape[1:]))
    for rows, part in zip(order, parts, strict=True):
        result[rows] = (part.toarray() if sparse.issparse(part) else part) / draws
    return np.minimum(result, 1, out=result)


def log_likelihood(story: Story, draws: list[Params], data: Data) -> Array:
    """As (draw, row)."""
    result = np.empty((len(draws), len(data)))
    for number, e_step in e_steps(story.as_generated(), draws, data):
        result[number, e_step.batch.rows] = e_step.log_likelihood
    return result


def log_predictive_density(story: Story, draws: list[Params], x: Any) -> Array:
    """The log of each row's density, averaged over the draws."""
    result = np.full(x.shape[0], -np.inf)
    for _, e_step in e_steps(story, draws, Data(x)):
        rows = e_step.batch.rows
        result[rows] = np.logaddexp(result[rows], e_step.log_likelihood)
    return result - np.log(len(draws))


def log_odds_of_no_outlier(story: Story, draws: list[Params], x: Array) -> Array:
    """That none of a row's coins is tails, neither its own nor a cell's, in a model without classes."""
    present, log_clean = ~np.isnan(x), np.full(len(x), -np.inf)
    for _, e_step in e_steps(story.textbook(), draws, Data(x)):
        rows, log_joint = e_step.batch.rows, e_step.log_likelihood
        for coin in story.coins:
            log_heads = safe_log(1 - coin.value(e_step.params))
            log_joint = log_joint + ((present[rows] * log_heads).sum(1) if coin.site == "cells" else log_heads)
        log_clean[rows] = np.logaddexp(log_clean[rows], log_joint)
    log_share = np.minimum(log_clean - np.log(len(draws)) - log_predictive_density(story, draws, x), -1e-15)
    return log_share - np.log(-np.expm1(log_share))


def outlier_shares(story: Story, site: str, draws: list[Params], data: Data, rng: np.random.Generator) -> Array:
    """One draw of the share of the site's entries that are outliers, for each draw of the parameters."""
    counts, entries, question = np.zeros(len(draws)), np.zeros(len(draws)), _site_tails(story, site)
    for number, e_step in e_steps(story, draws, data):
        tails = question(e_step)
        if (weights := e_step.batch.weights) is not None:  # Only a site with one entry a row has no coin.
            copies = np.ceil(weights).clip(1, 1e15).astype(np.int64)
            counts[number] += rng.binomial(copies, tails.clip(0, 1)) @ (weights / copies)
        else:
            counts[number] += (rng.random(tails.shape) < tails).sum()
        entries[number] += tails.size if weights is None else weights.sum()
    return counts / entries

"""Reasons not to believe a regression's flags: a family that does not suit, or predictors far from the rest.

The family is judged on the rows that were not flagged, so that true slips do not count against it. Each sign must be
both large enough to matter and too large for chance.
"""

from collections.abc import Iterator

import numpy as np
import pymc as pm
from scipy import linalg, special, stats

from inlier.inference.regression.predictions import Draws
from inlier.inference.verdict import Remark
from inlier.models.aliases import Array
from inlier.models.distributions.graph import quick_function
from inlier.models.regression.basis import standardised
from inlier.models.regression.design import columns_of
from inlier.models.regression.rows import UsableRows
from inlier.models.wording import setting

_STANDARD_ERRORS = 3.0
_FEWEST_ROWS = 15
_OVERDISPERSED, _SKEWED, _HEAVY_TAILED, _WIDENING = 1.3, 0.4, 0.5, 0.2
_PILE_SHARE, _MOST_FLAGGED, _EXCESS_ZEROS = 0.08, 0.25, 1.25
_FAR_IN_SDS, _FAR_SHARE, _DISAGREEMENT = 5.0, 0.3, 0.05


def doubts(draws: Draws, flagged: Array) -> Iterator[Remark]:
    model = draws.model
    if not model.likelihood.has_a_mean:
        return
    usable = ~model.rows.stray if model.rows.censoring is None else ~model.rows.stray & (model.rows.censoring == 0)
    rows, flagged = model.rows[usable], flagged[usable]
    if (~flagged).sum() < _FEWEST_ROWS:
        return
    means = np.concatenate([draws.means(block).mean(axis=0) for block in draws.blocks(rows)])
    scores, zero_chance = _normal_scores(draws, means, rows)
    censored = not usable[~model.rows.stray].all()
    # Censoring leaves the other responses a biased sample, which says nothing plain about the family.
    if not censored and (signs := list(_signs(model.likelihood.name, rows, means, scores, zero_chance, flagged))):
        yield Remark("suspect_flags", "The flags are suspect: " + " Also, ".join(signs[:2]))
    for sentence in _far_predictors(draws, np.flatnonzero(usable)[~flagged], scores[~flagged]):
        yield Remark("leverage", sentence)


def _normal_scores(draws: Draws, means: Array, rows: UsableRows) -> tuple[Array, Array]:
    """Quantile residuals (Dunn and Smyth, 1996), which are standard normal if the family suits."""
    good = draws.good(means, rows, draw_axis=False)
    y, step = rows.y.astype(good.dtype), int(not good.dtype.startswith("float"))
    cdfs = [pm.logcdf(good, at, warn_rvs=False) for at in (y - step, y, np.zeros_like(y))]
    below, through, zero_chance = np.exp(quick_function([], cdfs)())
    place = np.random.default_rng(0).uniform(below, np.maximum(through, below))
    return special.ndtri(place.clip(1e-12, 1 - 1e-12)), zero_chance


def _signs(
    family: str, rows: UsableRows, means: Array, scores: Array, zero_chance: Array, flagged: Array
) -> Iterator[str]:
    kept, y, n = scores[~flagged], rows.y, (~flagged).sum()

    def beyond(value: float, matters: float, variance: float, null: float = 0) -> bool:
        return value > max(matters, null + _STANDARD_ERRORS * np.sqrt(variance / n))

    many = flagged.mean() > _MOST_FLAGGED
    if family in ("poisson", "binomial") and (many or beyond(np.mean(kept**2), _OVERDISPERSED, 2, null=1)):
        one_a_row = "Add an intercept for each row, as in (1|id), which lets their chances differ."
        advice = f"Try {setting(family='negativebinomial')}." if family == "poisson" else one_a_row
        yield f"the counts vary more than the {family} family allows. {advice}"
    if family in ("poisson", "negativebinomial"):
        zeros, expected = (y == 0).sum(), zero_chance.sum()
        if zeros > max(_EXCESS_ZEROS * expected, expected + _STANDARD_ERRORS * expected**0.5, _PILE_SHARE * len(y)):
            yield (
                f"{zeros:,} counts are 0, where about {expected:,.0f} are expected. Try a zero-inflated model, written "
                "in PyMC or Bambi, with inlier.tolerant."
            )
    if family in ("gaussian", "t", "gamma", "beta"):
        _, counts = np.unique(y, return_counts=True)
        for end, side, inward in (y.min(), "left", 1), (y.max(), "right", -1):
            pile, beside = counts[0 if inward > 0 else -1], counts[::inward][1:4].max(initial=0)
            if pile >= max(_PILE_SHARE * len(y), 2 * beside, 5):
                yield (
                    f"{pile:,} responses lie on a {'floor' if inward > 0 else 'ceiling'} at {end:g}. If it is a limit "
                    f"of measurement, write censored(y, status), with the status {side!r} for those rows."
                    + (
                        f" For counts, try {setting(family='negativebinomial')}."
                        if end == 0 and (y == y.round()).all()
                        else ""
                    )
                )
    if family in ("gaussian", "t"):
        whole, positive = (y >= 0).all() and (y == y.round()).all(), (y > 0).all()
        for_sizes = setting(family="negativebinomial") if whole else ""
        if positive:
            for_sizes = f"{setting(family='gamma')} with {setting(link='log')}"
        advice = ""
        if beyond(abs(skew := stats.skew(kept)), _SKEWED, 6):
            advice = (
                for_sizes if for_sizes and skew > 0 else f"{setting(family='t')}, or a transformation of the response"
            )
            yield f"the residuals are skewed to the {'right' if skew > 0 else 'left'}. Try {advice}."
        if np.ptp(means) and for_sizes and beyond(stats.spearmanr(means, abs(scores))[0], _WIDENING, 1):
            yield "the residuals widen as the mean grows." + (f" Try {for_sizes}." if advice != for_sizes else "")
        if family == "gaussian" and beyond(stats.kurtosis(kept), _HEAVY_TAILED, 24):
            yield f"the residuals have longer tails than a normal's. Try {setting(family='t')}."
    if family == "gamma" and beyond(stats.skew(kept), _SKEWED, 6):
        yield f"the responses are more skewed than a gamma's. Try {setting(family='gaussian')} on log(y)."


def _far_predictors(draws: Draws, kept: Array, scores: Array) -> Iterator[str]:
    """Rows that are far out in a numeric predictor, carry weight, and pull the others' fit where they would not go."""
    model = draws.model
    table = model.rows.predictors.iloc[kept]
    if not (numeric := [term for term in model.design.slopes if term.labels is None]):
        return
    plain = columns_of(numeric, table)
    gaps, spread = abs(plain - np.median(plain, axis=0)), stats.median_abs_deviation(plain, scale="normal")
    far = ((gaps > _FAR_IN_SDS * spread) & (spread > 0)).any(axis=1)
    whole = standardised(np.column_stack([np.ones(len(table)), columns_of(model.design.slopes, table)]), table)
    basis = np.linalg.qr(whole.columns[:, ~whole.redundant])[0]
    if not far.any() or linalg.svdvals(basis[far])[0] ** 2 < _FAR_SHARE:
        return
    near = linalg.orth(basis[~far])
    explained = np.sum((near.T @ scores[~far]) ** 2)
    noise = (np.sum(scores[~far] ** 2) - explained) / max(len(near) - near.shape[1], 1)
    if stats.chi2(near.shape[1]).sf(explained / noise) < _DISAGREEMENT:
        worst = np.argsort(-(basis[far] ** 2).sum(axis=1), kind="stable")[:5]
        names = ", ".join(map(str, table.index[far][worst])) + (", …" if far.sum() > 5 else "")
        yield (
            f"Some rows lie far out in the predictors and pull the fit away from the rest ({names}). A coin on the "
            "response cannot see that, so check those predictors, or transform them."
        )

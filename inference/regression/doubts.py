"""What a regression from a formula lacks, and whether rows far out in the predictors pull its fit."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import linalg, special

from inlier.inference.judge.lacks import Fitted, lacks, sample_of
from inlier.inference.regression.predictions import Draws
from inlier.inference.verdict import Remark
from inlier.models.aliases import Array
from inlier.models.regression.basis import standardised
from inlier.models.regression.design import columns_of
from inlier.models.regression.rows import UsableRows

_CHECKED = ("gaussian", "t", "gamma", "beta", "poisson", "negativebinomial", "binomial", "bernoulli")
_FEWEST_ROWS, _DRAWS = 15, 200
_FAR_IN_SDS, _FAR_SHARE, _DISAGREEMENT = 5.0, 0.3, 0.05


def doubts(draws: Draws, weight: Array, repaired: Array | None = None, *, strict: bool = False) -> list[Remark]:
    """`weight` is the probability that each of the model's rows is good, with `repaired` as its response if given.

    If `strict`, the weights are the model's own, so its flags may be its fault.
    """
    model, draws = draws.model, draws.thinned(_DRAWS)
    # The signs assume one row for each response, and a variance that follows from the mean.
    is_simple = model.rows.weights is None and model.rows.errors is None and not model.design.auxiliary
    if not (is_simple and model.likelihood.name in _CHECKED):
        return []
    rows = model.rows if repaired is None else replace(model.rows, y=repaired)
    possible = ~rows.stray
    exact = possible if rows.censoring is None else possible & (rows.censoring == 0)
    remarks = []
    # Censoring leaves the other responses a biased sample, which says nothing plain about the model.
    if exact[possible].all() and exact.sum() >= _FEWEST_ROWS:
        read = np.flatnonzero(exact)[sample_of(exact.sum())]
        flags = int((weight[exact] <= 0.5).sum())
        remarks += lacks(_at_estimates(draws, rows[read], weight[read]), own_flags=flags if strict else 0)
    if strict and len(kept := np.flatnonzero(exact & (weight > 0.5))) >= _FEWEST_ROWS:
        remarks += [Remark("leverage", sentence) for sentence in _far_predictors(draws, rows[kept])]
    return remarks


def _at_estimates(draws: Draws, rows: UsableRows, weight: Array) -> Fitted:
    likelihood, slopes = draws.model.likelihood, draws.model.design.slopes
    mean = np.concatenate([np.median(draws.means(block), axis=0) for block in draws.blocks(rows)])
    others = {name: float(np.median(draws[name])) for name in likelihood.others}
    effects = sum(len(one.groups) * term.width for one in draws.model.design.groupings for term in one.terms)
    trials = 1 if rows.trials is None else rows.trials
    match likelihood.name:
        case "gaussian" | "t":
            variance = np.full(len(rows), others["sigma"] ** 2)
        case "gamma":
            variance = mean**2 / others["alpha"]
        case "beta":
            variance = mean * (1 - mean) / (1 + others["kappa"])
        case "poisson" | "negativebinomial":
            variance = mean + mean**2 / others.get("alpha", np.inf)
        case _:
            variance = trials * mean * (1 - mean)
    return Fitted(
        rows.y.astype(float),
        weight,
        trials * mean,
        variance,
        likelihood.name,
        likelihood.link_function.name,
        design=columns_of(slopes, rows.predictors),
        predictors={term.name: term.columns(rows.predictors) for term in slopes if ":" not in term.name},
        trials=rows.trials,
        dof=others.get("nu", np.inf),
        effects_per_row=effects / len(draws.model.rows),
    )


def _far_predictors(draws: Draws, rows: UsableRows) -> Iterator[str]:
    """Rows that are far out in a numeric predictor, carry weight, and pull the others' fit where they would not go."""
    model, table = draws.model, rows.predictors
    if not (numeric := [term for term in model.design.slopes if term.labels is None]):
        return
    plain = columns_of(numeric, table)
    gaps = abs(plain - np.median(plain, axis=0))
    spread = np.median(gaps, axis=0) / special.ndtri(0.75)
    far = ((gaps > _FAR_IN_SDS * spread) & (spread > 0)).any(axis=1)
    whole = standardised(np.column_stack([np.ones(len(table)), columns_of(model.design.slopes, table)]), table)
    basis = np.linalg.qr(whole.columns[:, ~whole.redundant])[0]
    if not far.any() or linalg.svdvals(basis[far])[0] ** 2 < _FAR_SHARE:
        return
    near, scores = linalg.orth(basis[~far]), np.nan_to_num(_at_estimates(draws, rows, np.ones(len(rows))).scores())
    explained = np.sum((near.T @ scores[~far]) ** 2)
    noise = (np.sum(scores[~far] ** 2) - explained) / max(len(near) - near.shape[1], 1)
    if special.chdtrc(near.shape[1], explained / noise) < _DISAGREEMENT:
        worst = np.argsort(-(basis[far] ** 2).sum(axis=1), kind="stable")[:5]
        names = ", ".join(map(str, table.index[far][worst])) + (", …" if far.sum() > 5 else "")
        yield (
            f"Some rows lie far out in the predictors and pull the fit away from the rest ({names}). A coin on the "
            "response cannot see that, so check those predictors, or transform them."
        )

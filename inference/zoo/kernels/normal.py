"""The log posterior of normal classes: the Gaussian, LDA, QDA, and naive Bayes on numbers, with coins at any site.

Columns are centred and in their own units. A class's precision is L Lᵀ, with L lower triangular. Where the columns are
independent L is diagonal, cells may be missing, and each may flip a coin. The tails may be Student's.
"""

import numpy as np

from inlier.inference.zoo.kernels.parts import (
    LOWEST_EXPONENT,
    ROWS_PER_BLOCK,
    compiled,
    confusion_at,
    exp,
    log,
    log_product,
    noise_prior,
)
from inlier.inference.zoo.kernels.tails import as_student
from inlier.models.aliases import Array
from inlier.models.log_space import LOG_2PI

_LARGEST_LOG_PRODUCT = 500.0


@compiled
def _whiten(values: Array, mean: Array, factor: Array, full: bool, rows: int, whitened: Array) -> None:
    """Lᵀ (row − mean)."""
    for m in range(len(mean)):
        own = whitened[m]
        for i in range(rows):
            own[i] = 0.0
        for j in range(m, len(mean) if full else m + 1):
            weight, centre, column = factor[j, m], mean[j], values[j]
            for i in range(rows):
                own[i] += weight * (column[i] - centre)


@compiled
def _add_cells(whitened: Array, factor: Array, lifts: Array, present: Array, heads: Array, term: Array) -> None:
    """Add each row's normal log density to `term`."""
    for j in range(len(factor)):
        peak, own, seen, kept = np.log(factor[j, j]) + lifts[j] - LOG_2PI / 2, whitened[j], present[j], heads[j]
        for i in range(len(term)):
            term[i] += seen[i] * (peak - 0.5 * own[i] * own[i])
            kept[i] = seen[i]


@compiled
def _add_flipped_cells(
    whitened: Array, factor: Array, lifts: Array, present: Array, rates: Array, log_q: Array, heads: Array, term: Array
) -> None:
    """The same with each cell's coin summed out, as tails · (1 + odds). Fills each cell's probability of heads."""
    product, bound = np.ones(len(term)), 0.0
    for j in range(len(factor)):
        log_tails, own, seen, kept = np.log(rates[j]) + log_q[j], whitened[j], present[j], heads[j]
        peak = np.log((1 - rates[j]) * factor[j, j]) + lifts[j] - LOG_2PI / 2 - log_tails
        if peak > -LOWEST_EXPONENT:
            log_tails = np.nan  # Only a rate under 1e-40 gets here, and such a point counts as impossible.
        for i in range(len(term)):
            gap = peak - 0.5 * own[i] * own[i]
            odds = seen[i] * exp(gap) if gap > LOWEST_EXPONENT else 0.0
            kept[i] = odds / (1 + odds)
            product[i] *= 1 + odds
            term[i] += seen[i] * log_tails
        bound += max(peak, 0.0) + 1
        if bound > _LARGEST_LOG_PRODUCT or j == len(factor) - 1:
            bound = 0.0
            for i in range(len(term)):
                term[i] += log(product[i])
                product[i] = 1.0


@compiled
def _share_out(terms: Array, live: Array, top: Array, total: Array) -> float:
    """Turn each row's log terms into shares, and return the sum of the rows' log totals.

    A row's log total is left as top − log(total).
    """
    rows, value = len(top), 0.0
    if len(live) == 1:
        term = terms[live[0]]
        for i in range(rows):
            value += term[i]
            top[i], total[i], term[i] = term[i], 1.0, 1.0
        return value
    for i in range(rows):
        top[i], total[i] = -np.inf, 0.0
    for c in live:
        term = terms[c]
        for i in range(rows):
            top[i] = term[i] if term[i] > top[i] else top[i]
    for c in live:
        term = terms[c]
        for i in range(rows):
            gap = term[i] - top[i]
            term[i] = 0.0 if gap < LOWEST_EXPONENT else exp(gap)
            total[i] += term[i]
    for i in range(rows):
        total[i] = 1 / total[i]
        value += top[i]
    for c in live:
        term = terms[c]
        for i in range(rows):
            term[i] *= total[i]
    return value - log_product(total)


@compiled
def _add_slopes(
    values: Array, mean: Array, factor: Array, full: bool, m: int, pulls: Array, by_mean: Array, by_factor: Array
) -> None:
    """The gradient that comes through whitened coordinate m, whose weighted values are `pulls`."""
    total = 0.0
    for i in range(len(pulls)):
        total += pulls[i]
    for j in range(m, len(mean) if full else m + 1):
        moment, centre, column = 0.0, mean[j], values[j]
        for i in range(len(pulls)):
            moment += pulls[i] * (column[i] - centre)
        by_mean[j] += factor[j, m] * total
        by_factor[j, m] -= moment


@compiled
def _log_likelihood(
    means: Array,
    factors: Array,
    dofs: Array,
    joint: Array,
    rates: Array,
    log_q: Array,
    full: bool,
    table: Array,
    blocks: Array,
    by_row: Array,
) -> tuple[float, Array, Array, Array, Array, Array]:
    """The value, its gradients in the means, factors and any `dofs`, and the expected counts for `joint` and coins.

    `joint` is P(true class, given label), and `rates` has the rows' rate and then any for cells. `table` is (block,
    value or presence, column, row), and `blocks` holds each block's given label and number of rows. A third layer of
    `table`, if there is one, adds to the background's log density.
    """
    classes, width = means.shape
    by_means, by_factors = np.zeros(means.shape), np.zeros(factors.shape)
    counts, flips = np.zeros(joint.shape), np.zeros((1 + width, 2))
    whitened, heads = np.empty((classes, width, ROWS_PER_BLOCK)), np.empty((classes, width, ROWS_PER_BLOCK))
    terms, pulls = np.empty((classes + 1, ROWS_PER_BLOCK)), np.empty(ROWS_PER_BLOCK)
    live = np.empty(classes + 1, np.int64)  # The classes that can have a block's label, and last the junk.
    heavy, lifts, by_dofs = len(dofs) > 0, np.zeros(width), np.zeros(width)
    weights = np.empty((classes, width, ROWS_PER_BLOCK * heavy))
    scores = np.empty_like(weights)
    softened = np.empty((width, ROWS_PER_BLOCK * heavy))
    value = 0.0
    for block in range(len(blocks)):
        given, rows, values, present = blocks[block, 0], blocks[block, 1], table[block, 0], table[block, 1]
        possible, chance = 0, 0.0
        for c in range(classes):
            if joint[c, given] > 0:
                live[possible], possible, chance = c, possible + 1, chance + joint[c, given]
                term, factor = terms[c, :rows], factors[c % len(factors)]
                start = np.log(joint[c, given] * (1 - rates[0]))
                for i in range(rows):
                    term[i] = start
                _whiten(values, means[c], factor, full, rows, whitened[c])
                if heavy:
                    as_student(whitened[c], dofs, full, rows, softened, lifts, weights[c], scores[c])
                normal = softened if heavy else whitened[c]
                if len(rates) > 1:
                    _add_flipped_cells(normal, factor, lifts, present, rates[1:], log_q, heads[c], term)
                else:
                    _add_cells(normal, factor, lifts, present, heads[c], term)
        junk, live[possible], junk_rows = terms[classes, : rows if rates[0] > 0 else 0], classes, 0.0
        start = np.log(chance * rates[0])
        for i in range(len(junk)):
            junk[i] = start + (table[block, 2, 0, i] if table.shape[1] > 2 else 0.0)
        for j in range(width):
            density, seen = log_q[j], present[j]
            for i in range(len(junk)):
                junk[i] += density * seen[i]
        value += _share_out(terms, live[: possible + (len(junk) > 0)], by_row[0, block, :rows], by_row[1, block, :rows])

        for i in range(len(junk)):
            junk_rows += junk[i]
        flips[0, 0] += junk_rows
        flips[0, 1] += rows - junk_rows
        for c in live[:possible]:
            share, group, members = terms[c], c % len(factors), 0.0
            for i in range(rows):
                members += share[i]
            counts[c, given] += members + junk_rows * joint[c, given] / chance
            for m in range(width):
                own, kept, seen, reached, good = whitened[c, m], heads[c, m], present[m], 0.0, 0.0
                for i in range(rows):
                    weight = share[i] * kept[i]
                    reached += share[i] * seen[i]
                    good += weight
                    pulls[i] = weight * own[i]
                if heavy:
                    softening, score, slope = weights[c, m], scores[c, m], 0.0
                    for i in range(rows):
                        slope += share[i] * kept[i] * score[i]
                        pulls[i] *= softening[i]
                    by_dofs[0 if full else m] += slope
                flips[1 + m, 0] += reached - good
                flips[1 + m, 1] += good
                by_factors[group, m, m] += good / factors[group, m, m]
                _add_slopes(values, means[c], factors[group], full, m, pulls[:rows], by_means[c], by_factors[group])
    return value, by_means, by_factors, by_dofs, counts, flips


@compiled
def log_posterior(
    by_row: Array,
    noise: Array,
    coins: Array,
    locations: Array,
    spreads: Array,
    tails: Array,
    concentration: Array,
    log_q: Array,
    shape: Array,
    table: Array,
    blocks: Array,
    origin: Array,
    root: Array,
    z: Array,
) -> tuple[float, Array]:
    """The log posterior, up to a constant, at the point origin + root · z, and its gradient in z.

    A point holds the labels' noise, the learned rates, the means, the factors, the tails and the class weights.
    A row of `tails` is the unit, shape and rate of the degrees of freedom's excess, and their least. `shape` says how
    many coordinates the noise has, and whether the factors are full. A row of `coins` is a rate's Beta, or 0 and a
    fixed rate. `locations` has the means' prior mean and precision. `spreads` has p and s in the factors' log prior,
    Σ p log Lⱼⱼ − ½ Σ s (L Lᵀ)ⱼⱼ. `by_row` is room for the two parts of each row's log-likelihood.
    """
    point, gradient = np.dot(root, z), np.empty(len(z))
    for place in range(len(z)):
        point[place] += origin[place]
    first, full, classes, width = shape[0], shape[1] > 0, len(concentration), len(log_q)
    # A diagonal factor's coordinate is the log of its square.
    power = 1.0 if full else 0.5
    groups, last = spreads.shape[1], len(z) - classes + 1

    rates, means, factors = np.empty(len(coins)), np.empty((classes, width)), np.zeros((groups, width, width))
    at = first
    for coin in range(len(coins)):
        rates[coin] = 1 / (1 + np.exp(-point[at])) if coins[coin, 0] else coins[coin, 1]
        at += coins[coin, 0] > 0
    for c in range(classes):
        for j in range(width):
            means[c, j] = locations[0, c, j] + point[at]
            at += 1
    for group in range(groups):
        for j in range(width):
            for m in range(0 if full else j, j + 1):
                factors[group, j, m] = np.exp(power * point[at]) if m == j else point[at]
                at += 1
    excess = tails[:, 0] * np.exp(point[at : at + len(tails)])
    weights, total = np.ones(classes), 1.0
    for c in range(classes - 1):
        weights[c] = np.exp(point[last + c])
        total += weights[c]
    confusion, joint = confusion_at(point[:first], noise, classes), np.empty((classes, classes))
    for c in range(classes):
        weights[c] /= total
        for given in range(classes):
            joint[c, given] = weights[c] * confusion[c, given]

    value, by_means, by_factors, by_dofs, counts, flips = _log_likelihood(
        means, factors, tails[:, 3] + excess, joint, rates, log_q, full, table, blocks, by_row
    )

    at = first
    for coin in range(len(coins)):
        a, b, rate = coins[coin, 0], coins[coin, 1], rates[coin]
        if a > 0:
            value += a * point[at] - (a + b) * np.logaddexp(0.0, point[at])
            gradient[at] = (flips[coin, 0] + a) * (1 - rate) - (flips[coin, 1] + b) * rate
            at += 1
    for c in range(classes):
        for j in range(width):
            value -= 0.5 * locations[1, c, j] * point[at] ** 2
            gradient[at] = by_means[c, j] - locations[1, c, j] * point[at]
            at += 1
    for group in range(groups):
        for j in range(width):
            for m in range(0 if full else j, j + 1):
                entry, p, s = factors[group, j, m], spreads[0, group, j], spreads[1, group, j]
                slope = by_factors[group, j, m] - s * entry
                value += (p * power * point[at] if m == j else 0.0) - 0.5 * s * entry**2
                gradient[at] = power * (slope * entry + p) if m == j else slope
                at += 1
    for k in range(len(tails)):
        value += tails[k, 1] * point[at + k] - tails[k, 2] * excess[k]
        gradient[at + k] = (by_dofs[k] - tails[k, 2]) * excess[k] + tails[k, 1]
    members, everyone = concentration.copy(), 0.0
    for c in range(classes):
        for given in range(classes):
            members[c] += counts[c, given]
            counts[c, given] /= max(confusion[c, given], 1e-300)
        value, everyone = value + concentration[c] * np.log(weights[c]), everyone + members[c]
    for c in range(classes - 1):
        gradient[last + c] = members[c] - weights[c] * everyone
    value += noise_prior(point[:first], noise, confusion, counts, gradient)
    return value if np.isfinite(value) else -np.inf, np.dot(gradient, root)

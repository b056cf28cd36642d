"""The log-likelihood of a formula's responses, up to a constant, and its slope by each linear predictor.

One step serves every family and link, so that a new formula compiles nothing.
"""

import math

import numpy as np

from inlier.inference.kernels.compiling import Matrix, Step, Vector, inlined
from inlier.inference.kernels.numerics import digamma, exp, log

LINKS = ("identity", "log", "inverse", "logit", "probit", "cloglog")
_IDENTITY, _LOG, _INVERSE, _LOGIT, _PROBIT, _CLOGLOG = range(len(LINKS))
FAMILIES = ("gaussian", "lognormal", "t", "binomial", "beta", "poisson", "negativebinomial", "gamma", "weibull")
_GAUSSIAN, _LOGNORMAL, _T, _BINOMIAL, _BETA, _POISSON, _NEGATIVE_BINOMIAL, _GAMMA, _WEIBULL = range(len(FAMILIES))
NO_ZEROS, INFLATED, HURDLE = range(3)
_ROOT_2, _ROOT_2PI = math.sqrt(2), math.sqrt(2 * math.pi)
_TINY = 1e-300

type Slopes = tuple[float, float, float, float]
"""A log density, and its slopes by the mean and by the logs of two other parameters."""


@Step
def add_responses(
    family: int,
    link: int,
    zeros: int,
    rows: Matrix,
    mean: Matrix,
    first: Matrix,
    second: Matrix,
    psi: Matrix,
    memo: Matrix,
) -> float:
    """`rows` has the weights, the responses, their logs, the censoring, and what else the family needs.

    A predictor has a column for each row, or one for all. In it stand its value, its slope, and room for two more.
    """
    for state in (first, second):
        for i in range(state.shape[1]):
            state[2, i] = np.exp(state[0, i])
    for i in range(psi.shape[1]):
        psi[2, i], psi[3, i] = 1 / (1 + np.exp(-psi[0, i])), -np.log1p(np.exp(-psi[0, i]))
    value = 0.0
    for i in range(rows.shape[1]):
        at_a, at_b = min(i, first.shape[1] - 1), min(i, second.shape[1] - 1)
        log_a, a, eta = first[0, at_a], first[2, at_a], mean[0, i]
        weight, y, log_y, censoring, extra = rows[0, i], rows[1, i], rows[2, i], rows[3, i], rows[4, i]
        mu, rest, by_eta = _inverse_link(link, eta)
        log_mu = eta
        if link != _LOG and family >= _POISSON:
            log_mu = log(mu) if mu > 0 else np.nan

        if zeros == HURDLE and y == 0:
            found = 0.0, 0.0, 0.0, 0.0
        elif family <= _LOGNORMAL:
            found = _normal((y if family == _GAUSSIAN else log_y) - mu, a, log_a, extra, censoring)
        elif family == _T:
            found = _student(y - mu, a, log_a, extra, second[2, at_b], second[0, at_b], memo)
        elif family == _BINOMIAL:
            found = _binomial(y, extra - y, mu, rest)
        elif family == _POISSON:
            found = y * log_mu - mu, y / mu - 1, 0.0, 0.0
        elif family == _NEGATIVE_BINOMIAL:
            found = _negative_binomial(y, mu, log_mu, a, log_a, memo)
        elif family == _GAMMA:
            log_gamma, gamma_slope = _gammas(a, memo[0])
            scaled = log_a - log_mu + log_y - y / mu
            found = a * scaled - log_gamma, a * (y / mu - 1) / mu, a * (scaled + 1 - gamma_slope), 0.0
        elif family == _BETA:
            found = _beta(log_y, extra, mu * a, rest * a, memo)
        else:
            found = _weibull(log_y - log_mu, mu, a, log_a, censoring, memo)
        log_p, by_mu, by_a, by_b = found

        if zeros != NO_ZEROS:
            at_psi = min(i, psi.shape[1] - 1)
            log_odds, share, log_share = psi[0, at_psi], psi[2, at_psi], psi[3, at_psi]
            if y == 0:
                drawn = share * np.exp(log_p) if zeros == INFLATED else 0.0
                chance = np.exp(log_share - log_odds) + drawn
                log_p, own = np.log(chance), drawn / chance
            else:
                log_p, own = log_p + log_share, 1.0
            if y != 0 and zeros == HURDLE and family in (_POISSON, _NEGATIVE_BINOMIAL):  # A count that cannot be 0.
                log_zero, kept = (-mu, 1.0) if family == _POISSON else (-a * np.log1p(mu / a), a / (mu + a))
                ratio = 1 / np.expm1(-log_zero)
                log_p, by_mu, by_a = (
                    log_p + np.log1p(ratio),
                    by_mu - ratio * kept,
                    by_a + ratio * (log_zero + mu * kept),
                )
            by_mu, by_a = own * by_mu, own * by_a
            psi[1, at_psi] += weight * (own - share)

        value += weight * log_p
        mean[1, i] = weight * by_mu * by_eta
        first[1, at_a] += weight * by_a
        second[1, at_b] += weight * by_b
    return value


@inlined
def _inverse_link(link: int, eta: float) -> tuple[float, float, float]:
    """The mean, 1 − mean with all its digits, and the mean's slope."""
    if link == _IDENTITY:
        return eta, 1 - eta, 1.0
    if link == _INVERSE:
        return 1 / eta, 1 - 1 / eta, -1 / eta**2
    if link == _PROBIT:
        tail, density = max(math.erfc(abs(eta) / _ROOT_2) / 2, _TINY), np.exp(-(eta**2) / 2) / _ROOT_2PI
        return (tail, 1 - tail, density) if eta < 0 else (1 - tail, tail, density)
    odds = exp(min(eta, 600.0))
    if link == _LOG:
        return odds, 1 - odds, odds
    if link == _LOGIT:
        rest = 1 / (1 + odds)
        return odds * rest, rest, odds * rest * rest
    return -np.expm1(-odds), max(np.exp(-odds), _TINY), np.exp(eta - odds)


@inlined
def _gammas(x: float, memo: Vector) -> tuple[float, float]:
    """The log gamma and digamma functions. They are dear, and most rows ask for the same as the row before."""
    if x != memo[0]:
        memo[0], memo[1], memo[2] = x, math.lgamma(x), digamma(x)
    return memo[1], memo[2]


@inlined
def _log1p(x: float) -> float:
    return log(1 + x) if x > 1e-4 else x * (1 - x * (1 / 2 - x / 3))


@inlined
def _with_error(sigma: float, log_sigma: float, known_variance: float) -> tuple[float, float, float]:
    """The precision, the log of the sd, and sigma's share of the variance."""
    precision = 1 / (sigma**2 + known_variance)
    return precision, -log(precision) / 2 if known_variance else log_sigma, sigma**2 * precision


@inlined
def _normal(error: float, sigma: float, log_sigma: float, known_variance: float, censoring: float) -> Slopes:
    precision, log_sd, own = _with_error(sigma, log_sigma, known_variance)
    if censoring == 0:
        square = error**2 * precision
        return -square / 2 - log_sd, error * precision, (square - 1) * own, 0.0
    z = -censoring * error * np.sqrt(precision)
    if z > -30:
        log_p = np.log(math.erfc(-z / _ROOT_2) / 2)
    else:  # The chance would soon underflow.
        log_p = -(z**2) / 2 + np.log((1 - (1 - 3 / z**2) / z**2) / (-z * _ROOT_2PI))
    hazard = np.exp(-(z**2) / 2 - log_p) / _ROOT_2PI
    return log_p, hazard * censoring * np.sqrt(precision), -hazard * z * own, 0.0


@inlined
def _student(
    error: float, sigma: float, log_sigma: float, known_variance: float, nu: float, log_nu: float, memo: Matrix
) -> Slopes:
    precision, log_sd, own = _with_error(sigma, log_sigma, known_variance)
    (upper, by_upper), (lower, by_lower) = _gammas((nu + 1) / 2, memo[0]), _gammas(nu / 2, memo[1])
    square = error**2 * precision
    excess, pull = _log1p(square / nu), (nu + 1) / (nu + square)
    log_p = upper - lower - log_nu / 2 - log_sd - (nu + 1) / 2 * excess
    by_nu = (nu * (by_upper - by_lower - excess) + pull * square - 1) / 2
    return log_p, pull * error * precision, (pull * square - 1) * own, by_nu


@inlined
def _binomial(successes: float, failures: float, p: float, rest: float) -> Slopes:
    log_p, by_p = 0.0 if min(p, rest) >= 0 else np.nan, 0.0
    if successes:
        log_p, by_p = log_p + successes * log(p), successes / p
    if failures:
        log_p, by_p = log_p + failures * log(rest), by_p - failures / rest
    return log_p, by_p, 0.0, 0.0


@inlined
def _negative_binomial(y: float, mu: float, log_mu: float, alpha: float, log_alpha: float, memo: Matrix) -> Slopes:
    (upper, by_upper), (lower, by_lower) = _gammas(y + alpha, memo[0]), _gammas(alpha, memo[1])
    excess, pull = _log1p(mu / alpha), alpha * (y - mu) / (mu + alpha)
    log_p = upper - lower - (alpha + y) * excess + y * (log_mu - log_alpha)
    return log_p, pull / mu, alpha * (by_upper - by_lower - excess) - pull, 0.0


@inlined
def _beta(log_y: float, log_rest: float, p: float, q: float, memo: Matrix) -> Slopes:
    (of_sum, by_sum), (of_p, by_p), (of_q, by_q) = _gammas(p + q, memo[0]), _gammas(p, memo[1]), _gammas(q, memo[2])
    by_kappa = (p + q) * by_sum + p * (log_y - by_p) + q * (log_rest - by_q)
    return of_sum - of_p - of_q + p * log_y + q * log_rest, (p + q) * (log_y - by_p - log_rest + by_q), by_kappa, 0.0


@inlined
def _weibull(log_ratio: float, mu: float, alpha: float, log_alpha: float, censoring: float, memo: Matrix) -> Slopes:
    log_gamma, gamma_slope = _gammas(1 + 1 / alpha, memo[0])
    log_hazard = alpha * (log_ratio + log_gamma)
    hazard = np.exp(log_hazard)
    if censoring == 0:
        log_p, by_hazard = log_alpha + log_hazard - hazard, 1 - hazard
    elif censoring > 0:
        log_p, by_hazard = -hazard, -hazard
    else:
        log_p, by_hazard = np.log(-np.expm1(-hazard)), hazard / np.expm1(hazard)
    return log_p, -alpha * by_hazard / mu, (censoring == 0) + by_hazard * (log_hazard - gamma_slope), 0.0

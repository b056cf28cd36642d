"""Value: the share of the likelihood that the expansion of order k leaves out falls as (1−e)^(k+1)."""

from dataclasses import replace

import numpy as np

from inlier.inference.checks.taylor.findings import Findings, log_log_slope, rounding_error
from inlier.inference.checks.taylor.subject import Subject
from inlier.models.aliases import Array
from inlier.models.objectives import log_coin_flip, log_expansion, log_sum

SIZES = (10, 100_000)
ORDERS = (1, 2, 3)
# The local slope is short of k+1 by less than the odds of one inlier against none.
_LARGEST_ODDS = 0.15
_CLEAR_OF_ROUNDING = 20
_ROUNDING_ERRORS = 4
_SWEEP = np.append(0.5, np.logspace(-1, -8, 8))
_STEPS_DOWN = np.logspace(0, -2, 17)[[0, 1, 2, 3, 4, 6, 8, 12, 16]]


def check_value(subject: Subject, seeds: int, rng: np.random.Generator, sizes: tuple[int, ...] = SIZES) -> Findings:
    findings = Findings()
    for entries in sizes:
        panel = f"value, n = {entries:,}"
        slopes: dict[int, list[float]] = {order: [] for order in ORDERS}
        lowest: dict[int, list[float]] = {order: [] for order in ORDERS}
        gaps = []
        for seed in range(seeds):
            heads, odds, shares, floor, gap = _sweep(subject, entries, rng)
            gaps.append(gap)
            findings.curve(panel, "rounding error", heads, floor, seed)
            for order, share in shares.items():
                clear = (odds <= _LARGEST_ODDS) & (np.abs(share) > _CLEAR_OF_ROUNDING * floor)
                slopes[order].append(log_log_slope(heads[clear], share[clear]))
                lowest[order].append(heads[clear].min(initial=1))
                findings.curve(panel, f"order {order}", heads, np.abs(share), seed)
        for order in ORDERS:
            note = f"clear of rounding error down to 1−e = {np.median(lowest[order]):.0e}"
            findings.slope(f"{panel}: slope of order {order}", slopes[order], order + 1, _LARGEST_ODDS, note)
        whole = "full order" if entries <= SIZES[0] else "coin flip"
        findings.at_most(f"{panel}: {whole} against logp", gaps, _ROUNDING_ERRORS, "in rounding errors")
    return findings


def _sweep(
    subject: Subject, entries: int, rng: np.random.Generator
) -> tuple[Array, Array, dict[int, Array], Array, float]:
    """Each 1−e, its odds, the share that each order leaves out, the rounding error, and the whole product's gap."""
    scenario, rows = subject.scenario, entries
    if scenario.site == "cells":
        scenario = replace(scenario, columns=2 if entries <= SIZES[0] else 10)
        rows = entries // scenario.columns
    params = scenario.truth(rng)
    sample = scenario.simulate(params, rows, 0.3, rng)
    log_p, log_q = scenario.log_p(params, sample).ravel(), scenario.log_q(params, sample)
    total_ratio = np.exp(log_sum(log_p, log_q))

    # At large n the power law shows only between small odds and rounding error, so the sweep is finer there.
    finer = 0.99 * _LARGEST_ODDS / (total_ratio + _LARGEST_ODDS) * _STEPS_DOWN
    rates = np.unique(1 - np.append(_SWEEP, finer[finer > _SWEEP[-1]]))
    likelihood, trusted = subject.within(scenario).likelihood(sample), scenario.log_trusted(params, sample).sum()
    full = np.array([likelihood(params, rate).sum() for rate in rates])
    floor = rounding_error(full, entries)

    def left_out(order: int) -> Array:
        return full - trusted - np.array([log_expansion(log_p, log_q, rate, order=order) for rate in rates])

    if entries <= SIZES[0]:
        gap = left_out(entries)
    else:
        gap = full - trusted - np.array([log_coin_flip(log_p, log_q, rate) for rate in rates])
    with np.errstate(over="ignore"):
        shares = {order: -np.expm1(-left_out(order)) for order in ORDERS}
    return 1 - rates, (1 - rates) / rates * total_ratio, shares, floor, np.abs(gap / floor).max()

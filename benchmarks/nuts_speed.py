"""Time for each effective sample, beside the same posterior written by hand in PyMC.

python benchmarks/nuts_speed.py [MODEL ...]

A time is that of a whole fit, building and compiling included, with warm compile caches: the best of three, or the
only one for explicit coins. It is divided by the worst bulk ESS. Exits with 1 if a peer's posterior is not ours.
"""

import logging
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import arviz as az
import by_hand
import numpy as np
import numpyro
import pymc as pm
from joblib.externals.loky import get_reusable_executor
from speed_tables import BOUND, COEF_SD, MEAN_SD, noisy_labels, spoiled_clusters

import inlier

CHAINS, DRAWS = 4, 1000
MOST_STANDARD_ERRORS = 4.5
GENERATIVE = {"prior": {"mean": (0, MEAN_SD), "scale": (1, 1)}, "bounds": (-BOUND, BOUND)}
MODELS = {
    "logistic": (partial(inlier.LogisticRegression, prior={"coef": (0, COEF_SD)}), partial(noisy_labels, 2000)),
    "naive_bayes": (partial(inlier.NaiveBayes, **GENERATIVE), partial(spoiled_clusters, 1000, cells=True)),
    "qda": (partial(inlier.QDA, outliers="rows", **GENERATIVE), partial(spoiled_clusters, 1000, cells=False)),
    "gaussian": (partial(inlier.Gaussian, **GENERATIVE), partial(spoiled_clusters, 1000, cells=False, classes=1)),
}
PEERS = {
    "PyMC, default": {},
    "PyMC, low-rank": {"nuts": {"adaptation": "low_rank"}},
    # One Gibbs sweep evaluates the whole model for each coin, so full chains would take hours.
    "PyMC, explicit coins": {"chains": 2, "tune": 100, "draws": 100, "mp_ctx": "fork"},
    "NumPyro, dense mass": {"nuts_sampler": "numpyro", "tune": 500, "nuts": {"dense_mass": True}},
}


def ours(name, x, y, **sizes):
    return (
        MODELS[name][0](strict=True, method="nuts", random_state=0, **{"chains": CHAINS, "draws": DRAWS} | sizes)
        .fit(x, y)
        .idata_
    )


def theirs(peer, name, x, y, **sizes):
    settings = {"chains": CHAINS, "draws": DRAWS, "cores": 2} | PEERS[peer] | sizes
    with getattr(by_hand, name)(x, y, explicit="explicit" in peer):
        return pm.sample(progressbar=False, random_seed=0, compute_convergence_checks=False, **settings)


def measure(sample, table, repeats=3, **brief):
    """A short fit of another table comes first, to warm the caches."""
    sample(*table(0), **brief)
    data, seconds = table(1), np.inf
    for _ in range(repeats):
        start = time.perf_counter()
        idata = sample(*data)
        seconds = min(seconds, time.perf_counter() - start)
    posterior = idata["posterior"].to_dataset().drop_vars("tails", errors="ignore")
    return seconds, min(float(ess.min()) for ess in az.ess(posterior).data_vars.values()), posterior


def largest_gap(one, other):
    """Between the posterior means of the parameters that both name, in Monte Carlo standard errors."""
    gaps = []
    for name in set(one.data_vars) & set(other.data_vars):
        means = [draws[name].mean(("chain", "draw")).values for draws in (one, other)]
        errors = [az.mcse(draws[[name]])[name].values for draws in (one, other)]
        gaps.append(np.max(np.abs(means[0] - means[1]) / np.hypot(*errors)))
    return max(gaps)


def compare(name):
    numpyro.set_host_device_count(CHAINS)
    logging.getLogger("pymc").setLevel(logging.ERROR)
    table, agreed = MODELS[name][1], True
    alone, ess, posterior = measure(partial(ours, name), table)
    shared = measure(partial(ours, name, n_jobs=2), table)[0]  # The same draws, on as many cores as the peers have.
    get_reusable_executor(reuse=True).shutdown()
    print(f"| {name} | inlier, one core; two | {alone:.1f}; {shared:.1f} | {ess:,.0f} | | |", flush=True)
    for peer in PEERS:
        sample, repeats = partial(theirs, peer, name), 1 if "explicit" in peer else 3
        their_seconds, their_ess, their_posterior = measure(sample, table, repeats, tune=5, draws=5)
        leads = "; ".join(f"{their_seconds / their_ess / (seconds / ess):,.1f}" for seconds in (alone, shared))
        gap = largest_gap(posterior, their_posterior)
        print(f"| | {peer} | {their_seconds:.1f} | {their_ess:,.0f} | {leads} | {gap:.1f} |", flush=True)
        agreed &= gap < MOST_STANDARD_ERRORS
    return agreed


def main():
    print(
        "| model | sampler | seconds | worst ESS | inlier's lead | largest gap |\n|---|---|---|---|---|---|", flush=True
    )
    # A process for each model, with NumPyro last in it: PyMC forks, which is unsafe once JAX has started its threads.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        agreed = list(pool.map(compare, sys.argv[1:] or MODELS))
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    raise SystemExit(main())

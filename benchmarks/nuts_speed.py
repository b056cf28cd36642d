"""Time for each effective sample, beside the same posterior written by hand for PyMC, NumPyro and Stan.

python benchmarks/nuts_speed.py [--explicit] [MODEL ...]

Each library gets a new process with empty compile caches. Its first call, imports included, is timed on one table. Its
warm time is the better of two whole fits of another, or the only one for explicit coins, and is divided by the worst
bulk ESS. Explicit coins run if asked for, and Stan if CMDSTAN names an installation of CmdStan.
Exits with 1 if a peer's posterior is not ours.
"""

import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any, NamedTuple

import numpy as np
from samplers import LIBRARIES
from speed_tables import TABLES

MOST_STANDARD_ERRORS = 4.5


class Run(NamedTuple):
    first: float | None
    warm: float
    ess: float
    posterior: Any


def timed(sample, table):
    start = time.perf_counter()
    return sample(*table), time.perf_counter() - start


def measure(library, name, caches):
    os.environ.update(PYTENSOR_FLAGS=f"base_compiledir={caches}", NUMBA_CACHE_DIR=caches)
    os.chdir(caches)
    runs = {}
    for label, sampler in LIBRARIES[library].items():
        if "explicit" in label and "--explicit" not in sys.argv:
            continue
        sample = partial(sampler, name)
        first = timed(sample, TABLES[name](0))[1]
        idata, warm = timed(sample, TABLES[name](1))
        if "explicit" not in label:
            warm = min(warm, timed(sample, TABLES[name](1))[1])
        import arviz as az

        posterior = idata["posterior"].to_dataset().drop_vars("tails", errors="ignore")
        moving = posterior.std(("chain", "draw")) > 0  # Not the zeros of a Cholesky factor.
        ess = min(float(ess.min()) for ess in az.ess(posterior).where(moving).data_vars.values())
        runs[label] = Run(None if runs else first, warm, ess, posterior)
    return runs


def largest_gap(one, other):
    """Between the posterior means of the parameters that both name, in Monte Carlo standard errors."""
    import arviz as az

    gaps = []
    for name in set(one.data_vars) & set(other.data_vars):
        means = [draws[name].mean(("chain", "draw")).values for draws in (one, other)]
        errors = [az.mcse(draws[[name]])[name].values for draws in (one, other)]
        gaps.append(np.max(np.abs(means[0] - means[1]) / np.hypot(*errors)))
    return max(gaps)


def compare(name):
    ours, agreed = None, True
    for library in LIBRARIES:
        if library == "Stan" and "CMDSTAN" not in os.environ:
            print("| | Stan: left out, since CMDSTAN is not set | | | | | |")
            continue
        with tempfile.TemporaryDirectory() as caches, ProcessPoolExecutor(1, get_context("spawn")) as pool:
            runs = pool.submit(measure, library, name, caches).result()
        for label, run in runs.items():
            ours = ours or run
            gap, lead = largest_gap(ours.posterior, run.posterior), run.warm / run.ess / (ours.warm / ours.ess)
            first = "" if run.first is None else f"{run.first:.0f}"
            cells = (
                name * (run is ours),
                label,
                first,
                f"{run.warm:.2f}",
                f"{run.ess:,.0f}",
                f"{lead:,.1f}",
                f"{gap:.1f}",
            )
            print("|", " | ".join(cells), "|", flush=True)
            agreed &= gap < MOST_STANDARD_ERRORS
    return agreed


def main():
    print("| model | sampler | first call, s | warm, s | worst ESS | inlier's lead | largest gap |", flush=True)
    print("|---" * 7 + "|", flush=True)
    agreed = [compare(name) for name in [one for one in sys.argv[1:] if one != "--explicit"] or TABLES]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    raise SystemExit(main())

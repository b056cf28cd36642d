"""The contenders of nuts_speed.py. Each imports its library when called, so that a first call pays for that too."""

import logging
import shutil
from functools import partial
from pathlib import Path

import numpy as np
from speed_tables import BOUND, CLASSES, COEF_SD, MEAN_SD, RATE_PRIOR

CHAINS, DRAWS, CORES = 4, 1000, 2


def by_inlier(name, x, y, n_jobs):
    import inlier

    generative = {"prior": {"mean": (0, MEAN_SD), "scale": (1, 1)}, "bounds": (-BOUND, BOUND)}
    of_a_line = {"coef": (0, COEF_SD), "intercept": (0, MEAN_SD), "noise": (1, 1)}
    estimator = {
        "linear": partial(inlier.LinearRegression, prior=of_a_line, bounds=(-BOUND, BOUND)),
        "logistic": partial(inlier.LogisticRegression, prior={"coef": (0, COEF_SD)}),
        "naive_bayes": partial(inlier.NaiveBayes, **generative),
        "qda": partial(inlier.QDA, outliers="rows", **generative),
        "gaussian": partial(inlier.Gaussian, **generative),
    }[name]
    sizes = {"chains": CHAINS, "draws": DRAWS, "n_jobs": n_jobs}
    return estimator(strict=True, method="nuts", random_state=0, **sizes).fit(x, y).idata_


def by_pymc(name, x, y, explicit=False, **settings):
    import by_hand
    import pymc as pm

    logging.getLogger("pymc").setLevel(logging.ERROR)
    settings = {"chains": CHAINS, "draws": DRAWS, "cores": CORES} | settings
    with getattr(by_hand, name)(x, y, explicit):
        return pm.sample(progressbar=False, random_seed=0, compute_convergence_checks=False, **settings)


def by_numpyro(name, x, y):
    import numpyro

    numpyro.set_host_device_count(CHAINS)
    return by_pymc(name, x, y, nuts_sampler="numpyro", tune=500, nuts={"dense_mass": True})


def by_stan(name, x, y):
    """The program is compiled in the working folder, once."""
    import arviz as az
    import cmdstanpy

    cmdstanpy.disable_logging()
    source = Path(f"{name}.stan")
    if not source.exists():
        shutil.copy(Path(__file__).parent / "stan" / source, source)
    model = cmdstanpy.CmdStanModel(stan_file=source, stanc_options={"O1": True})
    data = {"rows": len(x), "columns": x.shape[1], "classes": CLASSES, "x": x, "y": y + (y.dtype.kind == "i")}
    data |= {"rate_prior": list(RATE_PRIOR), "coef_sd": COEF_SD, "mean_sd": MEAN_SD, "bound": BOUND}
    sizes = {"chains": CHAINS, "parallel_chains": CORES, "iter_warmup": 500, "iter_sampling": DRAWS}
    fit = model.sample(data, metric="dense_e", inits=_stan_starts(name, x, y), seed=0, show_progress=False, **sizes)
    return az.from_cmdstanpy(fit)


def _stan_starts(name, x, y):
    if name == "gaussian":
        return {"mean": np.median(x, axis=0)}
    if name in ("qda", "naive_bayes"):
        return {"mean": np.array([np.median(x[y == label], axis=0) for label in range(CLASSES)])}
    return 0.1


LIBRARIES = {
    "inlier": {"inlier": partial(by_inlier, n_jobs=CORES), "inlier, one core": partial(by_inlier, n_jobs=1)},
    "PyMC": {
        "PyMC, default": by_pymc,
        "PyMC, low-rank": partial(by_pymc, nuts={"adaptation": "low_rank"}),
        # One Gibbs sweep evaluates the whole model for each coin, so full chains would take hours.
        "PyMC, explicit coins": partial(by_pymc, explicit=True, chains=2, tune=100, draws=100, mp_ctx="fork"),
    },
    "NumPyro": {"NumPyro, dense mass": by_numpyro},
    "Stan": {"Stan, dense mass": by_stan},
}

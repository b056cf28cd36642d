"""The error of the product, the sum and the coin flip, as the true contamination goes from 0 to 95%.

python benchmarks/when_to_sum.py [PICTURE.png]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

import inlier

RATES = [0, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95]
SEEDS = 30
ROWS = 400
TEST_ROWS = 2000
BOUNDS = (-10.0, 10.0)
STYLES = {
    "product": {"color": "#D55E00", "linestyle": "--", "marker": "s"},
    "sum": {"color": "#009E73", "linestyle": "-.", "marker": "^"},
    "coin, true rate": {"color": "0.2", "linestyle": ":", "marker": "x"},
    "coin, learned rate": {"color": "#0072B2", "linestyle": "-", "marker": "o"},
}


def methods(rate: float) -> dict[str, dict]:
    return dict(zip(STYLES, [{"outliers": None}, {"process": "one-inlier"}, {"rate": rate}, {}], strict=True))


def rows(rate: float, rng: np.random.Generator) -> dict[str, float]:
    """The mean of a unit normal in two dimensions, off the centre of the junk."""
    mean = np.array([4.0, -3.0])
    x = np.where(rng.random((ROWS, 1)) < rate, rng.uniform(*BOUNDS, (ROWS, 2)), rng.normal(mean, 1, (ROWS, 2)))
    fits = {name: inlier.Gaussian(scale=1, bounds=BOUNDS, **options).fit(x) for name, options in methods(rate).items()}
    return {name: float(np.linalg.norm(fit.location_ - mean)) for name, fit in fits.items()}


def labels(rate: float, rng: np.random.Generator) -> dict[str, float]:
    """Logistic regression on five columns, scored on true labels. The sum is the flat-prior one, at the true norm."""
    coef, x = np.full(5, 2.0), rng.normal(size=(ROWS + TEST_ROWS, 5))
    true = rng.random(len(x)) < expit(x @ coef)
    given = np.where(rng.random(ROWS) < rate, rng.random(ROWS) < 0.5, true[:ROWS])
    settings = methods(rate)
    settings["sum"] |= {"prior": "flat", "max_norm": np.linalg.norm(coef)}
    fits = {
        name: inlier.LogisticRegression(strict=True, **options).fit(x[:ROWS], given)
        for name, options in settings.items()
    }
    return {name: 1 - fit.score(x[ROWS:], true[ROWS:]) for name, fit in fits.items()}


def cells(rate: float, rng: np.random.Generator) -> dict[str, float]:
    """Naive Bayes on ten columns, with the test rows as corrupt as the training rows."""
    y = np.arange(ROWS + TEST_ROWS) % 2
    clean = rng.normal(3.0 * y[:, None], 1, (len(y), 10))
    x = np.where(rng.random(clean.shape) < rate, rng.uniform(*BOUNDS, clean.shape), clean)
    models = {name: inlier.NaiveBayes(strict=True, bounds=BOUNDS, **options) for name, options in methods(rate).items()}
    return {name: 1 - model.fit(x[:ROWS], y[:ROWS]).score(x[ROWS:], y[ROWS:]) for name, model in models.items()}


def draw(errors: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    measures = {"labels": "test error", "rows": "distance from the true mean", "cells": "test error"}
    for ax, (site, measure) in zip(figure.subplots(1, 3), measures.items(), strict=True):
        by_rate = errors[errors["site"] == site].drop(columns="site").groupby("rate")
        for name, style in STYLES.items():
            ax.errorbar(RATES, by_rate[name].mean(), by_rate[name].sem(), label=name, markersize=4, **style)
        ax.set(title=site, xlabel="true rate e", ylabel=measure, yscale="log" if site == "rows" else "linear")
        ax.spines[["top", "right"]].set_visible(False)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    return figure


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)  # A fit that runs away is scored as it stands.
    errors = pd.DataFrame(
        {"site": site.__name__, "rate": rate} | site(rate, np.random.default_rng(seed))
        for site in (labels, rows, cells)
        for rate in RATES
        for seed in range(SEEDS)
    )
    print(errors.groupby(["site", "rate"]).agg(["mean", "sem"]).round(3).to_string())
    if len(sys.argv) > 1:
        draw(errors).savefig(sys.argv[1], dpi=110)


if __name__ == "__main__":
    main()

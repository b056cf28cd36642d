"""The default regression beside a Student-t fit, on real tables that nobody chose: untouched, and with slips.

`moved` is the root mean square distance of a fit's means from those of least squares on the untouched table, in that
fit's standard errors. Each table is used as it is, and with its residuals shuffled, which makes the line true.

Usage: student_t.py [untouched | slips | cost] [TABLES]
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from r_tables import Task, tasks
from scipy import linalg, optimize, stats
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import scale

import inlier

SHARE = 0.08
Spoil = Callable[[np.ndarray, float, np.random.Generator], np.ndarray]
SLIPS: dict[str, Spoil] = {
    "none": lambda y, sd, rng: y,
    "decimal point": lambda y, sd, rng: y * 10.0 ** rng.choice([-1, 1], len(y)),
    "other unit": lambda y, sd, rng: y * 2.54,
    "stand-in": lambda y, sd, rng: np.full(len(y), -99.0),
    "offset of 4 sd": lambda y, sd, rng: y + 4 * sd,
    "offset of 7 sd": lambda y, sd, rng: y - 7 * sd,
    "extra noise": lambda y, sd, rng: rng.normal(y, 6 * sd),
    "another row's value": lambda y, sd, rng: rng.permutation(y),
}


def least_squares(x: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    return LinearRegression().fit(scale(x), y, weights).predict(scale(x))


def student_t(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The posterior mode's means, under Bambi's Gamma(2, 0.1) prior on the degrees of freedom."""
    design = linalg.orth(np.column_stack([np.ones(len(x)), scale(x)]), 1e-8)
    errors, dof = y - least_squares(x, y), 4.0
    width = stats.median_abs_deviation(errors) + 1e-9 * y.std()

    def loss(dof: float) -> float:
        return -stats.t.logpdf(errors / width, dof).sum() - stats.gamma.logpdf(dof, 2, scale=10)

    for step in range(1, 61):
        weights = (dof + 1) / (dof + (errors / width) ** 2)
        errors = y - design @ np.linalg.solve(design.T * weights @ design, design.T @ (weights * y))
        width = np.sqrt(weights @ errors**2 / (len(y) - design.shape[1])) + 1e-9 * y.std()
        if step % 10 == 0:
            dof = optimize.minimize_scalar(loss, bounds=(1, 100), options={"xatol": 0.05}).x
    return y - errors


def tables(count: int) -> Iterator[Task]:
    """Leaves out a response that is a sum of other columns."""
    return islice((t for t in tasks("number") if (t.y - least_squares(t.x, t.y)).std() > 1e-6 * t.y.std()), count)


def untouched(count: int = 100) -> None:
    """Here `moved` is in sds of the residuals, and `mean lost` in sds of the response."""
    rows = {}
    for name, x, y in tables(count):
        plain, fit = least_squares(x, y), inlier.LinearRegression().fit(x, y)
        rows[name] = {"flagged": (fit.label_error_proba_ > 0.5).mean(), "sure": (fit.label_error_proba_ > 0.9).mean()}
        for label, means in ("inlier", fit.predict(x)), ("t", student_t(x, y)):
            rows[name][f"moved, {label}"] = np.sqrt(((means - plain) ** 2).mean()) / (y - plain).std()
            rows[name][f"mean lost, {label}"] = abs(means.mean() - y.mean()) / y.std()
    results = pd.DataFrame(rows).T
    print(results.describe(percentiles=[0.5, 0.9]).round(4).to_string())
    print("Tables with none flagged:", (results["flagged"] == 0).sum())
    print("Tables with over 2.5% flagged:", (results["flagged"] > 0.025).sum())
    print("The ten worst", results.nlargest(10, "flagged").round(3).to_string(), sep="\n")


def slips(count: int = 30) -> None:
    rows = []
    for number, (_, x, given) in enumerate(tables(count)):
        rng, line = np.random.default_rng(number), least_squares(x, given)
        for residuals, y in ("shuffled", line + rng.permutation(given - line)), ("as they are", given):
            plain = least_squares(x, y)
            sd = (y - plain).std()
            standard_error = sd * np.sqrt((np.linalg.matrix_rank(scale(x)) + 1) / len(y))
            for kind, spoil in SLIPS.items():
                spoiled = np.where(rng.permutation(len(y)) < SHARE * len(y), spoil(y, sd, rng), y)
                fit, hit = inlier.LinearRegression().fit(x, spoiled), spoiled != y
                fits = {"inlier": fit.predict(x), "t": student_t(x, spoiled), "plain": least_squares(x, spoiled)}
                row = {label: np.sqrt(((means - plain) ** 2).mean()) / standard_error for label, means in fits.items()}
                flagged = fit.label_error_proba_ > 0.5
                row |= {"found": flagged[hit].mean() if hit.any() else np.nan, "false": flagged[~hit].mean()}
                rows.append({"residuals": residuals, "slip": kind, **row})
    by_slip = pd.DataFrame(rows).groupby(["residuals", "slip"], sort=False)
    results = by_slip[["inlier", "t", "plain"]].median().join(by_slip[["found", "false"]].mean())
    print("The median of `moved`, and the mean shares flagged", results.round(3).to_string(), sep="\n")


def cost(count: int = 10) -> None:
    """Processor time of a default fit over a strict one, after a first call of each."""
    ratios = []
    for _, x, y in tables(count):
        table = pd.DataFrame(x).add_prefix("x").assign(y=y)
        formula = "y ~ " + " + ".join(table.columns[:-1][:8])
        fits = {
            "LinearRegression, map": (inlier.LinearRegression(), x, y),
            "LinearRegression, nuts": (inlier.LinearRegression(method="nuts"), x, y),
            "Regression, map": (inlier.Regression(formula, method="map"), table),
        }
        ratios.append({name: _seconds(*fit, strict=False) / _seconds(*fit, strict=True) for name, fit in fits.items()})
    print(pd.DataFrame(ratios).describe().round(2).to_string())


def _seconds(estimator: Any, *data: Any, strict: bool) -> float:
    estimator.set_params(strict=strict, random_state=0).fit(*data)
    start = time.process_time()
    estimator.fit(*data)
    return time.process_time() - start


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {"untouched": untouched, "slips": slips, "cost": cost}
    for part in sys.argv[1:2] or parts:
        parts[part](*map(int, sys.argv[2:]))

"""The time of one gradient on each kernel, beside that of its calls of exp and log alone.

python benchmarks/kernel_cost.py

The calls are timed with the kernels' own vectorised functions, on values that lie in the cache. Those that do not grow
with the table are not counted.
"""

import timeit
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from speed_tables import CLASSES, TABLES

import inlier
from inlier.inference import driver
from inlier.inference.kernels.blocks import filled
from inlier.inference.kernels.compiling import Step, Vector
from inlier.inference.kernels.numerics import exp, log

VALUES, PASSES = 1024, 200


@Step
def _exps(values: Vector, results: Vector, passes: int) -> float:
    for turn in range(passes):
        for i in range(len(values)):
            results[i] += exp(values[i] - turn / passes)
    return 0.0


@Step
def _logs(values: Vector, results: Vector, passes: int) -> float:
    for turn in range(passes):
        for i in range(len(values)):
            results[i] += log(values[i] + turn)
    return 0.0


def least_seconds(call):
    return min(timeit.repeat(call, number=20, repeat=50)) / 20


def seconds_for_one(step):
    values, results = filled(np.linspace(0.5, 5, VALUES), VALUES), filled(0, VALUES)
    return least_seconds(lambda: step.run(values, results, PASSES)) / VALUES / PASSES


def seconds_for_a_gradient(estimator, *table):
    with mock.patch.object(driver, "nuts", wraps=driver.nuts) as sampler:
        estimator.set_params(method="nuts", random_state=0).fit(*table)
    kernel, starts = sampler.call_args.args
    run = kernel.runner()
    return least_seconds(lambda: run(starts[0]))


def cases():
    """Each estimator and table, with its number of exps and of logs."""
    line, labels, cells, rows, cloud = (TABLES[name](1) for name in TABLES)
    n = len(line[0])
    yield inlier.LinearRegression(strict=True), line, n, 2 * n
    yield inlier.Gaussian(), cloud[:1], n, 2 * n
    yield inlier.QDA(outliers="rows"), rows, n, 2 * n
    yield inlier.NaiveBayes(), cells, cells[0].size, cells[0].size + n
    yield inlier.LogisticRegression(), labels, 2 * CLASSES * len(labels[0]), 2 * len(labels[0])
    words = np.random.default_rng(0).poisson(np.random.default_rng(1).gamma(0.5, 0.4, (CLASSES, 50))[cells[1]])
    yield inlier.MultinomialNB(outliers="labels", strict=True), (words, cells[1]), CLASSES * n, n
    votes = pd.read_csv(Path(__file__).parents[1] / "case_studies/data/rte_votes.csv.gz")
    items, raters = votes["item"].nunique(), votes["worker"].nunique()
    yield (
        inlier.Crowd(item="item", rater="worker", label="label"),
        (votes,),
        2 * items + 4 * raters,
        3 * items + 4 * raters,
    )


def main():
    print("| kernel | gradient, µs | its exps and logs, µs | ratio |\n|---|---|---|---|")
    for estimator, table, exps, logs in cases():
        whole = seconds_for_a_gradient(estimator, *table)
        floor = exps * seconds_for_one(_exps) + logs * seconds_for_one(_logs)
        print(
            f"| {type(estimator).__name__} | {whole * 1e6:.1f} | {floor * 1e6:.1f} | {whole / floor:.1f} |", flush=True
        )


if __name__ == "__main__":
    main()

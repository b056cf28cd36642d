"""MAP beside scikit-learn's nearest fit: the best of three, on the same table in the same process.

python benchmarks/map_speed.py
"""

import timeit
from functools import partial

import numpy as np
from sklearn import cluster, covariance, discriminant_analysis, linear_model, naive_bayes
from sklearn.base import clone
from speed_tables import noisy_labels, spoiled_clusters

import inlier


def main():
    cells, rows = (spoiled_clusters(100_000, 0, cells=cells, columns=10) for cells in (True, False))
    cloud = spoiled_clusters(10_000, 0, cells=False, classes=1, columns=10)[:1]
    plane = spoiled_clusters(2_000, 0, cells=False, columns=2)[:1]
    x, _ = noisy_labels(100_000, 0)
    line = x, x.sum(1) + np.random.default_rng(0).normal(size=len(x)) + 30 * (np.arange(len(x)) % 10 == 0)
    print(
        "| model | table | scikit-learn's | strict, over it | default, over it | default, over strict |\n"
        + "|---" * 6
        + "|"
    )
    for ours, theirs, data in (
        (inlier.LogisticRegression(), linear_model.LogisticRegression(), noisy_labels(100_000, 0)),
        (inlier.LinearRegression(), linear_model.HuberRegressor(), line),
        (inlier.LDA(), discriminant_analysis.LinearDiscriminantAnalysis(), noisy_labels(100_000, 0)),
        (inlier.NaiveBayes(), naive_bayes.GaussianNB(), cells),
        (inlier.QDA(outliers="rows"), discriminant_analysis.QuadraticDiscriminantAnalysis(), rows),
        (inlier.Gaussian(), covariance.MinCovDet(random_state=0), cloud),
        (inlier.MeanShift(bandwidth=1.0), cluster.MeanShift(bandwidth=1.0), plane),
    ):
        models = clone(ours).set_params(strict=True), ours, theirs
        strict, default, peer = (min(timeit.repeat(partial(m.fit, *data), number=1, repeat=3)) for m in models)
        names, size = [f"`{type(model).__name__}`" for model in (ours, theirs)], "{:,} × {}".format(*data[0].shape)
        ratios = " | ".join(f"{ratio:.2g}" for ratio in (strict / peer, default / peer, default / strict))
        print(f"| {names[0]} | {size} | {names[1]} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()

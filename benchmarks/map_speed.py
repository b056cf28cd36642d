"""MAP beside scikit-learn's nearest fit: the best of three, on the same table in the same process.

python benchmarks/map_speed.py
"""

import timeit
from functools import partial

from sklearn import cluster, covariance, discriminant_analysis, linear_model, naive_bayes
from speed_tables import noisy_labels, spoiled_clusters

import inlier


def main():
    cells, rows = (spoiled_clusters(100_000, 0, cells=cells, columns=10) for cells in (True, False))
    cloud = spoiled_clusters(10_000, 0, cells=False, classes=1, columns=10)[:1]
    plane = spoiled_clusters(2_000, 0, cells=False, columns=2)[:1]
    print("| model | table | seconds | scikit-learn's | its seconds | ratio |\n|---|---|---|---|---|---|")
    for ours, theirs, data in (
        (inlier.LogisticRegression(), linear_model.LogisticRegression(), noisy_labels(100_000, 0)),
        (inlier.NaiveBayes(), naive_bayes.GaussianNB(), cells),
        (inlier.QDA(outliers="rows"), discriminant_analysis.QuadraticDiscriminantAnalysis(), rows),
        (inlier.Gaussian(), covariance.MinCovDet(random_state=0), cloud),
        (inlier.MeanShift(bandwidth=1.0), cluster.MeanShift(bandwidth=1.0), plane),
    ):
        mine, peer = (min(timeit.repeat(partial(model.fit, *data), number=1, repeat=3)) for model in (ours, theirs))
        names, size = [f"`{type(model).__name__}`" for model in (ours, theirs)], "{:,} × {}".format(*data[0].shape)
        print(f"| {names[0]} | {size} | {mine:.3f} | {names[1]} | {peer:.3f} | {mine / peer:.3g} |", flush=True)


if __name__ == "__main__":
    main()

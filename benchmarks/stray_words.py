"""Test accuracy of the text models on a bag of words, at smoothing 0.01.

python benchmarks/stray_words.py CORPUS.npz

The file holds a CSR count matrix as `data`, `indices`, `indptr` and `shape`, with the arrays `y` and `is_test`.
"""

import resource
import sys

import numpy as np
from scipy import sparse
from sklearn.model_selection import GridSearchCV

import inlier


def read_corpus(path):
    corpus = np.load(path)
    x = sparse.csr_array((corpus["data"], corpus["indices"], corpus["indptr"]), corpus["shape"])
    return x, corpus["y"], corpus["is_test"].astype(bool)


def main() -> None:
    x, y, test = read_corpus(sys.argv[1])
    counts = inlier.MultinomialNB(strict=True, alpha=0.01, training="counts")
    search = GridSearchCV(counts, {"rate": [0.05, 0.3, 0.6, 0.8, 0.9, 0.95]}, cv=5, refit=False).fit(x[~test], y[~test])
    for model in [
        inlier.MultinomialNB(alpha=0.01, outliers=None),
        inlier.MultinomialNB(alpha=0.01, training="counts", process="one-inlier"),
        counts.set_params(**search.best_params_),
        inlier.MultinomialNB(strict=True, alpha=0.01),
        inlier.BernoulliNB(alpha=0.01, outliers=None),
        inlier.BernoulliNB(strict=True, alpha=0.01, training="counts"),
        inlier.BernoulliNB(strict=True, alpha=0.01, training="counts", background="uniform"),
    ]:
        print(f"{model.fit(x[~test], y[~test]).score(x[test], y[test]):.3f}  {model}", flush=True)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()

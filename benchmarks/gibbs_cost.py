"""Gibbs sampling of a text model on a bag of words, at smoothing 0.01 and otherwise the defaults, beside MAP.

python benchmarks/gibbs_cost.py CORPUS.npz MultinomialNB [SWEEPS]

The file is as for stray_words.py. SWEEPS shortens each chain to so many discarded sweeps and as many draws.
"""

import resource
import sys
import time

from stray_words import read_corpus

import inlier


def main() -> None:
    x, y, test = read_corpus(sys.argv[1])
    sweeps = int(sys.argv[3]) if sys.argv[3:] else None
    short = {"draws": sweeps, "sampler_kwargs": {"tune": sweeps}} if sweeps else {}
    for method in "gibbs", "map":
        model, start = getattr(inlier, sys.argv[2])(alpha=0.01, method=method, n_jobs=2), time.perf_counter()
        model.set_params(random_state=0, **short).fit(x[~test], y[~test])
        seconds, accuracy = time.perf_counter() - start, model.score(x[test], y[test])
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"{method}: {seconds:.0f} s, peak so far {peak:.2f} GB, accuracy {accuracy:.3f}")
        print(model.idata_.attrs["verdict"], flush=True)


if __name__ == "__main__":
    main()

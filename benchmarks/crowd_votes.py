"""`Crowd` beside crowd-kit's Dawid-Skene and the majority: on a million simulated votes, and on real ones.

The first argument is a Python that has crowd-kit. A second names a folder of NAME_votes.csv.gz and NAME_truth.csv.gz,
in place of the case studies' data. Times are processor seconds.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from crowd_simulations import majority, scores

import inlier

HERE = Path(__file__).parent


def simulated(n_votes, n_raters=10_000, n_classes=3):
    rng, item = np.random.default_rng(0), np.arange(n_votes) // 5
    truth, rater = rng.integers(n_classes, size=n_votes // 5), rng.integers(n_raters, size=n_votes)
    wrong = rng.random(n_votes) < rng.beta(2, 6, n_raters)[rater]
    label = (truth[item] + wrong * rng.integers(1, n_classes, n_votes)) % n_classes
    return pd.DataFrame({"item": item, "worker": rater, "label": label}), pd.Series(truth)


def compare(votes, truth):
    start = time.process_time()
    ours = inlier.Crowd(rater="worker").fit(votes).proba_
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    with tempfile.TemporaryDirectory() as folder:
        votes.to_csv(f"{folder}/votes.csv", index=False)
        command = [sys.argv[1], HERE / "crowd_kit_peer.py", f"{folder}/votes.csv", f"{folder}/proba.csv"]
        peer_seconds = float(subprocess.run(command, capture_output=True, check=True).stdout)
        theirs = pd.read_csv(f"{folder}/proba.csv", index_col=0).rename(columns=int)
    rows = {
        "inlier": scores(ours, truth) | {"seconds": seconds, "peak GB": peak},
        "Dawid-Skene": scores(theirs, truth) | {"seconds": peer_seconds},
        "majority": scores(majority(votes), truth),
    }
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    for n_votes in 100_000, 1_000_000:
        print(f"{n_votes:,} simulated votes", compare(*simulated(n_votes, n_votes // 100)).round(3), sep="\n")
    real = {}
    for path in sorted(Path(sys.argv[2] if sys.argv[2:] else HERE.parent / "case_studies/data").glob("*_votes.csv.gz")):
        truth = pd.read_csv(str(path).replace("_votes", "_truth"), index_col="item")["truth"]
        real[path.name.split("_votes")[0]] = compare(pd.read_csv(path), truth).iloc[:, :3]
    table = pd.concat(real).round(3)
    print(table.to_string(), "Mean", table.groupby(level=1).mean().round(3), sep="\n")

"""`Crowd` beside a plain Dawid-Skene and the majority, on many simulated crowds and on parts of real ones.

An argument names a folder of NAME_votes.csv.gz and NAME_truth.csv.gz, in place of the case studies' data.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from crowd_simulations import KINDS, dawid_skene, majority, scores, simulate

import inlier


def crowds(folder, rng):
    """Each one's group, name, votes and truth."""
    for path in sorted(folder.glob("*_votes.csv.gz")):
        name, votes = path.name.split("_votes")[0], pd.read_csv(path)
        truth = pd.read_csv(str(path).replace("_votes", "_truth"), index_col="item")["truth"].astype(int)
        yield "real", name, votes, truth
        yield "real, three votes an item", name, votes.sample(frac=1, random_state=rng).groupby("item").head(3), truth
        for _ in range(2):
            workers = rng.permutation(votes["worker"].unique())
            yield "real, half the raters", name, votes[votes["worker"].isin(workers[::2])], truth
        kept = truth[(truth == rng.choice(truth.value_counts().index[:2])) | (rng.random(len(truth)) < 0.3)]
        yield "real, unequal classes", name, votes[votes["item"].isin(kept.index)], kept
    for kind, options in KINDS.items():
        for classes in 2, 3, 5:
            yield "simulated", kind, *simulate(rng, classes, **options)


def compare(votes, truth, rng):
    """With `gold`, a fifth of the answers are known, and the rest are marked."""
    truth = truth[truth.index.isin(votes["item"])]
    gold = truth.sample(frac=0.2, random_state=rng)
    crowd = inlier.Crowd(rater="worker", random_state=0)
    return {
        "Crowd": scores(crowd.fit(votes).proba_, truth),
        "Dawid-Skene": scores(dawid_skene(votes), truth),
        "majority": scores(majority(votes), truth),
        "Crowd, with gold": scores(crowd.fit(votes, gold).proba_, truth.drop(gold.index)),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "case_studies/data"
    for_crowds, for_gold = np.random.default_rng(1).spawn(2)
    table = pd.DataFrame(
        {"group": group, "name": name, "method": method} | row
        for group, name, votes, truth in crowds(folder, for_crowds)
        for method, row in compare(votes, truth, for_gold).items()
    )
    table["miscalibration"] = (table["confidence"] - table["accuracy"]).abs()
    by_name = table.pivot_table(["accuracy", "confidence"], ["group", "name"], "method", sort=False)
    by_group = table.drop(columns="name").groupby(["group", "method"], sort=False).mean()
    print(by_name.round(3).to_string(), by_group.round(3).to_string(), sep="\n")

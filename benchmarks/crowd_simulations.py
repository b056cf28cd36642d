"""Simulated crowds of many kinds, and a plain Dawid-Skene to set beside `Crowd`."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax

KINDS = {
    "independent": {},
    "three votes": {"votes": 3},
    "twenty votes, hard items": {"votes": 20, "items": 400, "difficulty": 0.8, "ambiguity": 1.0},
    "five raters": {"raters": 5, "tail": 0},
    "hard items": {"difficulty": 0.8},
    "ambiguous items": {"ambiguity": 1.3},
    "misleading items": {"misleading": 0.15, "ambiguity": 0.7},
    "biased raters": {"bias": 1.2},
    "shared bias": {"shared_bias": 1.0, "bias": 0.6, "ambiguity": 0.7},
    "spammers": {"spammers": 0.4, "votes": 7},
    "spammers, ambiguous items": {"spammers": 0.3, "ambiguity": 1.0, "bias": 0.8},
    "unequal classes": {"imbalance": 8, "bias": 0.6, "ambiguity": 0.7},
    "many light raters": {"raters": 800, "ambiguity": 0.7},
    "batches": {"batch": 20, "spammers": 0.2, "ambiguity": 0.7, "imbalance": 3},
    "a bloc": {"raters": 9, "votes": 9, "bloc": 4},
    "ordered classes": {"ordered": True, "spammers": 0.1},
}


def simulate(
    rng, classes, *, items=1000, raters=60, votes=5, tail=1.0, batch=1, imbalance=1.5, difficulty=0.0, ambiguity=0.0,
    misleading=0.0, bias=0.3, shared_bias=0.0, spammers=0.0, bloc=0, ordered=False,
):  # fmt: skip
    """A rater names the class with the highest noisy score, which is not how `Crowd` or Dawid-Skene has it."""
    shares = np.geomspace(imbalance, 1, classes)
    truth = rng.choice(classes, items, p=shares / shares.sum())
    keys = tail * rng.normal(0, 1.2, raters) + rng.gumbel(size=(items // batch, raters))
    rater, item = np.argsort(-keys)[:, :votes].repeat(batch, axis=0).ravel(), np.arange(items).repeat(votes)
    looks = np.where(rng.random(items) < misleading, rng.integers(classes, size=items), truth)
    if ordered:
        value = (looks + rng.uniform(-0.5, 0.5, items))[item] + rng.normal(0, 0.4, raters)[rater]
        label = rng.normal(value, rng.lognormal(-0.5, 0.3, raters)[rater]).round().clip(0, classes - 1).astype(int)
    else:
        strength = (1 + 0.8 * np.log(classes)) * rng.lognormal(0, difficulty, items)
        signal = strength[:, None] * np.eye(classes)[looks] + 0.6 * ambiguity * rng.normal(size=(items, classes))
        leaning = 0.6 * (bias * rng.normal(size=(raters, classes)) + shared_bias * rng.normal(size=classes))
        scores = rng.gamma(5, 0.22, raters)[rater, None] * signal[item] + leaning[rater]
        label = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    source = np.where(rng.random(items) < 0.5, rng.integers(classes, size=items), truth)
    label = np.where((rater < bloc) & (rng.random(len(item)) < 0.85), source[item], label)
    habits = np.log(rng.dirichlet(np.full(classes, 0.6), raters) + 1e-9)
    spam = (habits[rater] + rng.gumbel(size=(len(item), classes))).argmax(axis=1)
    label = np.where((rng.random(raters) < spammers)[rater], spam, label)
    return pd.DataFrame({"item": item, "worker": rater, "label": label}), pd.Series(truth)


def majority(votes):
    return pd.crosstab(votes["item"], votes["label"], normalize="index")


def dawid_skene(votes, rounds=100):
    """Maximum likelihood by EM, from the majority."""
    start = majority(votes)
    proba, classes = start.to_numpy(), start.shape[1]
    columns = pd.factorize(votes["worker"])[0] * classes + start.columns.get_indexer(votes["label"])
    shape = len(start), votes["worker"].nunique() * classes
    matrix = sparse.csr_array((np.ones(len(votes)), (start.index.get_indexer(votes["item"]), columns)), shape)
    for _ in range(rounds):
        counts = (matrix.T @ proba).reshape(-1, classes, classes) + 1e-10
        logs = np.log(counts / counts.sum(axis=1, keepdims=True)).reshape(-1, classes)
        proba = softmax(matrix @ logs + np.log(proba.mean(axis=0) + 1e-10), axis=1)
    return pd.DataFrame(proba, start.index, start.columns)


def scores(proba, truth):
    """A tie among n labels counts as 1/n right."""
    truth = truth[truth.index.isin(proba.index)]
    chances = proba.loc[truth.index].reindex(columns=proba.columns.union(truth.unique()), fill_value=0)
    of_truth = chances.to_numpy()[np.arange(len(truth)), chances.columns.get_indexer(truth)]
    best = chances.max(axis=1)
    return {
        "accuracy": ((of_truth == best) / chances.eq(best, axis=0).sum(axis=1)).mean(),
        "confidence": best.mean(),
        "log loss": -np.log(of_truth.clip(1e-6)).mean(),
    }

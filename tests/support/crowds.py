"""Crowds with known answers. Each function returns the votes and the truth."""

import numpy as np
import pandas as pd


def from_sheet(labels):
    """Items by raters, with NaN for no vote."""
    item, rater = np.nonzero(~np.isnan(labels))
    label = labels[item, rater]
    return pd.DataFrame({"item": item, "rater": rater, "label": label if (label % 1).any() else label.astype(int)})


def rules(seed, count=10, shares=(0.6, 0.4), on_own=0.3, on_others=0.04, people=(), items=1500):
    """Each rule votes only its own class. `people` are the error rates of raters who vote on a third of the items."""
    rng, classes = np.random.default_rng(seed), len(shares)
    truth, own = rng.choice(classes, items, p=shares), np.arange(count) % classes
    fired = rng.random((items, count)) < np.where(truth[:, None] == own, on_own, on_others)
    said = np.where(rng.random((items, len(people))) < 1 / 3, mistaken(rng, truth, people, classes), np.nan)
    votes = from_sheet(np.hstack([np.where(fired, own, np.nan), said]))
    return votes, pd.Series(truth)[votes["item"].unique()]


def mistaken(rng, seen, rates, classes):
    wrong = rng.random((len(seen), len(rates))) < rates
    return ((seen[:, None] + wrong * rng.integers(1, classes, wrong.shape)) % classes).astype(float)


def copies(seed, blocs=(5,), others=(0.1,) * 3, source=0.25, slips=0.05, classes=2, items=600):
    """The first raters copy their bloc's source, but for some `slips`."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=items)
    sources = mistaken(rng, truth, [source] * len(blocs), classes).T
    copied = [mistaken(rng, one, [slips] * size, classes) for one, size in zip(sources, blocs, strict=True)]
    return from_sheet(np.hstack([*copied, mistaken(rng, truth, others, classes)])), pd.Series(truth)


def measured(rng, values, raters, each, bias, noise):
    biases, noises = rng.normal(0, bias, raters), noise * rng.lognormal(0, 0.3, raters)
    asked = rng.random((len(values), raters)).argsort(axis=1) < each
    return np.where(asked, rng.normal(values[:, None] + biases, noises), np.nan), biases, noises


def ratings(seed, raters=30, each=4, bias=0.5, noise=0.55, items=600, top=5):
    rng = np.random.default_rng(seed)
    values = rng.normal((top + 1) / 2, top / 4.5, items)
    labels = measured(rng, values, raters, each, bias, noise)[0]
    return from_sheet(labels.round().clip(1, top)), pd.Series(values.round().clip(1, top).astype(int))


def scores(seed, raters=30, each=4, bias=10, noise=10, careless=0.1, items=400):
    """From 0 to 100. `attrs` has the raters' biases and noises."""
    rng = np.random.default_rng(seed)
    values = rng.uniform(15, 85, items)
    labels, biases, noises = measured(rng, values, raters, each, bias, noise)
    labels = np.where(rng.random(labels.shape) < careless, 0 * labels + rng.uniform(0, 100, labels.shape), labels)
    truth = pd.Series(values)
    truth.attrs = {"bias": biases.tolist(), "noise": noises.tolist()}
    return from_sheet(labels.round().clip(0, 100)), truth


def majority_accuracy(votes, truth):
    """A tie among n labels counts as 1/n right."""
    tally = pd.crosstab(votes["item"], votes["label"]).loc[truth.index]
    best = tally.eq(tally.max(axis=1), axis=0)
    return (best.to_numpy()[np.arange(len(truth)), best.columns.get_indexer(truth)] / best.sum(axis=1)).mean()

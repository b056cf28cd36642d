"""Classes whose exact probabilities are known, and ways to spoil their labels."""

import numpy as np
from scipy.special import softmax


def blobs(rng, rows, classes=3, apart=4.0):
    """Normal classes whose means are all `apart` sd from one another, and their exact probabilities."""
    true = rng.integers(classes, size=rows)
    x = rng.normal(size=(rows, classes)) + apart / np.sqrt(2) * np.eye(classes)[true]
    return x, true, softmax(apart / np.sqrt(2) * x, axis=1)


def spoil(rng, true, rate, to_next=False):
    classes = true.max() + 1
    shift = 1 if to_next else rng.integers(1, classes, len(true))
    return (true + shift * (rng.random(len(true)) < rate)) % classes

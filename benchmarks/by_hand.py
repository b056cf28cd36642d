"""Five of the zoo's models as an analyst would write them in PyMC, with no help from inlier."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from speed_tables import BOUND, CLASSES, COEF_SD, MEAN_SD, RATE_PRIOR

LOG_BACKGROUND = -np.log(2 * BOUND)


def linear(x, y, explicit):
    with pm.Model() as model:
        mean = pm.Normal("intercept", 0, MEAN_SD) + x @ pm.Normal("coef", 0, COEF_SD, shape=x.shape[1])
        precision = pm.Gamma("noise_precision", 1.5, 0.5, initval=1.0)
        log_p = 0.5 * (pt.log(precision / (2 * np.pi)) - precision * (y - mean) ** 2)
        _contaminate(log_p, LOG_BACKGROUND, pm.Beta("label_rate", *RATE_PRIOR), len(x), explicit)
    return model


def logistic(x, y, explicit):
    with pm.Model() as model:
        rate = pm.Beta("label_rate", *RATE_PRIOR)
        coef = pm.ZeroSumNormal("coef", COEF_SD, shape=(x.shape[1], CLASSES))
        p = pt.special.softmax(x @ coef + pm.ZeroSumNormal("intercept", COEF_SD, shape=CLASSES), axis=1)
        tails = pm.Bernoulli("tails", rate, shape=(len(x), 1), initval=np.zeros((len(x), 1), int)) if explicit else rate
        pm.Categorical("y", tails / CLASSES + (1 - tails) * p, observed=y)
    return model


def naive_bayes(x, y, explicit):
    with pm.Model() as model:
        mean = _means(x, y)
        precision = pm.Gamma("precision", 1.5, 0.5, shape=(CLASSES, x.shape[1]), initval=np.ones((CLASSES, x.shape[1])))
        rate = pm.Beta("cell_rate", *RATE_PRIOR, shape=x.shape[1])
        log_p = 0.5 * (pt.log(precision / (2 * np.pi))[y] - precision[y] * (x - mean[y]) ** 2)
        _contaminate(log_p, LOG_BACKGROUND, rate, x.shape, explicit)
        _labels(y)
    return model


def qda(x, y, explicit):
    with pm.Model() as model:
        mean = _means(x, y)
        log_p = pt.concatenate([_log_normal(x[y == label], mean[label], label) for label in range(CLASSES)])
        _contaminate(log_p, x.shape[1] * LOG_BACKGROUND, pm.Beta("row_rate", *RATE_PRIOR), len(x), explicit)
        _labels(y)
    return model


def gaussian(x, y, explicit):
    with pm.Model() as model:
        log_p = _log_normal(x, pm.Normal("mean", 0, MEAN_SD, shape=x.shape[1], initval=np.median(x, axis=0)), "")
        _contaminate(log_p, x.shape[1] * LOG_BACKGROUND, pm.Beta("row_rate", *RATE_PRIOR), len(x), explicit)
    return model


def _means(x, y):
    medians = np.array([np.median(x[y == label], axis=0) for label in range(CLASSES)])
    return pm.Normal("mean", 0, MEAN_SD, shape=medians.shape, initval=medians)


def _labels(y):
    pm.Multinomial("y", len(y), pm.Dirichlet("class_weights", np.ones(CLASSES)), observed=np.bincount(y))


def _log_normal(x, mean, suffix):
    """Under a Wishart precision, by Bartlett's factor, which spares every decomposition and solve."""
    side = x.shape[1]
    squares = pm.ChiSquared(f"squares{suffix}", side + 2 - np.arange(side), initval=np.ones(side))
    below = pm.Normal(f"below{suffix}", shape=side * (side - 1) // 2)
    factor = pt.diag(pt.sqrt(squares))[np.tril_indices(side, -1)].set(below)
    return 0.5 * (pt.log(squares / (2 * np.pi)).sum() - (((x - mean) @ factor) ** 2).sum(1))


def _contaminate(log_p, log_q, rate, shape, explicit):
    if explicit:
        tails = pm.Bernoulli("tails", rate, shape=shape, initval=np.zeros(shape, int))
        pm.Potential("x", pt.where(tails, log_q, log_p).sum())
    else:
        pm.Potential("x", pt.logaddexp(log_p + pt.log1p(-rate), log_q + pt.log(rate)).sum())

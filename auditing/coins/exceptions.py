"""The probability that an exception to a rule is wrong: the rule's likelihood ratio, under a prior."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import betaln

from inlier.auditing.core.bayes_rule import posterior_proba
from inlier.auditing.core.settings import SETTINGS
from inlier.auditing.rules.spelling import find_misspellings
from inlier.auditing.rules.stand_ins import find_stand_ins
from inlier.models.aliases import Array


def word_proba(is_word: Array, numbers: Array) -> Array:
    """For the cells of one column. `numbers` are NaN at a word, as where a cell is missing."""
    words = int(is_word.sum())
    (a, b), others = SETTINGS.word_share_prior, int((~np.isnan(numbers)).sum())
    # If the words are errors, their share is Beta(a, b), so mostly small. If the column admits words, it is uniform.
    log_ratio = betaln(a + words, b + others) - betaln(a, b) - betaln(1 + words, 1 + others)
    return is_word * posterior_proba(SETTINGS.numbers_only_prior, log_ratio)


def stand_in_proba(numbers: Array, codes: Array) -> Array:
    """For each numeric cell, that it stands for "unknown"."""
    found = find_stand_ins(numbers, codes)
    prior = np.where(found.by_convention, SETTINGS.convention_prior, SETTINGS.stand_in_prior)
    return posterior_proba(prior, found.log_ratio)


def misspelling_proba(levels: Sequence[Any] | Array, counts: Array) -> tuple[Array, Array]:
    """For each category, the probability that it is a misspelling, and the category that was meant."""
    found = find_misspellings(levels, counts)
    return posterior_proba(SETTINGS.misspelling_prior, found.log_ratio), found.resembles


def lone_label_proba(fit: Array, lone_classes: int) -> Array:
    """For rows whose class is too small to learn, from their probability under the likeliest other class."""
    few, many = SETTINGS.lone_slip_priors
    # `fit` is uniform for a truly rare class. For a share of wrong labels, its density rises from `good_fit` to 1.
    width, share = 1 - SETTINGS.good_fit, SETTINGS.slips_that_fit
    log_ratio = np.log(1 - share + share * 2 * np.clip(fit - SETTINGS.good_fit, 0, width) / width**2)
    proba = posterior_proba(few if lone_classes <= SETTINGS.few_lone_classes else many, log_ratio)
    return proba.round(12)  # Even odds must not be flagged for an error in the last digit.

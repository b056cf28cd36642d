"""Each rule under its coin: its exceptions are found, and honest values are left alone."""

import numpy as np
import pytest

from inlier.inference.auditing.coins.exceptions import stand_in_proba, word_proba
from inlier.inference.auditing.rules.spelling import misspellings


@pytest.mark.parametrize(
    ("common", "rare"),
    [("grade A", "grade B"), ("B+", "B-"), ("employed", "unemployed"), ("10-19", "10-29"), ("male", "female")],
)
def test_a_rare_category_that_only_looks_like_a_common_one_is_left_alone(common, rare):
    assert misspellings([common, rare], np.array([200, 1]))[0].max() < 0.5


def test_a_short_code_that_recurs_is_a_category_and_a_transposition_is_not():
    proba = misspellings(["GasA", "GasW", "Male", "Mael"], np.array([2885, 27, 2885, 27]))[0]
    assert proba[1] < 0.5 < proba[3]


def test_words_among_numbers_are_the_less_surely_wrong_the_more_there_are():
    def proba(words):
        is_word = np.arange(300) < words
        found = word_proba(is_word, np.where(is_word, np.nan, 1.0))
        assert not found[~is_word].any()
        return found[0]

    assert proba(1) > 0.99 > proba(30) > proba(149) > 0.5


def test_a_zero_is_the_more_surely_a_stand_in_the_clearer_its_gap():
    def proba(others):
        column = np.append(0, others)[:, None]
        return stand_in_proba(column, np.zeros((len(column), 0), int))[0, 0]

    assert 0.96 > proba(np.linspace(30, 60, 200)) > proba(np.linspace(3, 12, 19)) + 0.005 > 0.5
    assert proba(np.linspace(1, 60, 60)) == 0

"""Each rule under its coin: its exceptions are found, and honest values are left alone."""

import numpy as np
import pytest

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

"""Each rule under its coin: its exceptions are found, and honest values are left alone."""

import numpy as np
import pandas as pd
import pytest

import inlier
from inlier.auditing.labels_in import lone_label_proba
from inlier.auditing.rules.spelling import misspelling_proba


@pytest.mark.parametrize(
    ("common", "rare"),
    [("grade A", "grade B"), ("B+", "B-"), ("employed", "unemployed"), ("10-19", "10-29"), ("male", "female")],
)
def test_a_rare_category_that_only_looks_like_a_common_one_is_left_alone(common, rare):
    assert misspelling_proba([common, rare], np.array([200, 1]))[0].max() < 0.5


def test_a_short_code_that_recurs_is_a_category_and_a_transposition_is_not():
    proba = misspelling_proba(["GasA", "GasW", "Male", "Mael"], np.array([2885, 27, 2885, 27]))[0]
    assert proba[1] < 0.5 < proba[3]


def first_cell(cells):
    return inlier.audit(pd.DataFrame({"x": cells}), random_state=0).cell_outlier_proba.iloc[0, 0]


def test_words_among_numbers_are_the_less_surely_wrong_the_more_there_are():
    def proba(words):
        return first_cell([f"#err{n}" if n < words else n / 7 for n in range(300)])

    assert proba(1) > 0.98 > proba(30) > proba(140) > 0.5


def test_a_zero_is_the_more_surely_a_stand_in_the_clearer_its_gap():
    clear, narrow = (first_cell([0, *others]) for others in (np.linspace(30, 60, 200), np.linspace(3, 12, 19)))
    assert 0.96 > clear > narrow + 0.005 > 0.5
    assert first_cell([0, *np.linspace(1, 60, 50)]) < 0.05


def test_a_misspelling_is_the_less_likely_the_more_it_differs_and_recurs():
    def proba(rare, count, towns=0):
        levels = ["Edinburgh", rare, *(f"town {number}" for number in range(towns))]
        return misspelling_proba(levels, np.array([200, count, *[1] * towns]))[0][1]

    assert proba("edinburgh ", 30) > proba("Edinbrugh", 1) > proba("Edinbrug", 1) > 0.5 > proba("Edinbrugh", 12)
    assert proba("Edinbrugh", 1, towns=40) < 0.5 < proba("EDINBURGH", 1, towns=40)


def test_a_lone_label_is_never_sound_and_among_many_is_flagged_only_if_it_fits_another_class():
    fit = np.array([0, 0.9, 0.95, 1])
    few, many = lone_label_proba(fit, 1), lone_label_proba(fit, 10)
    assert 0.2 < many[0] == many[1] < 0.5 < many[2] < many[3]
    assert few.min() > 0.5 and (many < few).all() and few.max() < 0.95

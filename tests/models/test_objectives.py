"""The public objectives, against the note's formulas written out plainly."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from inlier.objectives import log_coin_flip, log_expansion, log_product, log_sum

P = np.random.default_rng(0).uniform(0.05, 2, (3, 6))
Q = np.linspace(0.1, 0.6, 6)


def test_the_product_and_the_sum():
    np.testing.assert_allclose(np.exp(log_product(np.log(P))), P.prod(1))
    np.testing.assert_allclose(np.exp(log_sum(np.log(P))), P.sum(1))
    np.testing.assert_allclose(np.exp(log_sum(np.log(P), np.log(Q))), (P / Q).sum(1))


@pytest.mark.parametrize("rate", [0, 0.3, 1 - 1e-8, 1])
def test_the_coin_flip_is_its_own_expansion_at_full_order(rate):
    plain = (rate * Q + (1 - rate) * P).prod(1)
    np.testing.assert_allclose(np.exp(log_coin_flip(np.log(P), np.log(Q), rate)), plain, rtol=1e-13)
    for order in 6, 100:
        np.testing.assert_allclose(np.exp(log_expansion(np.log(P), np.log(Q), rate, order=order)), plain, rtol=1e-13)


def test_first_order_is_the_two_terms_of_the_note():
    rate, classes, n = 0.9, 3, P.shape[1]
    two_terms = (rate / classes) ** n + (rate / classes) ** (n - 1) * (1 - rate) * P.sum(1)
    np.testing.assert_allclose(np.exp(log_expansion(np.log(P), -np.log(classes), rate)), two_terms)


@pytest.mark.parametrize("order", range(5))
def test_order_k_counts_every_set_of_at_most_k_inliers(order):
    subsets = [np.isin(range(6), chosen) for size in range(order + 1) for chosen in combinations(range(6), size)]
    listed = sum(np.where(heads, 0.4 * P, 0.6 * Q).prod(1) for heads in subsets)
    np.testing.assert_allclose(np.exp(log_expansion(np.log(P), np.log(Q), 0.6, order=order)), listed)


def test_nothing_underflows_on_many_entries():
    n, rate = 100_000, 1 - 1e-5
    # Where p equals q, the expansion is the chance of at most that many heads.
    expected = n * -800 + stats.binom.logcdf(2, n, 1 - rate)
    assert log_expansion(np.full(n, -800.0), -800, rate, order=2) == pytest.approx(expected, abs=1e-7, rel=0)


def test_an_entry_that_cannot_be_an_inlier_is_allowed():
    log_p = [-np.inf, np.log(0.5)]
    assert np.exp(log_expansion(log_p, 0, 0.5, order=2)) == pytest.approx(0.5 * 0.75)
    assert np.exp(log_coin_flip(log_p, 0, 0.5)) == pytest.approx(0.5 * 0.75)


@pytest.mark.parametrize(
    ("wrong", "named"),
    [({"rate": 1.5}, "rate"), ({"order": -1}, "order"), ({"log_p": []}, "log_p"), ({"log_q": -np.inf}, "log_q")],
)
def test_a_wrong_argument_is_named(wrong, named):
    with pytest.raises(ValueError, match=named):
        log_expansion(**{"log_p": [0.0], "log_q": 0.0, "rate": 0.5} | wrong)

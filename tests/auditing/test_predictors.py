"""The predictors' algebra, against the textbook's."""

import numpy as np
import pytest
from scipy import stats

from inlier.auditing.predictors.conditionals import condition
from inlier.models.families.missing_cells import find_gaps


def test_conditionals_with_hidden_cells_are_the_textbook_ones():
    rng = np.random.default_rng(0)
    covariance, mean = stats.wishart(8, np.eye(5)).rvs(random_state=rng), rng.normal(size=5)
    z, hidden = rng.normal(size=(12, 5)), (rng.random((12, 5)) < 0.4) & (np.arange(5) > 1)
    found = condition(z, find_gaps(hidden.T), mean, np.linalg.inv(covariance))
    for row, column in np.ndindex(z.shape):
        rest = ~hidden[row] & (np.arange(5) != column)
        slope = np.linalg.solve(covariance[rest][:, rest], covariance[rest, column])
        assert found.mean[row, column] == pytest.approx(mean[column] + slope @ (z[row] - mean)[rest])
        assert found.variance[row, column] == pytest.approx(
            covariance[column, column] - slope @ covariance[rest, column]
        )
    seen = ~hidden[0]
    log_density = found.log_root[0] - (found.distance[0] + seen.sum() * np.log(2 * np.pi)) / 2
    assert log_density == pytest.approx(
        stats.multivariate_normal(mean[seen], covariance[seen][:, seen]).logpdf(z[0, seen])
    )

"""Tables of several sources' reports of the same facts."""

import numpy as np
import pandas as pd
import pytest

import inlier


@pytest.mark.parametrize("seed", range(3))
def test_sources_that_copy_each_other_do_not_outvote_those_that_do_not(seed):
    rng = np.random.default_rng(seed)
    true = rng.integers(1000, 9000, (120, 3))

    def with_errors(values, rate):
        return values + (rng.random(values.shape) < rate) * rng.integers(1, 20, values.shape)

    copied = with_errors(true, 0.25)
    reports = np.array([*(with_errors(true, 0.15) for _ in range(4)), *(with_errors(copied, 0.01) for _ in range(5))])
    table = pd.DataFrame(reports.reshape(-1, 3), columns=["length", "width", "weight"])
    table["ship"] = np.tile([f"S-{number}x" for number in range(120)], 9)
    table["register"] = np.repeat([f"register {letter}" for letter in "abcdefghi"], 120)
    found = inlier.audit(table, random_state=seed).findings.query("source == 'reports'")
    truth = true[found["row"] % 120, table.columns.get_indexer(found["column"])]
    # The five copies are a majority, so a plain vote would find none of their errors, which are two in three.
    assert (found["value"] != truth).sum() > 0.9 * (reports != true).sum()
    assert (found["expected"] == truth).mean() > 0.9

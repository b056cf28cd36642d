import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def orders():
    """A sound table that obeys a rule of each kind."""

    def make(seed=0, rows=240):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"id": [f"AB-{number:04}" for number in rng.choice(9999, rows, replace=False)]})
        table["age"] = rng.integers(18, 90, rows)
        table["sex"] = rng.choice(["female", "male"], rows)
        table["net"], table["shipping"] = rng.uniform(20, 90, rows).round(2), rng.uniform(3, 9, rows).round(2)
        table["total"] = (table["net"] + table["shipping"]).round(2)
        stores = rng.integers(0, 12, rows)
        table["store"], table["town"] = [f"S{one}" for one in stores], np.array(["Hull", "Leeds", "York"])[stores % 3]
        table["start"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, rows), "D")
        table["end"] = table["start"] + pd.to_timedelta(rng.integers(0, 30, rows), "D")
        table["month"] = table["start"].dt.month
        return table

    return make

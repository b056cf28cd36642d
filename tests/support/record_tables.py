"""Tables such as organisations keep, with no error in them."""

import numpy as np
import pandas as pd


def flagged_cells(audit):
    cells = audit.findings.query("kind == 'cell'")
    return set(zip(cells["row"], cells["column"], strict=True))


def invoices(seed, rows=400):
    """With a customer's town, a product, a total, two dates in order, a year and a formatted key."""
    rng = np.random.default_rng(seed)
    customer = rng.integers(40, size=rows)
    towns = rng.choice(["Aberdeen", "Bristol", "Cardiff", "Dundee", "Exeter", "Falmouth", "Glasgow"], 40)
    ordered = pd.Timestamp("2022-11-01") + pd.to_timedelta(rng.integers(150, size=rows), "D")
    table = pd.DataFrame(
        {
            "invoice": [f"INV-{number}" for number in rng.choice(np.arange(10_000, 99_999), rows, replace=False)],
            "customer": [f"C{number + 100}" for number in customer],
            "town": towns[customer],
            "ordered": ordered.strftime("%Y-%m-%d"),
            "shipped": (ordered + pd.to_timedelta(rng.integers(9, size=rows), "D")).strftime("%Y-%m-%d"),
            "year": ordered.year,
            "quantity": rng.integers(1, 20, rows),
            "price": rng.lognormal(3, 0.3, rows).round(2),
            "postage": rng.normal(8, 1.5, rows).round(2),
        }
    )
    table["net"] = (table["quantity"] * table["price"]).round(2)
    table["total"] = (table["net"] + table["postage"]).round(2)
    return table


def visits(seed, patients=60, each=8):
    """Patients differ far more than one patient's visits do, and a count of doses only rises."""
    rng = np.random.default_rng(seed)
    who, rows = np.repeat(np.arange(patients), each), patients * each
    return pd.DataFrame(
        {
            "patient": who + 200,
            "day": rng.integers(20, 60, (patients, each)).cumsum(1).ravel(),
            "sex": rng.choice(["f", "m"], patients)[who],
            "weight": (rng.normal(75, 12, patients)[who] + rng.normal(0, 0.6, rows)).round(1),
            "doses": (rng.integers(0, 200, (patients, 1)) + rng.poisson(3, (patients, each)).cumsum(1)).ravel(),
            "pulse": rng.normal(70, 8, rows).round(),
        }
    )

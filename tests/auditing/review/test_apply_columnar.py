"""Polars and Arrow tables into the audit, and the same out of `apply`."""

import datetime
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import inlier

ROWS = 120
FORMS = {
    "polars": lambda table: table,
    "lazy": pl.DataFrame.lazy,
    "arrow": pl.DataFrame.to_arrow,
    "views": lambda table: table.to_arrow(compat_level=pl.CompatLevel.newest()),
    "batch": lambda table: table.to_arrow().combine_chunks().to_batches()[0],
}


def orders():
    """Without faults, in types that a trip through pandas would change."""
    rng, rows = np.random.default_rng(0), range(ROWS)
    net, ship = rng.integers(200, 900, ROWS), rng.integers(10, 90, ROWS)
    days = [datetime.date(2024, 1, 1) + datetime.timedelta(int(day)) for day in rng.integers(300, size=ROWS)]
    return pl.DataFrame(
        {
            "id": pl.Series([None, *(2**60 + row for row in rows[1:])], dtype=pl.UInt64),
            "net": pl.Series(net, dtype=pl.Int16),
            "ship": pl.Series([None, *ship[1:].tolist()], dtype=pl.Int8),
            "total": pl.Series([Decimal(int(total)) for total in net + ship], dtype=pl.Decimal(9, 2)),
            "day": days,
            "sent": pl.Series(days).cast(pl.Datetime("ns")).dt.replace_time_zone("Europe/Oslo"),
            "colour": pl.Series(["yellow", "green"] * (ROWS // 2), dtype=pl.Enum(["yelow", "yellow", "green"])),
            "shop": pl.Series(rng.choice(["north", "south"], ROWS), dtype=pl.Categorical),
            "town": rng.choice(["Bergen", "Trondheim"], ROWS),
            "paid": [None, *(rng.random(ROWS - 1) < 0.5).tolist()],
            "parts": [[row % 3, 1] for row in rows],
            "box": [{"side": row % 4, "label": "x"} for row in rows],
        }
    )


def spoilt():
    table = orders()
    table[7, "total"], table[10, "colour"] = Decimal(333), "yelow"
    for row, name in (12, "town"), (14, "shop"):
        table[row, name] += table[row, name][-1]
    return pl.concat([table, table[20]])


def decided(findings):
    found = findings[findings["exact"] | (findings["kind"] == "duplicate")]
    return found.assign(decision=np.where(found["exact"], "replace", "drop"))


@pytest.fixture(scope="module")
def findings():
    return decided(inlier.audit(spoilt(), random_state=0).findings)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_apply_gives_back_the_true_table_in_its_own_types(findings, form):
    corrected, log = inlier.apply(given := form(spoilt()), findings, return_log=True)
    assert type(corrected) is type(given) and {7, 10, 12, 14, ROWS} == set(log["row"])
    if isinstance(given, pa.Table | pa.RecordBatch):
        assert corrected.schema.equals(given.schema)
        corrected = pl.DataFrame(pl.from_arrow(corrected)).cast(dict(orders().schema))
    assert_frame_equal(corrected.lazy().collect(), orders())


def test_a_new_value_widens_only_its_own_column(findings):
    table = spoilt()
    edited = findings[findings["column"].isin(["colour", "total"])].copy()
    edited["expected"] = edited["column"].map({"colour": "blue", "total": "1.125"})
    with pytest.warns(UserWarning, match="'total' is now decimal"):
        corrected = inlier.apply(table, pl.from_pandas(edited.astype({"value": str})))
    assert corrected["colour"].dtype == pl.Enum(["yelow", "yellow", "green", "blue"])
    assert (corrected[10, "colour"], corrected[7, "total"]) == ("blue", Decimal("1.125"))
    assert_frame_equal(corrected.drop("colour", "total"), table.drop("colour", "total"))


def test_columns_that_arrow_lacks_pass_through():
    wide = pl.Series("wide", [2**70 + row % ROWS for row in range(ROWS + 1)], pl.Int128)
    table = spoilt().select("net", "ship", "total", wide, pl.Series("own", [range(2)] * (ROWS + 1), pl.Object))
    corrected = inlier.apply(table, inlier.audit(table, random_state=0).findings.assign(decision="drop"))
    assert corrected.schema == table.schema and 2**70 + 7 not in corrected["wide"].to_list()


def test_a_reference_and_decisions_may_be_polars_or_arrow(findings):
    batch, kept = spoilt()[:40], pl.from_pandas(findings.astype(str).assign(decision="keep").query("row == '7'"))
    assert 7 in set(inlier.audit(batch, reference=orders()[40:].to_arrow(), random_state=0).findings["row"])
    audit = inlier.audit(batch.lazy(), reference=orders()[40:].lazy(), decisions=kept, random_state=0)
    assert audit.kept["row"].tolist() == [7]


@pytest.mark.parametrize("form", ["lazy", "arrow"])
def test_a_crowd_is_that_of_pandas(form):
    rng, items = np.random.default_rng(0), np.repeat(2**60 + np.arange(20), 3)
    votes = pd.DataFrame({"item": pd.array(items), "rater": [*"abc"] * 20, "label": pd.array(rng.integers(2, size=60))})
    votes.loc[0, "item"] = votes.loc[5, "label"] = pd.NA
    given, fit = FORMS[form](pl.from_pandas(votes)), inlier.Crowd(random_state=0).fit(votes)
    pd.testing.assert_frame_equal(inlier.Crowd(random_state=0).fit(given).proba_, fit.proba_)
    pd.testing.assert_frame_equal(fit.predict_proba(given), fit.predict_proba(votes))


@pytest.mark.slow
def test_a_regression_is_that_of_pandas():
    table = orders().with_columns(pl.col("total") + pl.Series(np.arange(ROWS) % 7 * 9))
    plain = table.cast({"total": float}).to_pandas()
    fits = [inlier.Regression("total ~ net + ship + town", random_state=0) for _ in range(2)]
    fits[0].fit(plain), fits[1].fit(table.lazy().drop("total"), table.select("total"))
    for form in FORMS.values():
        pd.testing.assert_series_equal(fits[1].predict(form(table)), fits[0].predict(plain), rtol=1e-6)
    pd.testing.assert_series_equal(fits[1].outlier_proba(table), fits[0].outlier_proba(plain), atol=1e-6)


@pytest.mark.slow
def test_polars_is_optional():
    script = (
        "import sys; sys.modules['polars'] = None; import inlier, pyarrow as pa; t = pa.table({'x': [1.5, 2, 3] * 9});"
        "assert inlier.apply(t, inlier.audit(t).findings).equals(t)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)

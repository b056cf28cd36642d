"""`inlier fit series`."""

import numpy as np
import pandas as pd
import pytest

import inlier
from inlier.cli.main import main

FLAGS = ["--time", "day", "--value", "sales", "--draws", "100", "--chains", "1"]


@pytest.fixture
def table():
    days = pd.date_range("2024-01-01", periods=40).strftime("%d/%m/%Y")
    table = pd.DataFrame({"shop": np.repeat(["007", "=b"], 40), "day": [*days, *days], "owner": "private"})
    return table.assign(sales=np.random.default_rng(0).normal(size=80) + 15 * (table.index == 44))


def run(table, tmp_path, *flags):
    table.to_csv(tmp_path / "sales.csv", index=False)
    return main(["fit", "series", str(tmp_path / "sales.csv"), *FLAGS, *flags, "--out", str(tmp_path / "out")])


@pytest.mark.slow
def test_unsorted_groups_give_events_the_cleaned_rows_and_a_picture(table, tmp_path, capsys):
    table = table.sample(frac=1, random_state=0)
    assert run(table, tmp_path, "--group", "shop") == 0 and "spike (1)" in capsys.readouterr().out
    events, cleaned = (
        pd.read_csv(tmp_path / "out" / name, dtype={"shop": str}) for name in ("events.csv", "cleaned.csv")
    )
    assert events[["series", "kind", "start"]].to_numpy().tolist() == [["'=b", "spike", "2024-01-05"]]
    assert cleaned["day"].tolist() == table["day"].tolist() and "007" in set(cleaned["shop"]) and "owner" not in cleaned
    assert table.index[cleaned["cleaned"] != cleaned["sales"]].tolist() == [44]
    assert (tmp_path / "out/picture.png").read_bytes().startswith(b"\x89PNG")
    assert len(inlier.load(tmp_path / "out/fit.nc").forecast(2)) == 4
    assert main(["predict", str(tmp_path / "out"), str(tmp_path / "sales.csv")]) == 1


@pytest.mark.parametrize(
    ("change", "flags", "line"),
    [
        (lambda table: table, [], "has the time 2024-01-01 twice, in rows 2 and 42"),
        (lambda table: table[:5], [], "has 5 of the 8 values"),
        (lambda table: table[:40].assign(sales=2), [], "is 2 throughout"),
        (lambda table: table[:40], ["--season", "30"], "a season of 30 must come round twice"),
        (lambda table: table[:40], ["--regressor", "owner"], "Row 2 of the column 'owner'"),
        (lambda table: table[:40], ["--rate", "0.1"], "--rate does not apply to series"),
    ],
)
def test_what_cannot_be_fitted_gets_one_line_and_no_files(table, tmp_path, capsys, change, flags, line):
    assert run(change(table), tmp_path, *flags) == 1 and not (tmp_path / "out").exists()
    errors = capsys.readouterr().err.splitlines()
    assert len(errors) == 1 and line in errors[0], errors

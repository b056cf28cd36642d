"""Learned rules are counted as a user would count them, and find the same breaches when they are stated."""

import numpy as np
import pandas as pd
import pytest

import inlier

ODD_NAMES = ["a b", "x`y", "in", "2020", "a - b", 'q"r', "# n", "unique", "two\nlines", " padded ", 7, "n" * 60]


def spoilt(table, seed):
    """With one breach of each rule. The last two are repaired before the sum and the format are learned."""
    rows = np.random.default_rng(seed).choice(np.flatnonzero(table["start"].dt.day > 12), 7, replace=False)
    table.loc[rows[0], "total"] += 10
    table.loc[rows[1], "town"] = "Hull" if table.loc[rows[1], "town"] == "York" else "York"
    table.loc[rows[2], "id"] = "AB-12O4"
    table.loc[rows[3], "end"] = table.loc[rows[3], "start"] - pd.Timedelta(days=20)
    table.loc[rows[4], "month"] = (table.loc[rows[4], "month"] + 4) % 12 + 1
    table.loc[rows[5], "end"] += pd.DateOffset(years=-100)
    table.loc[rows[6], "shipping"] = np.nan
    return table


def counts(audit):
    return {rule: (rows, obeying) for _, rule, rows, obeying in audit.rules.to_numpy()}


def test_obeying_is_a_plain_count_of_the_table_as_given(orders):
    t = spoilt(orders(), 0).assign(fee=[2500] + [25] * 239, log_age=lambda t: np.log(t.age))
    t.loc[1, "id"] = t.loc[0, "id"]
    t["kg"] = np.random.default_rng(0).normal(70, 4, 240).round(1) * np.where(t.index < 40, 1000, 1)
    summed = t.dropna(subset="shipping")
    obeys = {
        "id names one row": ~t.id.duplicated(),
        "start runs from 2024-01 to 2024-10": t.start.between("2024-01-01", "2024-10-31"),
        "end runs from 2024-01 to 2024-11": t.end.between("2024-01-01", "2024-11-30"),
        "month is the month of start": t.month == t.start.dt.month,
        "store determines town": t.town == t.groupby("store").town.transform(lambda towns: towns.mode()[0]),
        "id is written like AB-9999 (9 for a digit)": t.id.str.fullmatch(r"AB-\d{4}"),
        "age determines log_age": t.groupby("age").log_age.transform("nunique") == 1,
        "kg is in one unit": t.kg < 1000,
        "total = net + shipping": (summed.total - summed.net - summed.shipping).abs() < 0.005,
        "log_age is the log of age": t.log_age == np.log(t.age),
        "fee is 25": t.fee == 25,
        "end is never before start": t.end >= t.start,
    }
    audit = inlier.audit(t, key="id", random_state=0)
    assert counts(audit) == {rule: (len(rows), rows.sum()) for rule, rows in obeys.items()}
    # Whatever is written as a comment can be vetoed in the same words.
    vetoes = ["never learn" + line[1:] for line in audit.to_rules().splitlines()[1:] if line.startswith("#")]
    vetoed = inlier.audit(t, key="id", rules=vetoes, random_state=0)
    assert not {"kg is in one unit", "log_age is the log of age"} & set(counts(vetoed))
    assert not [note for note in vetoed.notes if note.startswith("No learned rule")]


@pytest.mark.parametrize("seed", range(4))
def test_learned_rules_when_stated_find_the_same_breaches(orders, seed, tmp_path):
    table = spoilt(orders(seed), seed)
    if seed:
        table.columns = [ODD_NAMES[at] for at in np.random.default_rng(seed).permutation(12)[:11]]
    learned = inlier.audit(table, random_state=0)
    learned.to_rules(tmp_path / "rules.txt")
    stated = inlier.audit(table, rules=tmp_path / "rules.txt", random_state=0)
    exact = learned.rules[~learned.rules["rule"].str.contains("runs from")]
    assert len(exact) == 5
    again = stated.rules.query("source == 'stated'")
    assert again[["rows", "obeying"]].to_numpy().tolist() == exact[["rows", "obeying"]].to_numpy().tolist()
    of_rules = learned.findings.query("source not in ['row']")
    assert set(stated.findings.query("source == 'stated'")["row"]) == set(of_rules["row"])
    assert stated.rules.query("source != 'stated'")["rule"].str.contains("runs from").all()


def test_a_rising_series_and_a_key_are_stated_too_unless_they_are_ignored():
    rng = np.random.default_rng(0)
    t = pd.DataFrame({"car": np.repeat([*"ABCDEFGH"], 20), "week": np.tile(range(20), 8)})
    t["miles"] = rng.integers(50, 300, (8, 20)).cumsum(1).ravel() + 1000
    t.loc[30, "miles"] = 900
    roles = {"key": ["car", "week"], "group": "car", "time": "week", "random_state": 0}
    learned = inlier.audit(t, **roles)
    falls = (t.groupby("car").miles.diff() < 0).sum()
    assert counts(learned)["miles only rises with week within each car"] == (160, 160 - falls)
    stated = inlier.audit(t, rules=learned.to_rules(), random_state=0)
    assert list(counts(stated).items()) == [
        ("unique(car, week)", (160, 160)),
        ("miles only rises with week within each car", (160, 159)),
    ]
    assert stated.findings[["row", "source"]].to_numpy().tolist() == [[30, "stated"]]
    assert "car" not in inlier.audit(t, ignore="car", **roles).to_rules()


def test_a_rule_whose_exceptions_seem_right_is_a_comment(orders):
    table = orders().assign(fee=[2500, 30, 30] + [25] * 237)
    assert "\n# fee = 25  # Some rows break it" in inlier.audit(table, random_state=0).to_rules()


def test_sources_that_report_are_counted_against_the_majority():
    rng = np.random.default_rng(0)
    t = pd.DataFrame(
        [(f"F{flight}", site) for flight in range(40) for site in "ABCDEFGHIJ"], columns=["flight", "site"]
    )
    true = {name: np.repeat([f"{name}{one}" for one in rng.permutation(40)], 10) for name in ("gate", "belt")}
    for name, values in true.items():
        t[name] = np.where(rng.random(400) < 0.1, rng.permutation(values), values)
    rules = inlier.audit(t, random_state=0).rules.query("source == 'reports'")
    assert rules["obeying"].tolist() == [(t[name] == values).sum() for name, values in true.items()]

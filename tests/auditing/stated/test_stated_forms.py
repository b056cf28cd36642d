"""Each form of a rule finds the rows that plain pandas finds, and every other line is refused."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import inlier
from inlier.auditing.columns.request import AuditRequest
from inlier.auditing.stated.enforcing import read_rules

RNG = np.random.default_rng(0)
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(0, 40, 60), "D")
FULL = pd.DataFrame(
    {
        **{name: RNG.integers(-2, 7, 60) for name in ("a", "b", "c", "unit price", "2020", "a - b")},
        "sex": RNG.choice(["f", "m", "F", "it's", "C#"], 60),
        "code": RNG.choice(["AB-12", "AB-123", "xAB-12", "AB-1x"], 60),
        "start": DAYS,
        "end": DAYS[::-1],
        "typed": DAYS.strftime("%d/%m/%Y"),
        "at": RNG.choice(["07:59", "08:00", "17:30"], 60),
        "paid": RNG.random(60) < 0.7,
        "share": RNG.choice([0.1, 0.2, 0.3], 60).astype("float32"),
    }
)
T = FULL.assign(**{name: FULL[name].mask(RNG.random(60) < 0.1) for name in ("a", "b", "sex", "code", "start")})
FORMS = [
    (["a >= 0", "A ≥ 0  # why", "0 <= a", "`a` >= 0;", "a > −1", "(a) >= 0.0e0"], T.a >= 0),
    (["0 <= a <= 4", "a BETWEEN 0 AND 4", "a.between(0, 4)", "a in_range(0, 4)", "5 > a > -1"], T.a.between(0, 4)),
    (["a != 0", "a <> 0", "a not in (0)", "a is not in [0.0]"], T.a != 0),
    (["a = 3", "a == 3", "3 = a", "a is 3", "a in [3]"], T.a == 3),
    (
        ["unit price > 1", "`unit price` > 1", '"unit price" > 1', "“unit price” > 1", "Unit_Price > 1"],
        T["unit price"] > 1,
    ),
    (["`2020` < 2"], T["2020"] < 2),
    (
        ['sex in ["f", "m"]', "sex IN ('f','m')", "sex is one of {f, m,}", "sex.isin(['f', 'm'])"],
        T.sex.isin(["f", "m"]),
    ),
    (["sex in ['it''s', C#]", 'sex in [it\'s, "C#"] # why'], T.sex.isin(["it's", "C#"])),
    (["sex = 'f'", 'sex == "f"'], T.sex == "f"),
    (["paid = true", "paid in [True]", "paid in [1]"], T.paid),
    ([r'code matches "AB-\d{2}"', r"code matches ^AB-\d\d$ # why", r"code matches /AB-\d\d/"], T.code == "AB-12"),
    ([r"code.str.fullmatch(r'AB-\d+')", r"code matches 'AB-12|AB-123'"], T.code.isin(["AB-12", "AB-123"])),
    (["code like 'AB-1_'"], T.code.isin(["AB-12", "AB-1x"])),
    (["code LIKE 'AB%'"], T.code.str.startswith("AB", na=False)),
    (["start >= 2024-01-15", "start >= '2024-01-15'", "start > 2024-01-14 12:00"], T.start >= "2024-01-15"),
    (["typed between 2024-01-05 and 2024-02-01"], pd.Series(DAYS).between("2024-01-05", "2024-02-01")),
    (["at >= 08:00", "at > '7:59'"], T["at"] != "07:59"),
    (["share <= 0.1", "share in [0.1]"], T.share <= 0.1),
    (["end >= start", "start <= end", "end is never before start"], T.end >= T.start),
    (["end > start"], T.end > T.start),
    (["end - start <= 9", "end <= start + 9"], (T.end - T.start).dt.days <= 9),
    (["a <= b <= c"], (T.a <= T.b) & (T.b <= T.c)),
    (["c = a + b", "a + b == c", "a = c − b", "c - a - b = 0"], T.c == T.a + T.b),
    (["c = a + b within 1", "c = a + b ± 1", "c = a + b +/- 1"], (T.c - T.a - T.b).abs() <= 1),
    (["c = a + b within 50%"], (T.c - T.a - T.b).abs() <= T.c.abs() / 2),
    (["c = a × b", "c = a*b"], T.c == T.a * T.b),
    (["c = a * (1 + b)"], T.c == T.a * (1 + T.b)),
    (["c = a ** 2 - b", "c = a^2 - b"], T.c == T.a**2 - T.b),
    (["`a - b` = a - b"], T["a - b"] == T.a - T.b),
]


def judged(table, line):
    stated = read_rules(line, table, AuditRequest(), None)
    (rule,), (listed,) = stated.rules, stated.ledger.rules
    return rule, listed, rule.judge(stated.columns.table).rows.tolist(), stated.flags


@pytest.mark.parametrize(("line", "obeys"), [(line, obeys) for lines, obeys in FORMS for line in lines])
def test_a_rule_is_broken_where_pandas_says_and_never_by_a_missing_cell(line, obeys):
    rule, listed, rows, flags = judged(T, line)
    filled = T[list(rule.columns)].notna().all(axis=1)
    assert 0 < len(rows) < filled.sum()
    assert rows == np.flatnonzero(filled & ~obeys).tolist() == sorted(row for one in flags.values() for row in one)
    assert (listed.rows, listed.obeying) == (filled.sum(), (filled & obeys).sum())


@pytest.mark.parametrize(
    "line", ["a is not null", "a NOT NULL", "a not blank", "a is required", "a.notna()", "not_null(a)", "a != ''"]
)
def test_not_blank(line):
    _, listed, rows, _ = judged(T, line)
    assert (rows, listed.rows, listed.obeying) == (np.flatnonzero(T.a.isna()).tolist(), 60, T.a.count())


@pytest.mark.parametrize(
    ("line", "names"),
    [(line, ["a"]) for line in ("unique(a)", "a is unique", "UNIQUE a", "a.is_unique", "a names one row")]
    + [(line, ["a", "sex"]) for line in ("unique(a, sex)", "(a, sex) is unique", "a and sex are unique")],
)
def test_unique_is_broken_by_the_later_rows(line, names):
    _, listed, rows, _ = judged(T, line)
    filled = T[names].dropna()
    assert rows == filled.index[filled.duplicated()].tolist()
    assert (listed.rows, listed.obeying) == (len(filled), len(filled.drop_duplicates()))


def test_and_joins_two_rules():
    found = inlier.audit(T[["a", "b"]].head(4), rules="a between 0 and 4 and b >= 0 & b < 9")
    assert found.rules["rule"].tolist() == ["a between 0 and 4", "b >= 0", "b < 9"]


def test_a_word_breaks_a_range_and_a_detection_limit_is_not_blank():
    table = pd.DataFrame({"x": ["1", "2", "see note", "<1", " ", "-3", "4", "5"]})
    assert judged(table, "x >= 0")[2] == [2, 5]
    assert judged(table, "x not blank")[2] == [4]


def test_a_result_may_be_rounded_but_not_be_off_by_a_fraction():
    table = pd.DataFrame({"a": [4.4, 4.0] + [4.0] * 20, "b": 6, "c": [10, 10.4] + [10] * 20})
    assert judged(table, "c = a + b")[2] == [1]


def test_floats_do_not_break_a_sum_and_a_far_date_breaks_a_range():
    table = pd.DataFrame({"a": [0.1], "b": [0.2], "c": [0.3], "day": ["9999-12-31"]})
    assert judged(table, "a + b <= c")[2] == judged(table, "c = a + b")[2] == []
    assert judged(table, "day < 2030-01-01")[2] == [0]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cod is unique", "no column 'cod'; did you mean 'code'"),
        ("unique(a, strat)", "did you mean 'start'"),
        ("never learn spelling in cod", "did you mean 'code'"),
        ("sex > 0", "sex holds text"),
        ("c = a + sex", "sex holds text"),
        ("start >= 2020", "start holds dates"),
        ("start >= 31/01/2024", "start holds dates"),
        ("a >= 2024-01-01", "a holds numbers"),
        ("start >= a", "unlike things"),
        ("start >= 2024-02-30", "day"),
        ("b >= 0", "b is ignored"),
        ("a >= 0 or a = -1", "the end of the rule at 'or a = -1'"),
        ("a <= 1,000", "the end of the rule"),
        ("a <= 5%", "the end of the rule"),
        ("a => 0", "a column"),
        ("a", "a sign"),
        ("a between 9 and 0", "lower end"),
        ("a < 1e400", "too large"),
        ("2020 > 1", "backticks"),
        ("a in 1..5", "a list in brackets"),
        ("sex in [f, m", "closing bracket"),
        ("sex in []", "empty"),
        ("c = a / (a + c)", "divide by a sum"),
        ("code matches '(a'", "RE2"),
        ("code matches 'a)|(b'", "RE2"),
        (r"code matches '(a)\1'", "RE2"),
        ("a > " + "(" * 4000, "too many brackets"),
        ("a > " + "(a + c) * " * 40 + "1", "terms"),
        ("a > 0" + " " * 10_000, "10,000 characters"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_line_is_refused_with_its_number_and_cause(line, cause):
    with pytest.raises(ValueError, match=f"^Line 4 of the rules, .*{re.escape(cause)}"):
        inlier.audit(T, ignore="b", rules=["# Ours", "", "c < 99", line])


def test_too_many_rules_and_other_things_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"Line 2001 .* 2,000 rules"):
        inlier.audit(T, rules=["a > 0"] * 2001)
    with pytest.raises(TypeError, match="not a dict"):
        inlier.audit(T, rules={"a": "> 0"})
    with pytest.raises(FileNotFoundError):
        inlier.audit(T, rules=str(tmp_path / "rules.txt"))


@pytest.mark.parametrize("form", ["{}", "a >= {}", "{} >= 0", "c = a + {}", "never learn {}"])
def test_nothing_is_evaluated(form, tmp_path):
    with pytest.raises(ValueError, match="Line 1"):
        inlier.audit(T, rules=[form.format(f"__import__('pathlib').Path({str(tmp_path / 'ran')!r}).touch()")])
    assert not list(tmp_path.iterdir())


def test_a_pattern_cannot_hang():
    assert judged(pd.DataFrame({"x": ["a" * 100_000 + "!", "aaa"]}), "x matches '(a+)+$'")[2] == [0]


TOKENS = "a c sex start at paid 0 1e999 2024-01-01 08:00 'f' `` ( ) [ ] , + - * / ^2 = < >= != % and in not is unique"
TOKENS += " between within null matches determines veto #"
PHRASES = ["only rises with", "is the year of", "is never before"]


@settings(max_examples=400, deadline=None, derandomize=True)
@given(st.sampled_from(["", *T]), st.lists(st.sampled_from([*TOKENS.split(), *PHRASES]), min_size=1, max_size=4))
def test_any_line_is_a_rule_or_is_refused_by_its_number(name, tokens):
    try:
        read_rules([" ".join([name, *tokens])], T, AuditRequest(), None)
    except ValueError as error:
        assert str(error).startswith("Line 1 of the rules")


@pytest.mark.parametrize("u", ["\u00fc", "u\u0308"])
@pytest.mark.parametrize("form", ["{0}ber uns in [Z{0}rich]", "{0}ber uns matches 'Z{0}.*'"])
def test_an_accent_may_be_a_character_of_its_own(u, form):
    table = pd.DataFrame({"u\u0308ber uns": ["Z\u00fcrich", "Zu\u0308rich", "Bern"]})
    assert inlier.audit(table, rules=[form.format(u)]).findings["row"].tolist() == [2]


def test_a_chain_blames_only_the_columns_of_its_broken_link():
    rng = np.random.default_rng(0)
    built = rng.integers(1900, 2000, 100)
    houses = pd.DataFrame({"built": built, "altered": built + rng.integers(6, size=100), "sold": 2006})
    houses.loc[5, "altered"] = 2011
    found = inlier.audit(houses, rules=["built <= altered <= sold"], random_state=0).findings
    assert found[["row", "column"]].values.tolist() == [[5, "altered"]]

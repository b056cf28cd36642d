"""An output holds only what its reader needs. Markers are planted, and sought in every byte that comes out."""

import base64
import gzip
import pickle
import re
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from record_tables import visits

import inlier
from inlier.cli.main import main


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def accounts(seed, rows=120):
    rng = np.random.default_rng(seed)
    born = pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.choice(15_000, rows, replace=False), "D")
    return pd.DataFrame(
        {
            "account": [f"GB-{number}" for number in rng.integers(10**9, 9 * 10**9, rows)],
            "born": born.strftime("%Y-%m-%d"),
            "x": rng.normal(50, 5, rows).round(1),
            "y": rng.normal(20, 2, rows).round(1),
        }
    )


def command_output(capsys, *words):
    """The terminal and the files, with what the page holds compressed."""
    assert main([*words, "--out", "out"]) == 0
    content = "".join(capsys.readouterr()).encode() + b"".join(path.read_bytes() for path in Path("out").iterdir())
    return content + b"".join(gzip.decompress(base64.b64decode(one)) for one in re.findall(rb"H4sI[\w+/=]+", content))


def displayed(audit):
    audit.to_html("page.html")
    frames = audit.findings.to_csv(), audit.carried.to_csv(), audit.rules.to_csv(), audit.findings.attrs
    return (repr([audit, audit._repr_html_(), audit.notes, *frames])).encode() + Path("page.html").read_bytes()


def found_in(content, markers):
    return [marker for marker in markers if str(marker).encode() in content]


@pytest.mark.parametrize("has_reference", [False, True])
def test_a_format_is_a_pattern_and_no_good_row_is_quoted(capsys, has_reference):
    table, reference = accounts(0), accounts(1)
    table.loc[7, "account"] = "GB-12O4567890"
    table.to_csv("table.csv", index=False)
    reference.to_csv("reference.csv", index=False)
    content = command_output(capsys, "audit", "table.csv", *(["--reference", "reference.csv"] if has_reference else []))
    audit = inlier.audit(table, reference=reference if has_reference else None, random_state=0)
    assert audit.findings["row"].tolist() == [7] and b"written like GB-9999999999 (9 for a digit)" in content
    for good in table.drop(7), reference:
        assert not found_in(content + displayed(audit), [*good["account"].str[3:], *good["born"]])
    assert not found_in(pickle.dumps(audit), [*reference["account"].str[3:], *reference["born"]])


def test_a_note_quotes_no_unflagged_cell():
    rng = np.random.default_rng(0)
    names = ["".join(rng.choice(list("bcdfgklmnprst"), 9)) for _ in range(50)]
    reference = accounts(0, 400).assign(customer=rng.choice(names[:40], 400))
    batch = accounts(1).assign(customer=names[40:] * 12).astype({"x": str})
    batch.loc[:11, "x"] = [f"{low}-{low + 7}" for low in (4711, 4813, 4917)] * 4
    notes = " ".join(inlier.audit(batch, reference=reference, random_state=0).notes)
    assert "9999-9999" in notes and "not in the reference" in notes
    assert not found_in(notes.encode(), [*names, 4711])


@pytest.fixture
def secrets():
    """Every kind of column that could be ignored, in a table with a bad cell and a duplicate."""
    table = visits(0, 30)
    table.loc[12, "weight"] += 15
    table["patient"] = [f"WHO{number}Q" for number in table["patient"]]
    table["day"] += 7_310_000
    table["ssn"] = [f"SSN{number}Q" for number in range(5000, 5240)]
    table["debt"] = [f"({number}.25)" for number in range(864_000, 864_240)]
    table["salary"] = np.arange(240) + 975_000.5
    return pd.concat([table, table.loc[[30]]], ignore_index=True)


@pytest.mark.parametrize("has_reference", [False, True])
@pytest.mark.parametrize("roles", [{}, {"key": "ssn", "group": "patient", "time": "day"}])
def test_an_ignored_column_is_in_no_output(capsys, secrets, roles, has_reference):
    ignored = ["patient", "day", "ssn", "debt", "salary"]
    secrets.loc[40, "pulse"] = 700
    markers = [cell for name in ignored for cell in secrets[name].astype(str).str.strip("()")] + ["7,310,"]
    secrets.to_csv("table.csv", index=False)
    secrets[100:240].to_csv("reference.csv", index=False)
    flags = [f"--ignore={name}" for name in ignored] + [f"--{role}={name}" for role, name in roles.items()]
    flags += ["--reference=reference.csv"] if has_reference else []
    content = command_output(capsys, "audit", "table.csv", *flags)
    reference = secrets[100:240] if has_reference else None
    audit = inlier.audit(secrets, ignore=ignored, reference=reference, random_state=0, **roles)
    pickled = pickle.dumps(audit)
    assert not found_in(content + displayed(audit) + pickled, markers)
    assert not any(struct.pack("d", salary) in pickled for salary in secrets["salary"])

    findings = pickle.loads(pickled).findings.query("row == 40 and column == 'pulse'").assign(decision="blank")
    table = secrets[::-1].reset_index(drop=True) if roles else secrets
    assert inlier.apply(table, findings).query("pulse.isna()")["ssn"].tolist() == ["SSN5040Q"]
    pd.read_csv("out/findings.csv").query("row == 42").assign(decision="drop").to_csv("decided.csv", index=False)
    assert main(["apply", "table.csv", "decided.csv", "--out", "clean.csv"]) == 0


def test_decisions_from_before_a_column_was_ignored_do_not_bring_it_back():
    table = accounts(0)
    table.loc[7, "account"], table.loc[9, "x"] = "GB-12O4567890", 5000
    kept = inlier.audit(table, key="account", random_state=0).findings.assign(decision="keep")
    for later, carried in (table, ["x"]), (accounts(1), []):
        audit = inlier.audit(later, ignore="account", decisions=kept, random_state=0)
        assert audit.findings.empty and audit.carried["column"].tolist() == carried
        assert not found_in(displayed(audit) + pickle.dumps(audit), table["account"])


def with_twins(first_ssn=5000):
    """Rows 9 and 60 differ only in `ssn`, and both have a bad cell."""
    table = accounts(0)[["x", "y"]]
    table.loc[[9, 60]] = 5000, 20
    return table.assign(ssn=[f"SSN{first_ssn + row}" for row in table.index])


def test_no_output_depends_on_an_ignored_cell():
    outputs = []
    for table in with_twins(5000), with_twins(7000):
        kept = inlier.audit(table, random_state=0).findings.query("row == 9").assign(decision="keep")
        audit = inlier.audit(table, ignore="ssn", decisions=kept, random_state=0)
        assert len(audit.findings) and len(audit.carried)
        outputs.append(displayed(audit))
    assert outputs[0] == outputs[1]


def test_rows_that_differ_only_in_an_ignored_column_are_not_mixed_up():
    table, options = with_twins(), {"ignore": "ssn", "key": "ssn", "random_state": 0}
    finding = inlier.audit(table, **options).findings.query("row == 60 and column == 'x'")
    swapped = table.loc[[{9: 60, 60: 9}.get(row, row) for row in table.index]]
    for same in table, table[::-1], swapped:
        assert set(table["ssn"]) - set(inlier.apply(same, finding.assign(decision="drop"))["ssn"]) == {"SSN5060"}
    renumbered = table[::-1].reset_index(drop=True)
    with pytest.raises(ValueError, match="only in ignored columns"):
        inlier.apply(renumbered, finding.assign(decision="drop"))
    for later, kept in (table, [60]), (renumbered, []), (table.drop(60), []):
        assert inlier.audit(later, decisions=finding.assign(decision="keep"), **options).kept["row"].tolist() == kept


def test_a_column_that_a_fit_ignores_is_in_none_of_its_outputs(capsys, secrets):
    secrets[["weight", "pulse", "ssn", "debt"]].to_csv("table.csv", index=False)
    content = command_output(capsys, "fit", "gaussian", "table.csv", "--ignore", "ssn", "--ignore", "debt")
    content += pickle.dumps(inlier.load("out/fit.nc"))
    assert not found_in(content, [*secrets["ssn"], *secrets["debt"].str.strip("()")])

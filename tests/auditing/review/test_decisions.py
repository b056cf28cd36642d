"""Findings are read back whatever a spreadsheet did to them, or refused with their row."""

import pandas as pd
import pytest

from inlier.auditing.review.decisions import COLUMNS, read_findings

HEADER = "kind,row,column,value,expected,probability,reason,source,decision,fingerprint\n"


@pytest.fixture
def read(tmp_path):
    def from_text(text, encoding="utf-8"):
        (tmp_path / "findings.csv").write_bytes(text.encode(encoding))
        return read_findings(tmp_path / "findings.csv")

    return from_text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_german_spreadsheets_file_is_read(read, encoding):
    found = read(
        "Geprüft\r\n;Fingerprint;Decision ;EXPECTED;Row;Column;Probability\r\n"
        "0;FP-A-B-0-7;Keep ;'=x;9,00;'-a;0,99\r\n;;;;;;\r\n1;fp-c-d-0-1;REPLACE;1.234,50;1.003;b;9,5E-01\r\n"
        "2;fp-e-0-1-4;drop;;6;;0,6\r\n3;;;007;8;b;\r\n",
        encoding,
    )
    assert list(found) == [name for name in COLUMNS if name != "key"] and (found.dtypes == "object").all()
    assert found.index.tolist() == [3, 5, 6, 7]
    assert found[["kind", "row", "column", "expected", "probability", "decision"]].to_numpy().tolist() == [
        ["cell", 9, "-a", "=x", 0.99, "keep"],
        ["cell", 1003, "b", "1234.50", 0.95, "replace"],
        ["row", 6, None, None, 0.6, "drop"],
        [None, 8, "b", "007", None, ""],
    ]
    assert found["fingerprint"].iloc[0] == "fp-a-b-0-7"


def test_a_frame_keeps_its_index_and_values_and_a_workbook_has_its_rows(tmp_path):
    given = pd.DataFrame({"expected": [1.5, None], "key": "a", "decision": [" Drop", None]}, index=["p", "q"])
    given["fingerprint"] = "fp-1-2-0-0"
    found = read_findings(given)
    assert found["decision"].to_dict() == {"p": "drop", "q": ""} and found["expected"].tolist() == [1.5, None]
    given.to_excel(tmp_path / "findings.xlsx")
    found = read_findings(tmp_path / "findings.xlsx")
    assert found["decision"].to_dict() == {2: "drop", 3: ""} and found["key"].tolist() == ["a", "a"]


def test_a_header_alone_is_no_findings(read):
    assert read(HEADER).shape == (0, 11)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "cell,2,a,1,2,0.9,,,kepe,fp-1-2-0-0", "row 2 of the findings .table row 2, column 'a'.: 'kepe'"),
        (HEADER + "\ncell,2,a,1,2,0.9,,,keep,fp-1-2", "row 3 of the findings .*: its fingerprint 'fp-1-2' is dam"),
        (HEADER + "cell,2,a,1,2,0.9,,,drop,", "row 2 .* fingerprint is missing"),
        (HEADER + "cel,2,a,1,2,0.9,,,drop,fp-1-2-0-0", "row 2 .* no kind"),
        (HEADER + "cell,2,a,1,2,5,0.9,,,drop,fp-1-2-0-0", "row 2 has more cells"),
        (HEADER + "cell,2,a,1,Zürich,0.9,,,replace,fp-1-2-0-0", "row 2 .* CSV UTF-8"),
        ("expected;probability;decision;fingerprint\n1,234;0.9;replace;fp-1-2-0-0", "row 2 .* thousands mark"),
        ("expected;probability;decision;fingerprint\n1.234;0,9;replace;fp-1-2-0-0", "row 2 .* thousands mark"),
        ("decision,Decision,fingerprint\n", "two columns named 'decision'"),
        ("a,b\n1,2\n", "no row names the columns"),
        ("", "no row names the columns"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_row(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, "cp1252")

"""The commands on a folder of Parquet files, and on JSON Lines."""

import gzip
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from inlier.cli.main import main
from inlier.tables.reading import ReadOptions
from inlier.tables.reading.table import read_table


def orders():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"net": rng.integers(200, 900, 120), "ship": rng.integers(10, 90, 120)})
    return table.assign(total=table["net"] + table["ship"], shop=np.repeat(["007", "a/b"], 60), year=2024)


def spoilt():
    table = orders()
    table.loc[7, "total"] += 100
    return table


def audit_and_apply(source, out, *flags):
    folder = out.parent / "results"
    assert main(["audit", str(source), "--out", str(folder), *flags]) == 0
    found = pd.read_csv(folder / "findings.csv", dtype={"expected": str, "value": str})
    found["decision"] = np.select([found["exact"], found["kind"] == "duplicate"], ["replace", "drop"], "keep")
    found.to_csv(folder / "decided.csv", index=False)
    assert main(["apply", str(source), str(folder / "decided.csv"), "--out", str(out)]) == 0
    return found


def refusal(capsys, *words):
    assert main(list(map(str, words))) == 1
    (line,) = capsys.readouterr().err.splitlines()
    return line


@pytest.fixture
def folder(tmp_path):
    spoilt().to_parquet(folder := tmp_path / "orders", partition_cols=["year", "shop"], index=False)
    (folder / "_temporary").mkdir()
    for name in "_SUCCESS", ".part.crc", "_temporary/part-0.parquet":
        (folder / name).write_text("no data")
    return folder


def test_a_partitioned_folder_is_corrected_into_one_file(folder, tmp_path):
    audit_and_apply(folder, out := tmp_path / "clean.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(out), orders(), check_like=True)


def test_parts_keep_their_order_and_all_their_columns(tmp_path):
    for number, columns in {10: {"x": [3.5], "late": ["new"]}, 2: {"x": [2]}, 1: {"x": [None]}}.items():
        pq.write_table(pa.table(columns), tmp_path / f"part-{number}.parquet")
    assert read_table(tmp_path).astype(object).fillna(0).to_dict("list") == {"x": [0, 2, 3.5], "late": [0, 0, "new"]}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("notes.txt", b"hello", "'notes.txt': it is not a Parquet file"),
        ("z.parquet", pd.DataFrame({"net": ["a"]}).to_parquet(), "'z.parquet' does not go with the files before it"),
        ("_delta_log", b"", "Delta Lake"),
    ],
)
def test_a_bad_part_is_named(folder, capsys, name, content, cause):
    (folder / name).write_bytes(content)
    assert cause in refusal(capsys, "audit", folder)


def test_nothing_is_written_into_the_folder_and_an_empty_one_is_refused(folder, capsys):
    assert "would add a file to the table" in refusal(capsys, "audit", folder, "--out", folder / "results")
    (empty := folder.parent / "empty").mkdir()
    assert "no Parquet files" in refusal(capsys, "audit", empty)


def lines_of(table):
    """Spaced oddly, with a nested key of the same name, so that writing a record anew would show."""
    records = table.to_json(orient="records", lines=True).splitlines()
    return [f' {{ "more" : {{"total": [1.50, "é"]}},\t{line[1:]}\r\n' for line in records]


@pytest.mark.parametrize("ending", [".jsonl", ".ndjson.gz"])
def test_json_lines_change_only_in_the_decided_values(tmp_path, ending):
    table = spoilt().astype({"ship": object}).assign(order=[f"A{row}" for row in range(120)])
    table.loc[9, "ship"] = f"{table.loc[9, 'ship']} charged"
    lines, pack = lines_of(table), gzip.open if ending.endswith(".gz") else open
    with pack(source := tmp_path / f"in{ending}", "wb") as file:
        file.write("".join(["\ufeff\n", *lines, lines[20]]).encode())
    found = audit_and_apply(source, out := tmp_path / f"out{ending}")
    assert {9, 11, 122} <= set(found["row"])
    with pack(out, "rb") as file:
        assert file.read().decode() == "".join(["\ufeff\n", *lines_of(orders().assign(order=table["order"]))])


@pytest.mark.parametrize("ending", [".csv", ".parquet", ".xlsx"])
def test_json_lines_become_another_format(tmp_path, ending):
    (source := tmp_path / "in.jsonl").write_text("".join(lines_of(spoilt())), "utf-8")
    audit_and_apply(source, out := tmp_path / f"out{ending}")
    pd.testing.assert_frame_equal(read_table(out).drop(columns="more").reset_index(drop=True), orders())


def test_records_may_differ_in_their_keys_and_long_numbers_stay_whole(tmp_path):
    records = [{"a": 1.234, "id": 2**60 + 1}, {"b": True, "a": None}, {"id": 2**60 + 2, "a": 2}]
    (path := tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    table = read_table(path, ReadOptions(keep_codes=True, decimal=",")).astype(object).fillna(0)
    assert table.to_dict("list") == {"a": [1.234, 0, 2], "id": [str(2**60 + 1), 0, str(2**60 + 2)], "b": [0, True, 0]}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"a": 1', "is not JSON"),
        (b'{"a": 1}{"a": 2}', "is not JSON"),
        (b"[1, 2]", "not a record"),
        (b'{"a": 1, "b": 2, "a": 3}', "has the key 'a' twice"),
        (b'{"a": "\xe9"}', "--encoding"),
        pytest.param(b'{"a": ' + b"[" * 200_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_line_is_named(tmp_path, capsys, line, cause):
    (path := tmp_path / "in.jsonl").write_bytes(b'{"a": 1}\n\n' + line)
    message = refusal(capsys, "audit", path)
    assert f"{path}: line 3 " in message and cause in message


def test_json_lines_are_written_only_from_json_lines(folder, capsys):
    assert "only from JSON Lines" in refusal(
        capsys, "apply", folder, "findings.csv", "--out", folder.parent / "a.jsonl"
    )


def test_a_reference_may_be_either(folder, tmp_path):
    table = spoilt().iloc[::4].assign(net=lambda rows: rows["net"] + 1, total=lambda rows: rows["total"] + 1)
    table.loc[28, "total"] += 50
    table.to_json(batch := tmp_path / "batch.jsonl", orient="records", lines=True)
    found = audit_and_apply(batch, tmp_path / "out.jsonl", "--reference", str(folder))
    assert found.query("source == 'arithmetic'")["row"].tolist() == [8]

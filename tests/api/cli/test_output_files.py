"""Every output is whole or absent, as private as what it replaces, and readable by Excel."""

import csv
import os
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from decided import decided

import inlier
from inlier.cli.main import main
from inlier.tables.reading.table import read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
posix_only = pytest.mark.skipif(os.name != "posix", reason="permissions, signals and limits")

APPLY = ["apply", "table.csv", "decisions.csv", "--out"]


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    towns = ["Zürich", "Łódź"] * 100
    table = pd.DataFrame({"town": towns, "x": (np.random.default_rng(0).normal(size=200) + [0, 20] * 100).round(2)})
    table.to_csv("table.csv", index=False)
    decided(read_table("table.csv"), (0, "town", "replace", "Genève")).to_csv("decisions.csv", index=False)
    umask = os.umask(0o022)
    yield table
    os.umask(umask)


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def command(arguments, before="", **environment):
    program = f"import sys\nfrom inlier.cli.main import main\n{before}\nsys.exit(main({arguments!r}))"
    return subprocess.run([sys.executable, "-c", program], capture_output=True, env=os.environ | environment)


def as_excel_opens(content):
    text = content.decode("utf-8-sig") if content.startswith(b"\xef\xbb\xbf") else content.decode("cp1252", "replace")
    return list(csv.DictReader(text.splitlines()))


@posix_only
def test_a_replaced_file_keeps_its_permissions(table):
    fit, audit = inlier.Gaussian().fit(table[["x"]]), inlier.audit(table, random_state=0)
    writers = {
        "clean.csv": lambda: main([*APPLY, "clean.csv"]),
        "fit.nc": lambda: fit.save("fit.nc"),
        "predictions.csv": lambda: main(["predict", "fit.nc", "table.csv", "--out", "predictions.csv"]),
        "page.html": lambda: audit.to_html("page.html"),
        "report.html": lambda: main(["audit", "table.csv", "--out", "."]),
    }
    for name, write in writers.items():
        Path(name).touch(0o600)
        write()
        assert (name, mode(name)) == (name, 0o600) and Path(name).stat().st_size
    assert mode("clean.changes.csv") == mode("findings.csv") == 0o600


@posix_only
@pytest.mark.parametrize(("source", "copy"), [(0o600, 0o600), (0o440, 0o640), (0o666, 0o644)])
def test_a_corrected_copy_is_no_more_open_than_its_table(table, source, copy):
    os.chmod("table.csv", source)
    assert main([*APPLY, "clean.csv"]) == 0
    assert mode("clean.csv") == mode("clean.changes.csv") == copy


@posix_only
def test_sigterm_while_writing_leaves_nothing(table):
    Path("scratch").mkdir()
    stop = "import signal, inlier.auditing.review.workbooks as books\nbooks._cell = lambda *_: signal.raise_signal(15)"
    stop += "\nreal, books._cell = books._cell, lambda sheet, value: real() if value == 'Łódź' else value"
    result = command([*APPLY, "new/clean.xlsx"], stop, TMPDIR=str(Path("scratch").absolute()))
    assert (result.returncode, result.stderr) == (143, b"")
    assert {str(path) for path in Path().rglob("*")} == {"table.csv", "decisions.csv", "scratch"}


@posix_only
@pytest.mark.parametrize(("name", "rows"), [("clean.xlsx", 200), ("clean.xlsx", 3), ("clean.parquet", 200)])
@pytest.mark.slow
def test_a_full_disk_is_one_line(table, name, rows):
    table[:rows].to_csv("table.csv", index=False)
    Path(name).write_text("old")
    full = "import resource; sys.dont_write_bytecode = True; resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))"
    result = command([*APPLY, name], full)
    assert result.returncode == 1
    assert result.stderr.decode() == f"inlier: error: {name}, clean.changes.csv: File too large\n"
    assert set(os.listdir()) == {"table.csv", "decisions.csv", name} and Path(name).read_text() == "old"


def test_a_suggestion_survives_excel_on_windows(table):
    table.assign(town=table["town"].mask(table.index == 4, "zürich")).to_csv("table.csv", index=False)
    assert main(["audit", "table.csv", "--out", "audit"]) == 0
    findings = pd.DataFrame(as_excel_opens(Path("audit/findings.csv").read_bytes()))
    findings[findings["column"] == "town"].assign(decision="replace").to_csv("decisions.csv", index=False)
    assert main([*APPLY, "clean.csv"]) == 0
    assert pd.read_csv("clean.csv")["town"].tolist() == table["town"].tolist()
    assert as_excel_opens(Path("clean.changes.csv").read_bytes())[0]["new"] == "Zürich"


@pytest.mark.slow
def test_predictions_are_the_same_bytes_in_any_locale(table):
    inlier.LDA(outliers=None).fit(table[["x"]], table["town"]).save("fit.nc")
    assert main(["predict", "fit.nc", "table.csv", "--out", "predictions.csv"]) == 0
    printed = command(["predict", "fit.nc", "table.csv"], PYTHONIOENCODING="cp1252").stdout
    assert printed == Path("predictions.csv").read_bytes()
    assert [row["prediction"] for row in as_excel_opens(printed)] == table["town"].tolist()

"""The time of `inlier apply` on a million rows, beside that of reading and writing them with pandas.

python benchmarks/apply_cost.py [ROWS]

The table has ten columns of numbers, text and dates. Times are of the processor, within one run.
"""

import contextlib
import io
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import inlier
from inlier.auditing.review.fingerprints import fingerprints
from inlier.cli.main import main as command


def orders(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "order": [f"A{number:07}" for number in range(rows)],
            "day": (np.datetime64("2020-01-01") + rng.integers(0, 1500, rows)).astype(str),
            "town": rng.choice(["Ely", "Rye", "Hay, Powys", "Looe"], rows),
            "paid": rng.random(rows) < 0.9,
            "customer": rng.integers(0, 50_000, rows),
            "items": rng.poisson(3, rows),
            "price": rng.lognormal(3, 1, rows).round(2),
            "weight": rng.lognormal(0, 1, rows).round(3),
            "distance": rng.gamma(2, 40, rows).round(1),
            "score": rng.normal(size=rows),
        }
    )


def decisions(table: pd.DataFrame, positions: list[int], columns: list[str], **fields: object) -> pd.DataFrame:
    return pd.DataFrame({"column": columns, "fingerprint": map(str, fingerprints(table, positions, columns)), **fields})


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        result = work()
    if isinstance(result, int) and result:
        raise SystemExit(result)
    return time.process_time() - start


def main() -> None:
    rng = np.random.default_rng(0)
    table = orders(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000, rng)
    count = len(table) // 100
    positions, words = rng.choice(len(table), count, replace=False), rng.choice(["replace", "blank", "drop"], count)
    cells = decisions(table, positions.tolist(), ["price"] * count, kind="cell", expected=9.5, decision=words)
    units = decisions(table, [-1], ["weight"], kind="column", source="units", expected="×1,000", decision="replace")
    with tempfile.TemporaryDirectory() as folder:
        source, findings, out = (str(Path(folder, f"{name}.csv")) for name in ("table", "findings", "clean"))
        table.to_csv(source, index=False)
        usual = seconds(lambda: pd.read_csv(source).to_csv(out, index=False))
        print(f"pandas reads and writes {len(table):,} rows: {usual:.1f} s")
        for name, found in {f"{count:,} decisions": cells, "a column's units": units}.items():
            found.to_csv(findings, index=False)
            from_file = seconds(lambda: command(["apply", source, findings, "--out", out]))
            in_python = seconds(lambda: inlier.apply(table, findings))
            print(f"{name}: the command {from_file:.1f} s ({from_file / usual:.2f} times), Python {in_python:.1f} s")


if __name__ == "__main__":
    main()

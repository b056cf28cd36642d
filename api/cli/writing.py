"""A command's outputs: never over an input, and with users' text kept as text."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from inlier.printable import inert
from inlier.whole_files import csv_bytes


def require_writable(paths: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Refuse before the work what would fail, or do harm, after it."""
    for path in paths:
        if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
            raise ValueError(f"writing {path} would overwrite the input; choose another --out")
        if inside := [
            source for source in inputs if source.is_dir() and path.resolve().is_relative_to(source.resolve())
        ]:
            raise ValueError(f"writing {path} would add a file to the table {inside[0]}; choose another --out")
        if path.exists() and not path.is_file():
            raise ValueError(f"cannot write {path}: it is not a regular file; choose another --out")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise ValueError(f"cannot write {path}: {folder} is not a folder that you can write in")


def write_csv(table: pd.DataFrame, path: Path | None, *, numbered: bool = True) -> None:
    """With no path, to standard output. Probabilities are rounded to six digits, and no other numbers are."""
    columns = {}
    for name, values in table.items():
        if not pd.api.types.is_numeric_dtype(values):
            values = values.map({text: inert(text) for text in values.dropna().unique()})
        elif "probability" in str(name):
            values = values.map("{:.6g}".format, na_action="ignore")
        columns[inert(name)] = values
    text = pd.DataFrame(columns, index=table.index).to_csv(index=numbered, index_label="row", lineterminator="\n")
    if path:
        path.write_bytes(csv_bytes(text))
    elif isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        # A file or a pipe gets the same bytes as --out, whatever the locale's encoding.
        sys.stdout.flush()
        sys.stdout.buffer.writelines(io.BytesIO(csv_bytes(text)))
    else:
        sys.stdout.write(text)

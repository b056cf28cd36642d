"""Output files: whole or not at all, never over an input, and with users' text kept as text."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import pandas as pd

from inlier.printable import inert


def require_writable(paths: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Refuse before the work what would fail, or do harm, after it."""
    for path in paths:
        if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
            raise ValueError(f"writing {path} would overwrite the input; choose another --out")
        if path.exists() and not path.is_file():
            raise ValueError(f"cannot write {path}: it is not a regular file; choose another --out")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise ValueError(f"cannot write {path}: {folder} is not a folder that you can write in")


@contextmanager
def staged(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Scratch paths to write to. They replace `paths`, which share a folder, only once all are complete."""
    folder = paths[0].parent
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".inlier-") as scratch:
        drafts = [Path(scratch, path.name) for path in paths]
        yield drafts
        for draft, path in zip(drafts, paths, strict=True):
            draft.replace(path)


def write_csv(table: pd.DataFrame, destination: Path | TextIO, *, numbered: bool = True) -> None:
    """Probabilities are rounded to six digits; all other numbers are written in full."""
    columns = {}
    for name, values in table.items():
        if not pd.api.types.is_numeric_dtype(values):
            values = values.map({text: inert(text) for text in values.dropna().unique()})
        elif "probability" in str(name):
            values = values.map("{:.6g}".format, na_action="ignore")
        columns[inert(name)] = values
    pd.DataFrame(columns, index=table.index).to_csv(destination, index=numbered, index_label="row", lineterminator="\n")

"""A folder of Parquet files, as Spark, Dask, DuckDB and Polars write one, joined into a single file."""

import re
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyarrow import fs

from inlier.tables.reading.errors import TableError, quoted
from inlier.tables.reading.limits import require_within_limits
from inlier.tables.reading.parquet import decoded_table

_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_HIDDEN = re.compile(r"(^|/)(\.|_[^/=]*(/|$))")
"""As _SUCCESS, _temporary/ and the checksums are, but not the partition _day=1/."""


def parts_of(folder: Path) -> list[str]:
    """The data files' paths within the folder, with part-2 before part-10."""
    for log, program in _LOGS.items():
        if (folder / log).exists():
            raise TableError(f"it is a table of {program}, whose files hold deleted rows too; export it to Parquet")
    root = folder.resolve()
    found = fs.LocalFileSystem().get_file_info(fs.FileSelector(str(root), recursive=True))
    parts = [Path(one.path).relative_to(root).as_posix() for one in found if one.type != fs.FileType.Directory]
    if not (parts := [part for part in parts if not _HIDDEN.search(part)]):
        raise TableError("it is a folder with no Parquet files")
    return sorted(parts, key=lambda part: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), part), part))


def joined_parts(folder: Path) -> bytes:
    parts, tables, sizes = parts_of(folder), list[pa.Table](), dict.fromkeys(("bytes", "rows", "cells"), 0)
    require_within_limits(bytes=sum((folder / part).stat().st_size for part in parts))
    keys = list(dict.fromkeys(key for part in parts for key in re.findall(r"([^/=]+)=[^/]*/", part)))
    partitioning = ds.HivePartitioning(pa.schema([(key, pa.string()) for key in keys]))
    schema, from_names = pa.schema([]), set(keys)
    for part in parts:
        try:
            size = decoded_table(content := (folder / part).read_bytes()).nbytes  # This refuses what is too large.
            table = pq.ParquetFile(pa.BufferReader(content)).read()
            values = ds.get_partition_keys(partitioning.parse("/" + part))
            from_names -= set(table.column_names)
            for key in (key for key in keys if key not in table.column_names):
                table = table.append_column(key, pa.repeat(pa.scalar(values.get(key), pa.string()), len(table)))
            schema = pa.unify_schemas([schema, table.schema], promote_options="permissive")
        except TableError as error:
            raise TableError(f"in this directory of Parquet files, {quoted(part, 200)}: {error}") from None
        except pa.ArrowException as error:
            raise TableError(f"{quoted(part, 200)} does not go with the files before it ({error})") from None
        for unit, more in ("bytes", size), ("rows", len(table)), ("cells", len(table) * table.num_columns):
            sizes[unit] += more
        require_within_limits(**sizes)
        tables.append(table)
    try:
        whole = pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise TableError(f"its files have types that cannot be joined ({error})") from None
    for key in from_names:  # A folder's name has no type. Zeros in front make it a code.
        if pc.all(pc.match_substring_regex(whole[key], r"^(0|-?[1-9]\d{0,17})$")).as_py():
            whole = whole.set_column(whole.schema.get_field_index(key), key, whole[key].cast(pa.int64()))
    pq.write_table(whole, joined := pa.BufferOutputStream())
    return joined.getvalue().to_pybytes()

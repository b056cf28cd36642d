"""The one table reader behind every command."""

from inlier.tables.reading.errors import TableError
from inlier.tables.reading.names import match_column
from inlier.tables.reading.options import ReadOptions
from inlier.tables.reading.table import read_table

__all__ = ["ReadOptions", "TableError", "match_column", "read_table"]

"""The one table reader behind every command."""

from inlier.reading.errors import TableError
from inlier.reading.names import match_column
from inlier.reading.options import ReadOptions
from inlier.reading.table import read_table

__all__ = ["ReadOptions", "TableError", "match_column", "read_table"]

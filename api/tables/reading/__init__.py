"""The one table reader behind every command. It is `table.read_table`, whose libraries are slow to import."""

from inlier.tables.reading.errors import TableError
from inlier.tables.reading.names import match_column
from inlier.tables.reading.options import ReadOptions

__all__ = ["ReadOptions", "TableError", "match_column"]

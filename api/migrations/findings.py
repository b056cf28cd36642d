"""The findings files of earlier releases."""

import re
from typing import Any

import pandas as pd

_HEADER_OF_0_1_0 = re.compile(rb"kind,row,column,value,expected,probability\r?\n")
_SOURCES_OF_CORRECTIONS = ("arithmetic", "dependency", "new category", "reports", "spelling", "units")


def was_exact(source: Any, expected: Any) -> bool:
    """Release 0.2.0 had no column `exact`. These checks gave corrections, and the others may have given estimates."""
    return source in _SOURCES_OF_CORRECTIONS and not pd.isna(expected)


def has_no_place_for_decisions(content: bytes) -> bool:
    return bool(_HEADER_OF_0_1_0.match(content))

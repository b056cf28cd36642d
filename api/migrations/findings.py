"""The findings files of earlier releases."""

import re

_HEADER_OF_0_1_0 = re.compile(rb"kind,row,column,value,expected,probability\r?\n")


def has_no_place_for_decisions(content: bytes) -> bool:
    return bool(_HEADER_OF_0_1_0.match(content))

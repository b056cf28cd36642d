"""Decisions on their way from one audit to the next."""

import json
import re
from pathlib import Path
from typing import Any

import pandas as pd

from inlier.review.decisions import COLUMNS, read_findings
from inlier.review.locating import as_shown

_ATTRIBUTE = "inlier_decisions"
_RELEASED_HEADER = re.compile(rb"kind,row,column,value,expected,probability\r?\n")


def with_carried(findings: pd.DataFrame, carried: pd.DataFrame) -> pd.DataFrame:
    """They ride along as one string, since pandas copies a frame's `attrs` at every step and compares them."""
    if len(carried):
        findings.attrs[_ATTRIBUTE] = json.dumps({name: list(map(as_shown, cells)) for name, cells in carried.items()})
    return findings


def decided_lines(findings: Any) -> pd.DataFrame:
    """The lines with a decision, and then those that an audit carried along with them."""
    findings = findings if isinstance(findings, pd.DataFrame) else getattr(findings, "findings", findings)
    parts = [read_findings(findings)]
    if carried := getattr(findings, "attrs", {}).get(_ATTRIBUTE):
        parts.append(read_findings(pd.DataFrame(json.loads(carried), dtype=object)))
    return joined([part[part["decision"] != ""] for part in parts])


def joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    lines = pd.concat([part.astype(object) for part in parts], ignore_index=True)
    lines = lines[[name for name in COLUMNS if name in lines]].astype(object)
    return lines.where(lines.notna(), None)


def may_hold_decisions(path: Path) -> bool:
    """Whether a file that is about to be replaced has to be read first."""
    content = path.read_bytes() if path.is_file() else b""
    return not _RELEASED_HEADER.match(content) and b"decision" in content.replace(b"\0", b"").lower()

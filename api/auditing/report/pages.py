"""An audit as HTML: a page that needs no other file, and a summary for notebooks."""

import os
import tempfile
from pathlib import Path
from typing import Any

import jinja2

from inlier.auditing.evidence import Evidence
from inlier.auditing.report import maps
from inlier.auditing.report.excerpts import excerpts, varied_findings
from inlier.auditing.report.wording import columns_by_kind, counted, counts, percent, scope, written
from inlier.inference.auditing.settings import SETTINGS

_FINDINGS_IN_A_NOTEBOOK = 10

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("inlier.auditing.report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(written=written, percent=percent, counted=counted, commas="{:,}".format)


def write_page(evidence: Evidence, path: str | os.PathLike[str], source: str | None = None) -> None:
    """Write the page, whole or not at all. `source` names the file whose spreadsheet rows the table's index holds."""
    path = Path(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {path.parent}.")
    if path.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder. Name a file, such as {path / 'report.html'}.")
    shown, columns_not_shown = excerpts(evidence)
    page = _render(
        "report.html",
        evidence,
        source=source,
        excerpts=shown,
        columns_not_shown=columns_not_shown,
        has_cells=evidence.row_proba is not None,
        map=maps.cell_map(evidence),
        rules=evidence.rules,
        kinds=columns_by_kind(evidence),
        has_key=bool(evidence.key),
        reference_rows=evidence.reference_rows,
        doubtful_above=SETTINGS.doubtful_above,
        confusion=maps.confusion_grid(evidence.labels.confusion) if evidence.labels else None,
    )
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".inlier-") as scratch:
        draft = Path(scratch, path.name)
        draft.write_text(page, encoding="utf-8")
        draft.replace(path)


def notebook_summary(evidence: Evidence) -> str:
    """A fragment with inline styles only, which takes its colours from the notebook's theme."""
    findings = list(varied_findings(evidence, _FINDINGS_IN_A_NOTEBOOK).itertuples())
    return _render("notebook.html", evidence, findings=findings)


def _render(template: str, evidence: Evidence, **parts: Any) -> str:
    return _TEMPLATES.get_template(template).render(
        scope=scope(evidence),
        counts=counts(evidence),
        flagged=len(evidence.findings),
        notes=evidence.notes,
        set_aside=evidence.set_aside,
        **parts,
    )

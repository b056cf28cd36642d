"""An audit as HTML: a page that needs no other file, and a summary for notebooks."""

import base64
import hashlib
import os
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from inlier.auditing.assessment import Assessment
from inlier.auditing.core.bayes_rule import DOUBTFUL_ABOVE
from inlier.auditing.display import written
from inlier.auditing.report import maps, wording
from inlier.auditing.report.excerpts import varied_findings
from inlier.auditing.report.review import review_of
from inlier.whole_files import staged

_FINDINGS_IN_A_NOTEBOOK = 10
_SCRIPTS = ("validity", "decisions", "storage", "download", "elements", "details", "filters", "list", "main")

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("inlier.auditing.report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(written=written, percent=wording.percent, counted=wording.counted, commas="{:,}".format)
_TEMPLATES.filters.update(exactness=wording.exactness)
_TEMPLATES.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":"), "allow_nan": False}


def write_page(
    assessment: Assessment,
    path: str | os.PathLike[str],
    source: str | None = None,
    flags: Sequence[tuple[str, str]] = (),
    units: Mapping[str, str] | None = None,
) -> None:
    """Write the page, whole or not at all.

    `source` names the file whose spreadsheet rows the table's index holds, and `flags` are those that it was read with.
    `units` are what that file has beside the numbers of some columns.
    """
    path = Path(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {path.parent}.")
    if path.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder. Name a file, such as {path / 'report.html'}.")
    review, script = review_of(assessment, source, units or {}), _script()
    page = _render(
        "report.html",
        assessment,
        source=source,
        review=review,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        next_command=wording.apply_command(source, flags),
        download_name=wording.DOWNLOAD_NAME,
        kind_names=wording.KIND_NAMES,
        has_cells=assessment.row_proba is not None,
        map=maps.cell_map(assessment),
        rules=assessment.rules,
        kinds=wording.columns_by_kind(assessment),
        has_key=bool(assessment.key),
        reference_rows=assessment.reference_rows,
        doubtful_above=DOUBTFUL_ABOVE,
        confusion=maps.confusion_grid(assessment.labels.confusion) if assessment.labels else None,
    )
    with staged([path]) as (draft,):
        draft.write_text(page, encoding="utf-8")


def notebook_summary(assessment: Assessment) -> str:
    """A fragment with inline styles only, which takes its colours from the notebook's theme."""
    whole = assessment.columns[:_FINDINGS_IN_A_NOTEBOOK]
    columns = [{"kind": "column", "row": None, "exact": True, **one._asdict()} for one in whole]
    others = varied_findings(assessment, _FINDINGS_IN_A_NOTEBOOK).itertuples()
    return _render("notebook.html", assessment, findings=[*columns, *others])


def _script() -> str:
    """The sources share one scope. They hold nothing of the user's, so one hash serves every page."""
    sources = (files("inlier.auditing.report").joinpath(f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    return '"use strict";\n' + "\n".join(sources)


def _render(template: str, assessment: Assessment, **parts: Any) -> str:
    return _TEMPLATES.get_template(template).render(
        scope=wording.scope(assessment),
        counts=wording.counts(assessment),
        flagged=len(assessment.findings) + len(assessment.columns),
        earlier=wording.earlier_decisions(assessment),
        notes=assessment.notes,
        set_aside=assessment.set_aside,
        **parts,
    )

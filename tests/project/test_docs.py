"""The manual's code runs, and what it names exists."""

import json
import pkgutil
import re

import pytest
from places import ROOT

import inlier

PAGES = [
    *sorted(ROOT.glob("*.md")),
    *sorted((ROOT / "docs").rglob("*.md")),
    *sorted((ROOT / "case_studies").rglob("*.md")),
]


def named(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def code_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@named([page for page in PAGES if code_of(page)])
@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
def test_the_code_runs(page, tmp_path, monkeypatch):
    (tmp_path / "case_studies").symlink_to(ROOT / "case_studies")
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in code_of(page):
        exec(compile(block, str(page), "exec"), names)


@named(PAGES)
def test_the_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_each_equation_has_its_function_and_its_test():
    page = (ROOT / "docs/equations.md").read_text()
    assert re.findall(r"^\| (\d+) \|", page, re.MULTILINE) == [str(number) for number in range(1, 23)]
    for name in re.findall(r"`((?:models|inference|objectives)\.[\w.]+)`", page):
        assert callable(pkgutil.resolve_name(f"inlier.{name}"))
    tests = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    assert [name for name in re.findall(r"`(test_\w+)`", page) if f"def {name}(" not in tests] == []


def test_the_api_page_has_every_public_name():
    page = (ROOT / "docs/api.md").read_text()
    assert [name for name in inlier.__all__ if not re.search(rf"`{name}\b", page)] == []
    assert set(re.findall(r"^   (\w+)", page, re.MULTILINE)) == set(inlier.__all__)


@named(sorted((ROOT / "case_studies").glob("*.ipynb")))
def test_a_notebook_is_stored_with_clean_outputs_and_uses_only_public_names(page):
    cells = [cell for cell in json.loads(page.read_text())["cells"] if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell["outputs"]]
    assert not [output for output in outputs if output["output_type"] == "error" or output.get("name") == "stderr"]
    code = "".join(line for cell in cells for line in cell["source"])
    assert set(re.findall(r"\binlier\.(\w+)", code)) <= set(inlier.__all__) and not re.search(r"\._[a-z]", code)

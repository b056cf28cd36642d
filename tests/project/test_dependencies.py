"""What the package imports, it declares."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from places import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
REQUIREMENTS = PROJECT["dependencies"] + [one for extra in PROJECT["optional-dependencies"].values() for one in extra]


def distribution(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def imported_packages():
    for path in (
        path for folder in ("api", "auditing", "inference", "models") for path in (ROOT / folder).rglob("*.py")
    ):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.split(".")[0]


def test_every_import_is_declared():
    declared, providers = set(map(distribution, REQUIREMENTS)), packages_distributions()
    foreign = set(imported_packages()) - sys.stdlib_module_names - {"inlier"}
    assert {name for name in foreign if declared.isdisjoint(map(distribution, providers.get(name, [])))} == set()


def test_every_dependency_has_a_lowest_version():
    assert [requirement for requirement in REQUIREMENTS if ">=" not in requirement] == []

"""Imports run one way: api → inference → models."""

import ast

import pytest
from places import ROOT


def own_imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom | ast.Import):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from (name for alias in node.names if (name := prefix + alias.name).split(".")[0] == "inlier")


@pytest.mark.parametrize(("folder", "allowed"), [("models", {"models"}), ("inference", {"inference", "models"})])
def test_a_layer_imports_only_those_below_it(folder, allowed):
    assert {name.removeprefix("inlier.").split(".")[0] for name in own_imports(folder)} == allowed

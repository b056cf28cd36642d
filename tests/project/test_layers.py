"""Imports run one way and in no circle. Those inside functions count too."""

import ast
from collections import Counter, defaultdict
from graphlib import CycleError, TopologicalSorter

import pytest
from places import ROOT

PACKAGES = {"api": ("inlier",)} | {folder: ("inlier", folder) for folder in ("auditing", "inference", "models")}
SOURCES = {
    tuple(part for part in (*package, *path.relative_to(ROOT / folder).with_suffix("").parts) if part != "__init__"): (
        ast.parse(path.read_text())
    )
    for folder, package in PACKAGES.items()
    for path in (ROOT / folder).rglob("*.py")
}


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom | ast.Import):
            assert not getattr(node, "level", 0), "a relative import"
            prefix = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
            for alias in node.names:
                if (name := (*prefix, *alias.name.split(".")))[0] == "inlier":
                    yield name if name in SOURCES else name[:-1]


def circle(edges):
    """Each import is one between the two siblings, files or folders, in which the paths part."""
    graph = defaultdict(set)
    for source, target in edges:
        graph[source].add(target)
        if (
            depth := next((n for n, (a, b) in enumerate(zip(source, target, strict=False)) if a != b), None)
        ) is not None:
            graph[(*source[: depth + 1], "*")].add((*target[: depth + 1], "*"))
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return [".".join(node) for node in error.args[1]]
    return []


@pytest.mark.parametrize(("layer", "allowed"), [("models", {"models"}), ("inference", {"inference", "models"})])
def test_a_layer_imports_only_those_below_it(layer, allowed):
    targets = [target for name, tree in SOURCES.items() if name[1:2] == (layer,) for target in imports(tree)]
    assert {".".join(target[1:2]) for target in targets} == allowed


def test_only_the_command_and_the_plots_import_the_audit():
    users = {name[1] for name, tree in SOURCES.items() if any(target[1:2] == ("auditing",) for target in imports(tree))}
    assert users == {"auditing", "cli", "plots"}


def test_no_files_or_folders_import_each_other_in_a_circle():
    assert circle((name, target) for name, tree in SOURCES.items() for target in imports(tree)) == []


def test_a_circle_between_folders_is_seen_where_no_files_make_one():
    edges = [(("inlier", "a", "one"), ("inlier", "b", "one")), (("inlier", "b", "two"), ("inlier", "a", "two"))]
    assert set(circle(edges)) == {"inlier.a.*", "inlier.b.*"} and not circle(edges[:1])


def test_no_class_name_occurs_twice():
    names = Counter(node.name for tree in SOURCES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []

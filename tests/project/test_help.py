"""Every public name explains each of its arguments, and has an example that runs."""

import doctest
import inspect
import re

import matplotlib
import pytest

import inlier
from inlier import objectives

matplotlib.use("Agg")

NAMES = {name: getattr(inlier, name) for name in inlier.__all__ if callable(getattr(inlier, name))}
NAMES |= {name: getattr(objectives, name) for name in dir(objectives) if name.startswith("log_")}
RESULTS = inlier.Audit, inlier.Check


def explained(thing):
    entries = re.findall(r"^\**(\w[\w, ]*) : \S.*\n {4}\S", inspect.getdoc(thing) or "", re.MULTILINE)
    return {name for entry in entries for name in entry.split(", ")}


def own(member):
    return (getattr(member, "fget", member).__module__ or "").startswith("inlier.")


def unexplained(thing):
    return set(inspect.signature(thing).parameters) - {"self", "args"} - explained(thing)


@pytest.mark.parametrize("name", NAMES)
def test_each_argument_and_attribute_is_explained(name):
    thing = NAMES[name]
    assert thing in RESULTS or not unexplained(thing)
    if thing in RESULTS or hasattr(thing, "fit"):
        public = {name: member for name, member in inspect.getmembers(thing) if not name.startswith("_")}
        assert {n for n, m in public.items() if isinstance(m, property) and own(m)} <= explained(thing)
        methods = {name: member for name, member in public.items() if inspect.isfunction(member) and own(member)}
        assert [name for name, method in methods.items() if unexplained(method) or not method.__doc__] == []


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.slow
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(NAMES[name]), {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed

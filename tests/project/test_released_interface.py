"""Every release's names, arguments and flags still work."""

import json

import pytest
from places import SAVED
from public_interface import interface


def promised(part):
    cases = [
        pytest.param(name, then, id=f"{path.parent.name}-{name}")
        for path in sorted(SAVED.glob("release_*/interface.json"))
        for name, then in json.loads(path.read_text())[part].items()
    ]
    return pytest.mark.parametrize(("name", "then"), cases)


@pytest.fixture(scope="module")
def present():
    return interface()


def assert_callable_as_before(now, then, where):
    """Every argument keeps its name, kind and default, a positional one its place, and a new one is optional."""
    assert [argument for argument in then if argument not in now] == [], where
    places = [[name for name, kind, _ in arguments if kind.startswith("POSITIONAL")] for arguments in (now, then)]
    assert places[0][: len(places[1])] == places[1], where
    assert all(argument[2] is not None or argument[1].startswith("VAR") for argument in now if argument not in then)


@promised("names")
def test_a_public_name_keeps_its_arguments_and_members(name, then, present):
    now = present["names"][name]
    assert_callable_as_before(now.get("arguments", []), then.get("arguments", []), name)
    for member, arguments in then.get("members", {}).items():
        assert (now["members"][member] is None) == (arguments is None), member
        assert_callable_as_before(now["members"][member] or [], arguments or [], member)


@promised("commands")
def test_a_command_keeps_its_flags(name, then, present):
    now = present["commands"][name]
    for flag, facts in then.items():
        assert (now[flag]["default"], now[flag]["nargs"]) == (facts["default"], facts["nargs"]), flag
        assert now[flag]["choices"] is None or set(facts["choices"]) <= set(now[flag]["choices"]), flag
    required = [[flag for flag, facts in flags.items() if facts["required"]] for flags in (now, then)]
    assert set(required[0]) <= set(required[1])

"""The public names, arguments, defaults and flags of the installed inlier, as JSON can hold them."""

import argparse
import inspect
from unittest import mock

import inlier
from inlier.cli.main import main


def arguments(function):
    """In order: each one's name, kind, and the repr of its default if it has one."""
    return [
        [name, parameter.kind.name, None if parameter.default is parameter.empty else repr(parameter.default)]
        for name, parameter in inspect.signature(function).parameters.items()
    ]


def members(owner):
    """A method has its arguments, and an attribute None. Those inherited from other libraries are theirs to keep."""
    ours = [base for base in owner.__mro__ if base.__module__.startswith("inlier")]
    names = sorted({name for base in ours for name in vars(base) if not name.startswith("_")} - {"rv_op", "rv_type"})
    return {name: arguments(member) if inspect.isroutine(member := getattr(owner, name)) else None for name in names}


def describe(name):
    thing = getattr(inlier, name)
    if inspect.ismodule(thing):
        return {"members": {member: arguments(getattr(thing, member)) for member in thing.__all__}}
    own = {} if name in ("Audit", "Check") else {"arguments": arguments(thing)}  # Their constructors are internal.
    return own | ({"members": members(thing)} if inspect.isclass(thing) else {})


def commands(parser):
    flags, below = {}, {}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                below |= commands(command)
        else:
            facts = {"default": repr(action.default), "nargs": action.nargs, "required": action.required}
            facts["choices"] = action.choices and list(action.choices)
            flags |= dict.fromkeys(action.option_strings or [f"positional {action.metavar or action.dest}"], facts)
    return {parser.prog: flags} | below


def command_line():
    class Built(Exception):
        pass

    def stop(parser, *_):
        raise Built(parser)

    with mock.patch.object(argparse.ArgumentParser, "parse_args", stop):
        try:
            main([])
        except Built as built:
            return commands(built.args[0])


def interface():
    return {"names": {name: describe(name) for name in inlier.__all__}, "commands": command_line()}

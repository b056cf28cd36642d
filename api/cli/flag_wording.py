"""The library's messages name Python arguments. This rewords them with the flags of the command that was typed.

A flag stands for the argument that its `dest` names, so a new flag or message needs nothing here. A message must keep
the user's text in quotes or in the brackets of `name[...]`, and write advice as `name=value`.
"""

import argparse
import ast
import re
from pathlib import Path

from inlier.cli.zoo import ZOO

_PYTHON_ONLY = " (in Python)"
_MODELS = {entry.class_name: name for name, entry in ZOO.items()}
_TYPES = {"a tuple": "a list with commas", "a dict": "a list", "a NumPy generator": "a NumPy generator" + _PYTHON_ONLY}

# An apostrophe with a letter on its outer side, as in "the cells' coins", is no quote.
_QUOTED = r"""(?<!\w)(?:'(?:\\.|[^'\\]|'(?=\w))*'(?!\w)|"(?:\\.|[^"\\])*")"""
_SCALAR = rf"(?:{_QUOTED}|-?\d+(?:\.\d+)?(?:e[-+]?\d+)?|(?:None|True|False)\b)"
_VALUE = rf"{_SCALAR}|[(\[{{](?:{_SCALAR}|[,: ])*[)\]}}]"
_PIECES = (
    rf"(?P<own>{_QUOTED}|\w+\[(?:[^\[\]]|\[[^\[\]]*\])*\]|--[\w-]+(?: \w+=\w+)?)",
    r"(?P<call>\b\w+\([^()]*=[^()]*\))",
    rf"\b(?P<argument>[a-z]\w*)=(?P<value>{_VALUE}|(?!\w))",
    rf"\b(?P<type>{'|'.join(_TYPES)})\b",
    r"(?P<word>\w+)",
)
# Many arguments are also plain words, such as "rate". As arguments they open a sentence, and one of these follows.
_VERB = re.compile(r"( and \w+)? (must|names|needs|cannot|does not|has|takes)\b")
_OPENING = re.compile(r"(^|[.:] )(\w+ and )?$")


def in_flags(message: str, arguments: argparse.Namespace) -> str:
    """`arguments.parser` has the flags. Advice that no flag can follow is marked as Python's."""
    flags = [action for action in arguments.parser._actions if action.option_strings]
    paths = [str(Path(value)) for name, value in vars(arguments).items() if isinstance(value, Path) or name == "table"]
    typed = [rf"(?<!\w){re.escape(path)}(?!\w)(?:[/\\]\S*)?" for path in sorted(paths, key=len, reverse=True)]
    topic: argparse.Action | None = None  # The flag that was named last, which a later "or None" is about.

    def reword(piece: re.Match[str]) -> str:
        nonlocal topic
        text, name = piece[0], piece["argument"] or piece["word"]
        named = [flag for flag in flags if flag.dest == name]
        if piece["call"]:
            return text + _PYTHON_ONLY
        if piece["argument"]:
            topic = named[0] if named else None
            return next(filter(None, (_setting(flag, piece["value"]) for flag in named)), text + _PYTHON_ONLY)
        if piece["word"]:
            is_subject = _VERB.match(message, piece.end()) and _OPENING.search(message, 0, piece.start())
            if named and ("_" in name or is_subject):
                topic = named[0]
                return _name(topic)
            if name in _MODELS and (is_subject or not name.istitle()):  # "Gaussian" is a plain word too.
                return _MODELS[name]
            if topic and name == "None":
                return "none" if _takes(topic, "none", None) else "left out"
        return _TYPES[text] if piece["type"] and topic else text

    return re.sub("|".join([*typed, *_PIECES]), reword, message)


def _setting(flag: argparse.Action, source: str) -> str | None:
    """What to type to give the flag that value, if anything does."""
    if not source:
        return _name(flag)
    try:
        value = ast.literal_eval(source)
    except (ValueError, SyntaxError):
        return None
    if isinstance(flag, argparse.BooleanOptionalAction):
        return flag.option_strings[0 if value else -1]
    if flag.nargs == 0:
        return _name(flag) if value == flag.const else f"no {_name(flag)}"
    if isinstance(value, dict):
        typed = ",".join(f"{key}={each}" for key, each in value.items())
    else:
        typed = ",".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
    if value is None:
        return f"{_name(flag)} none" if _takes(flag, "none", None) else f"no {_name(flag)}"
    # A value that the flag takes only as free text, such as a column's name, keeps its quotes.
    is_free_text = isinstance(value, str) and not (flag.type or flag.choices)
    return f"{_name(flag)} {source if is_free_text else typed}" if _takes(flag, typed, value) else None


def _takes(flag: argparse.Action, typed: str, value: object) -> bool:
    try:
        parsed = flag.type(typed) if callable(flag.type) else typed
    except (ValueError, argparse.ArgumentTypeError):
        return False
    return (parsed is None) == (value is None) and (flag.choices is None or parsed in flag.choices)


def _name(flag: argparse.Action) -> str:
    return next((option for option in flag.option_strings if option.startswith("--")), flag.option_strings[0])

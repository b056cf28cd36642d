"""Spell the arguments in the library's messages as the flags of the command that was typed."""

import argparse
import shlex

from inlier.cli.zoo import ZOO
from inlier.models.wording import Spelling


class FlagSpelling(Spelling):
    """A flag stands for the argument that its `dest` names, so a new flag needs nothing here."""

    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self._flags = {action.dest: action for action in parser._actions if action.option_strings}

    def argument(self, name: str) -> str:
        return self._flags[name].option_strings[0] if name in self._flags else name

    def setting(self, name: str, value: object) -> str:
        typed = ",".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
        if (flag := self._flags.get(name)) is None or (flag.choices and typed not in flag.choices):
            return f"{super().setting(name, value)} (in Python)"
        if flag.nargs == 0:
            return self.argument(name) if value else f"no {self.argument(name)}"
        return f"{self.argument(name)} {'none' if value is None else shlex.quote(typed)}"

    def model(self, class_name: str) -> str:
        return next((name for name, entry in ZOO.items() if entry.class_name == class_name), class_name)

    def phrase(self, python: str, command: str) -> str:
        return command

"""The entry point: picks the command, and turns errors and warnings into single lines."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from inlier import __version__
from inlier.cli import apply, audit, check, fit, predict
from inlier.cli.flag_wording import FlagSpelling
from inlier.models.wording import spelled
from inlier.printable import printable

COMMANDS = (audit, apply, fit, predict, check)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        self.set_defaults(parser=self)  # The innermost command's wins, and messages are worded with its flags.

    def error(self, message: str) -> NoReturn:
        _say("error", f"{message} (see {self.prog} --help)")
        raise SystemExit(2)


def main(argv: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="inlier", description="Audit and model tables that are partly wrong.")
    parser.add_argument("--version", action="version", version=f"inlier {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.add_command(commands)
    arguments = parser.parse_args(argv)

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(), spelled(FlagSpelling(arguments.parser)):
        _show_warnings_plainly()
        try:
            status = arguments.run(arguments) or 0
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader, such as `head`, has seen enough. Python would complain when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        except KeyboardInterrupt:
            _say("error", "interrupted")
            return 130
        except MemoryError:
            _say("error", "out of memory; use fewer rows or columns")
            return 1
        except (ValueError, TypeError, OSError) as error:
            _say("error", _cause(error))
            return 1
    return status


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def _show_warnings_plainly() -> None:
    shown = set()

    def show(message: Warning | str, *_where: object, **_more: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            _say("warning", str(message))

    warnings.simplefilter("always", UserWarning)
    warnings.showwarning = show  # type: ignore[assignment]


def _say(kind: str, message: str) -> None:
    one_line = " ".join(line.strip() for line in message.splitlines())
    print(f"inlier: {kind}: {printable(one_line)}", file=sys.stderr)

"""The learned rules, as lines that a user can state."""

import re
import zlib
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from inlier.auditing.assessment import Assessment
from inlier.auditing.core.ledger import STATED, Ledger, ListedRule
from inlier.auditing.core.rule import Rule
from inlier.auditing.core.table import Table
from inlier.auditing.core.words import said
from inlier.auditing.rules.arithmetic import Addend, Equation
from inlier.auditing.rules.dates import DatePart, DateSpan
from inlier.auditing.rules.dependencies import Dependency
from inlier.auditing.rules.formats import Format
from inlier.auditing.rules.order import Order, Rising
from inlier.auditing.rules.usual_value import UsualValue
from inlier.printable import printable

_HEADING = "# Rules for inlier audit --rules. Edit a copy, and keep it. Checksum as written: {:08x}\n"
_KEYWORDS = "unique", "veto", "never", "do"
_SIGNS = {"9": "[0-9]", "A": "[A-Z]", "a": "[a-z]"}


def columns_of(rule: Rule) -> list[Any]:
    roles = "column", "determinant", "dependent", "first", "second", "date"
    return getattr(rule, "columns", None) or [getattr(rule, role) for role in roles if hasattr(rule, role)]


def listed_rules(ledger: Ledger, given: Table) -> list[ListedRule]:
    """Counted in the table as it was given, as a user would count, though each was learned after some repairs.

    Stating a rule makes all its breaches certain, so one that spared some is written as a comment.
    """
    listed = []
    for rule, entry in zip(ledger.listed, ledger.rules, strict=True):
        line, names = _statement(rule, given), columns_of(rule)
        if entry.obeying < entry.rows or any(ledger.flags[name] for name in names):
            found = rule.judge(given)
            rows, broken = int(found.applies[given.start :].sum()), found.rows[found.rows >= given.start].tolist()
            entry = entry._replace(rows=rows, obeying=rows - len(broken))
            if line[:1] not in "#" and set(broken).difference(*(ledger.flags[name] for name in names)):
                line = f"# {line}  # Some rows break it, and seem right."
        listed.append(entry._replace(statement=line))
    return listed


def rules_file(assessment: Assessment) -> str:
    lines = [*(rule.text for rule in assessment.rules if rule.source == STATED), *assessment.vetoes]
    for rule in (rule for rule in assessment.rules if rule.source != STATED):
        if rule.source == "key":
            lines += [f"unique({', '.join(map(_name, assessment.key))})"] if assessment.key else []
        else:
            lines.append(rule.statement or f"# {printable(rule.text)}")
    body = "".join(f"{line}\n" for line in dict.fromkeys(lines))
    return _HEADING.format(zlib.crc32(body.encode())) + body


def is_unedited(content: bytes) -> bool:
    body = content.partition(b"\n")[2]
    return content == _HEADING.format(zlib.crc32(body)).encode() + body


def _name(name: Any) -> str:
    text = printable(name)
    is_plain = re.fullmatch(r"[^\W\d]\w*", text) and text.lower().partition("_")[0] not in _KEYWORDS
    return text if is_plain else "`" + text.replace("`", "``") + "`"


def _statement(rule: Rule, table: Table) -> str:
    """A rule that cannot be stated is a comment, from which a veto can be copied."""
    match rule:
        case Equation(result, terms, within):
            allowance = f" within {100 * within:.12g}%" if rule.is_relative else f" within {within:.12g}"
            return f"{_name(result)} = {_sum(terms)}{allowance if within else ''}"
        case Order(first, second):
            # The words let times of day pass midnight, and the sign does not.
            return f"{_name(second)} {'is never before' if table[first].kind == 'clock' else '>='} {_name(first)}"
        case Dependency(determinant, dependent):
            return f"{_name(determinant)} determines {_name(dependent)}"
        case Format():
            pattern = "|".join(_pattern(one, rule.word) for one in rule.usual).replace('"', '""')
            return f'{_name(rule.column)} matches "{pattern}"'
        case DatePart(column, part, date):
            return f"{_name(column)} is the {part} of {_name(date)}"
        case Rising():
            within_each = "" if rule.group is None else f" within each {_name(rule.group)}"
            line = f"{_name(rule.column)} only rises with {_name(rule.time)}{within_each}"
            is_ignored = any(role and role.is_withheld for role in (table.time, table.group))
            return f"# {_name(rule.column)} only rises" if is_ignored else line
        case UsualValue(column, usual):
            return f"{_name(column)} = {usual!r}".removesuffix(".0")
        case DateSpan(column):
            first, after = (np.datetime64(int(day), "D") for day in rule.months)
            return f"# {first} <= {_name(column)} < {after}  # The next table may be later."
    name = next(iter(columns_of(rule)), "")
    return f"# {_name(name)}{printable(rule.text.removeprefix(said(name)))}" if rule.text.startswith(said(name)) else ""


def _sum(terms: Sequence[Addend]) -> str:
    words = ""
    for factor, times, over in terms:
        factors = [*map(_name, times), *([f"{abs(factor):.15g}"] if abs(factor) != 1 or not times else [])]
        words += f" {'-' if factor < 0 else '+'} {' / '.join([' * '.join(factors), *map(_name, over)])}"
    return words.removeprefix(" +").strip()


def _pattern(shape: str, word: str) -> str:
    pattern = ""
    for sign, run in groupby(shape):
        count = len(list(run))
        if sign in _SIGNS:
            pattern += _SIGNS[sign] + (f"{{{count}}}" if count > 1 else "")
        else:
            literal = (
                re.sub(r"[\\.^$*+?{}()\[\]|]", r"\\\g<0>", sign) if sign.isprintable() else f"\\x{{{ord(sign):x}}}"
            )
            pattern += {"…": "+", "□": word or sign}.get(sign, literal) * count
    return pattern

"""From lines of text to rules and vetoes. A line is only ever matched against the forms below, and never run."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from math import isfinite
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import webencodings

from inlier.auditing.core.rule import Rule
from inlier.auditing.rules.arithmetic import Addend
from inlier.auditing.rules.dates import DatePart
from inlier.auditing.rules.dependencies import Dependency
from inlier.auditing.rules.order import Order, Rising
from inlier.auditing.stated import rules as forms
from inlier.auditing.stated.rules import Day, Relation, Stated, Sum, TimeOfDay, columns_in, lone_column
from inlier.printable import printable
from inlier.tables.reading.errors import quoted
from inlier.tables.reading.names import match_column

MOST_RULES, MOST_CHARACTERS, MOST_BYTES, _MOST_TERMS = 2_000, 10_000, 1_000_000, 100
_CHECKS = "unreadable|spelling|format|date|units|usual value|stand-in|dependency|arithmetic|order|rising|reports"
_UNSTATABLE = {
    "is written like": "format",
    "runs from": "date",
    "is in one unit": "units",
    "is (?:the (?:log|square|inverse)|a weighted|(?=.*on another scale))": "arithmetic",
}
"""The words of learned rules that can be vetoed, though not stated."""
_IS, _NOT = "(?:(?:is|are|must be|should be) )?", r"(?:not|never|non)[-\s_]*"
_NOT_BLANK = rf"{_IS}(?:{_NOT}(?:blank|null|empty|missing|nan?|none)|required)(?:\(\))?"
_QUOTED = r"""r?(?:"((?:[^"]|"")*)"|'((?:[^']|'')*)'|[“„]([^“”]*)[”“]|‘([^’]*)’|`((?:[^`]|``)*)`)"""
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_DATE, _CLOCK = r"\d{4}-\d\d?-\d\d?(?:[T\s]\d\d:\d\d(?::\d\d)?)?", r"([01]?\d|2[0-4]):([0-5]\d)"
_SIGNS = {"==": "=", "is": "=", "≤": "<=", "≥": ">=", "<>": "!=", "≠": "!="}


class Veto(NamedTuple):
    """Of the learned rules of this source that concern all these columns."""

    source: str
    columns: frozenset[Any]
    words: str = ""
    """Empty where a stated rule takes their place."""


@contextmanager
def on_line(number: int, words: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        cause = error if isinstance(error, ValueError) else "it has too many brackets"
        raise ValueError(f"Line {number} of the rules, {quoted(words.strip(), 60)}: {cause}") from None


def lines_of(rules: Any) -> list[str]:
    """A string is a path if it names a file, or looks as if it should."""
    if isinstance(rules, os.PathLike) or (
        isinstance(rules, str) and (os.path.isfile(rules) or re.fullmatch(r"[^\n<>=#]+\.(txt|rules)", rules))
    ):
        with Path(rules).open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise ValueError(f"{rules} is too large for a file of rules, whose limit is {MOST_BYTES:,} bytes.")
        try:
            rules = webencodings.decode(content, "utf-8", errors="strict")[0]
        except UnicodeDecodeError as error:
            line = len(error.object[: error.start + 1].splitlines())
            raise ValueError(f"Line {line} of {rules} is not UTF-8 text. Save the file as UTF-8.") from None
    texts = list(rules) if pd.api.types.is_list_like(rules) and not isinstance(rules, Mapping) else [rules]
    if others := [type(text).__name__ for text in texts if not isinstance(text, str)]:
        raise TypeError(f'rules must be lines of text, such as "age >= 0", or a path, and not a {others[0]}.')
    return re.split(r"\r\n|\r|\n", "\n".join(text.rstrip("\r\n") for text in texts))


def parse(lines: list[str], columns: Iterable[Any]) -> tuple[list[Stated], list[Veto]]:
    # Cells are read with their accents composed, so a rule must be too.
    names, rules, vetoes = {normalize("NFC", printable(name)): name for name in columns}, list[Stated](), list[Veto]()
    for number, text in enumerate(lines, 1):
        with on_line(number, text):
            if len(text) > MOST_CHARACTERS:
                raise ValueError(f"a line may have {MOST_CHARACTERS:,} characters")
            line = _Line(normalize("NFC", text), number, names)
            if line.take(r"(?:never learn|do not learn|veto)\s*:?"):
                vetoes.append(line.veto())
            elif not line.take("#|$"):
                rules.append(line.stated())
                while line.take("and|&&?"):
                    rules.append(line.stated())
            else:
                continue
            line.need(r";?\s*(?:#|$)", "the end of the rule")
            if len(rules) + len(vetoes) > MOST_RULES:
                raise ValueError(f"there may be {MOST_RULES:,} rules")
    return rules, vetoes


def spelt_columns(lines: list[str], columns: Iterable[Any]) -> list[Any]:
    return [one.columns[0] for one in parse(lines, columns)[0] if isinstance(one.rule, forms.Matching)]


class _Line:
    def __init__(self, text: str, number: int, names: dict[str, Any]) -> None:
        self.rest, self.text, self.number, self.names, self.seen = text, text, number, names, list[Any]()

    def take(self, pattern: str) -> re.Match[str] | None:
        """In any case, and whole words only. A space in the pattern is any gap, as in `not_null`."""
        pattern = pattern.replace(" ", r"[\s_]+")
        if found := re.match(rf"(?:{pattern})(?!(?<=\w)\w)", rest := self.rest.lstrip(), re.IGNORECASE):
            self.rest = rest[found.end() :]
        return found

    def need(self, pattern: str, what: str) -> re.Match[str]:
        if found := self.take(pattern):
            return found
        raise ValueError(f"expected {what} at {quoted(self.rest.strip(), 30) if self.rest.strip() else 'its end'}")

    def quotation(self) -> str | None:
        """A backslash stands for itself, and a doubled quote for one."""
        found = self.take(_QUOTED)
        return found and found[found.lastindex or 0].replace(2 * found[0][-1], found[0][-1])

    def bare_name(self) -> str:
        """The longest, so that it may have spaces. But `a - b` is a difference, even beside a column of that name."""
        rest = self.rest.lstrip()
        starts = (rest[: len(name)] for name in self.names if rest[: len(name)].lower() == name.lower())
        names = [one for one in starts if re.match(r"[^\W\d]", one) and not re.match(r"\w", rest[len(one) :])]
        return max(names, key=lambda name: (not re.search(r"[-−+*×/=<>]", name), len(name)), default="")

    def sees_column(self) -> bool:
        rest, name = self.rest, self.quotation()
        self.rest = rest
        return bool(self.bare_name()) if name is None else name in self.names or rest.lstrip()[0] == "`"

    def column(self) -> Any:
        if (name := self.quotation()) is None:
            if name := self.bare_name():
                self.rest = self.rest.lstrip()[len(name) :]
            else:
                name = self.need(r"[^\W\d][\w.]*", "a column, with backticks around an unusual name,")[0]
        self.seen.append(self.names[match_column(name, self.names)])
        return self.seen[-1]

    def veto(self) -> Veto:
        if check := self.take(rf"({_CHECKS})s?(?: check)? (?:in|for|of|on)"):
            source = re.sub(r"[\s_]+", " ", check[1].lower())
            self.column()
        else:
            rest = self.rest
            if self.sees_column():
                self.column()
            if not (source := next((name for words, name in _UNSTATABLE.items() if self.take(words + "[^#]*")), "")):
                self.rest = rest
                source = check_of(self.rule())
        return Veto(source, frozenset(self.seen), self.text.removesuffix(self.rest).strip())

    def stated(self) -> Stated:
        before, self.seen = self.rest, []
        rule = self.rule()
        return Stated(rule, before.removesuffix(self.rest).strip(), tuple(dict.fromkeys(self.seen)), self.number)

    def rule(self) -> Rule:
        rest, is_unique = self.rest, not self.bare_name() and self.take("unique:?")
        is_filled = not (is_unique or self.bare_name()) and self.take(_NOT_BLANK + ":?")
        self.take(r"[(\[]+")
        names = [self.column()] if is_unique or is_filled or self.sees_column() else []
        while names and not is_filled and self.take(",|and"):
            names.append(self.column())
        self.take(r"[)\]]+")
        if is_filled:
            return forms.NotBlank(names[0])
        if is_unique or (names and self.take(rf"\.?{_IS}unique|names one row")):
            return forms.Unique(tuple(names))
        self.rest = rest
        if self.sees_column() and (rule := self.about(self.column())):
            return rule
        self.rest = rest
        return self.comparison()

    def about(self, name: Any) -> Rule | None:
        self.take(r"\.(?:str\.)?")
        if self.take(_NOT_BLANK + r"|(?:!=|<>)\s*(?:null|none|\"\"|'')"):
            return forms.NotBlank(name)
        if self.take(f"{_IS}(?:between|in range)"):
            is_call = self.take(r"\((?=[^()]*,)")
            low, _, high = self.sum(), self.need("and|,", "'and'"), self.sum()
            self.need(r"\)" if is_call else "", "')'")
            return _checked(Relation((low, (Addend(1, (name,)),), high), ("<=", "<=")))
        if found := self.take(f"{_IS}({_NOT})?(?:in|isin|one of)"):
            return forms.Listed(name, self.values(), not found[1])
        if found := self.take(f"(?:str )?matches|must match|fullmatch|{_IS}(like)"):
            return self.pattern(name, is_like=bool(found[1]))
        if self.take("determines"):
            return Dependency(name, self.column())
        if found := self.take("is the (year|quarter|month|day) of"):
            return DatePart(name, found[1].lower(), self.column())
        if found := self.take("is never (?:(before)|below)"):
            return Order(self.column(), name, bool(found[1]))
        if self.take("only rises with"):
            return Rising(name, self.column(), self.column() if self.take("within(?: each)?") else None)
        if (found := self.take("(==?|is(?! not))|!=|<>|≠|is not")) and not self.sees_column():
            value = truth[0] if (truth := self.take("true|false")) else self.quotation()
            if value is not None and not re.fullmatch(_DATE, value):
                return forms.Listed(name, (value.strip(),), bool(found[1]))
        return None

    def values(self) -> tuple[str, ...]:
        opening = self.need(r"\(\s*[\[{]|[\[({]", "a list in brackets")[0]
        end, values = re.escape({"[": "]", "(": ")", "{": "}"}[opening[-1]]), []
        while not self.take(end + (r"\s*\)" if len(opening) > 1 else "")):
            value = self.quotation()
            values.append((self.need(f"[^,{end}]+", "a value")[0] if value is None else value).strip())
            self.need(f",|(?={end})", "a comma or a closing bracket")
        if not values:
            raise ValueError("the list is empty")
        return tuple(dict.fromkeys(values))

    def pattern(self, name: Any, is_like: bool) -> Rule:
        is_call = self.take(r"\((?=\s*r?[\"'])")
        if (pattern := self.quotation()) is None:
            pattern = self.need(r"\S+", "a pattern in quotes")[0]
            pattern = pattern[1:-1] if re.fullmatch("/.+/", pattern) else pattern
        self.need(r"\)" if is_call else "", "')'")
        rule = forms.Matching(name, re.escape(pattern).replace("%", ".*").replace("_", ".") if is_like else pattern)
        try:
            pc.match_substring_regex(pa.array([""]), rule.pattern)  # Alone too, since `a)|(b` is whole in brackets.
            rule.matches([""])
        except pa.ArrowInvalid as error:
            raise ValueError(f"RE2 cannot read the pattern ({printable(error, 100)})") from None
        return rule

    def comparison(self) -> Rule:
        sides, signs, signs_are = [self.sum()], list[str](), r"[<>=!]=|<>|[<>=≤≥≠]|is(?=\s+[-−\d])"
        found: re.Match[str] | None = self.need(signs_are, "a sign such as >=, or words such as 'in' or 'not blank',")
        while found:
            signs.append(_SIGNS.get(found[0].lower(), found[0]))
            sides.append(self.sum())
            found = self.take(signs_are)
        allowance = self.take(rf"(?:within|±|\+/-)\s*({_NUMBER})\s*(%)?")
        is_relative = bool(allowance and allowance[2])
        within = float(allowance[1]) / (100 if is_relative else 1) if allowance else 0.0
        if signs == ["="]:
            sides.sort(key=lambda side: not lone_column(side))
            parts = columns_in(sides[1])
            if lone_column(sides[0]) and parts and sides[0][0].times[0] not in parts:
                return forms.StatedEquation(sides[0][0].times[0], sides[1], within, is_relative)
        return _checked(Relation(tuple(sides), tuple(signs), within, is_relative))

    def sum(self) -> Sum:
        terms = self.product()
        while found := self.take(r"[-−–]|\+(?!/-)"):
            terms += self.product() if found[0] == "+" else _times((Addend(-1),), self.product())
        return terms

    def product(self) -> Sum:
        terms = self.factor()
        while found := self.take("[*×/÷]"):
            other = self.factor()
            if found[0] in "/÷":
                if len(other) > 1 or not other[0].factor:
                    raise ValueError("a rule cannot divide by a sum or by 0; multiply the other side instead")
                other = (Addend(1 / other[0].factor, other[0].over, other[0].times),)
            terms = _times(terms, other)
        return terms

    def factor(self) -> Sum:
        if found := self.take("[-−–+]"):
            return _times((Addend(1 if found[0] == "+" else -1),), self.factor())
        if self.take(r"\("):
            terms = self.sum()
            self.need(r"\)", "')'")
        elif not self.sees_column() and (found := self.take(rf"(?:date\s*)?([\"']?)({_DATE})\1")):
            terms = (Day(pd.Timestamp(found[2]).as_unit("s").to_datetime64().astype(int) / 86_400),)
        elif not self.sees_column() and (found := self.take(rf"([\"']?){_CLOCK}\1")):
            terms = (TimeOfDay(60 * int(found[2]) + int(found[3])),)
        elif found := self.take(_NUMBER):
            if not isfinite(number := float(found[0])):
                raise ValueError(f"{quoted(found[0], 30)} is too large a number")
            terms = (Addend(number),)
        else:
            terms = (Addend(1, (self.column(),)),)
        return _times(terms, terms) if self.take(r"(?:\*\*|\^)\s*2(?!\.)") else terms


def _times(left: Sum, right: Sum) -> Sum:
    if sum(1 + len(term.times + term.over) for term in left) * len(right) > 2 * _MOST_TERMS:
        raise ValueError(f"a product may have about {_MOST_TERMS} terms")
    return tuple(Addend(a.factor * b.factor, a.times + b.times, a.over + b.over) for a in left for b in right)


def _checked(rule: Relation) -> Relation:
    if not columns_in(*rule.sides):
        raise ValueError("it names no column; put backticks around a name that starts with a digit")
    ends = [side[0].factor for side in rule.sides if len(side) == 1 and not columns_in(side)]
    if set(rule.signs) <= {"<", "<="} and ends != sorted(ends):
        raise ValueError("its lower end is above its upper end")
    return rule


def check_of(rule: Rule) -> str:
    """The source of the learned rules that say the same kind of thing."""
    if not isinstance(rule, Relation):
        return rule.source
    if len(columns_in(*rule.sides)) > 1:
        return "arithmetic" if rule.signs == ("=",) else "order"
    return "usual value" if rule.signs == ("=",) else "date"

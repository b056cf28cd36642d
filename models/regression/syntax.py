"""A formula's text as a tree, with the precedence that R and Python share. Nothing here computes anything."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal, NoReturn

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_PRECEDENCE = {"|": 1, "||": 1, **dict.fromkeys(COMPARISONS, 2), "+": 3, "-": 3, "*": 4, "/": 4, ":": 5, "**": 7}
_SIGN, _ATOM = 6, 8
_TOKEN = re.compile(
    r"""`[^`]+`|'[^']*'|"[^"]*"|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[^\W\d][\w.]*|\*\*|\|\||[=!<>]=|\S"""
)
_CONSTANTS = {"True": True, "False": False, "None": None}
_DEEPEST = 100
CONTRASTS = ("Sum", "Treatment")

# netCDF splits names at a slash, and a bar stands between an effect and its groups. Each gets a look-alike.
_LOOK_ALIKES = str.maketrans({"/": "∕", "|": "∣", "`": "ˋ"})
_TAKEN = {"Intercept", "alpha", "chain", "draw", "kappa", "mu", "nu", "p", "row", "sigma", "threshold"}


def model_name(name: str) -> str:
    """A column's name in the model."""
    return name.translate(_LOOK_ALIKES) + ("_" if name in _TAKEN else "")


def term_name(name: str) -> str:
    """The same for a term, in which one bar may stand between an effect and its groups."""
    return name.replace("/", "∕")


@dataclass(frozen=True)
class Node:
    kind: Literal["column", "constant", "operator", "call", "keyword", "level"]
    text: str
    """The name of the column, function or keyword, the operator's sign, or the constant as it is spelled."""
    parts: tuple["Node", ...] = ()

    @property
    def value(self) -> Any:
        """Of a constant. Numbers are floats, so that a huge power overflows and does not run for ever."""
        if self.text in _CONSTANTS:
            return _CONSTANTS[self.text]
        return self.text[1:-1] if self.text[0] in "'\"" else float(self.text)

    def is_operator(self, *signs: str) -> bool:
        return self.kind == "operator" and self.text in signs

    def is_call(self, *functions: str) -> bool:
        return self.kind == "call" and self.text in functions

    def walk(self) -> Iterator["Node"]:
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.parts)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(node.text for node in self.walk() if node.kind == "column"))

    @property
    def _precedence(self) -> int:
        if self.kind != "operator":
            return _ATOM
        return _SIGN if len(self.parts) == 1 else _PRECEDENCE[self.text]

    def _bracketed(self, below: int) -> str:
        return f"({self})" if self._precedence < below else str(self)

    def __str__(self) -> str:
        """Spaced as Bambi names its terms, with the brackets that matter."""
        match self.kind, self.parts:
            case "column", _:
                return model_name(self.text)
            case "call", arguments:
                return f"{self.text}({', '.join(map(str, arguments))})" if arguments else self.text
            case "keyword", [value]:
                return f"{self.text}={value}"
            case "level", [column]:
                return f"{column}[{self.text}]"
            case "operator", [operand]:
                return self.text + operand._bracketed(_SIGN)
            case "operator", [left, right]:
                own = self._precedence
                before = own + 1 if self.text in ("**", *COMPARISONS) else own
                return f"{left._bracketed(before)} {self.text} {right._bracketed(min(own + 1, _SIGN))}"
        return self.text


def tokens_of(text: str) -> list[str]:
    return ["**" if token == "^" else token for token in _TOKEN.findall(text)]


def tree_of(tokens: list[str]) -> Node:
    builder = _TreeBuilder(tokens)
    tree = builder.expression()
    builder.expect("")
    # The outermost sum is read in a loop, so it may be of any length.
    first, layer = tree, []
    while first.is_operator("+", "-"):
        first, *others = first.parts
        layer += others
    layer.append(first)
    for depth in count():
        _require_shallow(depth)
        if not (layer := [part for node in layer for part in node.parts]):
            break
    return tree


def _require_shallow(depth: int) -> None:
    if depth > _DEEPEST:
        raise ValueError("The formula is nested too deeply. Compute a part of it as a column first.")


class _TreeBuilder:
    """By precedence climbing. The empty token is the end."""

    def __init__(self, tokens: list[str]) -> None:
        self.waiting, self.depth = ["", "", *reversed(tokens)], 0

    def expression(self, lowest: int = 0) -> Node:
        self.depth += 1
        _require_shallow(self.depth)
        sign = self.take("-", "+")
        left = Node("operator", sign, (self.expression(_SIGN),)) if sign else self.atom()
        while _PRECEDENCE.get(sign := self.waiting[-1], -1) >= lowest:
            self.waiting.pop()
            left = Node("operator", sign, (left, self.expression(_SIGN if sign == "**" else _PRECEDENCE[sign] + 1)))
            if sign in COMPARISONS and self.waiting[-1] in COMPARISONS:
                raise ValueError("The formula chains comparisons. Multiply them, as in I((0 < x) * (x < 1)).")
        self.depth -= 1
        return left

    def atom(self) -> Node:
        if bracket := self.take("(", "{"):
            inner = self.expression()
            self.expect(")" if bracket == "(" else "}")
            return inner if bracket == "(" else Node("call", "I", (inner,))
        token = self.waiting[-1]
        if token in _CONSTANTS or re.match(r"""['"].|\.?[0-9]""", token, re.DOTALL):
            self.waiting.pop()
            return Node("constant", str(float(token)) if re.fullmatch(r"[0-9]*\.[0-9]*", token) else token)
        name = self.name()
        if self.take("("):
            return Node("call", name, tuple(self.arguments()))
        if self.take("["):
            level = self.waiting.pop() or self.refuse()
            self.expect("]")
            return Node("level", level[1:-1] if level[0] in "'\"`" else level, (Node("column", name),))
        return Node("column", name)

    def name(self) -> str:
        if not re.match(r"`.|[^\W\d]", self.waiting[-1], re.DOTALL):
            self.refuse()
        return self.waiting.pop().strip("`")

    def arguments(self) -> list[Node]:
        found: list[Node] = []
        while not self.take(")"):
            if found:
                self.expect(",")
            keyword = self.name() if self.waiting[-2] == "=" else ""
            if keyword:
                self.expect("=")
            is_contrast = (found or keyword) and self.waiting[-1] in CONTRASTS and self.waiting[-2] != "("
            value = Node("call", self.waiting.pop()) if is_contrast else self.expression()
            found.append(Node("keyword", keyword, (value,)) if keyword else value)
        return found

    def take(self, *tokens: str) -> str:
        return self.waiting.pop() if self.waiting[-1] in tokens else ""

    def expect(self, token: str) -> None:
        if self.waiting[-1] != token:
            self.refuse()
        self.waiting.pop()

    def refuse(self) -> NoReturn:
        token = self.waiting[-1]
        if token in ("`", "'", '"'):
            raise ValueError(f"The formula has a {'backquote' if token == '`' else 'quote'} that is not closed.")
        cause = f"it cannot go on with {token!r}" if token else "it ends too soon"
        raise ValueError(
            f"The formula cannot be read: {cause}. Put a name with spaces or signs in backquotes, as in `body mass`."
        )

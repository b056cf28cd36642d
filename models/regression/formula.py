"""The parts of a formula, and the terms that its right side stands for."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Self

from inlier.models.regression.syntax import Node, model_name, tokens_of, tree_of
from inlier.models.regression.variables import FACTORS, FUNCTIONS, MOST_COLUMNS, is_callable
from inlier.models.wording import argument

_SHARES = ("p", "prop", "proportion")
_AROUND = dict.fromkeys(_SHARES, "trials") | {"censored": "status", "weighted": "weights", "se": "errors"}
"""The calls that may stand around a response, each with the part that its second argument gives."""
_LONGEST = 20_000

type Product = tuple[Node, ...]
"""The variables that one term multiplies. The intercept has none."""


@dataclass(frozen=True)
class Formula:
    response: Node
    terms: Node
    response_text: str
    trials: Node | None = None
    status: Node | None = None
    """Whether each response is censored, and on which side."""
    level: str | None = None
    """The class in `response[level]`."""
    weights: Node | None = None
    errors: Node | None = None
    """The responses' known standard errors."""
    auxiliary: tuple[tuple[str, Node], ...] = ()
    """The other parameters that have a formula, such as `sigma`, each with its terms."""

    @classmethod
    def parse(cls, text: Any) -> Self:
        if not isinstance(text, str) or not 0 < len(text) <= _LONGEST:
            raise ValueError(
                f"{argument('formula')} must be a text such as 'y ~ x + (1|group)', of at most {_LONGEST:,} characters."
            )
        tokens, *others = _split(tokens_of(text))
        if "~" not in tokens[1:]:
            raise ValueError(f"The formula needs a response before a ~, as in 'y ~ x'; not {text!r}.")
        left = tokens[: tokens.index("~", 1)]
        response, terms = tree_of(left), tree_of(tokens[len(left) + 1 :])
        parts: dict[str, Any] = {}
        while response.is_call(*_AROUND):
            if len(response.parts) != 2:
                raise ValueError(f"In the formula, {response.text}() takes two arguments, not {len(response.parts)}.")
            if _AROUND[response.text] in parts:
                raise ValueError(f"The formula has {response.text}() twice around its response.")
            parts[_AROUND[response.text]], response = response.parts[1], response.parts[0]
        if response.kind == "level":
            parts["level"], response = response.text, response.parts[0]
        formula = cls(response, terms, response_text(left), auxiliary=tuple(map(_auxiliary, others)), **parts)
        formula._check()
        return formula

    def _check(self) -> None:
        for node in (node for part in self._parts for node in part.walk()):
            if node.kind == "call" and not is_callable(node.text):
                raise ValueError(
                    f"The formula calls {node.text!r}, but it may call only {', '.join(FUNCTIONS)}, and around the "
                    "response p, censored, weighted or se. Compute anything else as a column first."
                )
            if node.kind == "level":
                raise ValueError(
                    f"Only the response may name a level, so for {node} write I({node.parts[0]} == {node.text!r})."
                )
        if not self.response.columns:
            raise ValueError(f"The formula's response must be a column, not {self.response_text!r}.")
        if self.status is not None and self.status.kind != "column":
            raise ValueError("In censored(y, status), the status must be a column.")
        if len(dict(self.auxiliary)) < len(self.auxiliary):
            raise ValueError("The formula gives one parameter two formulas.")

    @property
    def _parts(self) -> list[Node]:
        given = self.response, self.trials, self.status, self.weights, self.errors, self.terms
        return [*(part for part in given if part is not None), *dict(self.auxiliary).values()]

    @property
    def predictors(self) -> list[str]:
        """The columns that a prediction needs."""
        return list(dict.fromkeys(name for part in self._right_sides for name in part.columns))

    @property
    def _right_sides(self) -> list[Node]:
        return [self.terms, *dict(self.auxiliary).values()]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for part in self._parts for name in part.columns))

    @property
    def response_name(self) -> str:
        name = self.response_text
        return model_name(name) + ("_response" if name in self.predictors else "")

    @property
    def only_groups(self) -> set[str]:
        """The columns that stand only after a bar, and so are labels whatever they hold."""
        nodes = [node for part in self._right_sides for node in part.walk()]
        after_bar = {id(part) for node in nodes if node.is_operator("|", "||") for part in node.parts[1].walk()}
        elsewhere = {node.text for node in nodes if node.kind == "column" and id(node) not in after_bar}
        return set(self.terms.columns) - elsewhere

    @property
    def made_factors(self) -> set[str]:
        calls = (node for part in self._right_sides for node in part.walk() if node.is_call(*FACTORS))
        return {first.text for call in calls for first in call.parts[:1] if first.kind == "column"}


def _split(tokens: list[str]) -> list[list[str]]:
    """At each semicolon."""
    return [list(run) for is_end, run in groupby(tokens, ";".__eq__) if not is_end] or [[]]


def _auxiliary(tokens: list[str]) -> tuple[str, Node]:
    if tokens[1:2] != ["~"]:
        raise ValueError("After a semicolon the formula needs a parameter and its terms, as in 'y ~ x; sigma ~ x'.")
    terms = Terms.of(tree := tree_of(tokens[2:]))
    if terms.by_group or terms.offsets:
        raise ValueError(f"The formula of {tokens[0]} can have no bar or offset. Write a group as a factor.")
    return tokens[0], tree


def response_text(tokens: list[str]) -> str:
    """The response as it was typed, without spaces, a level, or the calls around it."""
    while tokens[0] in _AROUND and tokens[1:2] == ["("]:
        commas = (at for at, token in enumerate(tokens) if token == ",")
        tokens = tokens[2 : next((at for at in commas if tokens[:at].count("(") == tokens[:at].count(")") + 1), -1)]
    if tokens[1:2] == ["["] and len(tokens) == 4:
        tokens = tokens[:1]
    return "".join(token.strip("`") for token in tokens)


@dataclass
class Terms:
    """A sum, multiplied out by the rules of Wilkinson and Rogers (1973)."""

    intercept: bool = True
    products: list[Product] = field(default_factory=list)
    offsets: list[Node] = field(default_factory=list)
    by_group: list[tuple[list[Product], Product]] = field(default_factory=list)
    """For each bar, the terms whose effects vary together, and the variables that make its groups."""

    @classmethod
    def of(cls, tree: Node) -> Self:
        terms = cls()
        for node, added in _summands(tree):
            if node.kind == "constant" and node.text in ("0", "1"):
                terms.intercept = added == (node.text == "1")
            elif not (node.is_call("offset") or node.is_operator("|", "||")):
                terms.products = _changed(terms.products, _products(node), added)
            elif not added:
                raise ValueError(f"The formula cannot take away {node}. Leave it out, or put the sign inside it.")
            elif node.kind == "call":
                terms.offsets += [] if node in terms.offsets else [node]
            else:
                terms._add_bar(node)
        return terms

    @property
    def with_intercept(self) -> list[Product]:
        return [(), *self.products] if self.intercept else self.products

    def _add_bar(self, bar: Node) -> None:
        inner = Terms.of(bar.parts[0])
        if inner.offsets or inner.by_group or not inner.with_intercept:
            raise ValueError("Before a bar the formula needs an intercept or predictors, as in (1|g) or (x|g).")
        for group in _products(bar.parts[1]):
            for effects in [inner.with_intercept] if bar.text == "|" else [[one] for one in inner.with_intercept]:
                # (x|g) + (z|g) has one intercept for each group, so the two bars are one.
                keys = set(map(frozenset, effects))
                same = [
                    old for old in self.by_group if set(old[1]) == set(group) and keys & set(map(frozenset, old[0]))
                ]
                merged = _distinct([*(one for old in same for one in old[0]), *effects])
                self.by_group = [*(old for old in self.by_group if old not in same), (merged, group)]


def _summands(tree: Node) -> list[tuple[Node, bool]]:
    """Each with whether it is added. A loop, since a long sum is a deep tree."""
    found = []
    while tree.is_operator("+", "-") and len(tree.parts) == 2:
        right = tree.parts[1]
        inner = _summands(right)
        # A bracket that takes a term away does so only within itself. On its intercept, R and patsy disagree.
        is_open = tree.text == "+" and all(added and node.text != "0" for node, added in inner)
        found += inner[::-1] if is_open else [(right, tree.text == "+")]
        tree = tree.parts[0]
    found.append((tree.parts[0], tree.text == "+") if tree.is_operator("+", "-") else (tree, True))
    return found[::-1]


def _products(node: Node) -> list[Product]:
    if node.kind == "column" or (node.kind == "call" and node.text != "offset"):
        return [(node,)]
    if node.is_operator("+", "-"):
        products: list[Product] = []
        for part, added in _summands(node):
            products = _changed(products, _products(part), added)
        return products
    if not node.is_operator(":", "*", "/", "**"):
        is_summand = node.text in ("0", "1", "offset", "|", "||")
        advice = "It can only be added to the others" if is_summand else "Put arithmetic and comparisons inside I()"
        raise ValueError(f"The formula cannot have {node} as a term there. {advice}.")
    left = _products(node.parts[0])
    if node.text == "**":
        return _power(left, node)
    right = _products(node.parts[1])
    if node.text == "/":
        return _distinct([*left, *_crossed([sum(left, ())], right)])
    return _crossed(left, right) if node.text == ":" else _distinct([*left, *right, *_crossed(left, right)])


def _power(base: list[Product], node: Node) -> list[Product]:
    order = node.parts[1]
    if len(base) < 2 or order.kind != "constant" or not order.text.isdecimal() or not order.value:
        raise ValueError(f"In a formula, a power crosses a sum with itself. For arithmetic, write I({node}).")
    products = base
    for _ in range(int(min(order.value, len(base))) - 1):
        products = _distinct([*products, *_crossed(products, base)])
    return products


def _crossed(left: list[Product], right: list[Product]) -> list[Product]:
    return _distinct(one + other for one in left for other in right)


def _changed(products: list[Product], others: list[Product], added: bool) -> list[Product]:
    if added:
        return _distinct([*products, *others])
    removed = set(map(frozenset, others))
    return [one for one in products if frozenset(one) not in removed]


def _distinct(products: Iterable[Product]) -> list[Product]:
    found: dict[frozenset[Node], Product] = {}
    for product in products:
        found.setdefault(frozenset(product), tuple(dict.fromkeys(product)))
        if len(found) > MOST_COLUMNS:
            raise ValueError(f"The formula makes more terms than the limit of {MOST_COLUMNS:,} columns.")
    return list(found.values())

"""Read which columns and functions a formula names, before Bambi evaluates it.

Bambi's parser calls whatever a formula names, so only the functions listed here ever reach it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from formulae.parser import ParseError, Parser
from formulae.scanner import ScanError, Scanner

_ELEMENTWISE = ("abs", "cos", "exp", "log", "log10", "log1p", "log2", "sin", "sqrt")
_OF_FORMULAE = ("bs", "center", "I", "offset", "poly", "scale", "standardize")
_FACTORS, _CONTRASTS = ("C", "S", "T"), ("Sum", "Treatment")
_SHARES = ("p", "prop", "proportion")
FUNCTIONS = (*_ELEMENTWISE, *_OF_FORMULAE, *_FACTORS, *_CONTRASTS)
NAMESPACE: dict[str, Any] = {name: getattr(np, name) for name in _ELEMENTWISE} | {"np": np}
_CALLABLE = {*FUNCTIONS, *(f"np.{name}" for name in _ELEMENTWISE)}
_LONGEST = 20_000

# Bambi splits names at a bar, netCDF at a slash and the formula at a backquote. Each gets a look-alike.
_LOOK_ALIKES = str.maketrans({"/": "∕", "|": "∣", "`": "ˋ"})
_TAKEN = {"Intercept", "alpha", "chain", "draw", "kappa", "mu", "nu", "p", "row", "sigma", "threshold"}


def model_name(name: str) -> str:
    """A column's or a term's name in the model."""
    return name.translate(_LOOK_ALIKES) + "_" * (name in _TAKEN)


def term_name(name: str) -> str:
    """The same for a term of Bambi's, in which one bar may stand between an effect and its groups."""
    return name.replace("/", "∕")


@dataclass(frozen=True)
class Expression:
    """A part of a formula."""

    tokens: tuple[Any, ...]

    def _names(self) -> Iterator[tuple[int, str]]:
        """The place and the name of each column."""
        for place, token in enumerate(self.tokens):
            following = self.tokens[place + 1].kind if place + 1 < len(self.tokens) else ""
            in_call = place > 0 and self.tokens[place - 1].kind in ("COMMA", "EQUAL")
            if token.kind == "BQNAME":
                yield place, token.lexeme[1:-1]
            elif token.kind == "IDENTIFIER" and following not in ("LEFT_PAREN", "EQUAL"):
                yield from [] if in_call and token.lexeme in _CONTRASTS else [(place, token.lexeme)]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for _, name in self._names()))

    @property
    def is_column(self) -> bool:
        return len(self.tokens) == 1 and bool(self.columns)

    @property
    def source(self) -> str:
        """For Bambi, on the columns' names in the model."""
        quoted = {place: f"`{model_name(name)}`" for place, name in self._names()}
        return " ".join(quoted.get(place, token.lexeme) for place, token in enumerate(self.tokens))

    def __str__(self) -> str:
        return "".join(token.lexeme.strip("`") for token in self.tokens)

    @property
    def only_groups(self) -> set[str]:
        """The columns that stand only after a bar, and so are labels whatever they hold."""
        depth, bar_at, after_bar = 0, None, []
        for token in self.tokens:
            depth += (token.kind == "LEFT_PAREN") - (token.kind == "RIGHT_PAREN")
            bar_at = depth if token.kind == "PIPE" else None if bar_at is None or depth < bar_at else bar_at
            after_bar.append(bar_at is not None)
        return set(self.columns) - {name for place, name in self._names() if not after_bar[place]}

    @property
    def made_factors(self) -> set[str]:
        return {name for place, name in self._names() if place > 1 and self.tokens[place - 2].lexeme in _FACTORS}

    def arguments(self, functions: tuple[str, ...]) -> list["Expression"]:
        """If it is a call of one of the functions, its arguments."""
        if len(self.tokens) < 4 or self.tokens[0].lexeme not in functions or self.tokens[1].kind != "LEFT_PAREN":
            return []
        depth, parts = 0, [list[Any]()]
        for token in self.tokens[2:-1]:
            depth += (token.kind == "LEFT_PAREN") - (token.kind == "RIGHT_PAREN")
            if token.kind == "COMMA" and not depth:
                parts.append([])
            else:
                parts[-1].append(token)
        if len(parts) != 2:
            raise ValueError(f"In the formula, {self.tokens[0].lexeme}() takes two arguments, not {len(parts)}.")
        return [Expression(tuple(part)) for part in parts]

    def refuse_other_functions(self) -> None:
        for before, token in zip(self.tokens, self.tokens[1:], strict=False):
            is_call = token.kind == "LEFT_PAREN" and before.kind in ("IDENTIFIER", "BQNAME", "RIGHT_PAREN")
            if is_call and before.lexeme not in _CALLABLE:
                raise ValueError(
                    f"The formula calls {before.lexeme!r}, but it may call only {', '.join(FUNCTIONS)}, and around the "
                    "response p or censored. Compute anything else as a column first."
                )


@dataclass(frozen=True)
class Formula:
    response: Expression
    terms: Expression
    trials: Expression | None = None
    status: Expression | None = None
    """Whether each response is censored, and on which side."""
    level: str | None = None
    """The class in `response[level]`."""

    @classmethod
    def parse(cls, text: Any) -> Self:
        tokens = _tokens(text)
        tilde = next((place for place, token in enumerate(tokens) if token.kind == "TILDE"), 0)
        if not tilde:
            raise ValueError(f"The formula needs a response before a ~, as in 'y ~ x'; not {text!r}.")
        response, terms = Expression(tuple(tokens[:tilde])), Expression(tuple(tokens[tilde + 1 :]))
        if share := response.arguments(_SHARES):
            formula = cls(share[0], terms, trials=share[1])
        elif censored := response.arguments(("censored",)):
            formula = cls(censored[0], terms, status=censored[1])
        elif tilde == 4 and tokens[1].kind == "LEFT_BRACKET":
            formula = cls(Expression((tokens[0],)), terms, level=tokens[2].lexeme.strip("'\""))
        else:
            formula = cls(response, terms)
        for part in (*formula.response_parts, terms):
            part.refuse_other_functions()
        if not formula.response.columns:
            raise ValueError(f"The formula's response must be a column, not {str(formula.response)!r}.")
        return formula

    @property
    def response_parts(self) -> list[Expression]:
        return [part for part in (self.response, self.trials, self.status) if part is not None]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for part in (*self.response_parts, self.terms) for name in part.columns))

    @property
    def response_name(self) -> str:
        name = str(self.response)
        return model_name(name) + "_response" * (name in self.terms.columns)


def _tokens(text: Any) -> list[Any]:
    if not isinstance(text, str) or not 0 < len(text) <= _LONGEST:
        raise ValueError(f"formula must be a text such as 'y ~ x + (1|group)', of at most {_LONGEST:,} characters.")
    if text.count("`") % 2:
        raise ValueError("The formula has a backquote that is not closed.")
    try:
        parser = Parser(Scanner(text).scan())
        parser.parse()
        if not parser.at_end():
            raise ParseError(f"it cannot go on with {parser.peek().lexeme!r}")
    except (ScanError, ParseError, IndexError, RecursionError) as error:
        raise ValueError(
            f"The formula cannot be read: {str(error).rstrip('.')}. Put a name with spaces or signs in backquotes, as "
            "in `body mass`."
        ) from error
    return Scanner(text).scan(add_intercept=False)[:-1]

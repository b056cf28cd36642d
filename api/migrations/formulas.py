"""A `Regression` that release 0.2.0 fitted. Its draws belong to the columns that formulae made, so it keeps those.

formulae reads some formulas otherwise than R and Python do: -x**2 is x² to it, and (1|a/b) has every pair of levels.
"""

import io
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import formulae
import numpy as np
import pandas as pd
from formulae import expr
from formulae.parser import ParseError, Parser
from formulae.scanner import ScanError, Scanner

from inlier.models.aliases import Array
from inlier.models.regression.design import INTERCEPT, FormulaDesign, Grouping, Term
from inlier.models.regression.formula import Formula, response_text
from inlier.models.regression.syntax import model_name
from inlier.models.regression.variables import ELEMENTWISE, label_of
from inlier.tables.dialect import Dialect
from inlier.tables.formula_rows import FormulaReader


class _AlphabeticalReader(FormulaReader):
    def _in_response(self, name: str, labels: pd.Series) -> pd.Categorical:
        """It compared them by the alphabet."""
        constants = {label_of(node.value) for node in self.formula.response.walk() if node.kind == "constant"}
        return pd.Categorical(labels, sorted({*labels, *constants}), ordered=True)


class _FormulaeDialect(Dialect):
    name = "formulae"
    reader = _AlphabeticalReader

    def parse(self, text: str) -> Formula:
        return _parsed(text)

    def design(self, text: str, reader: FormulaReader, usable: pd.DataFrame, fitted: pd.DataFrame) -> FormulaDesign:
        return _design(text, reader.formula, fitted, reader.likelihood.name)


DIALECTS = {dialect.name: dialect for dialect in (Dialect(), _FormulaeDialect())}


def _parsed(text: str) -> Formula:
    """formulae's reading, held to the same list of functions as any other formula."""
    try:
        tokens = Scanner(text).scan(add_intercept=False)
        parser = Parser(tokens)
        tree = parser.parse()
        if not parser.at_end():
            raise ParseError(parser.peek().lexeme)
    except (ScanError, ParseError, RecursionError) as error:
        raise ValueError(f"The formula cannot be read: {error}") from error
    formula = Formula.parse(f"{_spelled(tree.left, is_response=True)} ~ {_spelled(tree.right)}")
    lexemes = [token.lexeme for token in tokens]
    return replace(formula, response_text=response_text(lexemes[: lexemes.index("~")]))


def _spelled(node: Any, is_response: bool = False) -> str:
    """With brackets wherever the two readings could part."""
    match node:
        case expr.Binary() if node.operator.lexeme in ("+", "-", "*", "/", ":"):
            return f"{_spelled(node.left)}{node.operator.lexeme}{_spelled(node.right)}"
        case expr.Binary():
            return f"({_spelled(node.left)}{node.operator.lexeme}{_spelled(node.right)})"
        case expr.Unary():
            return f"({node.operator.lexeme}{_spelled(node.right)})"
        case expr.Grouping():
            return f"({_spelled(node.expression)})"
        case expr.Call():
            return f"{node.callee.name.lexeme}({','.join(map(_spelled, node.args))})"
        case expr.Assign():
            return f"{node.name.name.lexeme}={_spelled(node.value)}"
        case expr.QuotedName():
            return node.expression.lexeme
        case expr.Variable():
            return node.name.lexeme + (f"['{node.level.value}']" if is_response and node.level else "")
    return f"'{node.value}'" if isinstance(node.value, str) else str(node.value)


def _design(text: str, formula: Formula, training: pd.DataFrame, family: str) -> FormulaDesign:
    tokens = Scanner(text).scan(add_intercept=False)
    tokens, source = tokens[[token.kind for token in tokens].index("TILDE") + 1 :], []
    for token, following in pairwise(tokens):
        is_name = token.kind in ("IDENTIFIER", "BQNAME") and following.kind not in ("LEFT_PAREN", "EQUAL")
        name = token.lexeme.strip("`")
        source.append(f"`{model_name(name)}`" if is_name and name in formula.terms.columns else token.lexeme)

    def typed(table: pd.DataFrame) -> pd.DataFrame:
        columns = {}
        for name, column in table.items():
            if column.dtype == "category":
                known = training[name].cat.remove_unused_categories().cat.categories
                columns[name] = column.cat.set_categories(known, ordered=True)
            else:
                is_code = name in map(model_name, formula.made_factors) and (column % 1 == 0).all()
                columns[name] = column.astype(int if is_code else float)
        return pd.DataFrame(columns, table.index).reset_index(drop=True)

    with np.errstate(all="ignore"), redirect_stdout(io.StringIO()):
        made = formulae.design_matrices(" ".join(source), typed(training), "pass", 0, ELEMENTWISE | {"np": np})
    # C() wants every level to occur, so a row of each goes first.
    is_first = [~column.duplicated().to_numpy() for _, column in training.select_dtypes("category").items()]
    examples = typed(training)[np.any([np.zeros(len(training), bool), *is_first], axis=0)]

    def compute(term: Any, table: pd.DataFrame) -> Array:
        whole = pd.concat([examples, typed(table)], ignore_index=True) if len(table.columns) else table
        return np.asarray(term.eval_new_data(whole))[len(whole) - len(table) :]

    def term_of(name: str, term: Any) -> Term:
        width = np.size(term.data) // len(training)
        labels = getattr(term, "levels", None) if term.kind != "offset" else None
        return Term(name, labels or (list(range(width)) if width > 1 else None), partial(compute, term))

    common = made.common.terms if made.common else {}
    offsets = [term_of(name, term) for name, term in common.items() if term.kind == "offset"]
    names = sorted((name for name in common if common[name].kind != "offset"), key=lambda name: name != INTERCEPT)
    terms = [term_of(name, common[name]) for name in names if name != INTERCEPT or family != "cumulative"]
    groupings = [
        Grouping(term.factor.name, [term_of(name, term.expr)], term.groups, partial(_group_of, term))
        for name, term in (made.group.terms if made.group else {}).items()
    ]
    if family == "categorical" and any(grouping.terms[0].width > 1 for grouping in groupings):
        raise ValueError("Release 0.2.0 mixed up this fit's classes with the levels before a bar. Fit it again.")
    return FormulaDesign(terms, offsets, groupings)


def _group_of(term: Any, table: pd.DataFrame) -> Array:
    parts = [table[min(part.var_names)].astype(object) for part in term.factor.components]
    keys = list(zip(*parts, strict=True))
    places = [
        pd.Index(term.groups).get_indexer([":".join(map(spell, key)) for key in keys]) for spell in (str, label_of)
    ]
    return np.maximum(*places)

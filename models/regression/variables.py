"""The value of a column or a call in a formula. Only the operators and functions that are listed here ever run."""

import operator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from inlier.models.aliases import Array
from inlier.models.regression.syntax import COMPARISONS, CONTRASTS, Node, model_name

MOST_COLUMNS, MOST_CELLS = 2_000, 200_000_000

_NAMES = ("abs", "cos", "exp", "log", "log10", "log1p", "log2", "sin", "sqrt")
ELEMENTWISE = {name: getattr(np, name) for name in _NAMES}
_LEARNED = ("bs", "center", "poly", "scale", "standardize")
FACTORS = ("C", "S", "T")
FUNCTIONS = (*ELEMENTWISE, "I", "offset", *_LEARNED, *FACTORS, *CONTRASTS)
_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "**": np.power}
_COMPARE = dict(
    zip(COMPARISONS, (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge), strict=True)
)


def is_callable(name: str) -> bool:
    return name in FUNCTIONS or name.removeprefix("np.") in ELEMENTWISE


def label_of(value: Any) -> str:
    """As text, with 3 and 3.0 the same."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def as_labels(values: Any) -> pd.Categorical:
    """Numbers become labels in their numeric order."""
    if isinstance(values, pd.Categorical):
        return values
    distinct, codes = np.unique(np.asarray(values, float), return_inverse=True)
    return pd.Categorical.from_codes(codes, [label_of(value) for value in distinct])


def require_finite(name: str, values: Any, index: pd.Index) -> None:
    finite = np.isfinite(values).all(axis=tuple(range(1, np.ndim(values))))
    if not finite.all():
        raise ValueError(f"{name!r} is not a finite number in row {index.tolist()[np.argmin(finite)]!r}.")


def require_room(what: str, rows: int, columns: float) -> None:
    if columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise ValueError(
            f"{what} makes {columns:,} columns for {rows:,} rows. The limits are {MOST_COLUMNS:,} columns and "
            f"{MOST_CELLS:,} cells. Many levels are better fitted as groups, as in (1|g)."
        )


class Factor(NamedTuple):
    labels: pd.Categorical
    contrast: str = "Treatment"
    reference: Any = None


class Evaluator:
    """Functions such as `scale` learn from the first table that they see, and treat later ones alike."""

    def __init__(self) -> None:
        self._learned: dict[Node, Any] = {}

    def __call__(self, node: Node, table: pd.DataFrame) -> Array | Factor:
        """For each row a number, a truth value, a label, or the numbers of a basis."""
        try:
            with np.errstate(all="ignore"):
                values = self._whole(node, table)
        except (TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"{str(node)!r} cannot be computed: {str(error).rstrip('.')}.") from error
        if isinstance(values, Factor):
            return values
        values = np.full(len(table), values) if np.ndim(values) == 0 else values
        require_finite(str(node), values, table.index)
        return values

    def _whole(self, node: Node, table: pd.DataFrame) -> Any:
        """These calls give a whole variable, and cannot stand inside another."""
        if node.is_call(*FACTORS):
            first, setting = _arguments(node, "data", {"C": "contrast", "S": "omit", "T": "ref"}[node.text])
            if first is None or np.ndim(values := self._value(first, table)) != 1:
                raise ValueError("it needs a column")
            contrast = "Sum" if node.text == "S" else "Treatment"
            if node.text == "C" and setting is not None:
                if not setting.is_call(*CONTRASTS):
                    raise ValueError("its contrast must be Treatment or Sum")
                contrast, [setting] = (
                    setting.text,
                    _arguments(setting, "omit" if setting.text == "Sum" else "reference"),
                )
            return Factor(as_labels(values), contrast, setting and self._setting(setting))
        if node.is_call("offset"):
            return self._number(_only_argument(node), table)
        if node.is_call("bs", "poly"):
            return self._transformed(node, table)
        values = self._value(node, table)
        return Factor(values) if isinstance(values, pd.Categorical) else _not_text(values)

    def _value(self, node: Node, table: pd.DataFrame) -> Any:
        if node.kind == "constant":
            return node.value
        if node.kind == "column":
            column = table[model_name(node.text)]
            return column.array if column.dtype == "category" else column.to_numpy()
        if node.is_operator(*COMPARISONS):
            return _compared(node.text, *(self._value(part, table) for part in node.parts))
        if node.is_operator(*_ARITHMETIC):
            operands = [self._number(part, table) for part in node.parts]
            return _ARITHMETIC[node.text](*operands if len(operands) == 2 else (0, *operands))
        if node.is_call("I"):
            return self._value(_only_argument(node), table)
        if node.is_call("center", "scale", "standardize"):
            return self._transformed(node, table)
        if node.kind == "call" and (function := ELEMENTWISE.get(node.text.removeprefix("np."))):
            return function(self._number(_only_argument(node), table))
        raise ValueError(f"{node.text!r} cannot stand there")

    def _number(self, node: Node, table: pd.DataFrame) -> Array:
        values = self._value(node, table)
        if isinstance(values, pd.Categorical):
            raise ValueError(f"{node} holds labels, not numbers")
        return np.asarray(_not_text(values), float)

    def _setting(self, node: Node) -> Any:
        if node.columns:
            raise ValueError(f"{node} stands where a constant is needed")
        value = self._value(node, pd.DataFrame())
        return value if value is None or isinstance(value, str) else int(value) if value % 1 == 0 else float(value)

    def _transformed(self, node: Node, table: pd.DataFrame) -> Array:
        from formulae.transforms import TRANSFORMS

        names = {"bs": ("df", "knots", "degree", "intercept", "lower_bound", "upper_bound"), "poly": ("degree", "raw")}
        first, *others = _arguments(node, "x", *names.get(node.text, ()))
        if first is None or not first.columns:
            raise ValueError("it needs a column")
        x = self._number(first, table)
        require_finite(str(first), x, table.index)
        given = zip(names.get(node.text, ()), others, strict=True)
        settings = {name: self._setting(one) for name, one in given if one is not None}
        if node not in self._learned:
            width = max(settings.get("df") or 1, settings.get("degree") or 1)
            require_room("it", len(x), width)
            if node.text == "poly" and not 0 < settings.get("degree", 1) < len(np.unique(x)):
                raise ValueError("its degree must be at least 1, and less than the number of distinct values")
            self._learned[node] = TRANSFORMS[node.text]()
        return self._learned[node](x, **settings)


def _arguments(call: Node, *names: str) -> list[Node | None]:
    """In the order of the function's parameters."""
    by_place = [part for part in call.parts if part.kind != "keyword"]
    given = dict(zip(names, by_place, strict=False))
    given |= {part.text: part.parts[0] for part in call.parts if part.kind == "keyword"}
    if len(given) < len(call.parts) or given.keys() - set(names):
        raise ValueError(f"{call.text} takes only {', '.join(names)}")
    return [given.get(name) for name in names]


def _only_argument(call: Node) -> Node:
    if len(call.parts) != 1:
        raise ValueError(f"{call.text} takes one argument")
    return call.parts[0]


def _not_text(values: Any) -> Any:
    if values is None or isinstance(values, str):
        raise ValueError(f"{values!r} is no number")
    return values


def _compared(sign: str, *sides: Any) -> Any:
    """Labels are equal by their text, and ordered by their rank."""
    labelled = [side for side in sides if isinstance(side, pd.Categorical)]
    if not labelled:
        return _COMPARE[sign](*map(_not_text, sides))
    texts = [np.asarray(as_labels(side) if np.ndim(side) else [label_of(side)], object) for side in sides]
    if sign in ("==", "!="):
        return _COMPARE[sign](*texts)
    order = labelled[0].categories
    if not all(side.ordered and side.categories.equals(order) for side in labelled):
        raise ValueError("labels have an order only as an ordered pandas Categorical, the same on both sides")
    for text in texts:
        if len(unknown := text[order.get_indexer(text) < 0]):
            raise ValueError(f"{unknown[0]!r} is none of the ordered levels")
    return _COMPARE[sign](*map(order.get_indexer, texts))

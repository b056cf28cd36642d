"""What a fit remembers of its table's columns and labels, in a form that JSON can hold."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from inlier.models.aliases import Array

type Scalar = str | int | float | bool

_LONGEST_SHOWN = 80


def plain(value: Any) -> Any:
    """A name, label or category as a JSON scalar. Anything else, such as a date, goes by its text."""
    if isinstance(value, tuple):
        return str(tuple(map(plain, value)))
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    return value if isinstance(value, str | int | float | bool) else str(value)


def shown(value: Any) -> str:
    """A value for an error message: on one line, and cut short."""
    text = re.sub(r"\s*\n\s*", " ", repr(value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value))
    return text if len(text) <= _LONGEST_SHOWN else text[: _LONGEST_SHOWN - 1] + "…"


def first_few(names: Any, most: int = 5) -> str:
    """Names or labels for a message, with dots for any more."""
    return ", ".join(shown(plain(name)) for name in names[:most]) + (", ..." if len(names) > most else "")


@dataclass
class Column:
    name: Scalar
    kind: str = "normal"
    levels: list[Scalar] | None = None
    set_aside: str | None = None
    """Why the model leaves it out."""
    twin: int | None = None
    """The earlier column that it repeats."""
    constant: float | None = None
    source: int | None = None
    """For a regression's term, the place of the table's column that it comes from."""
    level: int | None = None
    """For a dummy, the place of its level among that column's."""


@dataclass
class Schema:
    columns: list[Column]
    """The table's columns, or a text's words."""
    from_text: bool = False
    classes: list[Scalar] | None = None
    class_dtype: str | None = None
    target_name: Scalar | None = None
    inputs: list[Column] | None = None
    """For a regression, the table's own columns. `columns` are then its terms."""
    filling: dict[str, Any] | None = None
    """What fills in a regression's missing cells."""
    kept: Array = field(init=False)

    def __post_init__(self) -> None:
        self.kept = np.array([place for place, column in enumerate(self.columns) if not column.set_aside], int)

    @property
    def names(self) -> list[Scalar]:
        return [column.name for column in self.columns]

    @property
    def is_expanded(self) -> bool:
        """Whether the terms are other than the table's columns."""
        return self.inputs is not None and self.names != [column.name for column in self.inputs]

    @property
    def kept_columns(self) -> list[Column]:
        return [self.columns[place] for place in self.kept]

    @property
    def class_array(self) -> Array:
        return np.array(self.classes, self.class_dtype)

    def widen(self, values: Array, twins: bool = False, constants: bool = False) -> Array:
        """From the kept columns, on the last axis, to all. The rest get 0, or their twin's or their own value."""
        if len(self.kept) == len(self.columns):
            return values
        wide = np.zeros((*values.shape[:-1], len(self.columns)))
        wide[..., self.kept] = values
        for place, column in enumerate(self.columns):
            if twins and column.twin is not None:
                wide[..., place] = wide[..., column.twin]
            elif constants and column.set_aside:
                wide[..., place] = np.nan if column.constant is None else column.constant
        return wide

    def widen_matrix(self, matrices: Array) -> Array:
        return self.widen(self.widen(matrices, twins=True).mT, twins=True)

"""What a rule is, and how it answers. Learned or stated, it names its columns, and so can judge any rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from inlier.auditing.core.table import Table
from inlier.models.aliases import Array


class Suspect(NamedTuple):
    """A column whose cell may be the wrong one. Each array has an entry for each row that breaks the rule."""

    column: Any
    reason: Callable[[int], str]
    """Of the row at a place among those."""
    expected: Array | None = None
    """The values that would mend the rows."""
    exact: Array | bool = True
    """Whether such a value is a correction, and not an estimate."""
    log_ratio: Array | float = 0.0
    """Of the cell's likelihood if it is wrong to that if it is right."""
    weight: Array | float = 0.0
    """The log odds that this cell is to blame, and not another suspect's."""
    evident: Array | float = 1.0
    """How far the case rests on a named slip, an impossible value or a broken exact rule, and not on surprise."""


class Breaches(NamedTuple):
    applies: Array
    """A mask of the rows that the rule speaks of."""
    rows: Array
    """Those that break it."""
    prior: Array | float
    """That such a row is wrong, before a suspect's `log_ratio`. For an exact rule, that it is not a mere tendency."""
    suspects: Sequence[Suspect]
    confirmed: Mapping[Any, Array] = {}
    """By column, a mask of the cells that the rule shows to be sound."""
    notes: Sequence[str] = ()


class Rule(ABC):
    source: ClassVar[str]

    @abstractmethod
    def judge(self, table: Table) -> Breaches: ...

    @property
    def text(self) -> str:
        """The rule in words. One that has none is not listed."""
        return ""

    @property
    def goes_without_saying(self) -> bool:
        """If so, it is listed only where it finds something."""
        return False

    @property
    def derives(self) -> tuple[Any, ...]:
        """The columns that it computes from others. They add nothing to a prediction."""
        return ()

    @property
    def determines(self) -> Mapping[Any, Any]:
        """The columns that it fixes, each with the one that fixes it."""
        return {}

    def implied(self, table: Table, name: Any, rows: Array) -> Array | None:
        """The corrections for cells of a column that were found wrong and emptied, if the rule gives them."""
        return None

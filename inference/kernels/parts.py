"""What the parts of a kernel are given, and what they give each other."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from inlier.inference.kernels.blocks import RowBlocks
from inlier.inference.kernels.tape import Parameter, Program, Tape
from inlier.models.aliases import Array


class NoKernel(Exception):
    """A part cannot serve this model or table, so NumPy must."""


@dataclass
class Pass:
    """One pass over some rows, as it is being assembled."""

    program: Program
    rows: RowBlocks
    params: dict[str, Parameter]
    totals: dict[str, Array] = field(default_factory=dict)
    """What the recording steps add up, as (block, ..., row), by the names that `averaging.average` uses."""

    def __post_init__(self) -> None:
        self.tape: Tape = self.program.over(self.rows.blocks)
        self.log_likelihood = self.rows.room_for_all()


class Entries(NamedTuple):
    """A family's log-likelihoods. On the way back, the same array holds the weight on each."""

    logs: Array
    """As (class, column, row). A family that draws whole rows has one column."""
    present: Array
    """1 or 0, as (block, column, row), with one block if all are alike."""
    log_background: Array
    """Likewise."""


class Tallied(NamedTuple):
    """A discrete family. A row's log-likelihood is its counts, plus the `common` ones, times the `logs`."""

    logs: Parameter
    """As (class, value)."""
    counts: Any
    """Sparse, as (row, value)."""
    common: Array
    log_background: Array
    """Of each value."""


type FamilyPart = Callable[[Pass, Any, Any], Entries | Tallied]
"""Takes the family and the block of all its rows, and adds its steps to the pass."""

"""The order in which a kernel's steps run: forward to the log posterior, and back to its gradient."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numba import types

from inlier.inference.kernels.blocks import filled, zeros
from inlier.inference.kernels.compiling import Call, Step, call, inlined
from inlier.models.aliases import Array

Instructions = Annotated[Array, types.int64[:, ::1]]
"""In each row, the addresses of a step, of its arguments and of its block."""


class Parameter(NamedTuple):
    """Steps read the value, and add to the slope the derivative of the log-likelihood by it."""

    value: Array
    slope: Array

    @classmethod
    def of_shape(cls, *shape: int) -> "Parameter":
        return cls(zeros(*shape), zeros(*shape))

    @classmethod
    def fixed(cls, value: Any) -> "Parameter":
        return cls(filled(value, *np.shape(value)), zeros(*np.shape(value)))

    def reshape(self, *shape: int) -> "Parameter":
        return Parameter(self.value.reshape(shape), self.slope.reshape(shape))


class Tape:
    """Steps that run on each of some `blocks`, or just once. Those on the way back run in the reverse order."""

    def __init__(self, blocks: Array | None = None) -> None:
        self._blocks = np.zeros((1, 1), np.int64) if blocks is None else blocks
        self._forward: list[Call] = []
        self._back: list[tuple[Call, bool]] = []

    def add(self, forward: Call | None, back: Call | None = None) -> None:
        self._forward += [forward] if forward else []
        self._back += [(back, False)] if back else []

    def record(self, back: Call) -> None:
        """A step on the way back that runs only when responsibilities are wanted."""
        self._back.append((back, True))

    def instructions(self, forward: bool, back: bool, recording: bool = False) -> Array:
        calls = self._forward * forward + [one for one, records in self._back[::-1] if recording or not records] * back
        table = np.empty((len(self._blocks), len(calls), 3), np.int64)
        table[..., 0], table[..., 1] = [one.address for one in calls], [one.words.ctypes.data for one in calls]
        table[..., 2] = self._blocks.ctypes.data + self._blocks.strides[0] * np.arange(len(self._blocks))[:, None]
        return table.reshape(-1, 3)


class Program:
    """Tapes that prepare the parameters, around tapes that pass over the rows. It holds one thread's scratch."""

    def __init__(self, size: int) -> None:
        self.point, self.gradient = zeros(size), zeros(size)
        self.once = Tape()
        self.preparing, self.passes = [self.once], list[Tape]()

    def instructions(self, back: bool = True, recording: bool = False) -> Array:
        """They hold addresses, and so must not outlive the program."""
        tables = [tape.instructions(True, False) for tape in self.preparing]
        tables += [tape.instructions(True, back, recording) for tape in self.passes]
        tables += [tape.instructions(False, back) for tape in self.preparing[::-1]]
        return np.concatenate(tables)

    def then_once(self, blocks: Array | None = None) -> Tape:
        """A tape that runs after all that prepare so far."""
        self.once = Tape()
        self.preparing += Tape(blocks), self.once
        return self.preparing[-2]

    def over(self, blocks: Array) -> Tape:
        self.passes.append(Tape(blocks))
        return self.passes[-1]


@inlined
def follow(instructions: Instructions) -> float:
    value = 0.0
    for place in range(len(instructions)):
        value += call(instructions[place, 0], instructions[place, 1], instructions[place, 2])  # type: ignore[call-arg]
    return value


@Step
def _run(instructions: Instructions) -> float:
    return follow(instructions)


class Runner:
    """Runs a program from Python, without the interpreter's lock."""

    def __init__(self, program: Program, recording: bool = False) -> None:
        self.program, self._call = program, _run(program.instructions(recording=recording))
        self._function, self._arguments = _run.compiled.ctypes, self._call.words.ctypes.data

    def __call__(self, point: Array) -> float:
        self.program.point[:] = point
        return self._function(self._arguments, 0)

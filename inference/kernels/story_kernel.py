"""The kernel of a model of the zoo: its log posterior, and what many draws say of each row."""

from collections.abc import Collection

import numba
import numpy as np

from inlier.inference.kernels.assembly import add_story, has_parts
from inlier.inference.kernels.compiling import Indices, Matrix, Step, Vector
from inlier.inference.kernels.kernel import Compiled
from inlier.inference.kernels.parts import NoKernel, Pass
from inlier.inference.kernels.tape import Instructions, Program, Runner, follow
from inlier.inference.threads import in_threads
from inlier.models.aliases import Array
from inlier.models.batches import single_batch
from inlier.models.data import Data
from inlier.models.story import Story

_POINTS_BETWEEN_INTERRUPTS = 500
"""Python hears Ctrl-C only between calls of machine code."""


@Step
def _at_each_point(
    instructions: Instructions, point: Vector, by_slot: Vector, slots: Indices, points: Matrix, values: Matrix
) -> float:
    for number in range(len(points)):
        for place in range(len(point)):
            point[place] = points[number, place]
        follow(instructions)
        for row in range(len(slots)):
            values[number, row] = by_slot[np.uint64(slots[row])]
    return 0.0


class StoryKernel(Compiled):
    """`Posterior`'s twin. Its points are those of `fitted`, which has all the story's parameters and may have more."""

    def __init__(self, story: Story, data: Data, fitted: Story) -> None:
        super().__init__()
        self._story, self._data = story, data
        sizes = [prior.size for prior in fitted.priors.values()]
        self._size, self._starts = sum(sizes), dict(zip(fitted.priors, np.cumsum([0, *sizes]), strict=False))
        self._parts = [(part, single_batch(part, part.seen(data))) for part in story.parts]

    def _passes(self) -> tuple[Program, list[Pass]]:
        program = Program(self._size)
        return program, [add_story(program, part, batch, self._starts) for part, batch in self._parts]

    def assemble(self) -> Program:
        return self._passes()[0]

    def as_generated(self) -> "StoryKernel | None":
        """That of the story which gives each row a density."""
        return self if len(self._parts) == 1 else kernel_of(self._story.as_generated(), self._data, self._story)

    def log_likelihood(self, points: Array, n_jobs: int | None = None) -> Array:
        """As (point, row), for a story of one part."""
        values = np.empty((len(points), len(self._data)))

        def fill(start: int) -> None:
            (program, [work]), run = self._passes(), slice(start, start + _POINTS_BETWEEN_INTERRUPTS)
            by_slot, own = work.log_likelihood.ravel(), np.ascontiguousarray(points[run])
            _at_each_point.run(
                program.instructions(back=False), program.point, by_slot, work.rows.slots, own, values[run]
            )

        in_threads(fill, n_jobs, range(0, len(points), _POINTS_BETWEEN_INTERRUPTS))
        return values

    def average(self, points: Array, wanted: Collection[str]) -> dict[str, Array]:
        """As `averaging.average`, for those of the `wanted` that its parts record. The first part judges the labels."""
        if self._data.weights is not None:  # The steps record weighted probabilities, which are 0 at a weight of 0.
            return {}
        program, passes = self._passes()
        sources = {name: work for work in passes[::-1] for name in work.totals if name in wanted}
        run = Runner(program, recording=True)
        for point in points if sources else ():
            run(point)
        return {name: (work.rows.unpack(work.totals[name]) / len(points)).clip(0, 1) for name, work in sources.items()}


def kernel_of(story: Story, data: Data, fitted: Story | None = None) -> StoryKernel | None:
    """None if the story, or its table, needs a part that there is not, or if numba is switched off."""
    if numba.config.DISABLE_JIT or not all(map(has_parts, story.parts)):  # type: ignore[attr-defined]
        return None
    kernel = StoryKernel(story, data, fitted or story)
    try:
        kernel.runner()
    except NoKernel:
        return None
    return kernel

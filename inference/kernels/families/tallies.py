"""Categories, words and yes-or-no columns, whose log-likelihoods are looked up and added."""

from typing import Any

import numpy as np
from scipy import sparse

from inlier.inference.kernels.blocks import filled
from inlier.inference.kernels.compiling import Indices, Matrix, RowBlock, Step, Vector
from inlier.inference.kernels.numerics import add_multiple, dot, total
from inlier.inference.kernels.parts import Pass, Tallied
from inlier.inference.kernels.tape import Parameter
from inlier.models.aliases import Array


def categories(work: Pass, family: Any, given: Any) -> Tallied:
    [name], counts = family.priors, given.layout.counts
    return Tallied(work.params[name], counts, np.zeros(counts.shape[1]), given.log_background[0])


def binary_columns(work: Pass, family: Any, given: Any) -> Tallied:
    """A column's values are yes and then no. All rows have every no in common, and take back those that they lack."""
    ones, missing = given.layout.ones, given.layout.missing
    counts = sparse.kron(sparse.csr_array(ones), [[1.0, -1.0]], format="csr")
    if missing is not None:
        counts -= sparse.kron(sparse.csr_array(missing), [[0.0, 1.0]], format="csr")
    logs = work.params["presence"].reshape(work.rows.classes, -1)
    return Tallied(logs, counts, np.tile([0.0, 1.0], ones.shape[1]), given.log_background[0, ::-1].T.ravel())


def add_tallies(work: Pass, tallied: Tallied, sums: Array) -> None:
    """Add each row's log-likelihood to `sums`, which is (class, row)."""
    counts, logs = work.rows.pack_sparse(tallied.counts), tallied.logs
    base, common = Parameter.of_shape(work.rows.classes), filled(tallied.common, len(tallied.common))
    if common.any():
        work.program.once.add(_add_common(common, logs.value, *base), _from_common(common, logs.slope, base.slope))
    shared = counts.indptr.astype(np.int64), counts.indices.astype(np.int64), counts.data.astype(float), sums
    work.tape.add(_look_up(*shared, logs.value, base.value), _from_looked_up(*shared, logs.slope, base.slope))


@Step
def _add_common(common: Vector, logs: Matrix, base: Vector, by_base: Vector) -> float:
    for c in range(len(base)):
        base[c], by_base[c] = dot(common, logs[c], len(common)), 0.0
    return 0.0


@Step
def _from_common(common: Vector, by_logs: Matrix, by_base: Vector) -> float:
    for c in range(len(by_base)):
        add_multiple(by_base[c], common, by_logs[c], len(common))
    return 0.0


@Step
def _look_up(
    block: RowBlock, starts: Indices, values: Indices, counts: Vector, sums: Matrix, logs: Matrix, base: Vector
) -> float:
    first = block.number * sums.shape[1]
    for c in range(block.first_class, block.end_class):
        own = logs[c]
        for i in range(block.rows):
            found = base[c]
            for k in range(np.uint64(starts[first + i]), np.uint64(starts[first + i + 1])):
                found += counts[k] * own[np.uint64(values[k])]
            sums[c, i] += found
    return 0.0


@Step
def _from_looked_up(
    block: RowBlock, starts: Indices, values: Indices, counts: Vector, weights: Matrix, by_logs: Matrix, by_base: Vector
) -> float:
    first = block.number * weights.shape[1]
    for c in range(block.first_class, block.end_class):
        own = by_logs[c]
        by_base[c] += total(weights[c], block.rows)
        for i in range(block.rows):
            weight = weights[c, i]
            for k in range(np.uint64(starts[first + i]), np.uint64(starts[first + i + 1])):
                own[np.uint64(values[k])] += counts[k] * weight
    return 0.0

"""Put a story's kernel together from its parts, in the order of the E-step: cells, the row's coin, the class."""

from collections.abc import Callable
from typing import Any

import numpy as np

from inlier.inference.kernels.blocks import RowBlocks, filled, zeros
from inlier.inference.kernels.compiling import Matrix, RowBlock, Step
from inlier.inference.kernels.families import columns, linear, logits, multivariate_normal, tallies
from inlier.inference.kernels.numerics import add_multiple, fill
from inlier.inference.kernels.parts import Entries, FamilyPart, NoKernel, Pass, Tallied
from inlier.inference.kernels.priors import declare
from inlier.inference.kernels.processes import coin, labels
from inlier.inference.kernels.processes.margin import add_flipped_to_margin
from inlier.inference.kernels.tape import Parameter, Program, Tape
from inlier.models.aliases import Array
from inlier.models.batches import Batch
from inlier.models.families.bernoulli import BinaryColumns
from inlier.models.families.calibration import Recalibrated
from inlier.models.families.categorical import CategoricalColumn, Tokens
from inlier.models.families.class_weights import ClassWeights
from inlier.models.families.linear import Response
from inlier.models.families.logistic import Logistic
from inlier.models.families.multivariate_normal import MultivariateNormal
from inlier.models.families.normal import NormalColumns
from inlier.models.families.poisson import CountColumns
from inlier.models.families.student_columns import StudentColumns
from inlier.models.families.student_response import StudentResponse
from inlier.models.families.student_rows import StudentRows
from inlier.models.processes.cell_coins import CellCoins
from inlier.models.processes.coin import Coin
from inlier.models.story import Story

# By exact type, since a subclass may tell another story.
_FAMILIES: dict[type, FamilyPart] = {
    NormalColumns: columns.normal_columns,
    StudentColumns: columns.normal_columns,
    CountColumns: columns.count_columns,
    MultivariateNormal: multivariate_normal.normal_rows,
    StudentRows: multivariate_normal.normal_rows,
    Response: linear.response,
    StudentResponse: linear.response,
    CategoricalColumn: tallies.categories,
    Tokens: tallies.categories,
    BinaryColumns: tallies.binary_columns,
}
_OF_CLASS_GIVEN_ROW: dict[type, Callable[[Pass, Any, Any], Array]] = {
    Logistic: logits.logistic,
    Recalibrated: logits.recalibrated,
}


def has_parts(story: Story) -> bool:
    """A part may still raise `NoKernel`."""
    return (
        all(type(family) in _FAMILIES for family in story.families)
        and type(story.class_model) in ((ClassWeights, type(None)) if story.families else _OF_CLASS_GIVEN_ROW)
        and type(story.rows) in (Coin, type(None))
        and type(story.cells) in (CellCoins, type(None))
        and not story.rows_are_dependent
    )


def add_story(program: Program, story: Story, batch: Batch, starts: dict[str, int]) -> Pass:
    """`batch` holds all the rows, and `starts` each parameter's first place in the point."""
    params = {name: declare(program, prior, starts[name]) for name, prior in story.priors.items()}
    given = batch.labels.codes if batch.labels else np.zeros(np.shape(batch.log_background)[-1], int)
    own_class_only = not story.labels and not story.marginal_background
    rows = RowBlocks(given, story.classes, own_class_only, batch.weights)
    work = Pass(program, rows, params)
    if not story.families:
        by_class = _OF_CLASS_GIVEN_ROW[type(story.class_model)](work, story.class_model, batch.blocks[-1])
        labels.observe_labels(work, by_class, story.labels)
        return work
    joint = _sum_out_cells(work, story, batch)
    if isinstance(story.rows, Coin):
        background = rows.pack(np.broadcast_to(batch.log_background, (1, len(given))))
        entries = Entries(joint[:, None], filled(1, 1, 1, rows.size), background)
        joint = coin.new_sums(work.tape, rows.classes, rows.size)
        coin.add_flipped(work.tape, entries, coin.log_rates(work, story.rows), joint)
        work.totals[story.rows.site] = _recorded_tails(work, entries, joint)[:, 0]
    log_shares = params.get("class_weights") or Parameter.of_shape(1)
    labels.sum_out_class(work, joint, log_shares, labels.noise_on_labels(work, story.labels, joint))
    return work


def _sum_out_cells(work: Pass, story: Story, batch: Batch) -> Array:
    sums = coin.new_sums(work.tape, work.rows.classes, work.rows.size)
    coins = story.cells.by_family if isinstance(story.cells, CellCoins) else [None] * len(story.families)
    for family, given, own in zip(story.families, batch.blocks, coins, strict=False):
        entries = _FAMILIES[type(family)](work, family, given)
        if isinstance(entries, Tallied):
            tallies.add_tallies(work, _flip_values(work, story, entries, own) if own else entries, sums)
        elif own is None:
            coin.add_trusted(work.tape, entries, sums)
        else:
            _flip(work, work.tape, story, entries, own, sums)
            if story.cells and len(story.cells.coins) == 1 and not story.rows:
                totals = _recorded_tails(work, entries, sums)
                work.totals[own.site] = totals if family.dim else totals[:, 0]
    return sums


def _flip(work: Pass, tape: Tape, story: Story, entries: Entries, own: Coin, sums: Array) -> None:
    if story.marginal_background:
        shares = story.stray_shares
        log_shares = work.params["class_weights"] if shares is None else Parameter.fixed(np.log(shares))
        add_flipped_to_margin(tape, entries, coin.log_rates(work, own), log_shares, sums)
    else:
        coin.add_flipped(tape, entries, coin.log_rates(work, own), sums)


def _flip_values(work: Pass, story: Story, tallied: Tallied, own: Coin) -> Tallied:
    """The coin does its work once for each value that a cell may hold, as if those were the rows of one block."""
    if coin.log_rates(work, own).value.shape[0] > 1:
        raise NoKernel
    classes, values = tallied.logs.value.shape
    tape = work.program.then_once(np.array([RowBlock(0, values, 0, 0, classes)], np.int64))
    table, mixed = zeros(classes, values), Parameter.of_shape(classes, values)
    tape.add(_move(tallied.logs.value, table), _give_back(table, tallied.logs.slope))
    sums = coin.new_sums(tape, classes, values)
    entries = Entries(table[:, None], filled(1, 1, 1, values), filled(tallied.log_background, 1, 1, values))
    _flip(work, tape, story, entries, own, sums)
    tape.add(_move(sums, mixed.value), _move(mixed.slope, sums))
    tape.add(_move(zeros(classes, values), mixed.slope))
    return tallied._replace(logs=mixed)


def _recorded_tails(work: Pass, entries: Entries, weights: Array) -> Array:
    totals = work.rows.room_for_all(entries.logs.shape[1])
    work.tape.record(coin.add_up_tails(entries.logs, entries.present, weights, totals))
    return totals


@Step
def _move(values: Matrix, to: Matrix) -> float:
    for c in range(len(values)):
        fill(to[c], 0.0, values.shape[1])
        add_multiple(1.0, values[c], to[c], values.shape[1])
    return 0.0


@Step
def _give_back(weights: Matrix, slopes: Matrix) -> float:
    for c in range(len(weights)):
        add_multiple(1.0, weights[c], slopes[c], weights.shape[1])
    return 0.0

"""Run a story forwards in NumPy, and draw its latents backwards from the data."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from inlier.models.aliases import Array, Params
from inlier.models.e_step import Expectation
from inlier.models.families.base import Cells, choose
from inlier.models.processes.cell_coins import CellCoins
from inlier.models.processes.coin import Coin, Index
from inlier.models.processes.uniform_labels import Confusion, Labels, UniformLabels
from inlier.models.story import Story

TAILS_NAMES = {"labels": "label_tails", "rows": "row_tails", "cells": "cell_tails"}


def slot_table(story: Story, listed: list[Cells], values: list[Array]) -> Array:
    """Lay one value a cell out as (row, slot), for picking one cell of each row. An empty row gets slot 0."""
    slots = [family.slots(cells) for family, cells in zip(story.families, listed, strict=True)]
    table = np.zeros((len(listed[0].x), max(slot.max(initial=0) for slot in slots) + 1))
    for cells, slot, value in zip(listed, slots, values, strict=True):
        table[cells.row, slot] = value
    table[table.sum(1) == 0, 0] = 1
    return table / table.sum(1, keepdims=True)


def _flip(process: Coin | Index, params: Params, rows: int, rng: np.random.Generator) -> Array:
    if isinstance(process, Index):
        return np.arange(rows) != rng.integers(rows)
    return rng.random(rows) < process.value(params)


def _cell_tails(story: Story, params: Params, listed: list[Cells], rng: np.random.Generator) -> list[Array]:
    if story.cells is None:
        return [np.zeros(len(cells.row), bool) for cells in listed]
    if story.correlated_cells:
        return [story.correlated_cells.flip(params, len(listed[0].row), rng).T]
    if isinstance(story.cells, CellCoins):
        rates = [coin.value(params) if coin else np.zeros(()) for coin in story.cells.coins]
        return [rng.random(len(c.row)) < (e[c.column] if e.ndim else e) for c, e in zip(listed, rates, strict=True)]
    inlier = choose(slot_table(story, listed, [np.ones(1)] * len(listed)), rng)
    return [family.slots(cells) != inlier[cells.row] for family, cells in zip(story.families, listed, strict=True)]


def simulate(story: Story, params: Params, template: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """New x and y. What the story takes as given comes from `template`: predictors, gaps and the texts' lengths."""
    rows = len(template)
    x, y, true = template.copy(), np.zeros(rows), np.zeros(rows, int)
    if story.class_model:
        class_probabilities = softmax(story.class_model.logits(params, x, np), axis=1)
        y = true = choose(class_probabilities, rng)
    if isinstance(story.labels, Confusion):
        y = choose(params["confusion"][true], rng)
    elif story.labels:
        y = np.where(_flip(story.labels.process, params, rows, rng), rng.integers(story.classes, size=rows), true)
    junk = _flip(story.rows, params, rows, rng) if story.rows else np.zeros(rows, bool)
    listed = [family.list_cells(x, ~np.isnan(x)) for family in story.families]
    for family, cells, tails in zip(story.families, listed, _cell_tails(story, params, listed, rng), strict=True):
        label, from_background = true[cells.row], junk[cells.row]
        if story.marginal_background:
            label = np.where(tails, rng.choice(story.classes, len(label), p=class_probabilities[0]), label)
        else:
            from_background = from_background | tails
        good, bad = family.draw(params, label, cells, rng), family.draw_background(cells, rng)
        family.write(cells, y, np.where(from_background, bad.T, good.T).T)
    return x, y


def draw_latents(expectation: Expectation, listed: list[Cells], rng: np.random.Generator) -> dict[str, Array]:
    """One joint draw of the explicit model's discrete variables, given the parameters and all the rows."""
    story, latents = expectation.story, {}
    true = choose(expectation.membership.T, rng)
    picked = Labels.of(true)
    if isinstance(story.labels, Confusion) or (story.labels and story.families):
        latents["true_class"] = true
    if isinstance(story.labels, UniformLabels):
        tails, wrong = expectation.mixed_labels.tails, expectation.wrong_label()
        assert tails is not None and expectation.batch.labels
        if story.families:
            tails = np.where(true == expectation.batch.labels.codes, (tails - wrong) / np.maximum(1 - wrong, 1e-300), 1)
        latents |= _draw_coins(story.labels.process, tails, rng)
    sound = picked.scattered(1.0, story.classes)
    if story.rows:
        latents |= _draw_coins(story.rows, expectation.row_tails().take(picked.positions), rng)
        sound *= 1 - latents.get(TAILS_NAMES[story.rows.site], 0)
    if not story.cells:
        return latents
    if story.correlated_cells:
        patterns, present, _ = expectation.summed_cells
        # A junk row says nothing of its cells' coins.
        of_junk = story.correlated_cells.flip(expectation.params, len(true), rng)
        coins = np.where(sound.any(0)[:, None], patterns.draw_dropped(true, rng), of_junk)
        return latents | {TAILS_NAMES["cells"]: coins[present].astype(np.int8)}
    by_cell = [
        None if tails is None else _at(tails, cells)
        for tails, cells in zip(expectation.cell_tails(sound), listed, strict=True)
    ]
    if isinstance(story.cells, CellCoins):
        for coin, tails in zip(story.cells.coins, by_cell, strict=True):
            latents |= _draw_coins(coin, tails, rng) if coin and tails is not None else {}
    else:
        latents["inlier"] = choose(slot_table(story, listed, [1 - t for t in by_cell if t is not None]), rng)
    return latents


def _at(tails: Array | sparse.csr_array, cells: Cells) -> Array:
    return tails if tails.ndim == 1 else tails[cells.row, cells.column]


def _draw_coins(process: Coin | Index, tails: Array, rng: np.random.Generator) -> dict[str, Array]:
    if isinstance(process, Index):
        return {"inlier": choose(1 - tails, rng)}
    return {TAILS_NAMES[process.site] + process.suffix: (rng.random(tails.shape) < tails).astype(np.int8)}

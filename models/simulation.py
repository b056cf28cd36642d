"""Run a story forwards in NumPy, and draw its latents backwards from the data."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from inlier.models.aliases import Array, Params
from inlier.models.e_step import EStep
from inlier.models.families.base import Cells, choose
from inlier.models.processes.base import TAILS_NAMES, CellPosterior, Labels, Latents
from inlier.models.story import Story


def simulate(story: Story, params: Params, template: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """New x and y. What the story takes as given comes from `template`: predictors, gaps and the texts' lengths."""
    rows = len(template)
    x, y, true = template.copy(), np.zeros(rows), np.zeros(rows, int)
    if story.class_model:
        y = true = choose(softmax(story.class_model.logits(params, x, np), axis=1), rng)
    if story.labels:
        y = story.labels.spoil(params, true, story.classes, rng)
    junk = story.rows.flip(params, rows, rng) if story.rows else np.zeros(rows, bool)
    listed = [family.list_cells(x, ~np.isnan(x)) for family in story.families]
    trusted = [np.zeros(len(cells.row), bool) for cells in listed]
    flips = story.cells.flip(params, story.families, listed, rng) if story.cells else trusted
    for family, cells, tails in zip(story.families, listed, flips, strict=True):
        label, from_background = true[cells.row], junk[cells.row]
        if story.marginal_background:
            label = np.where(tails, rng.choice(story.classes, len(label), p=story.classes_of_strays(params)), label)
        else:
            from_background = from_background | tails
        good, bad = family.draw(params, label, cells, rng), family.draw_background(cells, rng)
        family.write(cells, y, np.where(from_background, bad.T, good.T).T)
    return x, y


def generates_only_a_response(story: Story) -> bool:
    return not (story.generates_columns or story.class_model or story.rows_are_dependent)


def simulate_responses(story: Story, draws: Params, x: Array, rng: np.random.Generator) -> Array:
    """`simulate` for such a story, at many draws. Each parameter is (draw, entry), and the result (draw, row)."""
    [family], cells = story.families, story.families[0].list_cells(x, np.empty(0))
    responses = family.draw(draws, cells.column, cells, rng)
    for coin in story.coins:
        tails = rng.random(responses.shape) < coin.value(draws)
        responses[tails] = family.draw_background(cells._replace(row=np.empty(tails.sum())), rng)
    return responses


def draw_row_latents(e_step: EStep, rng: np.random.Generator) -> tuple[Array, Array, Latents]:
    """With the cells summed out: each row's true class; that as (class, row), but 0 for junk; and the latents."""
    story = e_step.story
    latents: Latents = {}
    true = choose(e_step.membership.T, rng)
    picked = Labels.of(true)
    if story.labels and e_step.batch.labels:
        latents |= story.labels.draw_latents(e_step.mixed_labels, e_step.batch.labels, true, bool(story.families), rng)
    sound = picked.scattered(1.0, story.classes)
    if story.rows:
        latents |= story.rows.draw_latents(e_step.row_tails().take(picked.positions), rng)
        sound *= 1 - latents.get(TAILS_NAMES[story.rows.site], 0)
    return true, sound, latents


def draw_latents(e_step: EStep, listed: list[Cells], rng: np.random.Generator) -> Latents:
    """One joint draw of the explicit model's discrete variables, given the parameters and all the rows."""
    story, (true, sound, latents) = e_step.story, draw_row_latents(e_step, rng)
    if not story.cells:
        return latents

    def tails() -> list[Array | None]:
        pairs = zip(e_step.cell_tails(sound), listed, strict=True)
        return [None if by_cell is None else _at(by_cell, cells) for by_cell, cells in pairs]

    posterior = CellPosterior(e_step.params, true, sound.any(0), e_step.tables, tails)
    return latents | story.cells.draw_latents(posterior, story.families, listed, rng)


def _at(tails: Array | sparse.csr_array, cells: Cells) -> Array:
    return tails if tails.ndim == 1 else tails[cells.row, cells.column]

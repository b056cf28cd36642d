"""The crowd's kernel: tallies of votes under each rater's confusion matrix, and the apparent class summed out."""

import numpy as np

from inlier.inference.kernels.blocks import RowBlocks, filled, zeros
from inlier.inference.kernels.compiling import Cube, Matrix, RowBlock, Step, Vector
from inlier.inference.kernels.families.tallies import add_tallies
from inlier.inference.kernels.kernel import Compiled
from inlier.inference.kernels.numerics import log
from inlier.inference.kernels.parts import Pass, Tallied
from inlier.inference.kernels.priors import declare
from inlier.inference.kernels.processes.coin import new_sums
from inlier.inference.kernels.processes.labels import sum_out_class
from inlier.inference.kernels.tape import Parameter, Program
from inlier.models.aliases import Array
from inlier.models.crowd.story import CrowdPosterior, CrowdStory, class_priors
from inlier.models.priors import Normal


class CrowdKernel(Compiled):
    """`CrowdPosterior`'s twin, up to a constant."""

    def __init__(self, posterior: CrowdPosterior) -> None:
        super().__init__()
        self._posterior = posterior

    @staticmethod
    def serves(story: CrowdStory) -> bool:
        return story.scale == "nominal" and not story.blocs and not story.selective and story.mixes is None

    def assemble(self) -> Program:
        votes, program = self._posterior.votes, Program(self._posterior.prior_moments[0].size)
        classes = votes.n_classes
        work = Pass(program, RowBlocks(np.zeros(votes.n_items, int), classes), self._declare(program))
        joint = new_sums(work.tape, classes, work.rows.size)
        add_tallies(work, Tallied(self._log_confusion(work), votes.matrix, np.zeros(1), np.zeros(())), joint)
        self._add_class_priors(work, joint)
        sum_out_class(work, joint, Parameter.of_shape(classes), Parameter.of_shape(classes, 1))
        return program

    def _declare(self, program: Program) -> dict[str, Parameter]:
        params, start = {}, 0
        for name, (dims, sd, mean) in self._posterior.effects.items():
            prior = Normal(dims, self._posterior.shapes[name], np.asarray(mean), sd, 1.0)
            params[name] = declare(program, prior, start, from_mean=False)
            start += prior.size
        return params

    def _log_confusion(self, work: Pass) -> Parameter:
        """As (class, rater and label)."""
        raters, classes = self._posterior.shapes["habit"]
        level, logs = work.params["error_level"].reshape(1), Parameter.of_shape(classes, raters, classes)
        names = "rater_effect", "class_effect", "rater_class_effect", "mix_up", "habit"
        values, slopes = zip(level, *(work.params[name] for name in names), strict=True)
        kept = zeros(classes, classes), zeros(raters, classes), zeros(2, raters, classes)
        work.program.once.add(_confuse(*values, *logs, *kept), _from_confusion(*slopes, logs.slope, *kept))
        return logs.reshape(classes, -1)

    def _add_class_priors(self, work: Pass, joint: Array) -> None:
        """An item's true class has the chances `own`, or else it `follows` the shares."""
        votes, told, classes = self._posterior.votes, self._posterior.votes.told, self._posterior.votes.n_classes
        own, follows = np.zeros((classes, votes.n_items)), np.ones(votes.n_items)
        own[:, told], follows[told] = class_priors(votes, np.zeros(classes), told)[0].T, 0
        answers = np.bincount(votes.gold[told][~votes.has_prior[told]], minlength=classes)
        logits, shares = work.params["class_logit"], Parameter.of_shape(classes)
        forward = _softmax(logits.value, filled(answers, classes), *shares)
        work.program.once.add(forward, _from_softmax(logits.slope, *shares))

        level = work.params.get("misleading_level", Parameter.of_shape(1)).reshape(1)
        lure = work.params.get("lure", Parameter.of_shape(classes, classes))
        misleading, appearance = filled(self._posterior.story.misleading, 1), Parameter.of_shape(classes + 1, classes)
        work.program.once.add(
            _mislead(misleading, level.value, lure.value, shares.value, *appearance),
            _from_misled(misleading, level.slope, lure.slope, *shares, *appearance),
        )
        shared = joint, work.rows.pack(own), work.rows.pack(follows) + (1 - work.rows.live), appearance.value
        work.tape.add(_appear(*shared), _from_appearances(*shared, appearance.slope))


@Step
def _confuse(
    level: Vector,
    of_rater: Vector,
    of_class: Vector,
    of_both: Matrix,
    mix_up: Matrix,
    habit: Matrix,
    logs: Cube,
    counts: Cube,
    class_pulls: Matrix,
    rater_pulls: Matrix,
    kept: Cube,
) -> float:
    """`kept` gets the chance of a wrong vote, and the sum of the pulls of the wrong labels."""
    classes = len(of_class)
    for c in range(classes):
        for k in range(classes):
            class_pulls[c, k] = 0.0 if k == c else np.exp(mix_up[c, k])
    for r in range(len(of_rater)):
        for k in range(classes):
            rater_pulls[r, k] = np.exp(habit[r, k])
        for c in range(classes):
            log_odds, whole = level[0] + of_rater[r] + of_class[c] + of_both[r, c], 0.0
            for k in range(classes):
                whole += class_pulls[c, k] * rater_pulls[r, k]
            small = np.exp(-abs(log_odds))
            log_right = -max(log_odds, 0.0) - log(1 + small)
            shift = log_right + log_odds - log(whole)
            for k in range(classes):
                logs[c, r, k], counts[c, r, k] = log_right if k == c else shift + mix_up[c, k] + habit[r, k], 0.0
            kept[0, r, c], kept[1, r, c] = (1.0 if log_odds > 0 else small) / (1 + small), whole
    return 0.0


@Step
def _from_confusion(
    by_level: Vector,
    by_rater: Vector,
    by_class: Vector,
    by_both: Matrix,
    by_mix_up: Matrix,
    by_habit: Matrix,
    counts: Cube,
    class_pulls: Matrix,
    rater_pulls: Matrix,
    kept: Cube,
) -> float:
    classes = len(by_class)
    for r in range(len(by_rater)):
        for c in range(classes):
            right, wrong, counts[c, r, c] = counts[c, r, c], 0.0, 0.0
            for k in range(classes):
                wrong += counts[c, r, k]
            by_odds, each = wrong - (wrong + right) * kept[0, r, c], wrong / kept[1, r, c]
            by_level[0] += by_odds
            by_rater[r] += by_odds
            by_class[c] += by_odds
            by_both[r, c] += by_odds
            for k in range(classes):
                by_pull = counts[c, r, k] - each * class_pulls[c, k] * rater_pulls[r, k]
                by_mix_up[c, k] += by_pull
                by_habit[r, k] += by_pull
    return 0.0


@Step
def _softmax(logits: Vector, answers: Vector, shares: Vector, drawn: Vector) -> float:
    """`drawn` counts the draws of each class from the shares, and starts with the known answers."""
    whole = value = 0.0
    for c in range(len(logits)):
        shares[c], drawn[c] = np.exp(logits[c]), answers[c]
        whole += shares[c]
    for c in range(len(logits)):
        shares[c] /= whole
        value += answers[c] * np.log(shares[c])
    return value


@Step
def _from_softmax(by_logits: Vector, shares: Vector, drawn: Vector) -> float:
    whole = 0.0
    for c in range(len(shares)):
        whole += drawn[c]
    for c in range(len(shares)):
        by_logits[c] += drawn[c] - whole * shares[c]
    return 0.0


@Step
def _mislead(
    misleading: Vector, level: Vector, lure: Matrix, shares: Vector, appearance: Matrix, pairs: Matrix
) -> float:
    """P(apparent class) by true class, and in a last row for a class drawn from the shares. `pairs` will count them."""
    classes = len(shares)
    for a in range(classes):
        appearance[classes, a] = pairs[classes, a] = 0.0
    for t in range(classes):
        whole = 0.0
        for a in range(classes):
            stray = misleading[0] * shares[a]
            appearance[t, a] = 1 - misleading[0] + stray if a == t else stray * np.exp(level[0] + lure[t, a])
            whole += appearance[t, a]
        for a in range(classes):
            appearance[t, a], pairs[t, a] = appearance[t, a] / whole, 0.0
            appearance[classes, a] += shares[t] * appearance[t, a]
    return 0.0


@Step
def _from_misled(
    misleading: Vector,
    by_level: Vector,
    by_lure: Matrix,
    shares: Vector,
    drawn: Vector,
    appearance: Matrix,
    pairs: Matrix,
) -> float:
    classes = len(shares)
    for t in range(classes):
        whole = 0.0
        for a in range(classes):
            untold = pairs[classes, a] * shares[t] * appearance[t, a] / appearance[classes, a]
            drawn[t] += untold
            pairs[t, a] += untold
            whole += pairs[t, a]
        for a in range(classes):
            by_pull, stray = pairs[t, a] - whole * appearance[t, a], misleading[0] * shares[a]
            if a == t:
                drawn[a] += by_pull * stray / (1 - misleading[0] + stray)
            else:
                drawn[a] += by_pull
                by_level[0] += by_pull
                by_lure[t, a] += by_pull
    return 0.0


@Step
def _appear(block: RowBlock, joint: Matrix, own: Cube, follows: Matrix, appearance: Matrix) -> float:
    classes, known, untold = len(joint), own[block.number], follows[block.number]
    for a in range(classes):
        logs, usual = joint[a], log(appearance[classes, a])
        for i in range(block.rows):
            if untold[i] > 0:
                logs[i] += usual
            else:
                chance = 0.0
                for t in range(classes):
                    chance += known[t, i] * appearance[t, a]
                logs[i] += log(chance)
    return 0.0


@Step
def _from_appearances(
    block: RowBlock, weights: Matrix, own: Cube, follows: Matrix, appearance: Matrix, pairs: Matrix
) -> float:
    classes, known, untold = len(weights), own[block.number], follows[block.number]
    for a in range(classes):
        apparent, count = weights[a], 0.0
        for i in range(block.rows):
            if untold[i] > 0:
                count += apparent[i]
            else:
                chance = 0.0
                for t in range(classes):
                    chance += known[t, i] * appearance[t, a]
                for t in range(classes):
                    pairs[t, a] += apparent[i] * known[t, i] * appearance[t, a] / chance
        pairs[classes, a] += count
    return 0.0

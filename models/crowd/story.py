"""The model of votes on classes, with all that is discrete summed out, in NumPy. `pymc_form` is the definition.

An item's *state* is the class that it appears to be, and its place within that class. Given the state, the blocs and
the lone raters vote independently.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from inlier.models.aliases import Array, Params
from inlier.models.crowd import nominal, ordinal
from inlier.models.crowd.posterior import Effect, Effects, NormalPosterior
from inlier.models.crowd.votes import Votes

type Blocs = list[list[int]]

_OF_MISLEADING_ITEMS = {"misleading_level": Effect((), 1.5), "lure": Effect(("class", "given"), 1.0)}


class Workloads(NamedTuple):
    """What was seen of who votes on what. Its fields are a story's, but for `stuck`, which only moves priors."""

    selective: Sequence[int] = ()
    stuck: Mapping[int, int] = {}
    """The raters who give one label to any item, with that label."""
    mixes: Array | None = None


@dataclass(frozen=True)
class CrowdStory:
    """Which parts the model has, and their priors."""

    scale: str
    effects: Effects
    blocs: Blocs = field(default_factory=list)
    """The raters who copy each source."""
    selective: list[int] = field(default_factory=list)
    """The raters who keep some opinions to themselves, so that their silence is evidence."""
    mixes: Array | None = None
    """By rater and class, how much commoner the class is among their items. An item's raters are evidence of it."""
    misleading: float = 0.03
    """The share of items that look like a class drawn at random. Only known answers or a classifier can move it."""

    @classmethod
    def default(
        cls, votes: Votes, scale: str, blocs: Sequence[list[int]] = (), workloads: Workloads | None = None
    ) -> Self:
        selective, stuck, mixes = workloads or Workloads()
        effects = dict(ordinal.effects(votes) if scale == "ordinal" else nominal.EFFECTS)
        heard = votes.where(~np.isin(votes.rater, list(stuck))) if stuck else votes
        shares = (heard.tally / heard.counts[:, None].clip(min=1)).sum(axis=0) + 1
        effects["class_logit"] = Effect(("class",), 0.3, np.log(shares / shares.sum()))
        if len(votes.told):
            effects |= _OF_MISLEADING_ITEMS
        if blocs:
            by_rater = {name: effect for name, effect in effects.items() if "rater" in effect.dims}
            effects |= {f"bloc_{name}": one._replace(dims=("bloc", *one.dims[1:])) for name, one in by_rater.items()}
            copies = np.isin(np.arange(votes.n_raters), np.concatenate(blocs))
            for name, mean in (ordinal if scale == "ordinal" else nominal).OF_A_COPY.items():
                effects[name] = effects[name]._replace(mean=np.where(copies, mean, 0.0))
        if stuck:
            for name, (on_own, on_others) in nominal.OF_A_STUCK_RATER.items():
                means = np.zeros((votes.n_raters, votes.n_classes))
                means[list(stuck)] = np.where(np.eye(votes.n_classes)[list(stuck.values())], on_own, on_others)
                effects[name] = effects[name]._replace(mean=means)
        if selective:
            effects["speaking"] = Effect(("selective", "given"), 3.0, -2.0)
        return cls(scale, effects, list(blocs), list(selective), mixes)


class Grouped(NamedTuple):
    """`Votes.matrix`, split among the lone raters and the blocs."""

    is_lone: Array
    lone: sparse.csr_array
    of_blocs: list[sparse.csr_array]
    leanings: Array | None
    """By item and class, the log of its raters' average mix."""

    @classmethod
    def of(cls, votes: Votes, story: CrowdStory) -> Self:
        blocs, leanings = story.blocs, None
        if story.mixes is not None:  # A new rater's items are like any others.
            excess = np.pad(story.mixes - 1, ((0, votes.n_raters - len(story.mixes)), (0, 0)))
            leanings = np.log1p(
                votes.matrix @ excess.repeat(votes.n_classes, axis=0) / votes.counts[:, None].clip(min=1)
            )
        is_lone = ~np.isin(np.arange(votes.n_raters), [member for members in blocs for member in members])
        columns = np.arange(votes.matrix.shape[1]).reshape(votes.n_raters, -1)
        lone = votes.where(is_lone[votes.rater]) if blocs else votes
        return cls(is_lone, lone.matrix, [votes.matrix[:, columns[members].ravel()] for members in blocs], leanings)


class Behaviour:
    """The story's tables of chances, at one value of its parameters."""

    def __init__(self, story: CrowdStory, params: Params) -> None:
        # A bloc's source is one more rater, whom only its members hear.
        stacked = {
            name: np.concatenate([own, params[f"bloc_{name}"]]) if f"bloc_{name}" in params else own
            for name, own in params.items()
        }
        self.story, self.shares = story, softmax(params["class_logit"])
        self.raters: Any = (ordinal.OrdinalRaters if story.scale == "ordinal" else nominal.NominalRaters)(stacked)
        self.chances, self.sources = np.split(self.raters.chances, [len(params["habit"])])
        self.centre = len(self.raters.place_shares) // 2
        """A member rates the source's label as if it were an item at this place."""
        same = np.eye(len(self.shares))
        self.unlured = (1 - story.misleading) * same + story.misleading * self.shares
        pulls = self.unlured * np.exp((1 - same) * (params.get("misleading_level", 0) + params.get("lure", 0)))
        self.appearance = pulls / pulls.sum(axis=1, keepdims=True)
        """P(apparent class), by true class."""
        self.speaking = expit(params.get("speaking", np.zeros((0, len(same)))))
        self.silence = np.einsum("rk,rkpc->rpc", 1 - self.speaking, self.chances[story.selective])

    @cached_property
    def opinions(self) -> Array:
        """P(label) by rater, label, place and class, with each bloc's source summed out."""
        opinions = self.chances.copy()
        for source, members in zip(self.sources, self.story.blocs, strict=True):
            opinions[members] = np.tensordot(self.chances[members, :, self.centre], source, 1)
        return opinions

    def vote_logps(self, votes: Grouped) -> tuple[Array, list[Array]]:
        """log P(votes) by place, class and item; and for each bloc, P(its votes) by item and source's label, scaled."""
        logs, selective, silences = np.log(self.chances), self.story.selective, np.log(self.silence)
        if len(votes.is_lone) > len(logs):  # A new rater is the average one.
            logs = np.concatenate([logs, np.log(self.opinions.mean(axis=0, keepdims=True))])
        # Every item is charged for a selective rater's silence, and a vote takes that back.
        logs[selective] += np.log(self.speaking)[..., None, None] - silences[:, None]
        logps, fits = votes.lone @ logs.reshape(votes.lone.shape[1], -1), []
        for source, members, matrix in zip(self.sources, self.story.blocs, votes.of_blocs, strict=True):
            by_label = matrix @ logs[members, :, self.centre].reshape(matrix.shape[1], -1)
            by_label += silences[np.isin(selective, members), self.centre].sum(axis=0)
            largest = by_label.max(axis=1, keepdims=True)
            fits.append(np.exp(by_label - largest))
            logps += largest + np.log(fits[-1] @ source.reshape(len(source), -1))
        # Items come last, since NumPy is slow along a short last axis.
        logps = np.ascontiguousarray(logps.T).reshape(*logs.shape[2:], -1)
        if selective:
            logps += silences[votes.is_lone[selective]].sum(axis=0)[..., None]
        if votes.leanings is not None:
            logps += votes.leanings.T
        return logps, fits


def class_priors(votes: Votes, shares: Array, items: Array | slice = slice(None)) -> tuple[Array, Array]:
    """By item, P(true class) given what is known before the votes, and the probability of its known answer."""
    prior, gold = np.where(votes.has_prior[items, None], votes.item_prior[items], shares), votes.gold[items]
    of_answer, known = np.ones(len(gold)), np.flatnonzero(gold >= 0)
    of_answer[known] = prior[known, gold[known]]
    prior[known] = np.eye(votes.n_classes)[gold[known]]
    return prior, of_answer


@dataclass(frozen=True)
class CrowdPosterior(NormalPosterior):
    votes: Votes
    story: CrowdStory

    @property
    def effects(self) -> Effects:
        return self.story.effects

    @property
    def sizes(self) -> dict[str, int]:
        votes, story = self.votes, self.story
        sizes = {"item": votes.n_items, "rater": votes.n_raters, "class": votes.n_classes, "given": votes.n_classes}
        return sizes | {"bloc": len(story.blocs), "selective": len(story.selective)}

    @cached_property
    def information(self) -> Array:
        votes = self.votes
        by_rater = np.bincount(votes.rater, minlength=votes.n_raters)
        by_bloc = np.array([by_rater[members].max() for members in self.story.blocs])
        counts = {"rater": by_rater, "selective": by_rater[self.story.selective], "bloc": by_bloc}
        bearing: dict[str, Any] = {}
        for name, (dims, *_) in self.effects.items():
            own = counts[dims[0]].reshape(-1, *[1] * (len(dims) - 1)) if dims and dims[0] in counts else by_rater.sum()
            bearing[name] = own / votes.n_classes ** sum(dim not in counts for dim in dims)
        if self.story.scale == "ordinal":
            bearing |= {name: 10 * bearing[name] for name in ("bias", "noise_level", "noise_effect")}
        return 0.1 * self.point(bearing | dict.fromkeys(_OF_MISLEADING_ITEMS, len(votes.told) / votes.n_classes))

    @cached_property
    def _grouped(self) -> Grouped:
        """With one more item, on which nobody votes."""
        votes = self.votes
        return Grouped.of(replace(votes, item_prior=np.pad(votes.item_prior, ((0, 1), (0, 0)))), self.story)

    @cached_property
    def counted(self) -> Array:
        """An item of which nothing is known tells nothing."""
        return (self.votes.counts > 0) | (self.votes.gold >= 0) | self.votes.has_prior

    @cached_property
    def selected(self) -> Array:
        """Whether each item has selective raters' votes alone, and so would be missing had they all been silent."""
        votes = self.votes
        others = np.bincount(votes.item[~np.isin(votes.rater, self.story.selective)], minlength=votes.n_items)
        return (others == 0) & (votes.counts > 0)

    def e_step(self, behaviour: Behaviour) -> tuple[Array, Array, list[Array]]:
        """Each item's log-likelihood; P(state) by place, class and item; the blocs' fits. The last item is empty."""
        joint, fits = behaviour.vote_logps(self._grouped)
        largest, told = joint.max(axis=(0, 1)), self.votes.told
        prior, of_answer = class_priors(self.votes, behaviour.shares, told)
        usual = behaviour.shares @ behaviour.appearance
        joint -= largest
        np.exp(joint, out=joint)
        joint *= np.outer(behaviour.raters.place_shares, usual)[..., None]
        joint[..., told] *= (prior @ behaviour.appearance / usual).T
        total = joint.sum(axis=(0, 1))
        joint /= total
        total[told] *= of_answer
        return largest + np.log(total), joint, fits

    def _given_listed(self, logs: Array) -> tuple[Array, Array]:
        """Each item's log-likelihood given that it is in the table, and the slope of their sum by each of `logs`."""
        if not self.selected.any():
            return logs[:-1] * self.counted, np.append(self.counted, 0.0)
        heard = -np.expm1(logs[-1])
        unheard = self.selected.sum() * (1 - heard) / heard
        return logs[:-1] * self.counted - self.selected * np.log(heard), np.append(self.counted, unheard)

    def by_item(self, params: Params) -> Array:
        return self._given_listed(self.e_step(Behaviour(self.story, params))[0])[0]

    def log_likelihood(self, params: Params) -> tuple[float, Params]:
        behaviour = Behaviour(self.story, params)
        logs, states, fits = self.e_step(behaviour)
        by_item, weights = self._given_listed(logs)
        states *= weights
        counts, by_speaking = self._counts(behaviour, states, fits)
        gradient = behaviour.raters.gradient(counts, states.sum(axis=(1, 2)))
        for name in [name for name in gradient if f"bloc_{name}" in params]:
            gradient[name], gradient[f"bloc_{name}"] = np.split(gradient[name], [self.votes.n_raters])
        return by_item.sum(), gradient | {"speaking": by_speaking} | self._class_gradient(behaviour, states)

    def _counts(self, behaviour: Behaviour, states: Array, fits: list[Array]) -> tuple[Array, Array]:
        """The expected number of each rater's and source's opinions, spoken or not; and the slope by `speaking`."""
        votes, selective = self._grouped, self.story.selective
        by_state = np.ascontiguousarray(states.reshape(-1, states.shape[-1]).T)
        counts, of_sources = (votes.lone.T @ by_state).reshape(behaviour.chances.shape), []
        shown = votes.is_lone[selective, None, None] * states.sum(axis=-1)
        for source, members, matrix, fit in zip(behaviour.sources, self.story.blocs, votes.of_blocs, fits, strict=True):
            flat = source.reshape(len(source), -1)
            ratios = by_state / (fit @ flat)
            said = fit * (ratios @ flat.T)
            of_sources.append(source * (fit.T @ ratios).reshape(source.shape))
            counts[members, :, behaviour.centre] = (matrix.T @ said).reshape(len(members), len(source), -1)
            shown[np.isin(selective, members), behaviour.centre] = said.sum(axis=0)
        spoken, speaking = counts[selective], behaviour.speaking
        withheld = behaviour.chances[selective] * (1 - speaking)[..., None, None]
        withheld *= ((shown - spoken.sum(axis=1)) / behaviour.silence)[:, None]
        counts[selective] += withheld
        by_speaking = spoken.sum(axis=(2, 3)) * (1 - speaking) - withheld.sum(axis=(2, 3)) * speaking
        return (np.concatenate([counts, of_sources]) if fits else counts), by_speaking

    def _class_gradient(self, behaviour: Behaviour, states: Array) -> Params:
        votes, shares, appearance = self.votes, behaviour.shares, behaviour.appearance
        prior, told = class_priors(votes, shares, votes.told)[0], states[..., votes.told].sum(axis=0).T
        untold = states.sum(axis=(0, 2)) - told.sum(axis=0)
        # These are expected counts of items, by true class and apparent class.
        of_untold = appearance * np.outer(shares, untold / (shares @ appearance))
        pairs = of_untold + appearance * (prior.T @ (told / (prior @ appearance)))
        by_pull = pairs - pairs.sum(axis=1, keepdims=True) * appearance
        drawn = of_untold.sum(axis=1) + prior[~votes.has_prior[votes.told]].sum(axis=0)
        drawn += self.story.misleading * shares * (by_pull / behaviour.unlured).sum(axis=0)
        by_lure = by_pull * (1 - np.eye(len(shares)))
        return {"class_logit": drawn - drawn.sum() * shares, "misleading_level": by_lure.sum(), "lure": by_lure}

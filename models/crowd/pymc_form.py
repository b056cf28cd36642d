"""The crowd's model in PyMC: with a class for each item and a coin for each vote, or with those summed out."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from inlier.models.aliases import Tensor
from inlier.models.crowd.story import DIMS, CrowdPriors
from inlier.models.crowd.votes import Votes


def crowd_model(votes: Votes, priors: CrowdPriors, coords: dict[str, Any], *, explicit: bool) -> pm.Model:
    same, known = np.eye(votes.n_classes), np.flatnonzero(votes.gold >= 0)
    with pm.Model(model=None, coords=coords) as model:
        own = {
            name: pm.Normal(name, priors.means[name], priors.sds[name], dims=dims or None)
            for name, dims in DIMS.items()
        }
        by_rater = own["rater_effect"][:, None] + own["rater_class_effect"]
        error_rate = pt.sigmoid(own["error_level"] + own["class_effect"] + by_rater)
        pull = pt.exp(own["mix_up"] + own["habit"][:, None, :]) * (1 - same)
        wrong = pull / pull.sum(axis=-1, keepdims=True)

        shares = pt.special.softmax(own["class_logit"], axis=-1)
        prior = pt.where(votes.has_prior[:, None], np.nan_to_num(votes.item_prior), shares)
        of_answer = pt.zeros(votes.n_items)[known].set(pt.log(prior[known, votes.gold[known]]))
        prior = pt.where(votes.gold[:, None] >= 0, same[votes.gold], prior)

        def appearance(true_class_proba: Tensor) -> Tensor:
            return (1 - priors.misleading) * true_class_proba + priors.misleading * shares

        if not explicit:
            confusion = (1 - error_rate[..., None]) * same + error_rate[..., None] * wrong
            logps = pt.zeros(votes.item_prior.shape)[votes.item].inc(pt.log(confusion[votes.rater, :, votes.label]))
            pm.Potential("votes", of_answer + pt.logsumexp(pt.log(appearance(prior)) + logps, axis=1), dims="item")
            return model

        start = np.where(votes.gold >= 0, votes.gold, votes.tally.argmax(axis=1))
        true_class = pm.Categorical("true_class", prior, dims="item", initval=start)
        apparent = pm.Categorical(
            "apparent_class", appearance(pt.as_tensor(same)[true_class]), dims="item", initval=start
        )
        seen, disagrees = apparent[votes.item], (votes.label != start[votes.item]).astype(int)
        tails = pm.Bernoulli("vote_tails", error_rate[votes.rater, seen], dims="vote", initval=disagrees)
        chances = pt.where(tails[:, None], wrong[votes.rater, seen], pt.as_tensor(same)[seen])
        pm.Categorical("votes", chances, observed=votes.label, dims="vote")
        if len(known):
            pm.Potential("known_answers", of_answer.sum())
    return model

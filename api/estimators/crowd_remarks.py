"""What a crowd's verdict says of the table, and of the model that was chosen for it."""

from collections.abc import Iterator

import numpy as np

from inlier.inference.verdict import Remark
from inlier.models.crowd.scores import ScoreStory
from inlier.models.crowd.story import CrowdStory
from inlier.models.wording import argument
from inlier.tables.ballots import Ballots, as_numbers, loosely
from inlier.tables.schema import shown

UNJUDGED = (
    "No item has a second vote or a known answer, so the raters cannot be judged. Each label is its item's one vote, "
    "and its probability rests on an assumed error rate."
)
_SCALES = {"nominal": "classes with no order", "ordinal": "ordered ratings", "numeric": "numeric scores"}


def remarks_on(ballots: Ballots, story: CrowdStory | ScoreStory, *, inferred: bool) -> Iterator[Remark]:
    complete = int(ballots.complete.sum())
    if blank := len(ballots.index) - complete:
        yield Remark("data", f"Votes left out for a blank item, rater or label: {blank:,}.")
    if repeated := complete - len(ballots.counted):
        yield Remark("data", f"Votes replaced by the same rater's later one: {repeated:,}.")
    if not ballots.votes.can_judge_raters:
        yield Remark("unidentified", UNJUDGED)
    if inferred:
        yield from _on_scale(ballots, story.scale if isinstance(story, CrowdStory) else "numeric")
    if isinstance(story, CrowdStory):
        yield from _on_classes(ballots, story)


def _on_scale(ballots: Ballots, scale: str) -> Iterator[Remark]:
    """Words, and any two classes, are plainly nominal."""
    words = ballots.classes[np.isnan(as_numbers(ballots.classes))]
    if scale == "nominal" and len(ballots.classes) - len(words) < 3:
        return
    sentence = f"The votes are taken for {_SCALES[scale]} ({scale})"
    if scale == "ordinal" and len(words):
        sentence += f" in the order {', '.join(map(shown, ballots.classes.tolist()))}"
    if scale == "nominal" and len(words):
        yield Remark("model", f"{sentence}, since {shown(words[0])} is no number.", "For ratings, leave it blank.")
    else:
        yield Remark("model", f"{sentence}, from how the raters disagree.", f"{argument('scale')} overrides that.")


def _on_classes(ballots: Ballots, story: CrowdStory) -> Iterator[Remark]:
    if alike := list(ballots.classes[ballots.classes.map(loosely).duplicated(keep=False)]):
        yield Remark("data", f"These labels look alike, but count as different classes: {shown(alike)}.")
    if unvoted := list(ballots.classes[~ballots.votes.tally.any(axis=0)]):
        yield Remark("data", f"Nobody voted for these classes: {shown(unvoted)}.")
    if selective := ballots.raters[story.selective].tolist():
        yield Remark("model", f"These raters give only some labels, so their silence counts too: {shown(selective)}.")
    if story.mixes is not None:
        yield Remark("model", "Raters got different mixes of the classes, so who voted on an item counts too.")
    if story.blocs:
        blocs = "; ".join(shown(ballots.raters[members].tolist()) for members in story.blocs)
        advice = "" if len(ballots.votes.told) else "Only known answers can confirm that they err, and not the rest."
        yield Remark("model", f"These raters err together, and each bloc counts as about one rater: {blocs}.", advice)

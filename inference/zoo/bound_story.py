"""A story of the zoo together with the table that it is to explain."""

from dataclasses import dataclass
from typing import Any

from inlier.models.aliases import Array
from inlier.models.story import Story


@dataclass
class BoundStory:
    story: Story
    """What is fitted."""
    predictive: Story
    """What predicts and finds outliers. It differs from `story` only when training is by plain counts."""
    x: Any
    y: Array | None
    coords: dict[str, Any]

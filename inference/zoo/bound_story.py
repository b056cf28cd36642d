"""A story of the zoo together with the table that it is to explain."""

from dataclasses import dataclass
from typing import Any

from inlier.models.aliases import Array
from inlier.models.data import Data
from inlier.models.story import Story


@dataclass
class BoundStory:
    story: Story
    """What is fitted."""
    predictive: Story
    """What predicts and finds outliers. It differs from `story` only when training is by plain counts."""
    data: Data
    coords: dict[str, Any]

    @property
    def x(self) -> Any:
        return self.data.x

    @property
    def y(self) -> Array | None:
        return self.data.y

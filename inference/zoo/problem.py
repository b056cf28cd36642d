"""A story of the zoo together with the table that it is to explain."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from inlier.models.aliases import Array
from inlier.models.story import Story

if TYPE_CHECKING:
    import pymc as pm


@dataclass
class Problem:
    story: Story
    """What is fitted."""
    judge: Story
    """What predicts and blames. It differs from `story` only when training is by plain counts."""
    x: Any
    y: Array | None
    coords: dict[str, Any]
    _model: Any = field(default=None, repr=False)

    def build(self, explicit: bool) -> "pm.Model":
        from inlier.models.pymc_forms.assembly import assemble

        model = assemble(self.story, self.x, self.y, self.coords, explicit)
        model.inlier_origin = Origin(self, explicit, frozenset(model.named_vars))
        return model

    @property
    def model(self) -> "pm.Model":
        """The summed-out form, built once and on first use, since it needs PyMC."""
        if self._model is None:
            self._model = self.build(explicit=False)
        return self._model

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_model": None}


class Origin(NamedTuple):
    """Left on a built model, so that `inlier.fit` knows its story and whether the user has added to it."""

    problem: Problem
    explicit: bool
    names: frozenset[str]

"""The PyMC model of a story, which remembers that story. Importing this imports PyMC."""

from typing import Any, NamedTuple, Self

import pymc as pm

from inlier.inference.zoo.bound_story import BoundStory
from inlier.models.pymc_forms.assembly import assemble


class Origin(NamedTuple):
    bound: BoundStory
    explicit: bool
    names: frozenset[str]
    """The variables that it was built with."""


class ZooModel(pm.Model):
    """A `pm.Model` that `inlier.fit` can give the zoo's starts, engines and results.

    A copy is one too. What `pm.do` and its kin make of it is another model, and so a plain one.
    """

    origin: Origin
    rvs_to_initial_values: dict[Any, Any]

    @classmethod
    def of(cls, bound: BoundStory, explicit: bool) -> Self:
        model = cls(coords=bound.coords, model=None)  # With no parent, or it would join any model that is open.
        assemble(model, bound.story, bound.data, explicit)
        model.origin = Origin(bound, explicit, frozenset(model.named_vars))
        return model

    @property
    def is_as_built(self) -> bool:
        return self.origin.names == set(self.named_vars)

    def copy(self) -> Self:
        """As `pm.Model.copy`, which refuses a model that has initial values, as some of the zoo's do."""
        own = self.rvs_to_initial_values
        self.rvs_to_initial_values = dict.fromkeys(own)
        try:
            plain = super().copy()
        finally:
            self.rvs_to_initial_values = own
        clone = type(self)(model=None)
        clone.__dict__.update(vars(plain), origin=self.origin)
        for variable, value in own.items():
            clone.rvs_to_initial_values[clone[variable.name]] = value
        return clone

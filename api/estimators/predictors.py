"""What the two regressions share: they take their columns as given, and turn them into terms."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from inlier.estimators.options import given_kinds
from inlier.estimators.zoo import ZooEstimator
from inlier.models.aliases import Array
from inlier.tables.encoder import Encoder


@dataclass(kw_only=True, eq=False, repr=False)
class OnPredictors(ZooEstimator):
    kinds: Mapping[Any, str] | None = None

    def _encoder(self) -> Encoder:
        return replace(super()._encoder(), kinds=given_kinds(self.kinds), as_terms=True, by_class=False)

    def _of_terms(self, values: Array) -> Array:
        """From the kept terms, on the last axis, to those of `terms_`."""
        return self._schema.widen(values)[..., : len(self.terms_)]

    @property
    def terms_(self) -> Array:
        """The name of each entry of `coef_`."""
        named = zip(self._schema.columns, self._training.names, strict=True)
        return np.fromiter((name for term, name in named if term.kind != "gap"), object)

"""A design, a family and their priors. Its variables and dims have the names that Bambi gives."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

from inlier.models.aliases import Array
from inlier.models.judge.judge import Judgement
from inlier.models.regression.basis import Basis, standardised
from inlier.models.regression.design import INTERCEPT, FormulaDesign, Term, columns_of, ones
from inlier.models.regression.families import ResponseFamily
from inlier.models.regression.rows import UsableRows
from inlier.models.regression.syntax import term_name

ROWS = "__obs__"
_LEAST_WEIGHT = 1e-4


@dataclass(frozen=True)
class FormulaModel:
    """y ~ family(link⁻¹(offset + common columns · coefficients + each grouping's columns · its group's effects))."""

    name: str
    design: FormulaDesign
    likelihood: ResponseFamily
    rows: UsableRows
    classes: list[Any]
    priors: dict[str, Any]
    on_basis: list[str]
    """The names whose priors are on the standardised basis. The others' are on the coefficients as written."""
    has_group_coins: bool = False

    @property
    def centres_intercept(self) -> bool:
        """As in Bambi, a user's prior for the intercept is on the level at the predictors' means."""
        return self.design.has_intercept and INTERCEPT not in self.on_basis and bool(self.design.slopes)

    @property
    def redundant(self) -> list[str]:
        """The common columns that the others add up to."""
        terms = self._ordered_terms
        names = [term.name + (f"[{at}]" if term.labels else "") for term in terms for at in term.labels or [""]]
        return [name for name, is_redundant in zip(names, self.basis.redundant, strict=True) if is_redundant]

    @property
    def _by_class(self) -> tuple[str, ...]:
        return (f"{self.name}_reduced_dim",) if self.likelihood.name == "categorical" else ()

    @property
    def _ordered_terms(self) -> list[Term]:
        """The level, whether an intercept or thresholds hold it; then the terms on the basis; then the others."""
        has_level = self.design.has_intercept or self.likelihood.name == "cumulative"
        slopes = sorted(self.design.slopes, key=lambda term: term.name not in self.on_basis)
        return [Term(INTERCEPT, None, ones), *slopes] if has_level else slopes

    @cached_property
    def basis(self) -> Basis:
        terms, table = self._ordered_terms, self.rows.predictors
        count = sum(term.width for term in terms if term.name in (INTERCEPT, *self.on_basis))
        return standardised(columns_of(terms, table), table, count)

    @cached_property
    def coords_and_dims(self) -> tuple[dict[str, Any], dict[str, tuple[str, ...]]]:
        """The labels along each dim, and the dims of the terms' variables."""
        design, dims = self.design, dict[str, tuple[str, ...]]()
        coords: dict[str, Any] = {dim: [str(one) for one in self.classes[1:]] for dim in self._by_class}
        for term in (*design.common, *chain(*design.auxiliary.values())):
            own = {f"{term_name(term.name)}_dim": term.labels} if term.labels else {}
            coords, dims[term_name(term.name)] = coords | own, (*own, *self._by_class)
        for grouping in design.groupings:
            by_group = f"{term_name(grouping.name)}__factor_dim"
            coords[by_group], dims[f"{term_name(grouping.name)}_outlier_proba"] = grouping.groups, (by_group,)
            for term in grouping.terms:
                name, own = term_name(term.name), {}
                if term.labels:
                    dim = f"{name.rpartition('|')[0]}__expr_dim"
                    is_taken = coords.get(dim, term.labels) != term.labels  # By the same factor, coded otherwise.
                    own = {f"{name}__expr_dim" if is_taken else dim: term.labels}
                coords, dims[f"{name}_sigma"] = coords | own, (*own, *self._by_class)
                dims[name] = dims[f"{name}_offset"] = (by_group, *own, *self._by_class)
        return coords, dims


def judged_data(judgement: Judgement) -> dict[str, Array]:
    """What the model holds of a judgement. Where nothing is repaired, it has no weights for repairs."""
    has_repairs = judgement.repaired_weight.max() > _LEAST_WEIGHT
    parts = ("kept", "repaired", "repaired_weight") if has_repairs else ("kept", "repaired")
    return {part: getattr(judgement, part) for part in parts}

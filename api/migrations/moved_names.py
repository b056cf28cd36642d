"""The internal names that the pickles of earlier releases embed. They unpickle whether or not they still exist."""

import sys
from functools import partial
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Self

_CLASSES = {
    "auditing.evidence": "Cause ColumnFinding DuplicateEvidence Earlier Evidence LabelEvidence",
    "auditing.result": "Evidence LabelEvidence",
    "estimators.formula_fit": "FormulaFit",
    "estimators.training": "Training",
    "inference.auditing": "",
    "inference.auditing.records": "Rule",
    "inference.checks.outcome": "Outcome",
    "inference.crowd.answers": "VoteDiscount",
    "inference.problem": "Problem",
    "models.cell_processes": "CellCoins OneInlierCell",
    "models.column_summary": "ColumnSummary",
    "models.correlated_cells": "CorrelatedCellCoins",
    "models.crowd.story": "CrowdPriors",
    "models.crowd.votes": "Votes",
    "models.families.base": "Box",
    "models.families.bernoulli": "BinaryColumns",
    "models.families.categorical": "CategoricalColumn Tokens",
    "models.families.class_weights": "ClassWeights",
    "models.families.linear": "Response",
    "models.families.logistic": "Logistic",
    "models.families.multivariate_normal": "MultivariateNormal",
    "models.families.normal": "NormalColumns",
    "models.families.poisson": "CountColumns",
    "models.label_processes": "Confusion UniformLabels",
    "models.priors": "Beta Dirichlet Gamma Normal Wishart",
    "models.processes": "Coin Index",
    "models.story": "Story",
    "persistence.crowd_record": "CrowdRecord",
    "saving": "",
    "schema": "Column Schema",
    "tables.ballots": "Ballots",
}
"""By the module that had them."""
_PUBLIC_FUNCTIONS = {"inlier.saving.load": "inlier.loading"}


class _StoredFields(tuple[Any, ...]):
    """Stands for a class that is gone: a named tuple's fields are its items, and any other's are its attributes."""

    def __new__(cls, *fields: Any) -> Self:
        return super().__new__(cls, fields)


def _former(module: str, name: str) -> Any:
    if home := _PUBLIC_FUNCTIONS.get(f"{module}.{name}"):
        return getattr(import_module(home), name)
    if name in _CLASSES[module.removeprefix("inlier.")].split():
        return type(name, (_StoredFields,), {})
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class _LoaderWithFormerNames:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if self._loader:
            self._loader.exec_module(module)
        vars(module)["__getattr__"] = partial(_former, module.__name__)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_loader"), name)


class _FormerModules(MetaPathFinder):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith("inlier.") or name.removeprefix("inlier.") not in _CLASSES:
            return None
        others = (finder for finder in sys.meta_path if type(finder).__module__ != __name__)
        found = filter(None, (finder.find_spec(name, path, target) for finder in others))
        spec: Any = next(found, ModuleSpec(name, None, is_package=True))
        spec.loader = _LoaderWithFormerNames(spec.loader)
        return spec


def install() -> None:
    sys.meta_path.insert(0, _FormerModules())

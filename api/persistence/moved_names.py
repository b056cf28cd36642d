"""Where the internal names are now that the pickles of earlier releases embed."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "inlier.estimators.training": ["inlier.tables.training.Training"],
    "inlier.inference.auditing": [],
    "inlier.inference.auditing.records": ["inlier.auditing.core.records.Rule"],
    "inlier.inference.problem": ["Problem"],
    "inlier.models.cell_processes": ["CellCoins", "OneInlierCell"],
    "inlier.models.column_summary": ["inlier.models.priors.column_summary.ColumnSummary"],
    "inlier.models.correlated_cells": ["CorrelatedCellCoins"],
    "inlier.models.label_processes": ["Confusion", "UniformLabels"],
    "inlier.saving": ["inlier.loading.load"],
    "inlier.schema": ["inlier.tables.schema.Column", "inlier.tables.schema.Schema"],
}
"""By former module. A bare name has no successor, and unpickles as a holder of its attributes."""


class _MovedModules(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        for place in MOVED[module.__name__]:
            home, _, name = place.rpartition(".")
            setattr(module, name, getattr(import_module(home), name) if home else type(name, (), {}))


def install() -> None:
    """Last among the finders, so that it is asked only for modules that do not exist."""
    sys.meta_path.append(_MovedModules())

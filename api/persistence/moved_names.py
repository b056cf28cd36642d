"""Where the names are now that the pickles of release 0.1.0 embed. Later pickles embed only public classes."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "inlier.estimators.training": "inlier.tables.training",
    "inlier.inference.problem": "inlier.inference.zoo.problem",
    "inlier.models.cell_processes": "inlier.models.processes.cell_coins",
    "inlier.models.column_summary": "inlier.models.priors.column_summary",
    "inlier.models.correlated_cells": "inlier.models.processes.correlated_cells",
    "inlier.models.label_processes": "inlier.models.processes.uniform_labels",
    "inlier.saving": "inlier.persistence.netcdf",
    "inlier.schema": "inlier.tables.schema",
}


class _MovedModules(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        home = vars(import_module(MOVED[module.__name__]))
        vars(module).update({name: value for name, value in home.items() if not name.startswith("__")})


def install() -> None:
    """Last among the finders, so that it is asked only for modules that do not exist."""
    sys.meta_path.append(_MovedModules())

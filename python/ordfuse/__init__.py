"""Merge the levels of ordered predictors by exact quantile regression."""

from __future__ import annotations

from importlib import import_module
from threading import RLock
from typing import TYPE_CHECKING, Any

from ordfuse.errors import OrdfuseError
from ordfuse.migrations import modules

# Each module with public names, imported on first use. A module must not share its name with a
# function that it exports: importing it would put the module in that place.
_MODULES = {
    "api.calls": "compare cox fuse glm ols rq",
    "api.comparison": "Comparison",
    "api.foreign": "FusedModel fuse_model",
    "api.fusion": "FusedFit FusedQuantiles PenalizedFit",
    "api.loading": "load",
    "api.regression": "Diagnostics Quantiles Regression",
    "api.subgroups": "Subgroups",
    "api.tables": "Table table",
    "api.validation": "Validation",
    "crosschecking": "Crosscheck crosscheck",
    "datasets": "datasets",
    "describe": "TableOne table_one",
    "files.reading": "read",
    "sklearn": "sklearn",
    "views.diagnostics": "Finding",
}
_EXPORTS = {name: f"ordfuse.{x}" for x, names in _MODULES.items() for name in names.split()}

# Two threads that enter one package by different modules can each see it half imported.
_IMPORTING = RLock()

__all__ = ["OrdfuseError", *_EXPORTS]
__all__.remove("sklearn")  # `import *` must work without scikit-learn

if TYPE_CHECKING:
    from ordfuse import datasets as datasets
    from ordfuse.api.calls import compare as compare
    from ordfuse.api.calls import cox as cox
    from ordfuse.api.calls import fuse as fuse
    from ordfuse.api.calls import glm as glm
    from ordfuse.api.calls import ols as ols
    from ordfuse.api.calls import rq as rq
    from ordfuse.api.comparison import Comparison as Comparison
    from ordfuse.api.foreign import FusedModel as FusedModel
    from ordfuse.api.foreign import fuse_model as fuse_model
    from ordfuse.api.fusion import FusedFit as FusedFit
    from ordfuse.api.fusion import FusedQuantiles as FusedQuantiles
    from ordfuse.api.fusion import PenalizedFit as PenalizedFit
    from ordfuse.api.loading import load as load
    from ordfuse.api.regression import Diagnostics as Diagnostics
    from ordfuse.api.regression import Quantiles as Quantiles
    from ordfuse.api.regression import Regression as Regression
    from ordfuse.api.subgroups import Subgroups as Subgroups
    from ordfuse.api.tables import Table as Table
    from ordfuse.api.tables import table as table
    from ordfuse.api.validation import Validation as Validation
    from ordfuse.crosschecking import Crosscheck as Crosscheck
    from ordfuse.crosschecking import crosscheck as crosscheck
    from ordfuse.describe import TableOne as TableOne
    from ordfuse.describe import table_one as table_one
    from ordfuse.files.reading import read as read
    from ordfuse.views.diagnostics import Finding as Finding

modules.install(import_module(__name__))


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("ordfuse")
    if name not in _EXPORTS:
        raise AttributeError(f"module 'ordfuse' has no attribute {name!r}")
    with _IMPORTING:
        module = import_module(_EXPORTS[name])
    is_module = module.__name__ == f"ordfuse.{name}"
    globals()[name] = module if is_module else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)

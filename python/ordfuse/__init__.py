"""Merge the levels of ordered predictors by exact quantile regression."""

from __future__ import annotations

from importlib import import_module
from threading import RLock
from typing import TYPE_CHECKING, Any

from ordfuse.errors import OrdfuseError

# Each public name and the module that holds it, imported on first use. A module must not share
# its name with a function that it exports: importing it would put the module in that place.
_EXPORTS = {
    "compare": "ordfuse.comparison",
    "crosscheck": "ordfuse.crosschecking",
    "datasets": "ordfuse.datasets",
    "read": "ordfuse.files.reading",
    "table_one": "ordfuse.describe",
    "rq": "ordfuse.regression.quantile",
    "ols": "ordfuse.regression.least_squares",
    "fuse": "ordfuse.fusion",
    "load": "ordfuse.saving",
    "sklearn": "ordfuse.sklearn",
}

# Two threads that enter one package by different modules can each see it half imported.
_IMPORTING = RLock()

__all__ = ["OrdfuseError", *_EXPORTS]
__all__.remove("sklearn")  # `import *` must work without scikit-learn

if TYPE_CHECKING:
    from ordfuse import datasets as datasets
    from ordfuse.comparison import compare as compare
    from ordfuse.crosschecking import crosscheck as crosscheck
    from ordfuse.describe import table_one as table_one
    from ordfuse.files.reading import read as read
    from ordfuse.fusion import fuse as fuse
    from ordfuse.regression.least_squares import ols as ols
    from ordfuse.regression.quantile import rq as rq
    from ordfuse.saving import load as load


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("ordfuse")
    if name not in _EXPORTS:
        raise AttributeError(f"module 'ordfuse' has no attribute {name!r}")
    with _IMPORTING:
        module = import_module(_EXPORTS[name])
    value = globals()[name] = (
        module if module.__name__ == f"ordfuse.{name}" else getattr(module, name)
    )
    return value


def __dir__() -> list[str]:
    return sorted(__all__)

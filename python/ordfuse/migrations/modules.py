"""Lets `pickle` find the modules that pickles of format 1 name, and that are gone or moved."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_GONE = ("ordfuse.regression", "ordfuse.fusion", "ordfuse.comparison")
_MOVED = {
    "ordfuse.model.columns": "ordfuse.model.data.columns",
    "ordfuse.model.expression": "ordfuse.model.formula.expression",
    "ordfuse.model.variables": "ordfuse.model.levels.variables",
}


class _Finder:
    """Makes an empty module, with the classes of its successor or else with stand-ins."""

    def __init__(self, public: ModuleType) -> None:
        self.public = public

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        is_gone = ".".join(name.split(".")[:2]) in _GONE or name in _MOVED
        return ModuleSpec(name, self, is_package=True) if is_gone else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        from ordfuse.migrations import pickles  # slow to import, and seldom needed

        if module.__name__ in _MOVED:
            successor = vars(import_module(_MOVED[module.__name__]))
            vars(module).update({name: x for name, x in successor.items() if isinstance(x, type)})
        else:
            vars(module).update(pickles.classes(self.public))


def install(public: ModuleType) -> None:
    """`public` has the result classes into which old ones turn."""
    sys.meta_path.append(_Finder(public))

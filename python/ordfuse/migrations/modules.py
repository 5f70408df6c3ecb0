"""Lets `pickle` find the modules that pickles of format 1 name, and that are gone."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

_GONE = ("ordfuse.regression", "ordfuse.fusion", "ordfuse.comparison")


class _Finder:
    """Each such module is empty, and gets its classes from `pickles`."""

    def __init__(self, public: ModuleType) -> None:
        self.public = public

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        is_gone = ".".join(name.split(".")[:2]) in _GONE
        return ModuleSpec(name, self, is_package=True) if is_gone else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        from ordfuse.migrations import pickles  # slow to import, and seldom needed

        vars(module).update(pickles.classes(self.public))


def install(public: ModuleType) -> None:
    """`public` has the result classes into which old ones turn."""
    sys.meta_path.append(_Finder(public))

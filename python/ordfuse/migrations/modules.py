"""Lets `pickle` find the modules that pickles of format 1 name, and that are gone."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_GONE = ("ordfuse.regression", "ordfuse.fusion", "ordfuse.comparison")


class _Finder:
    """Each such module is empty, and gets its classes from `pickles`."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        is_gone = ".".join(name.split(".")[:2]) in _GONE
        return ModuleSpec(name, self, is_package=True) if is_gone else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(import_module("ordfuse.migrations.pickles").CLASSES)


def install() -> None:
    sys.meta_path.append(_Finder())

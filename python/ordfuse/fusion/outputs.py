"""What every result of `fuse` can be turned into. Each module loads on first use."""

from __future__ import annotations

import os
from importlib import import_module
from typing import Any

from ordfuse.presentation import Summarized


class Outputs(Summarized):
    def plot(self, *kind: str, **options: Any) -> Any:
        """A matplotlib figure; see `ordfuse.plots.plot` for the kinds."""
        return import_module("ordfuse.plots").plot(self, *kind, **options)

    def report(self, path: str | os.PathLike[str], **options: Any) -> Any:
        """Write one self-contained HTML file."""
        return import_module("ordfuse.report").write(self, path, **options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, without any row of the data, for `ordfuse.load`."""
        from ordfuse.saving import save

        save(self, path)

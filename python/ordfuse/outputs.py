"""What a result can be turned into. Each module loads on first use."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ordfuse.presentation import Summarized

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Outputs(Summarized):
    """A result that can be plotted and reported."""

    def plot(self, kind: str | None = None, **options: Any) -> Figure:
        """A matplotlib figure; see `ordfuse.plots.plot` for the kinds and their options."""
        from ordfuse.plots import plot

        return plot(self, kind, **options)

    def report(self, path: str | os.PathLike[str], **options: Any) -> Path:
        """Write one self-contained HTML file; see `ordfuse.report.write` for the options."""
        from ordfuse.report import write

        return write(self, path, **options)


class ModelOutputs(Outputs):
    """A fitted model, which can also be saved."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, without any row of the data, as JSON that `ordfuse.load` reads."""
        from ordfuse.saving import save

        save(self, path)

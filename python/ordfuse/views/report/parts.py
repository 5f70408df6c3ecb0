"""What a report's sections are made of."""

from __future__ import annotations

import base64
import io
import threading
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

import matplotlib

from ordfuse.errors import OrdfuseError
from ordfuse.presentation import Document, printable
from ordfuse.results.regression import RegressionRecord
from ordfuse.views import diagnostics, plots

# The reader's browser sets the text, in any script. A fixed salt makes the file repeatable.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "ordfuse", "svg.image_inline": True}
_DRAWING = threading.Lock()  # matplotlib's settings are global


@dataclass(frozen=True)
class Picture:
    """Shown as an image, in which a browser runs nothing."""

    address: str
    description: str
    caption: str


Part: TypeAlias = Document | Picture | str  # text is shown as code


def picture(offered: plots.Plots, kind: str, caption: str, **options: Any) -> Part:
    """The plot, or the reason why this result has none."""
    content = io.BytesIO()
    with _DRAWING, matplotlib.rc_context(_SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        try:
            figure = plots.draw(offered, kind, **options)
        except OrdfuseError as error:
            return Document().paragraph(f"There is no {kind} plot: {error}")
        figure.savefig(content, format="svg", dpi=150, metadata={"Date": None})
    address = "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()
    return Picture(address, f"The {kind} plot", printable(caption))


def findings(fits: Sequence[RegressionRecord]) -> list[diagnostics.Finding]:
    """Without the labels of rows: a report is sent on, and an index may name people."""
    found = []
    with suppress(OrdfuseError):  # the section on diagnostics gives the reason
        for fit in fits:
            found += diagnostics.findings(fit, with_rows=False)
    return list(dict.fromkeys(found))

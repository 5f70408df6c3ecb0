"""A result as one HTML file that needs nothing else: no script, no font, no network."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ordfuse.checks import whole_number
from ordfuse.files.atomic import write_atomically
from ordfuse.presentation import printable
from ordfuse.report import answer, sections

if TYPE_CHECKING:
    from ordfuse.outputs import Outputs

__all__ = ["write"]


def write(
    result: Outputs,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    draws: int | None = None,
) -> Path:
    """Write the report of a result of `fuse`, `rq`, `ols` or `compare`, and return its path.

    Args:
        title: By default, what was fitted.
        draws: Bootstrap draws for the stability of the boundaries, or 0 for none. By default 200
            where they take a few seconds at most, and none otherwise.
    """
    shown: Any = result
    draws = None if draws is None else whole_number("draws", draws)
    templates = Environment(
        loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined
    )
    page = templates.get_template("page.html").render(
        title=printable(answer.title(shown) if title is None else str(title)),
        formula=printable(shown.spec.formula),
        answer=answer.in_words(shown),
        sections=sections.of(shown, draws),
    )
    return write_atomically(path, page)

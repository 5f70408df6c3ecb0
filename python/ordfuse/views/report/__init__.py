"""A result as one HTML file that needs nothing else: no script, no font, no network."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from ordfuse.files.writing.atomic import write_atomically
from ordfuse.presentation import printable
from ordfuse.presentation.endings import check_ending
from ordfuse.views.report.contents import Contents, of_comparison, of_fused, of_regressions

__all__ = ["Contents", "of_comparison", "of_fused", "of_regressions", "write"]


def write(contents: Contents, path: str | os.PathLike[str], title: str | None) -> Path:
    check_ending("report", path)
    templates = Environment(
        loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined
    )
    with ThreadPoolExecutor(1) as pool:  # the draws stay in this thread, which Ctrl-C reaches
        made = pool.submit(lambda: {name: list(x) for name, x in contents.sections.items()})
        resampled = list(contents.resampled)
    sections = made.result()
    sections.get("Plots", []).extend(resampled)
    page = templates.get_template("page.html").render(
        title=printable(contents.title if title is None else str(title)),
        formula=printable(contents.formula),
        answer=contents.answer,
        sections={name: parts for name, parts in sections.items() if parts},
    )
    return write_atomically(path, page)

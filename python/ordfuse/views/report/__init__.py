"""A result as one HTML file that needs nothing else: no script, no font, no network."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from ordfuse.files.writing.atomic import write_atomically
from ordfuse.presentation import Document, printable
from ordfuse.presentation.endings import check_ending
from ordfuse.results.comparison import ComparisonRecord
from ordfuse.results.fitted import Fitted
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.regression import RegressionRecord
from ordfuse.views import comparison, fusion_text, regression_text
from ordfuse.views.report import answer, recipe, sections
from ordfuse.views.report.sections import Part, picture


@dataclass(frozen=True)
class Contents:
    """What a report holds. What needs the rows is absent for a saved model."""

    title: str
    formula: str
    answer: Document
    sections: Mapping[str, Iterable[Part]]
    resampled: Iterable[Part] = ()  # the last of the plots, which keep the engine busy


def of_fused(fits: Sequence[FusedRecord], as_list: bool, draws: int | None) -> Contents:
    """`as_list` says that the quantiles were given as a list, even of one."""
    first = fits[0]
    return Contents(
        f"Which levels differ in {_subject(fits)}?",
        first.spec.formula,
        answer.of_fused(fits),
        {
            "Groups": [fusion_text.body(fits, as_list)],
            "Plots": sections.plots_of(fits, as_list),
            "Level by level": chain(sections.levels(fits), sections.other_terms(fits)),
            "Tests": sections.tests(fits),
            "Table one": sections.rows_used(first),
            "Diagnostics": sections.checks([fit.refit for fit in fits]),
            "Methods": sections.for_a_paper(fits),
            "Settings": recipe.repeating("fuse", first, _taus(fits, as_list)),
        },
        sections.resampled(fits, draws),
    )


def of_regressions(fits: Sequence[RegressionRecord], as_list: bool) -> Contents:
    first = fits[0]
    return Contents(
        f"Regression for {_subject(fits)}",
        first.spec.formula,
        answer.of_regressions(fits),
        {
            "Coefficients": [regression_text.body(fits, as_list, whole=True)],
            "Plots": sections.plots_of(fits, as_list),
            "Tests": sections.tests(fits),
            "Table one": sections.rows_used(first),
            "Diagnostics": sections.checks([regression_text.nearest_the_median(fits)]),
            "Settings": recipe.repeating(first.origin, first, _taus(fits, as_list)),
        },
    )


def of_comparison(result: ComparisonRecord) -> Contents:
    in_words = Document().bullets(comparison.headline(result))
    if share := result.settings.contaminate:
        in_words.paragraph(f"For this test, {100 * share:g}% of training rows were made outliers.")
    taus = result.taus if len(result.taus) > 1 else None
    caption = "Both models of a pair are scored on the same test rows."
    return Contents(
        f"Does merging levels predict {result.spec.response} better?",
        result.spec.formula,
        in_words,
        {
            "Scores": [
                comparison.body(result),
                picture(result, "differences", caption),
                Document().heading("Notes").bullets(comparison.notes(result)),
            ],
            "Table one": sections.rows_used(result),
            "Settings": recipe.repeating("compare", result, taus),
        },
    )


def _subject(fits: Sequence[Fitted]) -> str:
    return fits[0].subject if len(fits) == 1 else f"quantiles of {fits[0].spec.response}"


def _taus(fits: Sequence[Fitted], as_list: bool) -> list[float] | None:
    return [fit.settings.tau for fit in fits] if as_list else None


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

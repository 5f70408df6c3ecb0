"""A result as one HTML file that needs nothing else: no script, no font, no network.

A saved model has no rows, so its report lacks table one and the plots that need them. A predictive
fit has no tests, nor diagnostics, since the checks know of no prior.
"""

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
from ordfuse.results.fusion import FusedRecord, ModelRecord
from ordfuse.results.regression import RegressionRecord
from ordfuse.results.validation import ValidationRecord
from ordfuse.views import comparison, fusion_text, regression_text, validation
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


def of_models(fits: Sequence[ModelRecord], as_list: bool, draws: int | None) -> Contents:
    """`as_list` says that the quantiles were given as a list, even of one."""
    first, taus = fits[0], [fit.settings.tau for fit in fits] if as_list else None
    subject = first.subject if len(fits) == 1 else f"quantiles of {first.spec.response}"
    fused = [fit for fit in fits if isinstance(fit, FusedRecord)]
    plain = [fit for fit in fits if isinstance(fit, RegressionRecord)]
    # The checks are of a fit without a prior.
    checked = [fit.refit for fit in fused if not fit.is_shrunken]
    checked += [regression_text.nearest_the_median(plain)] if plain else []
    title = f"Which levels differ in {subject}?" if fused else f"Regression for {subject}"
    return Contents(
        f"A model to predict {subject}" if fused and fused[0].is_shrunken else title,
        first.spec.formula,
        answer.of_fused(fused) if fused else answer.of_regressions(plain),
        {
            "Groups": [fusion_text.body(fused, as_list)] if fused else [],
            "Coefficients": [regression_text.body(plain, as_list, whole=True)] if plain else [],
            "Plots": sections.plots_of(fits, as_list),
            "Level by level": chain(sections.levels(fused), sections.other_terms(fused)),
            "Tests": sections.tests(fits),
            "Table one": sections.rows_used(first),
            "Diagnostics": sections.checks(checked) if checked else [],
            "Methods": sections.for_a_paper(fused) if fused else [],
            "Settings": recipe.repeating(plain[0].origin if plain else "fuse", first, taus),
        },
        sections.resampled(fused, draws),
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


def of_validation(result: ValidationRecord) -> Contents:
    chance = "If the predictions are right, 95% of the points lie in their grey bars."
    by_level = [picture(result, "levels", chance), validation.by_level(result)]
    return Contents(
        f"Validation of {result.subject}",
        result.spec.formula,
        validation.figures(result).extend(validation.misfits(result)),
        {
            "Lift and calibration": [
                picture(result, "lift", f"The rows in bins, by their prediction. {chance}"),
                validation.table(result, result.lift),
            ],
            "Level by level": by_level if len(result.by_level) else [],
            "How to read this": [Document().bullets(validation.glossary(result))],
        },
    )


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

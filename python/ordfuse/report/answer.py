"""How a report opens: its title, and the answer in words."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd

from ordfuse.comparison import Comparison
from ordfuse.fusion import FusedFit, caveats
from ordfuse.fusion.summary import target
from ordfuse.model.terms import Term
from ordfuse.plots.effects import has_levels, term_effects
from ordfuse.presentation import Document, formats
from ordfuse.regression import Regression
from ordfuse.report.parts import each_fit, findings

_MOST_SENTENCES = 10


def title(result: Any) -> str:
    response = result.spec.response
    if isinstance(result, Comparison):
        return f"Does merging levels predict {response} better?"
    fits = each_fit(result)
    subject = target(fits[0]) if len(fits) == 1 else f"quantiles of {response}"
    if isinstance(fits[0], FusedFit):
        return f"Which levels differ in {subject}?"
    return f"Regression for {subject}"


def in_words(result: Any) -> Document:
    if isinstance(result, Comparison):
        document = Document().bullets(result.headline())
        if share := result.plan.contaminate:
            document.paragraph(
                f"For this test, {100 * share:g}% of training rows were made outliers."
            )
        return document
    fits = each_fit(result)
    sentences = _choices(result, fits) if isinstance(fits[0], FusedFit) else _effects(fits)
    return Document().bullets(sentences).paragraph(" ".join(_cautions(result, fits)))


def _choices(result: Any, fits: list[FusedFit]) -> Iterator[str]:
    yield from result.headline()
    for fit in fits:
        pairs = zip(fit.merged_spec.terms, fit.settings.roles(fit.spec), strict=True)
        if kept := [term.name for term, role in pairs if role == "optional" and term.width]:
            yield f"Kept for their effect on {target(fit)}: {', '.join(kept)}."


def _cautions(result: Any, fits: list[Any]) -> Iterator[str]:
    if isinstance(fits[0], FusedFit):
        if any(fit.choice.point_mass for fit in fits):
            yield f"One value of {result.spec.response} holds the quantile, and hides any effect."
        if any(caveats.undecided_merges(fit) for fit in fits):
            yield "Some levels were merged with too few rows to tell whether they differ."
    if kinds := dict.fromkeys(finding.kind for finding in findings(result)):
        yield f"The checks raised doubts ({', '.join(kinds)}): see Diagnostics."
    yield "Each effect holds the other predictors fixed, and shows association, not cause."


def _effects(fits: list[Regression]) -> Iterator[str]:
    """A sentence per term; of several quantiles, for the lowest, a middle one and the highest."""
    fits = [fits[at] for at in sorted({0, len(fits) // 2, len(fits) - 1})]
    spec, tables = fits[0].spec, [term_effects(fit, 0.95) for fit in fits]
    terms = [term for term in spec.terms if term.name in tables[0]]
    if not terms and spec.columns == 1:
        for fit in fits:
            yield f"The estimate of {target(fit)} is {formats.number(fit.coef.iloc[0])}."
    uses = Counter(name for term in terms for name in _sources(term))
    plain = [
        term
        for term in terms
        if (term.kind == "numeric" or has_levels(term, spec))
        and all(uses[name] == 1 for name in _sources(term))
        and spec.event is None
    ]
    for term in plain[:_MOST_SENTENCES]:
        rows = [table[term.name] for table in tables]
        contrast, place, chosen = _contrast(term, rows[len(rows) // 2])
        shifts = [
            f"{target(fit)} {_shift(each.iloc[place], with_interval=not chosen)}"
            for fit, each in zip(fits, rows, strict=True)
        ]
        yield f"{term.name}: {contrast}, {'; '.join(shifts)}."
    if others := [term.name for term in terms if term not in plain[:_MOST_SENTENCES]]:
        yield f"See the coefficients for {', '.join(others[:_MOST_SENTENCES])}" + (
            " and others." if len(others) > _MOST_SENTENCES else "."
        )


def _sources(term: Term) -> set[str]:
    return {name for variable in term.variables for name in variable.expression.columns}


def _contrast(term: Term, rows: pd.DataFrame) -> tuple[str, int, bool]:
    """The comparison in words, its row, and whether the data chose it."""
    if term.kind == "numeric":
        return "for each unit more", 0, False
    labels = list(rows["label"])
    if term.kind == "ordinal" or len(labels) == 2:
        return f"for {labels[-1]} against {labels[0]}", len(labels) - 1, False
    farthest = 1 + int(rows["estimate"].iloc[1:].abs().fillna(0).argmax())
    return f"for {labels[farthest]}, the level farthest from {labels[0]}", farthest, True


def _shift(row: pd.Series[Any], with_interval: bool) -> str:
    estimate, low, high = row["estimate"], row["conf_low"], row["conf_high"]
    if math.isnan(estimate):
        return "has no estimate"
    change = f"differs by {'+' if estimate > 0 else ''}{formats.number(estimate, 3)}"
    if not with_interval or math.isnan(low):
        return change
    doubt = ", which includes 0" if low <= 0 <= high else ""
    if estimate == 0 and (low == 0) != (high == 0):  # stretched to hold the exact estimate
        doubt = ": tied values hide a difference in the interpolated quantile"
    return f"{change} (95% interval {formats.interval(low, high)}{doubt})"

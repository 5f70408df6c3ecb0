"""A factor's levels as combinations of the coefficients, as numbers, and as they were observed."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ordfuse import _core
from ordfuse.model import ModelSpec
from ordfuse.model.data.columns import Floats, as_numbers, numeric_value
from ordfuse.model.levels.variables import Factor
from ordfuse.model.terms import Term
from ordfuse.results.fitted import Fitted, family_of


def has_levels(term: Term, spec: ModelSpec) -> bool:
    """Whether this is a factor with a reference level, whose effects no other term changes."""
    uses = sum(term.name in coding.variables for coding in spec.codings)
    is_factor = term.kind in ("ordinal", "nominal") and term.factors[0].companion_of is None
    return is_factor and not term.coding.full and uses == 1


def level_contrasts(term: Term, columns: int) -> Floats:
    """For each unmerged level, the combination that compares it with the first."""
    matrix = np.zeros((term.width + 1, columns))
    matrix[1:, term.columns] = np.tri(term.width) if term.steps else np.eye(term.width)
    return matrix[list(term.groups)]


def against_reference(term: Term, spec: ModelSpec) -> Floats:
    """For each of a factor's `all_levels`, the combination that compares it with the reference."""
    factor, matrix = term.factors[0], level_contrasts(term, spec.columns)
    matrix -= matrix[factor.reference]
    aside = (x for x in spec.terms if factor.off_scale and x.name == factor.companion.name)
    return np.vstack([matrix, *(level_contrasts(x, spec.columns)[1:] for x in aside)])


def average_effect(term: Term, spec: ModelSpec, coef: Floats) -> float:
    """A factor's effect against its reference, averaged over all the fitted rows."""
    effects = against_reference(term, spec) @ coef
    return float(np.average(effects, weights=term.factors[0].all_counts))


def level_scores(fit: Fitted) -> list[list[list[float]]]:
    """Per term, the ways to number an ordinal's levels along which its effect may be smooth."""
    return [
        list(_scores(term.factors[0], fit)) if term.kind == "ordinal" else []
        for term in fit.spec.terms
    ]


def _scores(factor: Factor, fit: Fitted) -> Iterator[list[float]]:
    yield [float(place) for place in factor.observed]
    values = [value for x in factor.levels if (value := numeric_value(x)) is not None]
    if len(values) == len(factor.levels) and values in (sorted(values), sorted(values)[::-1]):
        yield values
    elif factor.cuts is not None and fit.rows is not None:
        # The outer bins of a skewed number lie much farther out than their places say.
        aside, column = factor.on_scale(factor.expression.evaluate(fit.rows.sources))
        codes, weights = fit.rows.values[factor.name][aside < 0], fit.rows.case_weights[aside < 0]
        totals = np.bincount(codes, weights * as_numbers(factor.name, column))
        yield (totals / np.bincount(codes, weights)).tolist()


def observed_by_group(fit: Fitted) -> dict[str, list[float]]:
    """The response's quantile, mean or rate in each group, and then at each level off the scale."""
    observed, frame = {}, fit.frame
    for name, factor in fit.spec.factors.items():
        if factor.companion_of is None:
            groups = fit.coef_spec.groups_of(name) or range(len(factor.observed))
            count = max(groups) + 1 + len(factor.off_scale)
            places = np.array([*groups, *range(max(groups) + 1, count)], dtype=np.int64)
            rows = places[factor.joined(frame.values)]
            observed[name] = _core.observed(frame.engine, family_of(fit.settings), rows, count)
    return observed

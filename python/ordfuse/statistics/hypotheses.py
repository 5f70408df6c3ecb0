"""Tests of terms, of nested fits and of trends. With the classical covariance, the usual ones."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.model.data.columns import Floats
from ordfuse.model.terms import Term
from ordfuse.results.estimates import Estimates, FTest, picks
from ordfuse.results.levels import level_contrasts
from ordfuse.results.regression import RegressionRecord

_SAME_IN_BOTH = ("response", "weights", "offset", "trials")


def term_tests(estimates: Estimates, names: Iterable[str] | None = None) -> pd.DataFrame:
    """Type II tests: a main effect is not tested at the reference level of its interactions."""
    terms = {term.name: term for term in estimates.spec.terms if term.kind != "intercept"}
    interactions = [term for term in terms.values() if term.kind == "interaction"]
    rows = []
    for name in names or terms:
        variables = set(terms[name].coding.variables)
        containing = [other for other in interactions if variables < set(other.coding.variables)]
        given = _unaliased(estimates, containing) if containing else None
        test = estimates.joint_test(_unaliased(estimates, [terms[name]]), name, given=given)
        rows.append([name, *test])
    return pd.DataFrame(rows, columns=["term", *FTest._fields])


def _unaliased(estimates: Estimates, terms: Iterable[Term]) -> Floats:
    """The combinations that pick the terms' unaliased coefficients."""
    matrix = np.vstack([picks(term.columns, estimates.spec.columns) for term in terms])
    return matrix[~estimates.uses_aliased(matrix)]


def nested_test(first: RegressionRecord, second: RegressionRecord) -> pd.DataFrame:
    """The F test between two fits, in one row. The smaller need not be coded like the larger."""
    if (first.settings.loss, first.title) != (second.settings.loss, second.title):
        raise OrdfuseError("Only two fits of the same kind can be tested against each other.")
    smaller, larger = sorted((first, second), key=lambda fit: fit.rank)
    if smaller.is_conditional and not larger.is_conditional:
        raise OrdfuseError(
            "The merged fit was chosen to be close to the larger one on these rows, so a test "
            "between them does not hold. See boundaries() for the evidence on each merge."
        )
    one, other = smaller.frame, larger.frame
    if not (
        one.index.equals(other.index)
        and all(np.array_equal(getattr(one, x), getattr(other, x)) for x in _SAME_IN_BOTH)
        and one.nobs == other.nobs
    ):
        raise OrdfuseError(
            "The two fits must have the same rows, response, offset and weights, but do not "
            f"({one.nobs:,} and {other.nobs:,} rows). Drop incomplete rows before fitting both."
        )
    restrictions = larger.engine.restrictions(one.engine)
    if restrictions is None or len(restrictions) == 0:
        raise OrdfuseError(
            f"{smaller.spec.formula!r} is not a smaller model nested in {larger.spec.formula!r}."
        )
    return pd.DataFrame([larger.estimates.joint_test(restrictions, "the larger model")])


def trend_contrast(fit: RegressionRecord, term: Term) -> Floats:
    """The combination that is the GLS slope of an ordinal's effects on its levels' places.

    For least squares that is exactly the slope of a fit to the places. A level without a standard
    error is left out.
    """
    factor, bread = term.factors[0], fit.covariance.bread
    fullest = int(np.argmax(factor.counts))
    levels = level_contrasts(term, fit.spec.columns)
    levels = levels - levels[fullest]
    known = (fit.estimates.errors(levels) > 0) & ~fit.estimates.uses_aliased(levels)
    levels, places = levels[known], np.subtract(factor.observed, factor.observed[fullest])[known]
    root = levels @ (fit.extent.root if bread is None else bread)
    root = root / np.abs(root).max(initial=1.0)  # LAPACK never returns from an overflow
    weights = np.linalg.lstsq(root @ root.T, places, rcond=None)[0]
    return np.asarray(weights @ levels / (weights @ places or 1.0))

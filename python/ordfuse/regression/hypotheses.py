"""Tests of several coefficients at once. With the classical covariance, the usual F tests."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.model.columns import Floats
from ordfuse.model.terms import Term
from ordfuse.regression.covariance import f_p_value

if TYPE_CHECKING:
    from ordfuse.regression.base import Regression

_COLUMNS = ["df", "df_residual", "statistic", "p_value"]


def term_tests(fit: Regression) -> pd.DataFrame:
    """Type II tests: a main effect is not tested at the reference level of its interactions."""
    terms = [term for term in fit.spec.terms if term.kind != "intercept"]
    interactions = [term for term in terms if term.kind == "interaction"]
    rows = []
    for term in terms:
        variables = set(term.coding.variables)
        containing = [other for other in interactions if variables < set(other.coding.variables)]
        chi_squared = _chi_squared(fit, _selector(fit, [term, *containing]))
        if containing:
            chi_squared -= _chi_squared(fit, _selector(fit, containing))
        rows.append([term.name, *_f_test(fit, chi_squared, len(_selector(fit, [term])))])
    return pd.DataFrame(rows, columns=["term", *_COLUMNS])


def overall_test(fit: Regression) -> tuple[int, float, float, float]:
    """The test of all coefficients but the intercept, in the order of a test table's columns."""
    spec = fit.spec
    tested = _selector(fit, spec.terms[1:] if spec.has_intercept else spec.terms)
    return _f_test(fit, _chi_squared(fit, tested), len(tested))


def nested_test(first: Regression, second: Regression) -> pd.DataFrame:
    """One row. The smaller fit need not be coded like the larger."""
    if type(first) is not type(second) or first.title != second.title:
        raise OrdfuseError("Only two fits of the same kind can be tested against each other.")
    smaller, larger = sorted((first, second), key=lambda fit: fit.rank)
    if smaller.conditional and not larger.conditional:
        raise OrdfuseError(
            "The merged fit was chosen to be close to the larger one on these rows, so a test "
            "between them does not hold. See boundaries() for the evidence on each merge."
        )
    one, other = smaller.frame, larger.frame
    if not (
        one.index.equals(other.index)
        and np.array_equal(one.response, other.response)
        and np.array_equal(np.asarray(one.weights), np.asarray(other.weights))
        and one.nobs == other.nobs
    ):
        raise OrdfuseError(
            "The two fits must have the same rows, response and weights, but they do not "
            f"({one.nobs:,} and {other.nobs:,} rows). Drop incomplete rows before fitting both."
        )
    restrictions = larger.projection.restrictions(one.sample.design)
    if restrictions is None or len(restrictions) == 0:
        raise OrdfuseError(
            f"{smaller.spec.formula!r} is not a smaller model nested in {larger.spec.formula!r}."
        )
    test = _f_test(larger, _chi_squared(larger, restrictions), len(restrictions))
    return pd.DataFrame([test], columns=_COLUMNS)


def _selector(fit: Regression, terms: Iterable[Term]) -> Floats:
    """The combinations that pick out the terms' unaliased coefficients."""
    places = np.arange(fit.spec.columns)
    chosen = np.zeros(len(places), dtype=np.bool_)
    for term in terms:
        chosen[term.columns] = True
    selector: Floats = np.equal.outer(places[chosen & ~fit.aliased], places).astype(np.float64)
    return selector


def _chi_squared(fit: Regression, combinations: Floats) -> float:
    return fit.covariance.wald(fit.estimates, combinations)


def _f_test(fit: Regression, chi_squared: float, df: int) -> tuple[int, float, float, float]:
    df_residual = fit.covariance.df
    statistic = float(np.maximum(chi_squared, 0.0)) / df if df else np.nan
    return df, df_residual, statistic, f_p_value(statistic, df, df_residual)

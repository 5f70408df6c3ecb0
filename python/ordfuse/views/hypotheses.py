"""Tests of several coefficients at once. With the classical covariance, the usual F tests."""

from __future__ import annotations

import math
import warnings
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.errors import OrdfuseError
from ordfuse.model import ModelSpec
from ordfuse.model.data.columns import Floats
from ordfuse.model.terms import Term
from ordfuse.results.regression import Covariance, RegressionRecord
from ordfuse.views import inference

_COLUMNS = ["df", "df_residual", "statistic", "p_value"]
_OF_ROWS = ("response", "weights", "offset", "trials")
_OF_SURVEYS = ("linearized", "replicates", "replicatedscores")


def term_tests(fit: RegressionRecord, names: Collection[str] | None = None) -> pd.DataFrame:
    """Type II tests: a main effect is not tested at the reference level of its interactions."""
    terms = [term for term in fit.spec.terms if term.kind != "intercept"]
    interactions = [term for term in terms if term.kind == "interaction"]
    rows = []
    for term in (term for term in terms if names is None or term.name in names):
        variables = set(term.coding.variables)
        containing = [other for other in interactions if variables < set(other.coding.variables)]
        found = _all_zero(fit, _selector(fit, [term, *containing]), term.name)
        if containing:
            found = found - _all_zero(fit, _selector(fit, containing), term.name)
        rows.append([term.name, *f_test(fit.covariance, found, len(_selector(fit, [term])))])
    return pd.DataFrame(rows, columns=["term", *_COLUMNS])


def nested_test(first: RegressionRecord, second: RegressionRecord) -> pd.DataFrame:
    """One row. The smaller fit need not be coded like the larger."""
    if (first.settings.loss, first.title) != (second.settings.loss, second.title):
        raise OrdfuseError("Only two fits of the same kind can be tested against each other.")
    smaller, larger = sorted((first, second), key=lambda fit: (~fit.aliased).sum())
    if smaller.is_conditional and not larger.is_conditional:
        raise OrdfuseError(
            "The merged fit was chosen to be close to the larger one on these rows, so a test "
            "between them does not hold. See boundaries() for the evidence on each merge."
        )
    one, other = smaller.frame, larger.frame
    if not (
        one.index.equals(other.index)
        and all(np.array_equal(getattr(one, x), getattr(other, x)) for x in _OF_ROWS)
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
    found = _all_zero(larger, restrictions, "the larger model")
    test = f_test(larger.covariance, found, len(restrictions))
    return pd.DataFrame([test], columns=_COLUMNS)


def _selector(fit: RegressionRecord, terms: Iterable[Term]) -> Floats:
    """The combinations that pick out the terms' unaliased coefficients."""
    columns = [j for term in terms for j in range(term.columns.start, term.columns.stop)]
    return inference.picks(
        [j for j in sorted(columns) if not fit.estimate.aliased[j]], fit.spec.columns
    )


def _all_zero(fit: RegressionRecord, matrix: Floats, subject: str) -> Floats:
    centres = fit.estimate.coef + inference.shift(fit.covariance)
    return chi_squared(fit.covariance, fit.spec, centres, matrix, subject)


def chi_squared(
    covariance: Covariance, spec: ModelSpec, centres: Floats, matrix: Floats, subject: str
) -> Floats:
    """For all of the combinations being zero. NaN if one of them has no standard error.

    Beside it, what the variance between imputed tables adds to its mean.
    """
    if spec.tally is not None and len(matrix) > covariance.df:
        message = (
            f"There are too few clusters to test {subject}: that takes {len(matrix):,} degrees of "
            f"freedom, and the design has {covariance.df:,.0f}. Test fewer coefficients together."
        )
        if spec.survey.has_design:
            raise OrdfuseError(message)
        warnings.warn(message, stacklevel=5)  # clusters are often a term, as fixed effects
        return np.full(2, math.nan)
    if not (inference.errors(covariance, matrix) > 0).all():
        return np.full(2, math.nan)
    tested = matrix @ centres
    within, between = matrix @ covariance.within, matrix @ covariance.between
    return np.array([_core.wald(tested, within), sum(_core.wald(x, within) for x in between.T)])


def f_test(
    covariance: Covariance, found: Floats, df: int, adjust: bool = False
) -> tuple[int, float, float, float]:
    from scipy.special import chdtrc, fdtrc

    mean_square, increase = np.maximum(found, 0.0) / (df or math.nan)
    statistic, spare = float(mean_square / (1 + increase)), float(covariance.df)
    if (adjust or covariance.method.facts.get("se") in _OF_SURVEYS) and df:
        # Korn and Graubard's adjustment, since the covariance itself rests on few clusters.
        statistic, spare = statistic * (spare - df + 1) / spare, spare - df + 1
    share = np.array([increase / (1 + increase)])
    spare = float(_core.pooled_df(share, spare, covariance.between.shape[1], df)[0])
    p_value = chdtrc(df, statistic * df) if math.isinf(spare) else fdtrc(df, spare, statistic)
    return df, int(spare) if spare.is_integer() else spare, statistic, float(p_value)

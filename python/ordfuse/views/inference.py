"""A regression's estimates with their standard errors, tests and intervals."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.checks import confidence_level
from ordfuse.errors import OrdfuseError
from ordfuse.model.data.columns import Floats
from ordfuse.results.regression import Covariance, RegressionRecord

# Other tools divide an estimate by its standard error. That must never promise more than the
# interval at this level does.
PROMISED_LEVEL = 0.95


def coef(fit: RegressionRecord) -> pd.Series[float]:
    return _by_column(fit, combined(fit), "estimate")


def se(fit: RegressionRecord) -> pd.Series[float]:
    covariance = fit.covariance
    return _by_column(fit, _widened(covariance, errors(covariance)), "std_error")


def cov(fit: RegressionRecord) -> pd.DataFrame:
    """NaN for the estimates that have no standard error."""
    covariance, root = fit.covariance, fit.covariance.root
    if covariance.shift is not None:
        root = np.c_[root, covariance.shift / critical(freedom(covariance), PROMISED_LEVEL)]
    return with_errors(root, se(fit))


def with_errors(root: Floats, widths: pd.Series[float]) -> pd.DataFrame:
    """The covariance that has the correlations of this root and these standard errors."""
    root = root * (widths.to_numpy() / np.maximum(lengths(root), 1e-300))[:, None]
    return pd.DataFrame(root @ root.T, index=widths.index, columns=list(widths.index))


def tidy(fit: RegressionRecord, level: float) -> pd.DataFrame:
    try:
        return pd.DataFrame({"term": fit.spec.column_names} | _tests(fit, None, level), copy=False)
    except OrdfuseError as error:
        if getattr(fit.parts.get("covariance"), "kind", None) != "two_valued":
            raise
        warnings.warn(str(error), stacklevel=3)  # no option would give errors, so nothing is amiss
        confidence_level(level)
        tests = ["std_error", "statistic", "p_value", "conf_low", "conf_high"]
        return coef(fit).reset_index().assign(**dict.fromkeys(tests, math.nan))


def glance(fit: RegressionRecord) -> pd.DataFrame:
    return pd.DataFrame([{"nobs": fit.spec.nobs, **fit.figures}])


def contrasts(fit: RegressionRecord, combinations: Any, level: float) -> pd.DataFrame:
    matrix = np.atleast_2d(np.asarray(combinations, dtype=np.float64))
    if matrix.shape[1:] != (fit.spec.columns,):
        raise OrdfuseError(f"Each contrast needs {fit.spec.columns} numbers, like `coef`.")
    return pd.DataFrame(_tests(fit, matrix, level), copy=False)


def _tests(fit: RegressionRecord, matrix: Floats | None, level: float) -> dict[str, Any]:
    """broom's columns, but for `term`. Without any error there is no test."""
    from scipy.special import ndtr, stdtr

    covariance, estimates = fit.covariance, combined(fit, matrix)
    spread = errors(covariance, matrix)
    if matrix is None:
        estimates[fit.aliased] = spread[fit.aliased] = np.nan
    centres = estimates + shift(covariance, matrix)
    statistic = centres / np.where(spread > 0, spread, np.nan)
    below, df = -np.abs(statistic), freedom(covariance, matrix)
    low, high = bounds(df, estimates, centres, spread, level)
    columns = {
        "estimate": estimates,
        "std_error": _widened(covariance, spread, matrix),
        "statistic": statistic,
        "p_value": 2 * (ndtr(below) if math.isinf(covariance.df) else stdtr(df, below)),
        "conf_low": low,
        "conf_high": high,
    }
    return columns | ({"df": df} if covariance.between.size else {})


def combined(fit: RegressionRecord, matrix: Floats | None = None) -> Floats:
    """Each row's weighted sum of the coefficients, or each coefficient. NaN if it is infinite."""
    estimate = fit.estimate
    # Not a matrix product, so that equal rows give equal bits.
    values: Floats = (
        estimate.coef + 0.0 if matrix is None else (matrix * estimate.coef).sum(1) + 0.0
    )
    if estimate.undetermined is not None:
        values[lengths(estimate.undetermined, matrix) > 1] = np.nan
    return values


def errors(covariance: Covariance, matrix: Floats | None = None) -> Floats:
    """Of what is tested: each row's combination, or each coefficient. NaN if unknown."""
    spread = lengths(covariance.root, matrix)
    if covariance.nonestimable.size:
        spread[lengths(covariance.nonestimable, matrix) > 1] = np.nan
    if covariance.floor.size:
        spread[spread < lengths(covariance.floor, matrix)] = np.nan
    return spread


def shift(covariance: Covariance, matrix: Floats | None = None) -> Floats | float:
    """From each estimate to what is tested in its place."""
    if covariance.shift is None:
        return 0.0
    return covariance.shift if matrix is None else matrix @ covariance.shift


def _widened(covariance: Covariance, spread: Floats, matrix: Floats | None = None) -> Floats:
    """The least errors with which estimate ± t·se holds the interval about the shifted centre."""
    if covariance.shift is None:
        return spread
    reach: Floats = critical(freedom(covariance, matrix), PROMISED_LEVEL)
    return spread + np.abs(shift(covariance, matrix)) / reach


def freedom(covariance: Covariance, matrix: Floats | None = None) -> Any:
    """The degrees of freedom: one number, or after pooling one for each combination."""
    return freedom_from(covariance, lambda root: lengths(root, matrix) ** 2)


def freedom_from(covariance: Covariance, variances: Callable[[Floats], Floats]) -> Any:
    """`variances` gives those of some combinations, from a root."""
    tables, root = covariance.between.shape[1], covariance.root
    if not tables:
        return covariance.df
    shares = variances(covariance.between) / np.maximum(variances(root), 1e-300)
    return _core.pooled_df(shares, covariance.df, tables, 1)


def critical(df: Any, level: float) -> Any:
    """How many standard errors a two-sided interval reaches to each side."""
    from scipy.special import ndtri, stdtrit

    tail = (1 - confidence_level(level)) / 2
    return -(ndtri(tail) if np.isinf(df).all() else stdtrit(df, tail))


def bounds(
    df: Any, estimates: Floats, centres: Floats, spread: Floats, level: float
) -> tuple[Floats, Floats]:
    """The intervals about the centres, stretched where needed to hold the estimates."""
    margin = critical(df, level) * spread
    return np.minimum(centres - margin, estimates), np.maximum(centres + margin, estimates)


def lengths(root: Floats, matrix: Floats | None = None) -> Floats:
    """The length of each row of `matrix @ root`, or of `root`."""
    rows = root if matrix is None else matrix @ root
    unit = np.abs(rows).max(axis=1, initial=np.finfo(np.float64).tiny)  # so no square overflows
    result: Floats = unit * np.linalg.norm(rows / unit[:, None], axis=1)
    return result


def picks(columns: Any, width: int) -> Floats:
    """The combinations that each pick one coefficient."""
    matrix: Floats = np.equal.outer(np.asarray(columns), np.arange(width)).astype(np.float64)
    return matrix


def _by_column(fit: RegressionRecord, values: Floats, name: str) -> pd.Series[float]:
    index = pd.Index(fit.spec.column_names, name="term")
    return pd.Series(np.where(fit.aliased, np.nan, values), index=index, name=name)

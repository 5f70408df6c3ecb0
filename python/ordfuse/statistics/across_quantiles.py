"""What the fits at several quantiles say together."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ordfuse.checks import confidence_level
from ordfuse.errors import OrdfuseError
from ordfuse.model.data.columns import Floats
from ordfuse.results.estimates import Estimate, Estimates, lengths, picks, with_errors
from ordfuse.results.regression import RegressionRecord, joint_covariance

_DRAWS = 20_000


def jointly(fits: Sequence[RegressionRecord], df: float | None = None) -> Estimates:
    """All quantiles' coefficients as one vector, the lowest quantile's first."""
    joint, spec = joint_covariance(fits), fits[0].spec
    shifts = [np.zeros(spec.columns) if (x := fit.covariance.shift) is None else x for fit in fits]
    joint = replace(joint, shift=np.concatenate(shifts), df=joint.df if df is None else df)
    coef = np.concatenate([fit.estimate.coef for fit in fits])
    aliased = [flag for fit in fits for flag in fit.estimate.aliased]
    return Estimates(spec, Estimate(coef, aliased, loss=math.nan), lambda: joint)


def cov(fits: Sequence[RegressionRecord]) -> pd.DataFrame:
    errors = pd.concat({fit.tau: fit.estimates.se for fit in fits}, names=["tau"])
    return with_errors(joint_covariance(fits).root, errors).set_axis(errors.index, axis=1)


def equal_slopes(fits: Sequence[RegressionRecord]) -> pd.DataFrame:
    """Wald tests of the differences between neighbouring quantiles, as in R's `anova.rq`."""
    if len(fits) < 2:
        raise OrdfuseError("Testing for equal slopes takes a fit at two or more quantiles.")
    spec, design_df = fits[0].spec, joint_covariance(fits).df
    slopes = {}
    for term in (term for term in spec.terms if term.kind != "intercept"):
        picked = picks(term.columns, spec.columns)
        if term.kind == "nominal" and term.coding.full:  # it stands in for the intercept
            picked = picked[1:] - picked[0]
        slopes[term.name] = picked[np.all([x.estimates.errors(picked) > 0 for x in fits], axis=0)]
    if not slopes:
        raise OrdfuseError("The model has no slopes to test, only an intercept.")
    differences, rows = np.diff(np.eye(len(fits)), axis=0), []
    for name, picked in [*slopes.items(), ("all", np.vstack(list(slopes.values())))]:
        matrix = np.asarray(np.kron(differences, picked), dtype=np.float64)
        df = design_df if spec.tally else spec.nobs * len(fits) - len(matrix)
        # Each term may have its test where the design cannot test them all together.
        if name == "all" and len(slopes) > 1 and len(matrix) > df:
            rows.append((name, math.nan, len(matrix), math.nan))
        else:
            test = jointly(fits, df).joint_test(matrix, name, adjust=bool(spec.tally))
            rows.append((name, test.statistic, test.df, test.p_value))
    return pd.DataFrame(rows, columns=["term", "statistic", "df", "p_value"])


def bands(fits: Sequence[RegressionRecord], matrix: Floats, level: float) -> Floats:
    """By row of `matrix` and quantile, two bounds that hold at all the quantiles together."""
    levels = _pointwise_levels(fits, matrix, confidence_level(level))
    return np.transpose([fit.estimates.interval(matrix, levels) for fit in fits], (2, 0, 1))


def _pointwise_levels(fits: Sequence[RegressionRecord], matrix: Floats, level: float) -> Floats:
    """Per row, the level at which all its intervals hold with chance `level`: simulated sup-t."""
    from scipy.special import ndtr

    bonferroni = 1 - (1 - level) / len(fits)
    try:
        roots = joint_covariance(fits).root.reshape(len(fits), matrix.shape[1], -1)
    except OrdfuseError:  # too large, or not saved
        return np.full(len(matrix), bonferroni)
    normals = np.random.default_rng(0).standard_normal((len(fits), _DRAWS))
    largest = np.empty(len(matrix))
    for place, row in enumerate(matrix):
        root = row @ roots
        units = root / np.maximum(lengths(root), 1e-300)[:, None]
        root = np.transpose(np.linalg.qr(units.T, "r"))  # of the correlations
        largest[place] = np.quantile(np.abs(root @ normals[: root.shape[1]]).max(axis=0), level)
    return np.asarray(np.clip(1 - 2 * ndtr(-largest), level, bonferroni))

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
from ordfuse.presentation import Document, formats
from ordfuse.results.regression import RegressionRecord, joint_covariance
from ordfuse.views import hypotheses, inference

_DRAWS = 20_000


def cov(fits: Sequence[RegressionRecord]) -> pd.DataFrame:
    errors = pd.concat({fit.tau: inference.se(fit) for fit in fits}, names=["tau"])
    joint = inference.with_errors(joint_covariance(fits).root, errors)
    return joint.set_axis(errors.index, axis=1)


def equal_slopes(fits: Sequence[RegressionRecord]) -> pd.DataFrame:
    """Wald tests of the differences between neighbouring quantiles, as in R's `anova.rq`."""
    if len(fits) < 2:
        raise OrdfuseError("Testing for equal slopes takes a fit at two or more quantiles.")
    spec, joint = fits[0].spec, joint_covariance(fits)
    slopes = {}
    for term in (term for term in spec.terms if term.kind != "intercept"):
        picked = inference.picks(range(term.columns.start, term.columns.stop), spec.columns)
        if term.kind == "nominal" and term.coding.full:  # it stands in for the intercept
            picked = picked[1:] - picked[0]
        known = [inference.errors(fit.covariance, picked) > 0 for fit in fits]
        slopes[term.name] = picked[np.all(known, axis=0)]
    if not slopes:
        raise OrdfuseError("The model has no slopes to test, only an intercept.")
    centres = np.concatenate([x.estimate.coef + inference.shift(x.covariance) for x in fits])
    differences, rows = np.diff(np.eye(len(fits)), axis=0), []
    for name, picked in [*slopes.items(), ("all", np.vstack(list(slopes.values())))]:
        matrix = np.asarray(np.kron(differences, picked), dtype=np.float64)
        own = joint if spec.tally else replace(joint, df=spec.nobs * len(fits) - len(matrix))
        found = np.full(2, math.nan)
        # Each term may have its test where the design cannot test them all together.
        if len(matrix) <= own.df or name != "all" or len(slopes) == 1:
            found = hypotheses.chi_squared(own, spec, centres, matrix, name)
        df, _, statistic, p_value = hypotheses.f_test(
            own, found, len(matrix), adjust=bool(spec.tally)
        )
        rows.append((name, statistic, df, p_value))
    return pd.DataFrame(rows, columns=["term", "statistic", "df", "p_value"])


def describe(fits: Sequence[RegressionRecord]) -> Document:
    document = Document().heading("Do the effects differ between the quantiles?")
    try:
        table = equal_slopes(fits).rename(columns={"statistic": "F", "p_value": "p"})
    except OrdfuseError as error:
        return document.paragraph(f"There is no test. {error}")
    return document.table(table, formats={"p": formats.p_value})


def bands(fits: Sequence[RegressionRecord], matrix: Floats, level: float) -> Floats:
    """By row of `matrix` and quantile, two bounds that hold at all the quantiles together."""
    from scipy.special import stdtrit

    tails = _tails(fits, matrix, confidence_level(level))
    found = np.empty((len(matrix), len(fits), 2))
    for at, fit in enumerate(fits):
        covariance, estimates = fit.covariance, inference.combined(fit, matrix)
        centres = estimates + inference.shift(covariance, matrix)
        margins = -stdtrit(inference.freedom(covariance, matrix), tails)
        margins *= inference.errors(covariance, matrix)
        found[:, at, 0] = np.minimum(centres - margins, estimates)
        found[:, at, 1] = np.maximum(centres + margins, estimates)
    return found


def _tails(fits: Sequence[RegressionRecord], matrix: Floats, level: float) -> Floats:
    """Per row, the tail beyond the largest of its correlated errors, which is simulated."""
    from scipy.special import ndtr

    bonferroni = (1 - level) / 2 / len(fits)
    try:
        roots = joint_covariance(fits).root.reshape(len(fits), matrix.shape[1], -1)
    except OrdfuseError:  # too large, or not saved
        return np.full(len(matrix), bonferroni)
    normals = np.random.default_rng(0).standard_normal((len(fits), _DRAWS))
    tails = np.empty(len(matrix))
    for at, row in enumerate(matrix):
        root = row @ roots
        units = root / np.maximum(inference.lengths(root), 1e-300)[:, None]
        root = np.transpose(np.linalg.qr(units.T, "r"))
        tails[at] = ndtr(-np.quantile(np.abs(root @ normals[: root.shape[1]]).max(axis=0), level))
    return tails.clip(bonferroni, (1 - level) / 2)

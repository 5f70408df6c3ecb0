"""Tests for a trend over an ordinal's levels, which count as equally spaced."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ordfuse.model.data.columns import Floats
from ordfuse.model.terms import Term
from ordfuse.presentation import Document
from ordfuse.results.regression import RegressionRecord
from ordfuse.views import inference
from ordfuse.views.factors import has_levels, levels_of
from ordfuse.views.regression_text import shown_effects


def trend_tests(fit: RegressionRecord, level: float) -> pd.DataFrame:
    spec = fit.spec
    terms = [x for x in spec.terms if x.kind == "ordinal" and x.width and has_levels(x, spec)]
    matrix = np.reshape([_slope(fit, term) for term in terms], (len(terms), spec.columns))
    table = inference.contrasts(fit, matrix, level)
    table.loc[~matrix.any(axis=1)] = np.nan
    table.insert(0, "term", pd.Series([term.name for term in terms], dtype=str))
    return fit.scale.with_shown(table, {"estimate": ""})


def beyond_one_step(fit: RegressionRecord) -> pd.DataFrame:
    """The trends that are printed. That of two levels is their step, which has its own test."""
    table = trend_tests(fit, 0.95)
    longer = [term.name for term in fit.spec.terms if term.width > 1]
    return table[table["term"].isin(longer)].reset_index(drop=True)


def _slope(fit: RegressionRecord, term: Term) -> Floats:
    """The weights that give the slope of a fit to the levels' numbers: exactly, for least squares.

    A level without a standard error is left out.
    """
    factor, covariance = term.factors[0], fit.covariance
    fullest = int(np.argmax(factor.counts))
    levels = levels_of(term, fit.spec).matrix[: len(factor.observed)]
    levels, scores = (
        levels - levels[fullest],
        np.subtract(factor.observed, factor.observed[fullest]),
    )
    known = (inference.errors(covariance, levels) > 0) & ~levels[:, fit.aliased].any(axis=1)
    levels, scores = levels[known], scores[known]
    root = levels @ (fit.extent.root if covariance.bread is None else covariance.bread)
    root = root / np.abs(root).max(initial=1.0)  # LAPACK never returns from an overflow
    weights = np.linalg.lstsq(root @ root.T, scores, rcond=None)[0]
    slope: Floats = weights @ levels / (weights @ scores or 1.0)
    return slope


def describe(fit: RegressionRecord) -> Document:
    table = beyond_one_step(fit)
    cells = shown_effects(fit.scale, table, np.ones(len(table), dtype=np.bool_))
    if fit.scale.column is None:
        cells = {"effect": table["estimate"]} | cells
    change = "smoothing" if fit.settings.penalty == "ridge" else "merging"
    model = f", before {change}" * (fit.origin == "unmerged")
    document = Document().paragraph(f"The trend in {fit.subject}, for each level up{model}:")
    return document.table(pd.DataFrame({"predictor": table["term"]} | cells), right=list(cells))

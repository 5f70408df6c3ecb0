"""The tables of trends: over an ordinal's levels, equally spaced, and over the quantiles."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.presentation import Document, formats
from ordfuse.results.fusion import ModelRecord, before_merging
from ordfuse.results.levels import has_levels
from ordfuse.results.regression import RegressionRecord
from ordfuse.statistics.across_quantiles import equal_slopes
from ordfuse.statistics.hypotheses import trend_contrast
from ordfuse.views.regression_text import shown_effects


def trend_tests(model: ModelRecord, level: float) -> pd.DataFrame:
    fit, spec = before_merging(model), model.spec
    terms = [x for x in spec.terms if x.kind == "ordinal" and x.width and has_levels(x, spec)]
    matrix = np.reshape([trend_contrast(fit, term) for term in terms], (len(terms), spec.columns))
    table = fit.estimates.contrasts(matrix, level)
    table.loc[~matrix.any(axis=1)] = np.nan
    table.insert(0, "term", pd.Series([term.name for term in terms], dtype=str))
    return fit.scale.with_shown(table, {"estimate": ""})


def beyond_one_step(fit: ModelRecord) -> pd.DataFrame:
    """The trends that are printed. That of two levels is their step, which has its own test."""
    table = trend_tests(fit, 0.95)
    longer = [term.name for term in fit.spec.terms if term.width > 1]
    return table[table["term"].isin(longer)].reset_index(drop=True)


def describe(fit: RegressionRecord) -> Document:
    table = beyond_one_step(fit)
    cells = shown_effects(fit.scale, table, np.ones(len(table), dtype=np.bool_))
    if fit.scale.column is None:
        cells = {"effect": formats.numbers(table["estimate"])} | cells
    change = "smoothing" if fit.settings.penalty == "ridge" else "merging"
    model = f", before {change}" if fit.origin == "unmerged" else ""
    document = Document().paragraph(f"The trend in {fit.subject}, for each level up{model}:")
    return document.table(pd.DataFrame({"predictor": table["term"]} | cells), right=list(cells))


def describe_equal_slopes(fits: Sequence[RegressionRecord]) -> Document:
    document = Document().heading("Do the effects differ between the quantiles?")
    try:
        table = equal_slopes(fits).rename(columns={"statistic": "F", "p_value": "p"})
    except OrdfuseError as error:
        return document.paragraph(f"There is no test. {error}")
    return document.table(table, formats={"p": formats.p_value})

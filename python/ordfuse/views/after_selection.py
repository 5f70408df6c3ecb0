"""A merged model's errors, tests and intervals, which allow for the choice of its groups."""

from __future__ import annotations

import math
from contextlib import suppress

import numpy as np
import pandas as pd

from ordfuse.checks import confidence_level
from ordfuse.errors import OrdfuseError
from ordfuse.model.data.columns import Floats
from ordfuse.results.fusion import FusedRecord
from ordfuse.views import inference
from ordfuse.views.factors import INTERVAL, estimates

_TESTS = ["std_error", "statistic", "p_value", *INTERVAL]


def contrasts(fit: FusedRecord, matrix: Floats, level: float) -> dict[str, Floats]:
    """Per row of weights on the merged coefficients: `estimate`, its interval and `p_value`.

    NaN where there is none; the summary gives the reason. A row of zeros is the reference.
    """
    table = _tested(fit, matrix, level)
    table.loc[pd.Series(~matrix.any(axis=1)), INTERVAL] = 0.0
    return {name: table[name].to_numpy() for name in ("estimate", *INTERVAL, "p_value")}


def tidy(fit: FusedRecord, level: float) -> pd.DataFrame:
    table = _tested(fit, np.eye(fit.merged_spec.columns), level)
    table.insert(0, "term", fit.merged_spec.column_names)
    return fit.scale.with_shown(table, {"estimate": ""})


def _tested(fit: FusedRecord, matrix: Floats, level: float) -> pd.DataFrame:
    confidence_level(level)
    table = pd.DataFrame(math.nan, range(len(matrix)), ["estimate", *_TESTS])
    with suppress(OrdfuseError):
        table = inference.contrasts(fit.reported, matrix, level)
    table["estimate"] = estimates(fit.refit, matrix)
    table.loc[table["estimate"].isna() | (table["std_error"] == 0), _TESTS] = math.nan
    if fit.refit.estimate.shrunken:  # a posterior's interval tests nothing
        table["p_value"] = math.nan
    return table

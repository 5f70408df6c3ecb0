"""A merged model's errors, tests and intervals, which allow for the choice of its groups."""

from __future__ import annotations

import math
from contextlib import suppress

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.checks import confidence_level
from ordfuse.errors import OrdfuseError
from ordfuse.model.columns import Floats
from ordfuse.results.fields import field_of
from ordfuse.results.fusion import FusedRecord
from ordfuse.views import inference
from ordfuse.views.factors import estimates


def contrasts(fit: FusedRecord, matrix: Floats, level: float) -> dict[str, Floats]:
    """Per row of weights on the merged coefficients: `estimate`, its interval and `p_value`.

    NaN where there is none; the summary gives the reason. A row of zeros is the reference.
    """
    confidence_level(level)
    centres = estimates(fit.refit, matrix)
    found = {x: np.full(len(matrix), math.nan) for x in ("conf_low", "conf_high", "p_value")}
    with suppress(OrdfuseError):
        if fit.is_split:
            table = inference.contrasts(fit.refit, matrix, level)
            low, high, p_value = (table[name].to_numpy() for name in found)
        else:
            covariance = fit.evidence.covariance
            errors = inference.errors(covariance, matrix)
            errors[errors == 0] = math.nan
            tested = centres + inference.shift(covariance, matrix)
            selective = vars(fit.evidence.selective)
            df = np.broadcast_to(inference.freedom(covariance, matrix), len(matrix)).tolist()
            given = _core.selective_intervals(selective, matrix.T, tested / errors, df, level)
            low, high = (tested + errors * field_of(given[end]) for end in ("low", "high"))
            p_value = field_of(given["p_value"])
        # A shrunken estimate, or an exact one on a tied response, is not what was tested.
        found["conf_low"], found["conf_high"] = np.minimum(low, centres), np.maximum(high, centres)
        found["p_value"] = np.where(np.isnan(centres), math.nan, p_value)
    for end in ("conf_low", "conf_high"):
        found[end][~matrix.any(axis=1)] = 0.0
    return {"estimate": centres, **found}


def tidy(fit: FusedRecord, level: float) -> pd.DataFrame:
    if fit.is_split:
        return inference.tidy(fit.refit, level)
    tested = _coefficients(fit, level)
    errors = np.full(fit.merged_spec.columns, math.nan)
    with suppress(OrdfuseError):
        errors = _errors(fit, tested if level == inference.PROMISED_LEVEL else None)
    columns = {
        "term": fit.merged_spec.column_names,
        "estimate": tested["estimate"],
        "std_error": errors,
        "statistic": tested["estimate"] / errors,
        **{name: tested[name] for name in ("p_value", "conf_low", "conf_high")},
    }
    if fit.spec.imputations > 1 and not np.isnan(errors).all():
        columns["df"] = inference.freedom(fit.evidence.covariance)
    return fit.scale.with_shown(pd.DataFrame(columns), {"estimate": ""})


def se(fit: FusedRecord) -> pd.Series[float]:
    if fit.is_split:
        return inference.se(fit.refit)
    return pd.Series(_errors(fit), fit.merged_spec.column_names, name="std_error")


def cov(fit: FusedRecord) -> pd.DataFrame:
    if fit.is_split:
        return inference.cov(fit.refit)
    return inference.with_errors(fit.evidence.covariance.root, se(fit).rename_axis("term"))


def df(fit: FusedRecord) -> float:
    """Of the t distribution that goes with `se`. After pooling, that of a complete table."""
    return fit.covariance.df


def _coefficients(fit: FusedRecord, level: float) -> dict[str, Floats]:
    return contrasts(fit, np.eye(fit.merged_spec.columns), level)


def _errors(fit: FusedRecord, tested: dict[str, Floats] | None = None) -> Floats:
    """The usual ones, widened until estimate ± t·se holds the interval."""
    usual = inference.errors(fit.evidence.covariance)
    tested = tested or _coefficients(fit, inference.PROMISED_LEVEL)
    arms = tested["estimate"] - tested["conf_low"], tested["conf_high"] - tested["estimate"]
    reach = inference.critical(inference.freedom(fit.evidence.covariance), inference.PROMISED_LEVEL)
    errors: Floats = np.maximum(usual, np.maximum(*arms) / reach)
    return errors

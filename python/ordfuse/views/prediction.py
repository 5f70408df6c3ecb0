"""Fitted values, predictions and their intervals."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.checks import choose, confidence_level
from ordfuse.errors import Mention, OrdfuseError
from ordfuse.model import NewRows
from ordfuse.model.data.columns import Flags, Floats
from ordfuse.model.formula.response import log_to_undo, undoings
from ordfuse.model.outcome import read_offset
from ordfuse.results.fitted import family_of
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.regression import RegressionRecord
from ordfuse.views import inference
from ordfuse.views.factors import UNSEEN, levels_of

# The farthest fitted row is on the edge, and rounding must not put it beyond.
_SLACK = 1 + 1e-5
# A bound that sits on a tied value must not miss it by rounding. A whole number has not.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Asked:
    """The options of `predict`."""

    interval: str | None = None
    level: float = 0.95
    unseen: str = "error"
    scale: str = "model"

    def __post_init__(self) -> None:
        confidence_level(self.level)
        choose("unseen", self.unseen, UNSEEN)
        choose("scale", self.scale, ("model", "response", "rate"))
        if self.interval is not None:
            choose("interval", self.interval, ("mean", "observation"))


def fitted(fit: RegressionRecord) -> pd.Series[float]:
    return _at(fit, _rows(fit, None, Asked())).rename("fitted")


def residuals(fit: RegressionRecord) -> pd.Series[float]:
    return fitted(fit).rsub(fit.frame.response).rename("residual")


def predict(fit: RegressionRecord, new: Any, asked: Asked) -> Any:
    return _on_scale(fit, _predict(fit, new, asked), asked)


def linear_for_all(fit: RegressionRecord, new: Any) -> Floats:
    """Of a model without interactions. A level that has no nearest gets the average effect."""
    rows = fit.spec.design(new, "reference")
    linear = rows.expand(_linear(fit, rows))
    for term in (term for term in fit.spec.terms if term.name in rows.unseen):
        own = levels_of(term, fit.spec)
        average = np.average(own.matrix @ fit.estimate.coef, weights=own.counts)
        linear[rows.unseen[term.name]] += average
    return linear


def _predict(fit: RegressionRecord, new: Any, asked: Asked) -> Any:
    rows, level = _rows(fit, new, asked), asked.level
    if asked.interval is None:
        return _at(fit, rows)
    linear = _linear(fit, rows)
    if asked.interval == "mean":
        covariance = fit.covariance
        moved = 0 if covariance.shift is None else rows.design.times(covariance.shift)
        df = inference.freedom_from(covariance, rows.design.squared_norms)
        bounds = inference.bounds(df, linear, linear + moved, _errors(fit, rows.design), level)
    else:
        bounds = _observation_bounds(fit, rows, linear, level)
    values = (rows.expand(_core.to_response(x, family_of(fit.settings))) for x in (linear, *bounds))
    table = pd.DataFrame(dict(zip(("fit", "lower", "upper"), values, strict=True)), rows.index)
    extent = fit.extent
    beyond = rows.design.squared_norms(extent.root) > extent.reach * _SLACK
    outside = rows.outside | beyond | _leaves_span(rows.design, extent.dependencies)
    return table.assign(extrapolated=rows.expand(outside, fill=False))


def predict_merged(fit: FusedRecord, new: Any, asked: Asked) -> Any:
    """The interval is one that holds, stretched where needed to reach the merged prediction."""
    merged = _predict(fit.on_all_rows, new, replace(asked, interval=None))
    if asked.interval is None:
        return _on_scale(fit.refit, merged, asked)
    if new is None and fit.is_split:
        new = fit.frame.raw_table()
    # The unmerged model lacks a level that is new inside a group, and takes its neighbour.
    bounds = _predict(fit.for_intervals, new, replace(asked, unseen="nearest"))
    centre = merged.to_numpy()
    if asked.unseen == "error" and (bounds["fit"].isna().to_numpy() & ~np.isnan(centre)).any():
        bounds = _predict(fit.for_intervals, new, asked)
    bounds["extrapolated"] &= ~np.isnan(centre)
    lower, upper = np.minimum(bounds["lower"], centre), np.maximum(bounds["upper"], centre)
    return _on_scale(fit.refit, bounds.assign(fit=centre, lower=lower, upper=upper), asked)


def _on_scale(fit: RegressionRecord, found: Any, asked: Asked) -> Any:
    """An increasing function keeps quantiles, and so the ends of intervals, but not a mean."""
    if asked.scale != "response" or fit.spec.event is not None or fit.spec.outcome == "trials":
        return found
    option, response = Mention("scale", "response"), fit.spec.response
    if (steps := undoings(response)) is None:
        reason = f" cannot undo {response}, which is no increasing function of one column that"
        raise OrdfuseError(option, f"{reason} ordfuse knows. Leave the option out.")
    table = pd.DataFrame(found)
    if fit.tau is None and not all(step.is_linear for step in steps):
        if fit.scale.loss.observation != "normal" or log_to_undo(response) is None:
            reason = f": undoing the mean of {response} gives no mean. Fit a quantile, which keeps"
            raise OrdfuseError(option, f"{reason} its meaning, or take a logarithm.")
        table = _smeared(fit, table, asked)
    for name in table.columns.intersection(["fit", "lower", "upper"]):
        for step in steps:
            with np.errstate(all="ignore"):
                table[name] = step.inverse(table[name])
    return table["fit"] if asked.interval is None else table


def _smeared(fit: RegressionRecord, table: pd.DataFrame, asked: Asked) -> pd.DataFrame:
    shift, error = fit.smearing
    centre = table["fit"] + shift
    if asked.interval != "mean":
        return table.assign(fit=centre)
    margin = inference.critical(fit.covariance.df, asked.level) * error
    below, above = (np.hypot(table[end] - table["fit"], margin) for end in ("lower", "upper"))
    return table.assign(fit=centre, lower=centre - below, upper=centre + above)


def _rows(fit: RegressionRecord, new: Any, asked: Asked) -> NewRows:
    spec = fit.spec.per_unit if asked.scale == "rate" else fit.spec
    if new is not None:
        return spec.design(new, asked.unseen)
    everywhere = np.ones(fit.frame.rows, dtype=np.bool_)
    offset = fit.frame.offset
    if asked.scale == "rate":
        offset = read_offset(spec.offsets, None, fit.frame.sources)
    if fit.frame.inside is not None:  # a row outside its own table's subpopulation gets no value
        offset = np.where(fit.frame.inside, 0.0 if offset is None else offset, np.nan)
    return NewRows(fit.frame.design, everywhere, fit.frame.index, ~everywhere, {}, offset)


def _at(fit: RegressionRecord, rows: NewRows) -> pd.Series[float]:
    values = _core.to_response(_linear(fit, rows), family_of(fit.settings))
    return pd.Series(rows.expand(values), index=rows.index, name="fit", copy=False)


def _linear(fit: RegressionRecord, rows: NewRows) -> Floats:
    linear = rows.design.times(fit.estimate.coef)
    if fit.estimate.undetermined is not None:
        linear[_leaves_span(rows.design, fit.estimate.undetermined)] = np.nan
    return linear if rows.offset is None else linear + rows.offset


def _errors(fit: RegressionRecord, design: _core.Design) -> Floats:
    errors = np.sqrt(design.squared_norms(fit.covariance.root))
    if fit.covariance.nonestimable.size:
        errors[_leaves_span(design, fit.covariance.nonestimable)] = np.nan
    return errors


def _leaves_span(design: _core.Design, directions: Floats) -> Flags:
    return design.squared_norms(directions) > 1


def _observation_bounds(
    fit: RegressionRecord, rows: NewRows, linear: Floats, level: float
) -> tuple[Floats, Floats]:
    design = rows.design
    if fit.scale.loss.observation is None:
        reason = f"This model of {fit.subject} has no interval for a new observation. Use "
        raise OrdfuseError(reason, Mention("interval", "mean"), ".")
    if fit.scale.loss.observation == "normal":
        errors = np.hypot(_errors(fit, design), fit.figures["residual_sd"])
        margin = inference.critical(fit.covariance.df, level) * errors
        return linear - margin, linear + margin
    band = fit.band(level)
    gaps = np.maximum(design.times(band.gap_slopes), band.gap_floor) ** band.gap_power
    lower, upper = design.times(band.median) + np.outer(band.stretch, gaps)
    if band.outer is not None:
        low, high = (design.times(coef) for coef in band.outer)
        unsure = (design.squared_norms(fit.extent.root) > band.reach) | (low > high)
        lower = np.where(unsure, np.minimum(lower, low), low)
        upper = np.where(unsure, np.maximum(upper, high), high)
    if rows.offset is not None:
        lower, upper = lower + rows.offset, upper + rows.offset
    margin = np.where(_leaves_span(design, band.nonestimable), np.nan, _ROUNDING * (upper - lower))
    return lower - margin * (lower % 1 != 0), upper + margin * (upper % 1 != 0)

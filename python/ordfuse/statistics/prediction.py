"""Fitted values, predictions and their intervals."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.checks import choose, confidence_level
from ordfuse.errors import Mention, OrdfuseError
from ordfuse.model import ModelSpec, NewRows, apply
from ordfuse.model.data.columns import Flags, Floats
from ordfuse.model.data.table import Table
from ordfuse.model.formula.response import log_to_undo, undoings
from ordfuse.model.outcome import read_offset
from ordfuse.presentation.formats import counted
from ordfuse.results.estimates import critical, lengths, stretched
from ordfuse.results.fitted import family_of
from ordfuse.results.fusion import FusedRecord, ModelRecord
from ordfuse.results.levels import average_effect, has_levels
from ordfuse.results.regression import RegressionRecord
from ordfuse.statistics import survival

UNSEEN = ("error", "nan", "nearest")
# The farthest fitted row is on the edge, and rounding must not put it beyond.
_SLACK = 1 + 1e-5
# A bound that sits on a tied value must not miss it by rounding. A whole number has none.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Options:
    interval: str | None = None
    level: float = 0.95
    unseen: str | None = None
    scale: str = "model"
    time: object = None

    def __post_init__(self) -> None:
        confidence_level(self.level)
        choose("unseen", self.unseen or "error", UNSEEN)
        choose("scale", self.scale, ("model", "response", "rate"))
        if self.interval is not None:
            choose("interval", self.interval, ("mean", "observation"))


def treatment(spec: ModelSpec, unseen: str | None) -> str:
    """What the option comes to for this model, as `apply` takes it."""
    return "average" if spec.averages_unseen and unseen in (None, "nearest") else unseen or "error"


def fitted(fit: ModelRecord) -> pd.Series[float]:
    if fit.spec.survival is not None:
        residuals = dict(fit.on_all_rows.engine.row_measures())["martingale"]
        return pd.Series(fit.frame.response - residuals, fit.frame.index, name="fitted")
    return _points(fit.on_all_rows, None, Options()).rename("fitted")


def predict(fit: ModelRecord, new: object, options: Options) -> pd.Series[float] | pd.DataFrame:
    if options.time is not None:
        return _risks(fit.on_all_rows, new, options)
    if options.interval is None:
        points = _points(fit.on_all_rows, new, options)
        if options.scale != "response":
            return points
        table = points.to_frame()
    elif isinstance(fit, FusedRecord) and not fit.refit.estimate.has_priors:
        table = _merged_intervals(fit, new, options)
    else:
        table = _intervals(fit.on_all_rows, new, options)
    if options.scale == "response":
        table = _untransformed(fit.refit if isinstance(fit, FusedRecord) else fit, table, options)
    return table["fit"] if options.interval is None else table


def linear_predictor(fit: RegressionRecord, rows: NewRows) -> Floats:
    linear = fit.estimates.values(rows.design)
    for name, unseen in _averaged(rows).items():
        linear[unseen] += _to_average(fit, name, rows.design)[unseen]
    return linear if rows.offset is None else linear + rows.offset


def _averaged(rows: NewRows) -> dict[str, Flags]:
    """By factor, those of the complete rows that have a level of which nothing is known."""
    among_complete = ((name, unseen[rows.complete]) for name, unseen in rows.unseen.items())
    return {name: unseen for name, unseen in among_complete if unseen.any()}


def _to_average(fit: RegressionRecord, name: str, design: _core.Design) -> Floats:
    """What takes a row from this factor's reference level to its average effect, and out of its
    corners. NaN for a factor in an interaction, which has no effect of its own."""
    spec, coef = fit.spec, fit.estimate.coef
    main = next((x for x in spec.terms if x.name == name and has_levels(x, spec)), None)
    in_corners = np.zeros_like(coef)
    for term in (term for term in spec.terms if term.sides and name in term.predictors):
        in_corners[term.columns] = coef[term.columns]
    return (np.nan if main is None else average_effect(main, spec, coef)) - design.times(in_corners)


def _points(fit: RegressionRecord, new: object, options: Options) -> pd.Series[float]:
    rows = _rows(fit, new, options)
    values = _core.to_response(linear_predictor(fit, rows), family_of(fit.settings))
    return pd.Series(rows.expand(values), index=rows.index, name="fit", copy=False)


def _risks(fit: RegressionRecord, new: object, options: Options) -> pd.Series[float]:
    """The chance of an event by the `time`."""
    time = survival.checked_time(fit, options.time)
    if options.interval is not None:
        reason = " gives no interval for one row's risk. averages() has those of each group."
        raise OrdfuseError(Mention("time"), reason)
    table = None if new is None else Table(new)
    rows = _rows(fit, table, options)
    baseline = survival.log_baseline(fit, table, time, treatment(fit.spec, options.unseen))
    hazards = np.exp(rows.expand(linear_predictor(fit, rows)) + baseline)
    return pd.Series(-np.expm1(-hazards), index=rows.index, name="fit", copy=False)


def _intervals(fit: RegressionRecord, new: object, options: Options) -> pd.DataFrame:
    rows = _rows(fit, new, options)
    design, offset = rows.design, 0.0 if rows.offset is None else rows.offset
    if options.interval == "mean":
        lower, upper = (end + offset for end in fit.estimates.interval(design, options.level))
    else:
        lower, upper = _observation_bounds(fit, design, offset, options.level)
    linear = {"fit": linear_predictor(fit, rows), "lower": lower, "upper": upper}
    if fit.estimate.has_priors:  # the range of an observation comes from fits without them
        lower[:], upper[:] = stretched(lower, upper, linear["fit"])
    for unseen in _averaged(rows).values():
        lower[unseen] = upper[unseen] = np.nan
    family, outside = family_of(fit.settings), rows.outside
    columns = {name: rows.expand(_core.to_response(x, family)) for name, x in linear.items()}
    if not fit.estimate.has_priors:  # a prior makes every combination of levels estimable
        beyond = design.squared_norms(fit.extent.root) > fit.extent.reach * _SLACK
        outside = outside | beyond | (lengths(fit.extent.dependencies, design) > 1)
    return pd.DataFrame(columns | {"extrapolated": rows.expand(outside, fill=False)}, rows.index)


def _merged_intervals(fit: FusedRecord, new: object, options: Options) -> pd.DataFrame:
    """Intervals that no selection has touched, stretched to hold the merged predictions."""
    centres = _points(fit.on_all_rows, new, options).to_numpy()
    source = fit.refit if fit.is_split else fit.unmerged
    if new is None and fit.is_split:
        new = fit.frame.raw_table()
    # The unmerged model lacks a level that is new inside a group, and takes its neighbour.
    table = _intervals(source, new, replace(options, unseen="nearest"))
    if (
        treatment(fit.spec, options.unseen) == "error"
        and (table["fit"].isna().to_numpy() & ~np.isnan(centres)).any()
    ):
        table = _intervals(source, new, options)
    table["extrapolated"] &= ~np.isnan(centres)
    lower, upper = stretched(table["lower"], table["upper"], centres)
    return table.assign(fit=centres, lower=lower, upper=upper)


def _untransformed(fit: RegressionRecord, table: pd.DataFrame, options: Options) -> pd.DataFrame:
    """An increasing function keeps quantiles, and so the ends of intervals, but not a mean."""
    if fit.spec.event is not None or fit.spec.outcome == "trials":
        return table
    option, response = Mention("scale", "response"), fit.spec.response
    if (steps := undoings(response)) is None:
        reason = f" cannot undo {response}, which is no increasing function of one column that"
        raise OrdfuseError(option, f"{reason} ordfuse knows. Leave the option out.")
    if fit.tau is None and not all(step.is_linear for step in steps):
        if fit.scale.loss.observation != "normal" or log_to_undo(response) is None:
            reason = f": undoing the mean of {response} gives no mean. Fit a quantile, which keeps"
            raise OrdfuseError(option, f"{reason} its meaning, or take a logarithm.")
        table = _smeared(fit, table, options)
    for name in table.columns.intersection(["fit", "lower", "upper"]):
        for step in steps:
            with np.errstate(all="ignore"):
                table[name] = step.inverse(table[name])
    return table


def _smeared(fit: RegressionRecord, table: pd.DataFrame, options: Options) -> pd.DataFrame:
    """The mean of a logarithm as the logarithm of the mean, by Duan's smearing."""
    shift, error = fit.smearing
    centre = table["fit"] + shift
    if options.interval != "mean":
        return table.assign(fit=centre)
    margin = critical(fit.covariance.df, options.level) * error
    below, above = (np.hypot(table[end] - table["fit"], margin) for end in ("lower", "upper"))
    return table.assign(fit=centre, lower=centre - below, upper=centre + above)


def _rows(fit: RegressionRecord, new: object, options: Options) -> NewRows:
    spec = fit.spec.per_unit if options.scale == "rate" else fit.spec
    if new is not None:
        rows = apply(spec, new, treatment(spec, options.unseen))
        if options.unseen is None and (averaged := _averaged(rows)):
            where = "; ".join(f"{x} in {counted(at.sum(), 'row')}" for x, at in averaged.items())
            message = (
                f"Levels that the fit never saw got their predictor's average effect: {where}."
            )
            warnings.warn(message, stacklevel=5)
        return rows
    everywhere = np.ones(fit.frame.rows, dtype=np.bool_)
    offset = fit.frame.offset
    if options.scale == "rate":
        offset = read_offset(spec.offsets, None, fit.frame.sources)
    if fit.frame.inside is not None:  # a row outside its own table's subpopulation gets no value
        offset = np.where(fit.frame.inside, 0.0 if offset is None else offset, np.nan)
    return NewRows(fit.frame.design, everywhere, fit.frame.index, ~everywhere, {}, offset)


def _observation_bounds(
    fit: RegressionRecord, design: _core.Design, offset: Floats | float, level: float
) -> tuple[Floats, Floats]:
    if fit.scale.loss.observation is None:
        reason = f"This model of {fit.subject} has no interval for a new observation. Use "
        raise OrdfuseError(reason, Mention("interval", "mean"), ".")
    if fit.scale.loss.observation == "normal":
        centres = fit.estimates.values(design) + offset
        errors = np.hypot(fit.estimates.errors(design), fit.figures["residual_sd"])
        margin = critical(fit.covariance.df, level) * errors
        return centres - margin, centres + margin
    band = fit.band(level)  # rust/inference/quantile/band.rs explains its two estimates
    gaps = np.maximum(design.times(band.gap_slopes), band.gap_floor) ** band.gap_power
    lower, upper = design.times(band.median) + np.outer(band.stretch, gaps)
    if band.outer is not None:
        low, high = (design.times(coef) for coef in band.outer)
        unsure = low > high
        # A predictive fit keeps no leverages, so its rows all get the wider of the two.
        unsure |= fit.estimate.has_priors or design.squared_norms(fit.extent.root) > band.reach
        lower = np.where(unsure, np.minimum(lower, low), low)
        upper = np.where(unsure, np.maximum(upper, high), high)
    lower, upper = lower + offset, upper + offset
    margin = np.where(lengths(band.nonestimable, design) > 1, np.nan, _ROUNDING * (upper - lower))
    return lower - margin * (lower % 1 != 0), upper + margin * (upper % 1 != 0)

"""Each level's effect and interval, under the steps of the merged model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ordfuse.results.fitted import Fitted
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.regression import RegressionRecord
from ordfuse.views.effects import effects
from ordfuse.views.factors import has_levels, term_effects
from ordfuse.views.plots.figure import DARK, FAINT, ORANGE, Figure, log_x
from ordfuse.views.plots.levels import Panel, level_panels

_POINT: dict[str, Any] = {"marker": "o", "markersize": 3.5, "color": DARK}


def of_fused(
    fit: FusedRecord, predictors: str | Sequence[str] | None = None, level: float = 0.95
) -> Figure:
    tables = {str(x): rows for x, rows in effects(fit, level).groupby("predictor", sort=False)}
    figure, drawn = _levels(fit, tables, predictors, ORANGE if fit.is_split else DARK)
    for name, axes in drawn.items():
        merged, groups = fit.scale.shown(tables[name]["effect"]), list(tables[name]["group"])
        _draw_steps(axes, merged, groups, fit.spec.factors[name].ordered)
    interval = _interval(tables, level)
    before, after = ("", interval) if fit.is_split else (interval, "")
    steps = Line2D([], [], color=ORANGE, linewidth=2.2)
    merging = "Smoothed" if fit.is_smoothed else "Merged"
    return _finished(fit, figure, [_points("Before merging", before), (steps, merging + after)])


def of_regression(
    fit: RegressionRecord, predictors: str | Sequence[str] | None = None, level: float = 0.95
) -> Figure:
    names = [term.name for term in fit.spec.terms if has_levels(term, fit.spec)]
    tables = {
        name: table.assign(effect=table["estimate"], unmerged=table["estimate"])
        for name, table in term_effects(fit, level).items()
        if name in names
    }
    figure, _ = _levels(fit, tables, predictors, DARK)
    return _finished(fit, figure, [_points("Estimate", _interval(tables, level))])


def _levels(
    fit: Fitted,
    tables: Mapping[str, pd.DataFrame],
    predictors: str | Sequence[str] | None,
    bars: str,
) -> tuple[Figure, dict[str, Axes]]:
    factors, scale = fit.spec.factors, fit.scale
    panels = {name: Panel.of_levels(factors[name].labels, factors[name].counts) for name in tables}
    measure = (
        f"{'Ratio of' if scale.ratio_of else 'Effect on'} {fit.subject}, against the first level"
    )
    kept = [name for name, table in tables.items() if table["effect"].any()]
    figure, drawn = level_panels(panels, predictors, f"{measure} (rows in brackets)", kept)
    for name, axes in drawn.items():
        unmerged, low, high = scale.shown(tables[name][["unmerged", "conf_low", "conf_high"]]).T
        places = np.arange(len(unmerged))
        axes.axvline(float(scale.shown(0)), color=FAINT, linewidth=0.8, zorder=0)
        axes.hlines(places, low, high, color=bars, linewidth=0.8)
        axes.plot(unmerged, places, linestyle="", gid="unmerged", **_POINT)
    return figure, drawn


def _interval(tables: Mapping[str, pd.DataFrame], level: float) -> str:
    has_intervals = any(table["conf_low"].iloc[1:].notna().any() for table in tables.values())
    return f", {100 * level:g}% interval" if has_intervals else ""


def _points(label: str, interval: str) -> tuple[Line2D, str]:
    lines: Any = "-" if interval else ""
    return Line2D([], [], linewidth=0.8, linestyle=lines, **_POINT), label + interval


def _finished(fit: Fitted, figure: Figure, entries: Sequence[tuple[Any, str]]) -> Figure:
    if fit.scale.ratio_of is not None:
        log_x(figure.axes[-1])
    figure.key(entries)
    return figure


def _draw_steps(axes: Axes, merged: Any, groups: list[str], ordered: bool) -> None:
    """A tread for each run of levels in one group. Only ordered levels are joined by risers."""
    runs = [[at for at, _ in run] for _, run in groupby(enumerate(groups), lambda pair: pair[1])]
    values = merged[[run[0] for run in runs]]
    starts, ends = [run[0] - 0.5 for run in runs], [run[-1] + 0.5 for run in runs]
    axes.vlines(values, starts, ends, color=ORANGE, linewidth=2.2, zorder=1.5, gid="merged")
    if ordered:
        axes.hlines(ends[:-1], values[:-1], values[1:], color=ORANGE, linewidth=0.8, zorder=1.5)

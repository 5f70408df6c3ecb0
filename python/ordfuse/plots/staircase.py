"""Each level's effect and interval, under the steps of the merged model."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ordfuse.fusion import FusedFit
from ordfuse.fusion.summary import target
from ordfuse.fusion.tables import odds
from ordfuse.plots.effects import has_levels, term_effects
from ordfuse.plots.figure import DARK, FAINT, ORANGE, Figure, log_x
from ordfuse.plots.levels import Panel, level_panels
from ordfuse.regression import Regression

_VALUES = ["effect", "unmerged", "conf_low", "conf_high"]
_POINT: dict[str, Any] = {"marker": "o", "markersize": 3.5, "color": DARK}


def staircase(
    fit: FusedFit | Regression, predictors: str | Sequence[str] | None = None, level: float = 0.95
) -> Figure:
    fused = isinstance(fit, FusedFit)
    split = isinstance(fit, FusedFit) and fit.settings.inference == "split"
    logistic = fit.spec.event is not None
    tables, factors = _level_tables(fit, level), fit.spec.factors
    panels = {name: Panel.of_levels(factors[name].labels, factors[name].counts) for name in tables}
    measure = f"{'Ratio of' if logistic else 'Effect on'} {target(fit)}, against the first level"
    kept = [name for name, table in tables.items() if table["effect"].any()]
    figure, drawn = level_panels(panels, predictors, f"{measure} (rows in brackets)", kept)
    for name, axes in drawn.items():
        values = tables[name][_VALUES]
        effect, unmerged, low, high = (odds(values) if logistic else values.to_numpy()).T
        places = np.arange(len(values))
        axes.axvline(int(logistic), color=FAINT, linewidth=0.8, zorder=0)
        axes.hlines(places, low, high, color=ORANGE if split else DARK, linewidth=0.8)
        axes.plot(unmerged, places, linestyle="", gid="unmerged", **_POINT)
        if fused:
            _draw_steps(axes, effect, list(tables[name]["group"]), factors[name].ordered)
    if logistic:
        log_x(axes)

    has_intervals = any(table["conf_low"].iloc[1:].notna().any() for table in tables.values())
    interval = f", {100 * level:g}% interval" if has_intervals else ""
    lines: Any = "-" if has_intervals and not split else ""
    points = Line2D([], [], linewidth=0.8, linestyle=lines, **_POINT)
    entries = [(points, ("Before merging" if fused else "Estimate") + ("" if split else interval))]
    if isinstance(fit, FusedFit):
        steps = "Smoothed" if fit.settings.penalty == "ridge" else "Merged"
        entries.append((Line2D([], [], color=ORANGE, linewidth=2.2), steps + interval * split))
    figure.key(entries)
    return figure


def _level_tables(fit: FusedFit | Regression, level: float) -> dict[str, pd.DataFrame]:
    if isinstance(fit, FusedFit):
        return {
            str(name): rows for name, rows in fit.effects(level).groupby("predictor", sort=False)
        }
    names = [term.name for term in fit.spec.terms if has_levels(term, fit.spec)]
    return {
        name: table.assign(effect=table["estimate"], unmerged=table["estimate"])
        for name, table in term_effects(fit, level).items()
        if name in names
    }


def _draw_steps(axes: Axes, effects: Any, groups: list[str], ordered: bool) -> None:
    """A tread for each run of levels in one group. Only ordered levels are joined by risers."""
    runs = [[at for at, _ in run] for _, run in groupby(enumerate(groups), lambda pair: pair[1])]
    values = effects[[run[0] for run in runs]]
    starts, ends = [run[0] - 0.5 for run in runs], [run[-1] + 0.5 for run in runs]
    axes.vlines(values, starts, ends, color=ORANGE, linewidth=2.2, zorder=1.5, gid="merged")
    if ordered:
        axes.hlines(ends[:-1], values[:-1], values[1:], color=ORANGE, linewidth=0.8, zorder=1.5)

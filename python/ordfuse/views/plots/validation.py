"""Predictions against new rows: by the prediction's size, and by level."""

from __future__ import annotations

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ordfuse.results.validation import ValidationRecord
from ordfuse.views.plots.figure import COLOURS, DARK, FAINT, GREY, Figure, dress, grid
from ordfuse.views.plots.levels import Panel, Predictors, level_panels
from ordfuse.views.validation import with_short_labels

_CHANCE = 1.96  # standard errors


def lift(result: ValidationRecord) -> Figure:
    figure, panels = grid(2 + result.has_ratios, 3, 0.9, 2.3)
    is_mean = result.tau is None
    dress(
        panels[0], "Lift", "Bin, by prediction", f"{result.subject[0].upper()}{result.subject[1:]}"
    )
    dress(panels[1], "Calibration", "Predicted", "Observed" if is_mean else "Rows below")
    panels[0].xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    for (_, bins), colour in zip(result.lift.groupby("tau", dropna=False), cycle(COLOURS)):
        predicted, margin = bins["predicted"], _CHANCE * bins["std_error"]
        panels[0].plot(bins["bin"], predicted, "_-", color=DARK, linewidth=1, gid="predicted")
        panels[0].plot(bins["bin"], bins["observed"], "o", color=colour, ms=4, gid="observed")
        target = predicted if is_mean else bins["tau"]
        panels[1].vlines(predicted, target - margin, target + margin, FAINT, linewidth=5)
        panels[1].plot(predicted, target, "_-", color=DARK, linewidth=1)
        found = bins["observed"] if is_mean else bins["share_below"]
        panels[1].plot(predicted, found, "o", color=colour, ms=4, gid="calibration")
        if not is_mean:
            panels[1].vlines(predicted, found, found + bins["share_equal"], colour, linewidth=1)
            panels[1].yaxis.set_major_formatter(PercentFormatter(1))
    if result.has_ratios:
        _lorenz(panels[2], result)
    return _with_key(figure, result)


def _lorenz(axes: Axes, result: ValidationRecord) -> None:
    size = "rows" if result.size == "n" else result.size
    dress(axes, "Lorenz curve", f"Share of {size}", "Share of actual")
    sums = result.lift[[result.size, "actual"]].cumsum()
    shares = np.vstack([[0, 0], sums / sums.iloc[-1]])
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle=":")
    axes.plot(*shares.T, "o-", color=COLOURS[0], ms=3, linewidth=1, gid="lorenz")


def levels(result: ValidationRecord, predictors: Predictors = None) -> Figure:
    table = with_short_labels(result, result.by_level)
    measure, found, target, error = _gaps(result, table)
    table = table.assign(found=found, target=target, margin=_CHANCE * error)
    # Quantiles with groups of their own share a row where they share a label.
    named = {str(x): y.drop_duplicates("group") for x, y in table.groupby("predictor", sort=False)}
    panels = {x: Panel.of_levels(list(y["group"]), list(y["n"])) for x, y in named.items()}
    figure, drawn = level_panels(panels, predictors, measure, own_scales=True)
    for (_, of_tau), colour in zip(table.groupby("tau", dropna=False), cycle(COLOURS)):
        for name, axes in drawn.items():
            own = of_tau[of_tau["predictor"] == name]
            rows = pd.Index(named[name]["group"]).get_indexer(pd.Index(own["group"]))
            centre, margin = own["target"], own["margin"]
            axes.hlines(rows, centre - margin, centre + margin, FAINT, linewidth=5)
            axes.axvline(centre.iloc[0], color=DARK, linewidth=1)
            axes.plot(own["found"], rows, "o", color=colour, ms=4, gid="observed")
            if result.tau is not None:
                axes.hlines(rows, own["found"], own["found"] + own["share_equal"], colour, lw=1)
                axes.xaxis.set_major_formatter(PercentFormatter(1))
    return _with_key(figure, result)


def _gaps(
    result: ValidationRecord, table: pd.DataFrame
) -> tuple[str, pd.Series[float], pd.Series[float] | float, pd.Series[float]]:
    """What compares a group with its prediction: its name, value, ideal and standard error."""
    error = table["std_error"]
    if result.tau is not None:
        return "Rows below their predicted quantile", table["share_below"], table["tau"], error
    if result.has_ratios:
        return "Actual over expected", table["actual_over_expected"], 1, error / table["predicted"]
    return "Observed less predicted", table["observed"] - table["predicted"], 0, error


def _with_key(figure: Figure, result: ValidationRecord) -> Figure:
    names = [f"tau = {x}" for x in result.figures["tau"]] if len(result.specs) > 1 else ["Observed"]
    points = (Line2D([], [], color=x, marker="o", ms=4, linestyle="") for x in cycle(COLOURS))
    entries = [
        *zip(points, names, strict=False),
        (Line2D([], [], color=DARK, linewidth=1), "Predicted"),
        (Patch(color=FAINT), "95% range of chance"),
    ]
    if "share_equal" in result.figures and result.figures["share_equal"].any():
        entries.append((Line2D([], [], color=COLOURS[0], linewidth=1), "With the equal rows"))
    figure.key(entries, columns=4)
    return figure

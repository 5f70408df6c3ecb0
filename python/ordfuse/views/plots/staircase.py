"""Each level's effect and interval, under the steps of the merged model and theirs."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.markers import CARETLEFT, CARETRIGHT
from matplotlib.patches import Patch

from ordfuse.model.data.columns import Floats
from ordfuse.model.terms import Term
from ordfuse.results.estimates import INTERVAL
from ordfuse.results.fusion import FusedRecord, ModelRecord
from ordfuse.results.levels import has_levels
from ordfuse.results.scales import Scale
from ordfuse.views import shapes
from ordfuse.views.effects import effects, group_effects
from ordfuse.views.factors import levels_of, term_effects
from ordfuse.views.plots.figure import (
    BLUE,
    DARK,
    GREEN,
    GREY,
    ORANGE,
    Entry,
    Figure,
    effect_axis,
    mark_unbounded,
    unbounded_key,
    with_interval,
)
from ordfuse.views.plots.levels import MOST_LABELS, Panel, Predictors, level_panels

_POINT: dict[str, Any] = {"marker": "o", "markersize": 3.5, "color": DARK}
_BAND: dict[str, Any] = {"color": ORANGE, "alpha": 0.2, "linewidth": 0}
_REACH = 3  # an interval stretches the axis by at most this many of its panel's usual ones


def plot(fit: ModelRecord, predictors: Predictors = None, level: float = 0.95) -> Figure:
    if isinstance(fit, FusedRecord):
        return _with_steps(fit, predictors, level)
    tables = term_effects(fit, level)
    terms = {x.name: x for x in fit.spec.terms if x.name in tables and has_levels(x, fit.spec)}
    points = {name: tables[name][["estimate", *INTERVAL]].to_numpy() for name in terms}
    panels = {name: Panel.of_factor(fit.spec.factors[name]) for name in terms}
    figure, drawn = _panels(fit, panels, predictors, "level")
    for name, axes in drawn.items():
        levels = levels_of(terms[name], fit.spec)
        _shade_reference(axes, levels.groups, levels.groups[levels.reference])
        _draw_levels(axes, fit.scale, points[name])
    figure.key([_point_key("Estimate", points, level), *unbounded_key(figure)])
    return figure


def _with_steps(fit: FusedRecord, predictors: Predictors, level: float) -> Figure:
    by_level, by_group = effects(fit, level), group_effects(fit, level)
    if fit.is_split:  # these are then the merged effects' intervals, which the bands show
        by_level["conf_low"] = by_level["conf_high"] = by_level["unmerged"]
    points = _by_predictor(by_level, "unmerged")
    steps = _by_predictor(by_group, "effect")
    terms = {merged.name: merged for _, merged in fit.merging_terms}
    levels = {name: levels_of(term, fit.merged_spec) for name, term in terms.items()}
    panels = {name: Panel.of_factor(fit.spec.factors[name]) for name in terms}
    # Unordered levels that are too many to name share a row with the others of their group.
    crowded = [x for x in terms if terms[x].kind == "nominal" and panels[x].rows > MOST_LABELS]
    for name in crowded:
        counts = np.bincount(levels[name].groups, levels[name].counts)
        panels[name] = Panel.of_levels(levels[name].short_labels, list(counts))
        points[name] = points[name][:, [0, 0, 0]]  # there is no room for intervals
    figure, drawn = _panels(fit, panels, predictors, "level" if fit.is_smoothed else "group")
    for name, axes in drawn.items():
        groups, term = levels[name].groups, terms[name]
        rows = list(range(panels[name].rows)) if name in crowded else groups
        _shade_reference(axes, rows, groups[levels[name].reference])
        shared_rows = groups if name in crowded else None
        _draw_levels(axes, fit.scale, points[name], steps[name], rows=shared_rows)
        _draw_steps(axes, term, rows, fit.scale.shown(steps[name]))
        if term.kind == "ordinal" and not fit.is_smoothed:
            _draw_shape(axes, fit, term, steps[name][list(term.groups), 0], points[name][:, 0])
    before, after = ("Unsmoothed", "Smoothed") if fit.is_smoothed else ("Before merging", "Merged")
    merged = with_interval(after, steps.values(), level)
    tread = Line2D([], [], color=ORANGE, linewidth=2.2)
    handle = (Patch(**_BAND), tread) if "interval" in merged else tread
    entries = [_point_key(before, points, level), (handle, merged), *unbounded_key(figure)]
    figure.key([*entries, *_shape_key(figure)])
    return figure


def _by_predictor(table: pd.DataFrame, estimate: str) -> dict[str, Floats]:
    """Rows of an estimate with its two bounds."""
    groups = table.groupby("predictor", sort=False)
    return {str(name): rows[[estimate, *INTERVAL]].to_numpy() for name, rows in groups}


def _panels(
    fit: ModelRecord, panels: Mapping[str, Panel], predictors: Predictors, reference: str
) -> tuple[Figure, dict[str, Axes]]:
    kept = [term.name for term in fit.coef_spec.terms if term.width]
    against = f"against the grey reference {reference} (rows in brackets)"
    measure = f"{fit.scale.effect_on} {fit.subject}, {against}"
    return level_panels(panels, predictors, measure, kept, own_scales=True)


def _shade_reference(axes: Axes, groups: Sequence[int], reference: int) -> None:
    for at, group in enumerate(groups):
        if group == reference:
            axes.axhspan(at - 0.5, at + 0.5, color="#F0F0F0", lw=0, zorder=-1, gid="reference")


def _point_key(label: str, points: Mapping[str, Floats], level: float) -> tuple[Line2D, str]:
    text = with_interval(label, points.values(), level)
    return Line2D([], [], linewidth=0.8, linestyle="" if text == label else "-", **_POINT), text


def _draw_levels(
    axes: Axes, scale: Scale, points: Floats, *others: Floats, rows: list[int] | None = None
) -> None:
    """The points with their intervals, on an axis that has room for `others` too."""
    estimate, low, high = scale.shown(points).T
    places = np.arange(len(points)) if rows is None else np.array(rows)
    axes.axvline(float(scale.shown(0)), color=GREY, linewidth=0.6, zorder=0)
    axes.hlines(places, low, high, color=DARK, linewidth=0.8)
    axes.plot(estimate, places, linestyle="", gid="unmerged", **_POINT)
    lacking = np.isnan(low) & ~np.isnan(estimate)
    mark_unbounded(axes, estimate[lacking], places[lacking], DARK)
    left, right = scale.shown(_extent(np.vstack([_without_strays(points), *others])))
    for edge, beyond, head in ((left, low < left, CARETLEFT), (right, high > right, CARETRIGHT)):
        if beyond.any():
            ends = np.full(beyond.sum(), edge)
            axes.plot(ends, places[beyond], marker=head, ls="", color=DARK, ms=5, gid="beyond")
    axes.set_xlim(left, right)
    effect_axis(axes, "x", scale)


def _without_strays(points: Floats) -> Floats:
    """A thin level among many may stray far by chance: it counts by its interval's near end."""
    widths = points[:, 2] - points[:, 1]
    if len(points) <= MOST_LABELS or not (widths > 0).any():
        return points
    is_thin = widths > _REACH * np.median(widths[widths > 0])
    near_ends = np.clip(np.nanmedian(points[:, 0]), points[:, 1:2], points[:, 2:])
    return np.where(is_thin[:, None], near_ends, points)


def _extent(rows: Floats) -> tuple[float, float]:
    """The ends of the axis, cutting short an interval so wide that it would squash the others."""
    arms = rows[:, 1:] - rows[:, :1]
    lengths = np.abs(arms[np.abs(arms) > 0])
    reach = _REACH * np.median(lengths) if len(lengths) else 0
    shown = np.c_[rows[:, 0], rows[:, :1] + arms.clip(-reach, reach)]
    shown = np.append(shown[np.isfinite(shown)], 0)
    margin = 0.05 * np.ptp(shown) or 1
    return shown.min() - margin, shown.max() + margin


def _draw_steps(axes: Axes, term: Term, groups: list[int], steps: Floats) -> None:
    """A tread and a band for each run of levels in one group. Risers join only ordered levels."""
    runs = [list(run) for _, run in groupby(range(len(groups)), groups.__getitem__)]
    starts, ends = np.array([(run[0] - 0.5, run[-1] + 0.5) for run in runs]).T
    values, low, high = steps[[groups[run[0]] for run in runs]].T
    axes.vlines(values, starts, ends, color=ORANGE, linewidth=2.2, zorder=1.5, gid="merged")
    wide = high > low
    axes.barh(
        starts[wide], (high - low)[wide], (ends - starts)[wide], low[wide], align="edge", **_BAND
    )
    if term.kind == "ordinal":
        on = values[starts < len(term.groups) - 1]
        risers = ends[: len(on) - 1]
        axes.hlines(risers, on[:-1], on[1:], color=ORANGE, linewidth=0.8, zorder=1.5, gid="risers")


def _draw_shape(axes: Axes, fit: FusedRecord, term: Term, merged: Floats, before: Floats) -> None:
    """The curve of a gradual effect, or each cut's range. The effects are by level."""
    shape = fit.shapes[term.name]
    if shape.verdict == "gradual":
        # The curve has no baseline of its own, so it gets the steps' mean over the rows.
        curve = np.array(shape.curve)
        curve += np.average(merged - curve, weights=term.factors[0].counts)
        # Beyond the levels that have an estimate, a polynomial says nothing.
        known = np.flatnonzero(np.isfinite(before[: len(curve)]))
        shown = fit.scale.shown(curve[known])
        axes.plot(shown, known, color=BLUE, lw=1.3, linestyle="--", gid="curve", zorder=1.7)
    for cut in shapes.cuts(fit, term):
        if cut.earliest is not None and cut.latest is not None:
            middle = fit.scale.shown(merged[cut.at - 1 : cut.at + 1].mean())
            ends = [cut.earliest - 0.5, cut.latest - 0.5]
            axes.plot([middle] * 2, ends, "_-", color=GREEN, lw=1.3, mew=1.3, ms=7, gid="range")


def _shape_key(figure: Figure) -> list[Entry]:
    bar = Line2D([], [], color=GREEN, marker="|", markersize=9, mew=1.3, linestyle="")
    curves = [(curve, "Curve behind a gradual effect") for curve in figure.drawn("curve")]
    ranges = [(bar, "Where a cut could as well lie (95%)") for _ in figure.drawn("range")]
    return [*curves[:1], *ranges[:1]]

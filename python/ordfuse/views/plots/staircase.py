"""Each level's effect and interval, under the steps of the merged model and theirs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.markers import CARETDOWN, CARETLEFT, CARETRIGHT, CARETUP
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from ordfuse.model.data.columns import Codes, Floats
from ordfuse.model.terms import Term
from ordfuse.results.estimates import INTERVAL
from ordfuse.results.fusion import FusedRecord, ModelRecord
from ordfuse.results.levels import has_levels
from ordfuse.results.scales import Scale
from ordfuse.views import shapes
from ordfuse.views.effects import effects
from ordfuse.views.factors import grouped, is_only_shrunken, levels_of, term_effects
from ordfuse.views.plots.figure import (
    BLUE,
    DARK,
    GREEN,
    GREY,
    HOLLOW,
    ORANGE,
    Entry,
    Figure,
    Style,
    effect_axis,
    unbounded_key,
    with_interval,
)
from ordfuse.views.plots.levels import MOST_LABELS, Panel, Predictors, level_panels
from ordfuse.views.plots.text import wrapped

_POINT: Style = {"marker": "o", "markersize": 3.5, "color": DARK}
_BAND: Style = {"color": ORANGE, "alpha": 0.2, "linewidth": 0}
_REACH = 3  # an interval stretches the axis by at most this many of its panel's usual ones
_MANY, _BRIEF = 8, 22  # more predictors get labels this short, so that two columns fit


class _Canvas:
    """A panel's two directions: its levels run down the side, but a number along the bottom."""

    def __init__(self, axes: Axes, panel: Panel) -> None:
        self.axes, self.is_number, self.edges = axes, bool(panel.bins), panel.edges
        self.middles = (self.edges[:-1] + self.edges[1:]) / 2
        self.at_effect = axes.hlines if self.is_number else axes.vlines
        self.at_place = axes.vlines if self.is_number else axes.hlines

    def plot(self, effects: ArrayLike, places: ArrayLike, **style: Any) -> None:
        self.axes.plot(*((places, effects) if self.is_number else (effects, places)), **style)


def plot(fit: ModelRecord, predictors: Predictors = None, level: float = 0.95) -> Figure:
    if isinstance(fit, FusedRecord):
        return _with_steps(fit, predictors, level)
    tables = term_effects(fit, level)
    terms = {x.name: x for x in fit.spec.terms if x.name in tables and has_levels(x, fit.spec)}
    points = {name: tables[name][["estimate", *INTERVAL]].to_numpy() for name in terms}
    panels = {name: Panel.of_factor(fit.spec.factors[name]) for name in terms}
    figure, drawn = _panels(fit, panels, predictors, "level")
    for name, canvas in drawn.items():
        levels = levels_of(terms[name], fit.spec)
        _shade_reference(canvas, levels.groups, levels.groups[levels.reference])
        _draw_levels(canvas, fit.scale, points[name])
    figure.key([_point_key("Estimate", points, level), *unbounded_key(figure)])
    return figure


def _with_steps(fit: FusedRecord, predictors: Predictors, level: float) -> Figure:
    terms, has_points = {term.name: term for term in grouped(fit)}, not is_only_shrunken(fit)
    levels = {name: levels_of(term, fit.merged_spec) for name, term in terms.items()}
    panels, steps, rows = {}, {}, {}  # the last has the group of each row
    for name, each in levels.items():
        tested = fit.estimates.effects(each.group_matrix, level)
        steps[name], factor = tested[["estimate", *INTERVAL]].to_numpy(), terms[name].factors[0]
        panels[name] = Panel.of_number(factor) if factor.search else Panel.of_factor(factor)
        rows[name] = each.groups
        # Unordered levels that are too many to name share a row with the others of their group.
        if terms[name].kind == "nominal" and (len(each.groups) > MOST_LABELS or not has_points):
            order = np.arange(len(each.labels))
            order = np.argsort(steps[name][:, 0], kind="stable") if fit.is_shrunken else order
            labels, counts, rows[name] = each.short_labels, each.group_counts, order.tolist()
            if fit.is_shrunken and len(terms) > _MANY and predictors is None:
                labels = [wrapped(label, _BRIEF, 1) for label in labels]
            panels[name] = Panel.of_levels([labels[x] for x in order], [counts[x] for x in order])
    figure, drawn = _panels(fit, panels, predictors, "level" if fit.is_smoothed else "group")
    points = _before_merging(fit, [terms[name] for name in drawn], level) if has_points else {}
    for name, canvas in drawn.items():
        groups, term, places = levels[name].groups, terms[name], None
        _shade_reference(canvas, rows[name], groups[levels[name].reference])
        if name in points and rows[name] is not groups:  # there is no room for intervals
            points[name], places = points[name][:, [0, 0, 0]], np.argsort(rows[name])[groups]
        before = points.get(name, np.empty((0, 3)))
        _draw_levels(canvas, fit.scale, before, steps[name], rows=places)
        _draw_steps(canvas, term, rows[name], fit.scale.shown(steps[name]))
        if term.kind == "ordinal" and not (fit.is_smoothed or fit.is_shrunken):
            _draw_shape(canvas, fit, term, steps[name][list(term.groups), 0], before[:, 0])
    first, last = ("Unsmoothed", "Smoothed") if fit.is_smoothed else ("Before merging", "Merged")
    first, last = ("Before shrinking", "Shrunken") if fit.is_shrunken else (first, last)
    merged = with_interval(last, steps.values(), level)
    tread = Line2D([], [], color=ORANGE, linewidth=2.2)
    entries: list[Entry] = [_point_key(first, points, level)] if points else []
    entries.append(((Patch(**_BAND), tread) if "interval" in merged else tread, merged))
    figure.key([*entries, *unbounded_key(figure), *_shape_key(figure)])
    return figure


def _before_merging(fit: FusedRecord, terms: Sequence[Term], level: float) -> dict[str, Floats]:
    """By predictor, rows of each level's estimate with its two bounds."""
    table = effects(fit, level, terms)
    if fit.is_split:  # these are then the merged effects' intervals, which the bands show
        table["conf_low"] = table["conf_high"] = table["unmerged"]
    groups = table.groupby("predictor", sort=False)
    return {str(name): rows[["unmerged", *INTERVAL]].to_numpy() for name, rows in groups}


def _panels(
    fit: ModelRecord, panels: Mapping[str, Panel], predictors: Predictors, reference: str
) -> tuple[Figure, dict[str, _Canvas]]:
    kept = [term.name for term in fit.coef_spec.terms if term.width]
    against = f"against the grey reference {reference} (rows in brackets)"
    apart = " apart from corners" if isinstance(fit, FusedRecord) and fit.corners else ""
    measure = f"{fit.scale.effect_on} {fit.subject}{apart}, {against}"
    figure, drawn = level_panels(panels, predictors, measure, kept, own_scales=True)
    return figure, {name: _Canvas(axes, panels[name]) for name, axes in drawn.items()}


def _runs(canvas: _Canvas, groups: Sequence[int]) -> tuple[Floats, Floats, Codes]:
    """Where each run of levels in one group starts and ends, and its group."""
    firsts = np.flatnonzero(np.diff(groups, prepend=-1))
    return canvas.edges[firsts], canvas.edges[[*firsts[1:], -1]], np.array(groups)[firsts]


def _shade_reference(canvas: _Canvas, groups: Sequence[int], reference: int) -> None:
    shade = canvas.axes.axvspan if canvas.is_number else canvas.axes.axhspan
    for start, end, group in zip(*_runs(canvas, groups), strict=True):
        if group == reference:
            shade(start, end, color="#F0F0F0", lw=0, zorder=-1, gid="reference")


def _point_key(label: str, points: Mapping[str, Floats], level: float) -> tuple[Line2D, str]:
    text = with_interval(label, points.values(), level)
    return Line2D([], [], linewidth=0.8, linestyle="" if text == label else "-", **_POINT), text


def _draw_levels(
    canvas: _Canvas, scale: Scale, points: Floats, *others: Floats, rows: Codes | None = None
) -> None:
    """The points with their intervals, on an axis that has room for `others` too."""
    axes, (estimate, low, high) = canvas.axes, scale.shown(points).T
    places = canvas.middles[: len(points)] if rows is None else canvas.middles[rows]
    no_effect = axes.axhline if canvas.is_number else axes.axvline
    no_effect(float(scale.shown(0)), color=GREY, linewidth=0.6, zorder=0)
    # A number has so many points that they would hide its steps.
    faint: Style = {"alpha": 0.4, "zorder": 1.2} if canvas.is_number else {}
    canvas.at_place(places, low, high, color=DARK, linewidth=0.5 if faint else 0.8, **faint)
    canvas.plot(estimate, places, linestyle="", gid="unmerged", **_POINT, **faint)
    if (lacking := np.isnan(low) & ~np.isnan(estimate)).any():
        canvas.plot(estimate[lacking], places[lacking], color=DARK, **HOLLOW)
    least, most = scale.shown(_extent(np.vstack([_without_strays(points), *others])))
    heads = (CARETDOWN, CARETUP) if canvas.is_number else (CARETLEFT, CARETRIGHT)
    for edge, beyond, head in zip((least, most), (low < least, high > most), heads, strict=True):
        if beyond.any():
            ends = np.full(beyond.sum(), edge)
            canvas.plot(
                ends, places[beyond], marker=head, ls="", color=DARK, ms=5, gid="beyond", **faint
            )
    (axes.set_ylim if canvas.is_number else axes.set_xlim)(least, most)
    effect_axis(axes, "y" if canvas.is_number else "x", scale)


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


def _draw_steps(canvas: _Canvas, term: Term, groups: list[int], steps: Floats) -> None:
    """A tread and a band for each run of levels in one group. Risers join only ordered levels."""
    starts, ends, of_runs = _runs(canvas, groups)
    values, low, high = steps[of_runs].T
    canvas.at_effect(values, starts, ends, color=ORANGE, linewidth=2.2, zorder=1.5, gid="merged")
    wide, band = high > low, canvas.axes.bar if canvas.is_number else canvas.axes.barh
    band(starts[wide], (high - low)[wide], (ends - starts)[wide], low[wide], align="edge", **_BAND)
    if term.kind == "ordinal":
        on = values[of_runs <= term.width]
        risers = ends[: len(on) - 1]
        canvas.at_place(risers, on[:-1], on[1:], color=ORANGE, lw=0.8, zorder=1.5, gid="risers")


def _draw_shape(
    canvas: _Canvas, fit: FusedRecord, term: Term, merged: Floats, before: Floats
) -> None:
    """The curve of a gradual effect, or each cut's range. The effects are by level."""
    shape = fit.shapes[term.name]
    if shape.verdict == "gradual":
        # The curve has no baseline of its own, so it gets the steps' mean over the rows.
        curve = np.array(shape.curve)
        curve += np.average(merged - curve, weights=term.factors[0].counts)
        # Beyond the levels that have an estimate, a polynomial says nothing.
        known = np.flatnonzero(np.isfinite(before[: len(curve)]))
        shown, places = fit.scale.shown(curve[known]), canvas.middles[known]
        canvas.plot(shown, places, color=BLUE, lw=1.3, linestyle="--", gid="curve", zorder=1.7)
    for cut in shapes.cuts(fit, term):
        if cut.earliest is not None and cut.latest is not None:
            middle = fit.scale.shown(merged[cut.at - 1 : cut.at + 1].mean())
            ends, cap = canvas.edges[[cut.earliest, cut.latest]], "|" if canvas.is_number else "_"
            canvas.plot(
                [middle] * 2, ends, marker=cap, color=GREEN, lw=1.3, mew=1.3, ms=7, gid="range"
            )


def _shape_key(figure: Figure) -> list[Entry]:
    bar = Line2D([], [], color=GREEN, marker="|", markersize=9, mew=1.3, linestyle="")
    curves = [(curve, "Curve behind a gradual effect") for curve in figure.drawn("curve")]
    ranges = [(bar, "Where a cut could as well lie (95%)") for _ in figure.drawn("range")]
    return [*curves[:1], *ranges[:1]]

"""Effects against the quantile."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ordfuse.errors import OrdfuseError
from ordfuse.model.data.columns import Floats
from ordfuse.model.terms import Term
from ordfuse.results.estimates import INTERVAL
from ordfuse.results.fusion import FusedRecord, ModelRecord, before_merging
from ordfuse.results.levels import has_levels
from ordfuse.results.regression import RegressionRecord
from ordfuse.statistics import across_quantiles
from ordfuse.views.factors import common_groups, term_contrasts, term_effects
from ordfuse.views.plots.figure import (
    BLUE,
    FAINT,
    FONT_SIZE,
    GREY,
    HOLLOW,
    Figure,
    dress,
    effect_axis,
    grid,
    legend_for,
    unbounded_key,
    with_interval,
)
from ordfuse.views.plots.levels import Predictors, named_predictors, not_shown
from ordfuse.views.plots.text import line_width, wrapped
from ordfuse.views.regression_text import are_changes

_MOST_PANELS = 8  # unless predictors are asked for
_MOST_NAMED = 14  # lines in a legend
_MOST_WITH_INTERVALS = 16
_MOST_GROUPS = 8  # of a factor that is drawn after merging
_NARROW_LEGEND, _WIDE_LEGEND = 20, 44  # characters in a line
_MOST_TICKS = 5


@dataclass(frozen=True, eq=False)
class _Lines:
    """A term's levels, or its columns."""

    labels: list[str]
    values: Floats  # by line and quantile, the estimate, its two bounds, and those of the band
    reference: int | None
    on_scale: int
    in_percent: bool
    total: int  # with those that are not drawn

    @property
    def is_narrow(self) -> bool:
        lines_of_text = 2 if len(self.labels) <= _MOST_NAMED / 2 else 1
        return max(map(line_width, self.labels)) <= lines_of_text * _NARROW_LEGEND


def plot(
    models: Sequence[ModelRecord], predictors: Predictors = None, level: float = 0.95
) -> Figure:
    """Effects are drawn before any merging, since each quantile's groups have another baseline.

    But candidate bins, and the levels of a predictive fit, may be too thin to stand alone.
    """
    fused = [model for model in models if isinstance(model, FusedRecord)]
    is_merged = any(x.is_shrunken or any(y.search for y in x.spec.factors.values()) for x in fused)
    fits = fused if is_merged else [before_merging(model) for model in models]
    spec, by_tau = fits[0].spec, [term_effects(fit, level) for fit in fits]
    kept = {term.name for fit in fused for term in fit.merged_spec.terms if term.width}
    lost = {term.name for term in spec.terms if term.sides} - kept  # corners that were only tried
    known = [name for name in by_tau[0] if name not in lost]
    if not known:
        reason = "This plot is for the effects of predictors, and the model has none"
        raise OrdfuseError(f"{reason}{' but curves' * any(x.has_curve for x in spec.terms)}.")
    names, hidden = named_predictors(predictors, known), 0
    if predictors is None:
        ranked = sorted(known, key=lambda name: name not in kept)
        names = [name for name in known if name in ranked[:_MOST_PANELS]]
        hidden = len(known) - len(names)
    terms = {term.name: term for term in spec.terms}
    lines = {x: _lines(terms[x], fits, [each[x] for each in by_tau], level) for x in names}

    any_percent = any(each.in_percent for each in lines.values())
    columns = 2 if len(names) > 1 and all(each.is_narrow for each in lines.values()) else 1
    width = _NARROW_LEGEND if columns == 2 else _WIDE_LEGEND
    figure, panels = grid(len(names), columns, 0.6, row_height=2.1 if len(names) > 1 else 3.2)
    for axes, (name, term) in zip(panels, lines.items(), strict=True):
        # A single line has no legend to name its level.
        title = (
            name
            if term.labels[1:] or term.labels == ["all levels"]
            else term.labels[0].replace("]:", "]: ")
        )
        # A baseline or an elasticity is no change in percent.
        is_apart = any_percent and not term.in_percent
        dress(axes, title, y=f"Coefficient of {spec.response}" if is_apart else "")
        if term.in_percent:
            effect_axis(axes, "y", fits[0].scale)
        _draw(axes, np.array([fit.tau for fit in fits]), term, width)
    drawn = (each.values.reshape(-1, 5) for each in lines.values())
    measure = "Merged effect" if is_merged else "Effect before merging" if fused else "Effect"
    figure.side_label(with_interval(measure, drawn, level))
    entries = unbounded_key(figure)
    if any(np.isfinite(each.values[:, :, 3]).any() for each in lines.values()):
        band = f"{100 * level:g}% band that holds at all these quantiles together"
        entries.append((Patch(color=GREY, alpha=0.3, linewidth=0), band))
    if entries:
        figure.key(entries)
    units = f". Percentages are of {fits[0].scale.percent_of}." if any_percent else ""
    figure.footer(f"Quantile τ of {spec.response}{units}", not_shown(hidden))
    return figure


def _lines(
    term: Term, fits: Sequence[ModelRecord], tables: list[pd.DataFrame], level: float
) -> _Lines:
    spec, labels = fits[0].spec, list(map(str, tables[0]["label"]))
    fused = [fit for fit in fits if isinstance(fit, FusedRecord)]
    plain = [fit for fit in fits if isinstance(fit, RegressionRecord)]
    values = np.full((len(labels), len(fits), 5), np.nan)
    values[:, :, :3] = np.stack([table[["estimate", *INTERVAL]] for table in tables], axis=1)
    reference, on_scale, total = None, len(labels), len(labels)
    if has_levels(term, spec):
        reference, on_scale = term.factors[0].reference, len(term.groups)
    if fused and reference is not None:
        levels = common_groups(fused, term.name)
        # Evenly spaced by rows, these groups span a scale, and tend to be the fullest.
        ends, total = np.cumsum(levels.group_counts), len(levels.labels)
        spaced = np.searchsorted(ends, np.linspace(0, ends[-1], _MOST_GROUPS)).tolist()
        groups = sorted(
            {levels.groups[reference], *(spaced if total > _MOST_GROUPS else range(total))}
        )
        firsts = np.unique(levels.groups, return_index=True)[1][groups]
        labels, values = list(np.array(levels.short_labels, object)[groups]), values[firsts]
        reference, on_scale = groups.index(levels.groups[reference]), sum(firsts < on_scale)
    if len(labels) > _MOST_WITH_INTERVALS:
        values[:, :, 1:3] = values[:, :, :1]
    elif len(plain) > 1:
        with suppress(OrdfuseError):
            matrix = term_contrasts(spec)[term.name][0]
            values[:, :, 3:] = across_quantiles.bands(plain, matrix, level)
            values[np.isnan(values[:, :, 1]), 3:] = np.nan
    scale = fits[0].scale
    if percent := bool(scale.percent_of and are_changes(spec)[term.columns].all()):
        values = scale.shown(values)
    return _Lines(labels, values, reference, on_scale, percent, total)


def _draw(axes: Axes, taus: Floats, lines: _Lines, width: int) -> None:
    colour = FAINT if lines.reference is None else GREY
    zero = axes.axhline(0, color=colour, linewidth=1, zorder=0)
    handles = [zero] * len(lines.labels)
    places = [at for at in range(len(handles)) if at != lines.reference]
    count = len(places)
    shades = colormaps["viridis"](np.linspace(0.85, 0, count)) if count > 1 else [BLUE] * count
    # A little to the side, so that no line or interval hides another.
    gap = np.diff(taus).min() if len(taus) > 1 else 0.1
    shifts = (np.arange(count) - (count - 1) / 2) * min(0.02, 0.45 * gap / max(count, 1))
    if count > _MOST_WITH_INTERVALS:
        shifts[:] = 0
    for at, shade, shift in zip(places, shades, shifts, strict=True):
        estimate, low, high, below, above = lines.values[at].T
        style = "o-" if at < lines.on_scale else "s:"
        (handles[at],) = axes.plot(taus + shift, estimate, style, color=shade, ms=3, linewidth=1.2)
        axes.vlines(taus + shift, low, high, color=shade, linewidth=0.7)
        axes.fill_between(taus + shift, below, above, color=shade, alpha=0.13, lw=0, gid="band")
        if (lacking := np.isnan(low)).any():
            axes.plot((taus + shift)[lacking], estimate[lacking], color=shade, **HOLLOW)
    side = shifts.max(initial=0) + 0.02
    axes.set_xlim(min(0, taus[0] - side), max(1, taus[-1] + side))
    if len(taus) <= _MOST_TICKS and gap >= 0.19:
        axes.set_xticks(taus, [f"{tau:g}" for tau in taus])
        for tau in taus if shifts.any() else ():  # shows that these points belong to one quantile
            axes.axvspan(tau - side, tau + side, color=FAINT, alpha=0.4, linewidth=0, zorder=0)
    if len(handles) > 1:
        named = {*np.linspace(0, len(handles) - 1, _MOST_NAMED).round().astype(int)}
        most_lines = min(3, max(1, _MOST_NAMED // len(handles)))
        entries = [
            (handles[at], wrapped(label, width, most_lines))
            for at, label in enumerate(lines.labels)
            if at in named or at == lines.reference
        ]
        beside = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "borderaxespad": 0.2}
        if len(entries) < lines.total:
            beside |= {"title": f"{len(entries)} of {lines.total:,}", "title_fontsize": FONT_SIZE}
        legend_for(axes, entries, handlelength=1, labelspacing=0.2, **beside)

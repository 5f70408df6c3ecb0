"""Effects against the quantile."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

from ordfuse.errors import OrdfuseError
from ordfuse.model.terms import Term
from ordfuse.results.regression import RegressionRecord
from ordfuse.views.factors import has_levels, term_effects
from ordfuse.views.plots.figure import BLUE, FAINT, GREY, Figure, dress, legend_for, new_figure
from ordfuse.views.plots.levels import named_predictors, not_shown
from ordfuse.views.plots.text import line_width, wrapped

_MOST_PANELS = 8  # unless predictors are asked for
_MOST_NAMED = 12  # lines in a legend
_MOST_WITH_INTERVALS = 12
_NARROW_LEGEND, _WIDE_LEGEND = 20, 44  # characters in a line
_MOST_TICKS = 5


def quantiles(
    fits: Sequence[RegressionRecord],
    predictors: str | Sequence[str] | None = None,
    level: float = 0.95,
) -> Figure:
    by_tau = [term_effects(fit, level) for fit in fits]
    known = list(by_tau[0])
    if not known:
        raise OrdfuseError("This plot is for the effects of predictors, and the model has none.")
    if predictors is None:
        ranked = sorted(known, key=lambda x: not any(t[x]["estimate"].any() for t in by_tau))
        names = [name for name in known if name in ranked[:_MOST_PANELS]]
    else:
        names = named_predictors(predictors, known)
    terms = {term.name: term for term in fits[0].spec.terms}
    lines = {name: _lines(fits, terms[name], [each[name] for each in by_tau]) for name in names}

    is_narrow = all(
        (line_width(label) <= 2 * _NARROW_LEGEND and len(each) <= _MOST_NAMED / 2)
        or line_width(label) <= _NARROW_LEGEND
        for each in lines.values()
        for label, _ in each
    )
    columns = 2 if len(names) > 1 and is_narrow else 1
    width = _NARROW_LEGEND if columns == 2 else _WIDE_LEGEND
    rows = math.ceil(len(names) / columns)
    figure = new_figure(0.6 + rows * (2.1 if len(names) > 1 else 3.2))
    for place, name in enumerate(names, 1):
        axes = figure.add_subplot(rows, columns, place)
        dress(axes, name)
        most_lines = min(3, max(1, _MOST_NAMED // len(lines[name])))
        named = [(wrapped(label, width, most_lines), values) for label, values in lines[name]]
        _draw(
            axes, np.array([fit.tau for fit in fits]), named, has_levels(terms[name], fits[0].spec)
        )
    has_bars = any(
        np.isfinite(values[1]).any()
        for each in lines.values()
        for _, values in each
        if len(each) <= _MOST_WITH_INTERVALS
    )
    what = "Merged effect" if fits[0].origin == "refit" else "Effect"
    interval = f", with its {100 * level:g}% interval" if has_bars else ""
    figure.supylabel(what + interval, fontsize=9)
    hidden = len(known) - len(names) if predictors is None else 0
    figure.footer(f"Quantile τ of {fits[0].spec.response}", not_shown(hidden))
    return figure


def _lines(
    fits: Sequence[RegressionRecord], term: Term, tables: list[pd.DataFrame]
) -> list[tuple[str, Any]]:
    """Each line's label and its estimates, lower and upper bounds by quantile.

    Levels that are merged at every quantile are one line.
    """
    values = np.stack([table[["estimate", "conf_low", "conf_high"]] for table in tables], axis=2)
    labels, places = list(tables[0]["label"]), list(range(len(values)))
    if has_levels(term, fits[0].spec) and term.coding.groups is not None:
        merged = [fit.spec.groups_of(term.name) or () for fit in fits]
        codes: dict[Any, int] = {}
        groups = [codes.setdefault(level, len(codes)) for level in zip(*merged, strict=True)]
        labels = term.factors[0].group_labels(groups)
        places = [groups.index(code) for code in range(len(codes))]
    return [(label, values[at]) for label, at in zip(labels, places, strict=True)]


def _draw(axes: Axes, taus: Any, lines: list[tuple[str, Any]], has_reference: bool) -> None:
    zero = axes.axhline(0, color=GREY if has_reference else FAINT, linewidth=1, zorder=0)
    entries = [(zero, lines[0][0])] if has_reference else []
    lines = lines[has_reference:]
    count = len(lines)
    shades = colormaps["viridis"](np.linspace(0.85, 0, count)) if count > 1 else [BLUE] * count
    # A little to the side, so that no line or interval hides another.
    gap = np.diff(taus).min() if len(taus) > 1 else 0.1
    shifts = (np.arange(count) - (count - 1) / 2) * min(0.012, 0.4 * gap / max(count, 1))
    if count > _MOST_WITH_INTERVALS:
        shifts[:] = 0
    for (label, (estimate, low, high)), shade, shift in zip(lines, shades, shifts, strict=True):
        (line,) = axes.plot(taus + shift, estimate, color=shade, marker="o", ms=3, linewidth=1.2)
        if count <= _MOST_WITH_INTERVALS:
            axes.vlines(taus + shift, low, high, color=shade, linewidth=0.7)
        entries.append((line, label))
    axes.set_xlim(0, 1)
    if not lines:
        axes.set_yticks([0], ["0"])
    if len(taus) <= _MOST_TICKS and gap >= 0.19:
        axes.set_xticks(taus, [f"{tau:g}" for tau in taus])
    if len(entries) > 1 or has_reference:
        named = np.unique(np.linspace(0, len(entries) - 1, _MOST_NAMED).round().astype(int))
        beside = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "borderaxespad": 0.2}
        legend_for(axes, [entries[at] for at in named], handlelength=1, labelspacing=0.2, **beside)

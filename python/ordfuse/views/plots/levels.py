"""One panel per predictor, with its levels down the side, where any label can be read.

A number whose cuts were found runs along the bottom instead, in its own units.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from ordfuse import _core
from ordfuse.errors import OrdfuseError, listing, suggestion
from ordfuse.model.data.columns import Floats
from ordfuse.model.levels.variables import Factor
from ordfuse.presentation import formats
from ordfuse.views.plots.figure import FONT_SIZE, GREY, Figure, Style, dress, new_figure
from ordfuse.views.plots.text import line_width, wrapped

Predictors: TypeAlias = str | Sequence[str] | None  # the option, in which None stands for all

_LINE = 0.125  # inches for a line of a label
_HEADER = 0.55  # inches for a panel's title and axis
_TALL = 4.2  # inches of panels, from which two columns are better
_TALLEST = 12  # inches of panels in a column, unless predictors are asked for
MOST_LABELS = 45  # in a panel; of more levels, only some are named
_LONG_LABEL = 48  # characters in a line
_NARROW = 34  # characters in a line, for two columns of panels
_NUMBER = 1.35  # inches of height for a number
_ASIDE = 0.2  # of a number's axis, for each level off its scale
_SKEWED = 6  # a number that reaches this many times its median gets a logarithmic axis
_APART: Style = {"color": GREY, "linewidth": 0.8, "linestyle": ":", "gid": "apart"}


@dataclass(frozen=True)
class Panel:
    """Row `i` is at height `i`, counted from the top."""

    rows: int
    labels: Mapping[float, str]
    on_scale: int | None = None  # the rows before those that stand apart
    bins: tuple[float, ...] = ()  # of a number: where each starts, and where the last ends
    linear_width: float | None = None  # beyond this, the number's axis is logarithmic

    @classmethod
    def of_number(cls, factor: Factor) -> Panel:
        """Its bins at their own places, and then room for each level off the scale."""
        starts = np.array([factor.low, *(factor.cuts or ())])[list(factor.observed)]
        # The highest value may be all that the last bin holds.
        usual = np.median(np.diff(starts)) if len(starts) > 1 else 1
        edges = np.append(starts, max(factor.high, starts[-1] + usual))
        width = _linear_width(edges, factor.counts)
        # The middle and the end of each place off the scale, as shares of the scale's length.
        shares = _ASIDE * np.arange(1, 2 * len(factor.off_scale) + 1) / 2
        if width is None:
            ruler = MaxNLocator(6, steps=[1, 2, 5, 10], integer=not (starts % 1).any())
            ticks = np.array(ruler.tick_values(edges[0], edges[-1]))
            aside = edges[-1] + shares * np.ptp(edges)
        else:
            least, most = np.log10([width, np.abs(edges).max()])
            powers = 10.0 ** np.arange(math.floor(least) - 1, most)
            ticks = np.outer(powers, [1, 3] if most < min(least + 2.2, 5) else [1]).ravel()
            ticks = np.r_[-ticks[ticks > width / 2], 0, ticks[ticks > width / 2]]
            low, high = np.arcsinh(edges[[0, -1]] / width)
            aside = width * np.sinh(high + shares * (high - low))
        ticks = ticks[(edges[0] <= ticks) & (ticks <= factor.high)]
        labels = {tick: f"{tick:.12g}" for tick in ticks.tolist()}
        for place, level in zip(aside[::2].tolist(), factor.off_scale, strict=True):
            labels[place] = f"\n{wrapped(level.level, 10, 2)}\n({formats.count(level.count)})"
        return cls(len(factor.all_levels), labels, len(starts), (*edges, *aside[1::2]), width)

    @classmethod
    def of_factor(cls, factor: Factor) -> Panel:
        panel = cls.of_levels(factor.all_levels, factor.all_counts)
        return replace(panel, on_scale=len(factor.levels))

    @classmethod
    def of_levels(cls, labels: Sequence[object], counts: Sequence[int]) -> Panel:
        """A row per level, with its number of rows in brackets."""
        texts: dict[float, str] = {
            at: f"{wrapped(labels[at], _LONG_LABEL, 2)}  ({formats.count(counts[at])})"
            for at in _named(len(labels))
        }
        return cls(len(labels), texts)

    @classmethod
    def of_boundaries(cls, lower: Sequence[object], upper: Sequence[object]) -> Panel:
        """A row per pair of neighbouring levels."""
        texts: dict[float, str] = {}
        for at in _named(len(lower)):
            text = f"{wrapped(lower[at], _LONG_LABEL, 1)} |\n{wrapped(upper[at], _LONG_LABEL, 1)}"
            one_line = text.replace("\n", " ")
            texts[at] = one_line if line_width(one_line) <= _NARROW else text
        return cls(len(lower), texts)

    @property
    def edges(self) -> Floats:
        """Where each level starts on the axis, and where the last ends."""
        return np.array(self.bins or np.arange(self.rows + 1) - 0.5, np.float64)

    @property
    def height(self) -> float:
        if self.bins:
            return _NUMBER
        lines = 1 + max(text.count("\n") for text in self.labels.values())
        return len(self.labels) * _LINE * (lines + 0.6)

    @property
    def is_narrow(self) -> bool:
        return max(map(line_width, self.labels.values()), default=0) <= _NARROW


def _linear_width(edges: Floats, counts: Sequence[int]) -> float | None:
    """The lower quartile of a skewed number's size, leaving out zeros; None if it is not skewed."""
    sizes, weights = np.abs(edges[:-1]), np.array(counts, float) * (edges[:-1] != 0)
    if not weights.any():
        return None
    quartile, median = _core.quantiles(sizes[weights > 0], weights[weights > 0], [0.25, 0.5])
    return quartile if np.abs(edges).max() > _SKEWED * median else None


def _named(rows: int) -> range:
    return range(0, rows, math.ceil(rows / MOST_LABELS))


def named_predictors(given: Predictors, known: Collection[str]) -> list[str]:
    if given is None:
        return list(known)
    names = list(dict.fromkeys([given] if isinstance(given, str) else given))
    for name in names or [""]:
        if name not in known:
            hint = suggestion(str(name), known) or f" It has {listing(list(known), 20)}."
            raise OrdfuseError(f"This plot has no predictor {name!r}.{hint}")
    return names


def not_shown(count: int) -> str:
    """The footer's line on predictors for which there was no room."""
    return f"Not shown: {count} more. Name them with predictors=." if count else ""


def level_panels(
    panels: Mapping[str, Panel],
    predictors: Predictors,
    measure: str,
    first: Collection[str] = (),
    own_scales: bool = False,
) -> tuple[Figure, dict[str, Axes]]:
    """A figure with an empty panel for each predictor. If room is short, `first` are kept."""
    if not panels:
        raise OrdfuseError(
            "This plot is for predictors with levels, and the model has none for it."
        )
    names = named_predictors(predictors, panels)
    room = {name: panels[name].height + _HEADER for name in names}
    side_by_side = sum(room.values()) > _TALL and all(panels[x].is_narrow for x in names)
    hidden = 0
    if predictors is None:
        ranked = sorted(names, key=lambda name: name not in first)
        needed = accumulate(room[name] for name in ranked)
        fitting = sum(each <= _TALLEST * (1 + side_by_side) for each in needed) or 1
        names, hidden = [x for x in names if x in ranked[:fitting]], len(names) - fitting

    columns = _balanced(names, room) if side_by_side and len(names) > 1 else [names]
    tallest = max(sum(room[name] for name in column) for column in columns)
    figure = new_figure(tallest + 0.7)
    grid = figure.add_gridspec(1, len(columns))
    drawn: dict[str, Axes] = {}
    for place, column in enumerate(columns):
        heights = [panels[name].height for name in column]
        spare = tallest - sum(room[name] for name in column)
        ratios = [*heights, spare] if spare > 2 * _HEADER else heights
        cells = grid[place].subgridspec(len(ratios), 1, height_ratios=ratios)
        for row, name in enumerate(column):
            alike = (axes for other, axes in drawn.items() if not panels[other].bins)
            shared = None if own_scales or panels[name].bins else next(alike, None)
            drawn[name] = figure.add_subplot(cells[row], sharex=shared)
            (_mark_number if panels[name].bins else _name_levels)(drawn[name], name, panels[name])
    scales = "Each panel has its own scale." if own_scales and len(names) > 1 else ""
    figure.footer(measure, f"{scales} {not_shown(hidden)}".strip())
    return figure, drawn


def _balanced(names: list[str], room: Mapping[str, float]) -> list[list[str]]:
    """Two columns of nearly equal height."""
    ends = np.cumsum([room[name] for name in names])
    cut = 1 + int(np.abs(ends[:-1] - ends[-1] / 2).argmin())
    return [names[:cut], names[cut:]]


def _mark_number(axes: Axes, name: str, panel: Panel) -> None:
    dress(axes, name)
    if panel.linear_width is not None:
        axes.set_xscale("asinh", linear_width=panel.linear_width)
        axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xticks(list(panel.labels), list(panel.labels.values()), linespacing=1.0)
    axes.set_xlim(panel.bins[0], panel.bins[-1])
    if panel.on_scale is not None and panel.on_scale < panel.rows:
        axes.axvline(panel.bins[panel.on_scale], **_APART)


def _name_levels(axes: Axes, name: str, panel: Panel) -> None:
    dress(axes, name)
    axes.set_yticks(
        list(panel.labels), list(panel.labels.values()), fontsize=FONT_SIZE, linespacing=1.0
    )
    axes.set_ylim(panel.rows - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    if panel.on_scale is not None and panel.on_scale < panel.rows:
        axes.axhline(panel.on_scale - 0.5, **_APART)

"""One panel per predictor, with its levels down the side, where any label can be read."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import TypeAlias

import numpy as np
from matplotlib.axes import Axes

from ordfuse.errors import OrdfuseError, listing, suggestion
from ordfuse.model.levels.variables import Factor
from ordfuse.presentation import formats
from ordfuse.views.plots.figure import FONT_SIZE, GREY, Figure, dress, new_figure
from ordfuse.views.plots.text import line_width, wrapped

Predictors: TypeAlias = str | Sequence[str] | None  # the option, in which None stands for all

_LINE = 0.125  # inches for a line of a label
_HEADER = 0.55  # inches for a panel's title and axis
_TALL = 4.2  # inches of panels, from which two columns are better
_TALLEST = 12  # inches of panels in a column, unless predictors are asked for
MOST_LABELS = 45  # in a panel; of more levels, only some are named
_LONG_LABEL = 48  # characters in a line
_NARROW = 34  # characters in a line, for two columns of panels


@dataclass(frozen=True)
class Panel:
    """Row `i` is at height `i`, counted from the top."""

    rows: int
    labels: dict[int, str]
    on_scale: int | None = None  # the rows before those that stand apart

    @classmethod
    def of_factor(cls, factor: Factor) -> Panel:
        panel = cls.of_levels(factor.all_levels, factor.all_counts)
        return replace(panel, on_scale=len(factor.levels))

    @classmethod
    def of_levels(cls, labels: Sequence[object], counts: Sequence[int]) -> Panel:
        """A row per level, with its number of rows in brackets."""
        texts = {
            at: f"{wrapped(labels[at], _LONG_LABEL, 2)}  ({formats.count(counts[at])})"
            for at in _named(len(labels))
        }
        return cls(len(labels), texts)

    @classmethod
    def of_boundaries(cls, lower: Sequence[object], upper: Sequence[object]) -> Panel:
        """A row per pair of neighbouring levels."""
        texts = {}
        for at in _named(len(lower)):
            text = f"{wrapped(lower[at], _LONG_LABEL, 1)} |\n{wrapped(upper[at], _LONG_LABEL, 1)}"
            one_line = text.replace("\n", " ")
            texts[at] = one_line if line_width(one_line) <= _NARROW else text
        return cls(len(lower), texts)

    @property
    def height(self) -> float:
        lines = 1 + max(text.count("\n") for text in self.labels.values())
        return len(self.labels) * _LINE * (lines + 0.6)

    @property
    def is_narrow(self) -> bool:
        return max(map(line_width, self.labels.values())) <= _NARROW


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
            shared = None if own_scales else next(iter(drawn.values()), None)
            drawn[name] = figure.add_subplot(cells[row], sharex=shared)
            _name_levels(drawn[name], name, panels[name])
    scales = "Each panel has its own scale." if own_scales and len(names) > 1 else ""
    figure.footer(measure, f"{scales} {not_shown(hidden)}".strip())
    return figure, drawn


def _balanced(names: list[str], room: Mapping[str, float]) -> list[list[str]]:
    """Two columns of nearly equal height."""
    ends = np.cumsum([room[name] for name in names])
    cut = 1 + int(np.abs(ends[:-1] - ends[-1] / 2).argmin())
    return [names[:cut], names[cut:]]


def _name_levels(axes: Axes, name: str, panel: Panel) -> None:
    dress(axes, name)
    axes.set_yticks(
        list(panel.labels), list(panel.labels.values()), fontsize=FONT_SIZE, linespacing=1.0
    )
    axes.set_ylim(panel.rows - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    if panel.on_scale is not None and panel.on_scale < panel.rows:
        axes.axhline(panel.on_scale - 0.5, color=GREY, linewidth=0.8, linestyle=":", gid="apart")

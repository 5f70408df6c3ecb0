"""A forest plot: each group's effect in each subgroup, with its numbers beside it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ordfuse.checks import choose, column_names
from ordfuse.errors import OrdfuseError
from ordfuse.presentation import formats
from ordfuse.results.subgroups import SubgroupsRecord
from ordfuse.views import subgroups
from ordfuse.views.plots.figure import (
    DARK,
    FONT_SIZE,
    GREY,
    HOLLOW,
    Figure,
    dress,
    effect_axis,
    new_figure,
)
from ordfuse.views.plots.text import wrapped

_LINE = 0.17  # inches
_PAGE = 52  # lines
_WIDEST = 30  # characters of a label that has a number beside it


def plot(result: SubgroupsRecord, predictors: str | Sequence[str] | None = None) -> Figure:
    if not (known := list(result.references)):
        raise OrdfuseError("Every predictor dropped out, so there are no effects to plot.")
    names = known if predictors is None else column_names("predictors", predictors)
    blocks = [subgroups.lines(result, choose("predictors", name, known)) for name in names or known]
    if predictors is None:
        blocks = blocks[: max(1, int(np.sum(np.cumsum(list(map(len, blocks))) <= _PAGE)))]
    lines = pd.concat(blocks, ignore_index=True)
    widths = np.where(lines["count"].isna(), 2 * _WIDEST, _WIDEST)
    lines["label"] = [wrapped(x, width, 1) for x, width in zip(lines["label"], widths, strict=True)]
    figure = new_figure(0.9 + _LINE * len(lines))
    left, axes, right = figure.subplots(1, 3, sharey=True, width_ratios=(2.3, 2.6, 2.3))
    axes.set_ylim(len(lines) - 0.3, -1.5)
    for side, x, align, heading, column in (
        (left, 0.0, "left", wrapped(f"By {result.column}", 28, 1), "label"),
        (left, 1.0, "right", "n", "count"),
        (right, 0.0, "left", result.heading, "cell"),
        (right, 1.0, "right", "p for\ninteraction", "test"),
    ):
        side.set_axis_off()
        font = {"ha": align, "size": FONT_SIZE, "in_layout": False}
        side.text(x, -0.8, heading, font, va="bottom", weight="bold").set_in_layout(True)
        for y, (text, test) in enumerate(lines[[column, "test"]].fillna("").to_numpy()):
            weight = "bold" if column == "label" and test else "normal"
            side.text(x, y, text, font, va="center", weight=weight)
    estimate, low, high = result.scale.shown(lines[["effect", "conf_low", "conf_high"]]).T
    places, is_whole, is_bounded = lines.index.to_numpy(), lines["is_whole"].notna(), low < high
    own = is_bounded & ~is_whole
    axes.axvline(float(result.scale.shown(0.0)), color=GREY, linewidth=0.8)
    axes.hlines(places[own], low[own], high[own], DARK, linewidth=1, gid="interval")
    axes.plot(estimate[own], places[own], "s", color=DARK, ms=4, gid="effect")
    axes.plot(estimate[~is_bounded], places[~is_bounded], color=DARK, **HOLLOW)
    for y in places[is_bounded & is_whole]:
        corners = [low[y], estimate[y], high[y], estimate[y]], [y, y - 0.3, y, y + 0.3]
        axes.fill(*corners, color=GREY, linewidth=0, gid="whole sample")
    dress(axes, x=f"{result.scale.effect_on} {result.subject}")
    axes.spines["left"].set_visible(False)
    axes.set_yticks([])
    effect_axis(axes, "x", result.scale)
    if hidden := known[len(blocks) :] if predictors is None else []:
        figure.footer(f"Not shown: {formats.some(hidden)}. Name them in predictors.")
    return figure

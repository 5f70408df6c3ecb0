"""The figure, its colours and its axes: what all plots share."""

from __future__ import annotations

import io
import math
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeAlias

import matplotlib.figure
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import Formatter, FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from ordfuse.model.data.columns import Floats
from ordfuse.results.scales import Scale
from ordfuse.views.plots.text import fonts_for, wrapped

WIDTH = 7.2  # inches: two columns of a journal
FONT_SIZE = 8
# From Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
BLUE, ORANGE, GREEN = COLOURS[:3]
DARK, GREY, FAINT = "#222222", "#8C8C8C", "#DDDDDD"
Entry: TypeAlias = tuple[Artist | tuple[Artist, ...], str]  # of a legend
Style: TypeAlias = dict[str, Any]  # matplotlib's keywords
# For estimates that lack an interval, which would otherwise look exact.
HOLLOW: Style = {"marker": "o", "ms": 4, "mfc": "white", "ls": "", "gid": "no interval"}


def without_tex() -> AbstractContextManager[None]:
    """Labels are plain text, whatever the user's own settings say."""
    return matplotlib.rc_context({"text.usetex": False})


class Figure(matplotlib.figure.Figure):
    """Shows in a notebook or a window, though pyplot did not make it."""

    def with_plain_text(self) -> Figure:
        """Keep `$` from starting mathematics, and find fonts for other scripts."""
        texts = [text for text in self.findobj(Text) if text.get_text()]
        fallbacks = fonts_for(frozenset("".join(text.get_text() for text in texts)))
        for text in texts:
            text.set(parse_math=False, usetex=False, family=[*text.get_fontfamily(), *fallbacks])
        return self

    def draw(self, renderer: RendererBase) -> None:
        with without_tex():  # ticks are made as it is drawn
            super().draw(renderer)

    def drawn(self, gid: str) -> list[Artist]:
        return self.findobj(lambda artist: artist.get_gid() == gid)

    def key(self, entries: Sequence[Entry], columns: int = 3) -> None:
        """A legend above the panels."""
        legend_for(self, entries, loc="outside upper center", ncols=columns)

    def footer(self, *lines: str) -> None:
        """What the panels' horizontal axes measure, and what is not shown."""
        text = "\n".join(wrapped(line, 110, 3) for line in lines if line)
        self.supxlabel(text, fontsize=FONT_SIZE + 1)

    def side_label(self, text: str) -> None:
        self.supylabel(text, fontsize=FONT_SIZE + 1)

    def show(self, warn: bool = True) -> None:
        """Open a window."""
        import matplotlib.pyplot as plt

        if self.canvas.manager is None:
            adopt: Any = lambda **_: self  # noqa: E731
            plt.figure(FigureClass=adopt)
        plt.show()

    def _repr_png_(self) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format="png", dpi=110)
        return content.getvalue()


def new_figure(height: float) -> Figure:
    return Figure(figsize=(WIDTH, height), layout="constrained")


def grid(panels: int, columns: int, margin: float, row_height: float) -> tuple[Figure, list[Axes]]:
    """A figure with equal panels, in at most this many columns. The heights are in inches."""
    rows, columns = math.ceil(panels / columns), min(panels, columns)
    figure = new_figure(margin + rows * row_height)
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(panels)]


def dress(axes: Axes, title: str = "", x: str = "", y: str = "") -> None:
    """The title and axis labels, and a quiet frame."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_color(GREY)
    axes.tick_params(labelsize=FONT_SIZE, color=GREY)
    axes.locator_params(nbins=5)
    # A title or label without a fixed place has every tick measured again, each time it is drawn.
    font = {"fontsize": FONT_SIZE + 1, "fontweight": "bold"}
    axes.set_title(wrapped(title, 30, 2), font, loc="left", y=1)
    axes.set_xlabel(wrapped(x, 50, 2), fontsize=FONT_SIZE + 1)
    axes.set_ylabel(wrapped(y, 40, 2), fontsize=FONT_SIZE + 1)
    for axis, label in ((axes.xaxis, x), (axes.yaxis, y)):
        if not label:
            axis.set_label_coords(0.5, 0.5)
        axis.get_offset_text().set_fontsize(FONT_SIZE)


def log_axis(axes: Axes, name: str = "x") -> None:
    """A logarithmic axis with plain numbers, and enough of them within one decade."""
    axes.set(**{f"{name}scale": "log"})
    axes.autoscale_view(scalex=name == "x", scaley=name == "y")
    axis: Axis = getattr(axes, f"{name}axis")
    low, high = axis.get_view_interval()
    if high / low <= 2.2:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    elif high / low < 100:
        marks = (1, 2, 5) if high / low > 6 else (1, 1.5, 2, 3, 5, 7)
        axis.set_major_locator(LogLocator(subs=marks))
    elif high / low < 1000:
        axis.set_major_locator(LogLocator(subs=(1, 3)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def effect_axis(axes: Axes, name: str, scale: Scale) -> None:
    """Marks the axis of effects in ratios or in percent, if the scale reports those."""
    if scale.ratio_of is not None:
        log_axis(axes, name)
    elif scale.percent_of is not None:
        percent = FuncFormatter(lambda value, _: Formatter.fix_minus(f"{value:g}%"))
        getattr(axes, f"{name}axis").set_major_formatter(percent)


def with_interval(label: str, estimates: Iterable[Floats], level: float) -> str:
    """Names the interval only if one is drawn. Each row has an estimate and its two bounds."""
    is_drawn = any((rows[:, 2] > rows[:, 1]).any() for rows in estimates)
    return f"{label}, {100 * level:g}% interval" if is_drawn else label


def unbounded_key(figure: Figure) -> list[Entry]:
    entry = Line2D([], [], color=DARK, **HOLLOW), "No interval"
    return [entry] if figure.drawn("no interval") else []


def legend_for(owner: Axes | Figure, entries: Sequence[Entry], **placing: Any) -> None:
    """The labels are set afterwards, as matplotlib would hide one that begins with `_`."""
    handles, labels = zip(*entries, strict=True)
    blanks = [" "] * len(labels)
    legend = owner.legend(handles, blanks, frameon=False, fontsize=FONT_SIZE, **placing)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)

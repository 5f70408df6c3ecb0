"""The paired differences of a comparison."""

from __future__ import annotations

from ordfuse.comparison import Comparison
from ordfuse.comparison.result import MEASURES
from ordfuse.plots.figure import DARK, GREY, Figure, dress, new_figure


def differences(result: Comparison) -> Figure:
    taus, table = result.plan.taus, result.differences
    panels = [(tau, measure) for tau in taus for measure in result.measures(tau)]
    columns = min(len(panels), 2)
    rows = -(-len(panels) // columns)
    figure = new_figure(0.5 + 1.6 * rows)
    for place, (tau, measure) in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, place)
        dress(axes, MEASURES[measure] + ("" if taus == [0.5] else f" at τ = {tau}"))
        pairs = table[(table["tau"] == tau) & (table["measure"] == measure)]
        places, margins = range(len(pairs)), result.critical * pairs["std_error"]
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.errorbar(pairs["difference"], places, xerr=margins, fmt="o", color=DARK, ms=4, lw=1)
        axes.set_yticks(places, pairs["model"] + " less " + pairs["against"])
        axes.set_ylim(len(pairs) - 0.4, -0.6)
    figure.footer(
        "Difference in error, with its 95% interval. Left of 0, the first model is better."
    )
    return figure

"""The paired differences of a comparison."""

from ordfuse.results.comparison import ComparisonRecord
from ordfuse.views import comparison
from ordfuse.views.plots.figure import DARK, GREY, Figure, dress, grid


def plot(result: ComparisonRecord) -> Figure:
    taus, table = result.taus, comparison.differences(result)
    panels = [(tau, measure) for tau in taus for measure in comparison.measures(tau)]
    figure, drawn = grid(len(panels), 2, margin=0.5, row_height=1.8)
    for axes, (tau, measure) in zip(drawn, panels, strict=True):
        dress(axes, comparison.MEASURES[measure] + ("" if taus == [0.5] else f" at τ = {tau}"))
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

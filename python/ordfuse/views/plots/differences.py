"""The paired differences of a comparison."""

from ordfuse.errors import OrdfuseError
from ordfuse.results.comparison import ComparisonRecord
from ordfuse.views import comparison
from ordfuse.views.plots.figure import DARK, GREY, Figure, dress, grid


def plot(result: ComparisonRecord) -> Figure:
    taus, pairs = result.taus, comparison.pairs(result)
    if not pairs:
        raise OrdfuseError("Only one model has a score, so there is no difference to plot.")
    panels = [(tau, measure) for tau in taus for measure in comparison.measures(result, tau)]
    figure, drawn = grid(len(panels), 2, margin=0.5, row_height=1.8)
    for axes, (tau, measure) in zip(drawn, panels, strict=True):
        dress(axes, comparison.MEASURES[measure] + ("" if taus == [0.5] else f" at τ = {tau}"))
        gaps, errors = zip(*(result.difference(*x, tau, measure) for x in pairs), strict=True)
        places, margins = range(len(pairs)), [result.critical * error for error in errors]
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.errorbar(gaps, places, xerr=margins, fmt="o", color=DARK, ms=4, lw=1)
        axes.set_yticks(places, [" less ".join(pair) for pair in pairs])
        axes.set_ylim(len(pairs) - 0.4, -0.6)
    figure.footer(
        "Difference in error, with its 95% interval. Left of 0, the first model is better."
    )
    return figure

"""Each spline or polynomial, with its band."""

from ordfuse.errors import OrdfuseError
from ordfuse.results.estimates import INTERVAL
from ordfuse.results.fusion import ModelRecord
from ordfuse.views import curves
from ordfuse.views.plots.figure import BLUE, GREY, Figure, dress, effect_axis, grid, with_interval
from ordfuse.views.plots.levels import Predictors, named_predictors


def plot(fit: ModelRecord, predictors: Predictors = None, level: float = 0.95) -> Figure:
    if not (known := curves.drawable(fit.coef_spec)):
        raise OrdfuseError(
            "This plot is for a spline or polynomial, such as ns(age, 3), whose number is in no "
            "other term. The model has none."
        )
    names = named_predictors(predictors, known)
    table, scale, measures = curves.table(fit, level), fit.scale, ["effect", *INTERVAL]
    figure, panels = grid(len(names), 2, margin=0.8, row_height=2.3 if len(names) > 1 else 3.2)
    for axes, name in zip(panels, names, strict=True):
        points, number = table[table["term"] == name], known[name][1]
        dress(axes, name, f"{number.along}, against {number.origin:.4g}")
        x, (effect, low, high) = points["value"], scale.shown(points[measures]).T
        axes.axhline(float(scale.shown(0)), color=GREY, linewidth=0.6, zorder=0)
        axes.fill_between(x, low, high, color=BLUE, alpha=0.2, linewidth=0, gid="band")
        axes.plot(x, effect, color=BLUE, linewidth=1.5, gid="curve")
        effect_axis(axes, "y", scale)
    figure.side_label(f"{scale.effect_on} {fit.subject}")
    figure.footer(with_interval("Curve", [table[measures].to_numpy()], level) + " at each value")
    return figure

"""Adjusted survival curves: each group's, standardised over the sample."""

import numpy as np
from matplotlib import colormaps
from matplotlib.ticker import PercentFormatter

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.results import wording
from ordfuse.results.fusion import ModelRecord
from ordfuse.results.groups import Groups, groups_of
from ordfuse.views.plots.figure import COLOURS, Figure, dress, grid, legend_for
from ordfuse.views.plots.levels import Predictors, named_predictors, not_shown
from ordfuse.views.scorecard import shortened

_POINTS = 300
_MOST_PANELS, _MOST_CURVES, _LONGEST_LABEL = 6, 20, 24


def plot(fit: ModelRecord, predictors: Predictors = None) -> Figure:
    survival = fit.spec.survival
    assert survival is not None
    if not (known := drawable(fit)):
        reason = f"This plot needs a predictor of its own with 2 to {_MOST_CURVES} groups. "
        raise OrdfuseError(reason, "Cut a number with ", Mention("bins"), ".")
    model = fit.on_all_rows
    names = named_predictors(predictors, known)
    hidden = 0 if predictors is not None else max(len(names) - _MOST_PANELS, 0)
    names = names[: len(names) - hidden]
    first, last = model.follow_up
    times = np.linspace(first, last, _POINTS)
    times = times[~np.isnan(model.baseline_at(times.tolist())[0]).any(axis=0)]
    figure, panels = grid(len(names), 2, margin=0.8, row_height=2.4 if len(names) > 1 else 3.4)
    for axes, name in zip(panels, names, strict=True):
        groups, place = known[name], list(model.spec.variables).index(name)
        with wording.explained(model.spec):
            curves = model.engine.survival_curves(place, groups.first_levels, times.tolist())
        dress(axes, name)
        colours = COLOURS if len(curves) <= len(COLOURS) else _shades(len(curves))
        entries = [
            (axes.step(times, curve, where="post", color=colour, gid="curve")[0], label)
            for curve, colour, label in zip(curves, colours, groups.labels, strict=False)
        ]
        labelled = [(line, shortened(label, _LONGEST_LABEL)) for line, label in entries]
        legend_for(axes, labelled, loc="upper left", bbox_to_anchor=(1, 1), labelspacing=0.1)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.margins(x=0)
        if axes is not panels[0]:
            axes.sharey(panels[0])
    figure.side_label(f"Still without {fit.subject.removeprefix('the hazard of ')}")
    how = "Each curve is the mean over the sample, with every row set to that group."
    figure.footer(survival.times.exit.text, f"{how} {not_shown(hidden)}".strip())
    return figure


def drawable(fit: ModelRecord) -> dict[str, Groups]:
    """The predictors that can change while the others stay, and have a few groups."""
    spec, found = fit.coef_spec, {}
    for name in (name for name in spec.variables if name not in spec.off_scale_terms):
        groups = None if spec.tied_to(name) else groups_of(fit, name)
        if groups is not None and 1 < len(groups.labels) <= _MOST_CURVES:
            found[name] = groups
    return found


def _shades(count: int) -> list[tuple[float, float, float, float]]:
    return [colormaps["viridis"](share) for share in np.linspace(0, 0.9, count)]

"""What the corners add, as a heat map for each pair of predictors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.model.data.columns import Floats
from ordfuse.model.levels.variables import Factor
from ordfuse.model.terms import Term
from ordfuse.options import AUTO
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.scales import Scale
from ordfuse.views.factors import by_importance
from ordfuse.views.plots.figure import DARK, FAINT, FONT_SIZE, Figure, Style, dress, grid
from ordfuse.views.plots.levels import Predictors, named_predictors, not_shown
from ordfuse.views.plots.text import wrapped

_COLOURS = "RdBu_r"
_MOST_PANELS = 8  # unless predictors are asked for
_MOST_CELLS = 5, 10  # across and down, that have room for their numbers
_MOST_LABELS = 12
_LINE = 30  # characters of labels that fit side by side under a panel


@dataclass(frozen=True, eq=False)
class _Axis:
    """A predictor, in the fewest parts that none of a pair's corners cuts."""

    name: str
    labels: list[str]
    inside: Floats  # by part and corner, 1 if the part is on that corner's side


def plot(fit: FusedRecord, predictors: Predictors = None) -> Figure:
    if not fit.corners:
        if fit.settings.pairs or fit.spec.pairs:
            raise OrdfuseError("No interaction was clear enough to keep, so there is none to plot.")
        reason = "This plot is for corners, and the model has none. Look for some with "
        raise OrdfuseError(reason, Mention("pairs", AUTO), ".")
    known = dict.fromkeys(name for term in fit.corners for name in term.predictors)
    names = set(named_predictors(predictors, known))
    by_pair: dict[tuple[str, ...], list[Term]] = {}
    for term in by_importance(fit, fit.corners):
        if names.intersection(term.predictors):
            by_pair.setdefault(tuple(term.predictors), []).append(term)
    pairs = list(by_pair.values())[: _MOST_PANELS if predictors is None else None]
    maps = [_heat_map(fit, corners) for corners in pairs]
    reach = max(np.abs(effects).max() for *_, effects in maps) or 1
    figure, panels = grid(len(maps), 2, margin=1.1, row_height=2.1 if len(maps) > 1 else 2.8)
    for axes, (down, across, effects) in zip(panels, maps, strict=True):
        _draw(axes, down, across, effects, reach, fit.scale)
    colours = ScalarMappable(Normalize(-reach, reach), _COLOURS)
    key = figure.colorbar(colours, ax=panels, location="top", shrink=0.5, aspect=30, pad=0.04)
    ticks = np.linspace(-reach, reach, 5).tolist()
    key.set_ticks(ticks, labels=list(map(fit.scale.signed, ticks)), fontsize=FONT_SIZE)
    measure = f"{fit.scale.effect_on} {fit.subject}, on top of the two predictors' own effects"
    figure.footer(measure, not_shown(len(by_pair) - len(pairs)))
    return figure


def _heat_map(fit: FusedRecord, corners: Sequence[Term]) -> tuple[_Axis, _Axis, Floats]:
    """The predictor with the longer labels goes down the side."""
    sides = ([term.sides[at] for term in corners] for at in (0, 1))
    axes = [_axis(each[0][0], [codes for _, codes in each]) for each in sides]
    across, down = sorted(axes, key=lambda axis: len("".join(axis.labels)))
    coef = fit.refit.estimate.coef[[term.columns.start for term in corners]]
    return down, across, down.inside * coef @ across.inside.T


def _axis(factor: Factor, sides: Sequence[range]) -> _Axis:
    levels, on_scale = factor.all_levels, len(factor.observed) if factor.has_steps else 0
    cuts = sorted({end for x in sides for end in (x.start, x.stop) if 0 < end < on_scale})
    codes, labels = [], []
    if on_scale:
        groups = np.searchsorted(cuts, np.arange(on_scale), "right").tolist()
        codes, labels = [0, *cuts], factor.group_labels(groups)
    named = sorted({side.start for side in sides if side.start >= on_scale})
    codes, labels = codes + named, labels + [str(levels[code]) for code in named]
    if others := [code for code in range(on_scale, len(levels)) if code not in named]:
        codes.append(others[0])
        labels.append("all others" if others[1:] else str(levels[others[0]]))
    return _Axis(factor.name, labels, np.array([[x in y for y in sides] for x in codes], float))


def _draw(
    axes: Axes, down: _Axis, across: _Axis, effects: Floats, reach: float, scale: Scale
) -> None:
    dress(axes, x=across.name, y=wrapped(down.name, 22, 2))
    axes.pcolormesh(effects, cmap=_COLOURS, vmin=-reach, vmax=reach, edgecolor=FAINT, lw=0.5)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    width = max(_LINE // len(across.labels), 1)
    is_tight = max(map(len, across.labels)) > 2 * width or width < 8
    slant: Style = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_tight else {}
    for axis, parts, most in (
        (axes.xaxis, across, 18 if is_tight else width),
        (axes.yaxis, down, 18),
    ):
        places = np.arange(0, len(parts.labels), math.ceil(len(parts.labels) / _MOST_LABELS))
        labels = [wrapped(parts.labels[at], most, 2) for at in places]
        axis.set_ticks(places + 0.5, labels, **(slant if parts is across else {}))
    if len(across.labels) <= _MOST_CELLS[0] and len(down.labels) <= _MOST_CELLS[1]:
        for row, column in np.argwhere(effects):
            effect = effects[row, column]
            colour = "white" if abs(effect) > 0.6 * reach else DARK
            place: Style = {"ha": "center", "va": "center", "fontsize": FONT_SIZE}
            axes.text(column + 0.5, row + 0.5, scale.signed(effect), color=colour, **place)

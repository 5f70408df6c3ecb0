"""The response's kernel density at each level, one ridge under another."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ordfuse import _core
from ordfuse.errors import OrdfuseError
from ordfuse.model import ModelFrame
from ordfuse.model.data.columns import Codes
from ordfuse.presentation import formats
from ordfuse.results.fitted import Fitted
from ordfuse.results.fusion import FusedRecord
from ordfuse.statistics.distributions import kernel_density
from ordfuse.views.factors import common_groups
from ordfuse.views.plots.figure import BLUE, COLOURS, DARK, GREY, Entry, Figure
from ordfuse.views.plots.levels import Panel, Predictors, level_panels

_GRID = 200
_LEAST_ROWS = 5  # for a curve
_MOST_CURVES = 150  # in a panel; more levels get only their medians
_FENCE = 3  # interquartile ranges beyond the quartiles, where the axis ends at the latest


def plot(result: Fitted | tuple[Fitted, ...], predictors: Predictors = None) -> Figure:
    frame = (result[0] if isinstance(result, tuple) else result).frame.first_table
    merged = [term for _, term in result.merging_terms] if isinstance(result, FusedRecord) else []
    spec = frame.spec
    if spec.event is not None:
        raise OrdfuseError(f"{spec.response} is a yes/no response, so it has no density to plot.")
    if spec.outcome in ("count", "trials"):
        raise OrdfuseError(f"{spec.response} is a count, so it has no density to plot.")
    if spec.outcome == "amount" and not frame.response.all():
        raise OrdfuseError(f"{spec.response} has exact zeros, so it has no density to plot.")
    ridges = _Ridges(frame)
    panels = {name: Panel.of_factor(factor) for name, factor in spec.factors.items()}
    fits = [
        x for x in (result if isinstance(result, tuple) else [result]) if isinstance(x, FusedRecord)
    ]
    # Candidate bins, or too many unordered levels, get a ridge for each group that all fits have.
    groups = {}
    for name, factor in spec.factors.items():
        is_crowded = factor.search or (len(factor.observed) > _MOST_CURVES and not factor.ordered)
        if is_crowded and fits and fits[0].merged_spec.groups_of(name):
            levels = common_groups(fits, name)
            panels[name] = Panel.of_levels(levels.short_labels, levels.group_counts)
            groups[name] = levels
    whole = Panel.of_levels(["all rows"], [frame.nobs])
    beyond = f"; {formats.counted(ridges.beyond, 'row')} beyond the axis" if ridges.beyond else ""
    measure = f"Density of {spec.response} (rows in brackets{beyond})"
    colours = {x.name: [COLOURS[group % len(COLOURS)] for group in x.groups] for x in merged}
    kept = [term.name for term in merged if term.width]
    for term in (term for term in merged if term.name in groups):
        colours[term.name] = [COLOURS[group % len(COLOURS)] for group in range(term.width + 1)]
    figure, drawn = level_panels(panels or {spec.response: whole}, predictors, measure, kept)
    for name, axes in drawn.items():
        codes: Codes = np.zeros(frame.rows, dtype=np.int16)
        counts = [frame.nobs]
        if name in spec.factors:
            codes, counts = frame.codes(name), spec.factors[name].all_counts
        if name in groups:
            codes, counts = (
                np.array(groups[name].groups, np.int16)[codes],
                groups[name].group_counts,
            )
        plain = [GREY if merged else BLUE] * len(counts)
        ridges.draw(axes, codes, counts, [*colours.get(name, ()), *plain][: len(counts)])
    entries: list[Entry] = [(Line2D([], [], color=DARK, marker="|", ls=""), "Median")]
    if merged:
        entries.append((Patch(color=BLUE, alpha=0.45), "The colour changes with the group"))
    figure.key(entries)
    return figure


class _Ridges:
    """Rows are counted on a grid and then smoothed, so a million of them cost one pass."""

    def __init__(self, frame: ModelFrame) -> None:
        weights = frame.case_weights
        self.counted = np.flatnonzero(weights > 0)
        self.response, self.weights = frame.response[self.counted], weights[self.counted]
        self.frequency = frame.frequency
        low, high = self._extent()
        self.edges = np.linspace(low, high, _GRID + 1)
        outside = (self.response < low) | (self.response > high)
        self.beyond = int(self.weights[outside].sum() if self.frequency else outside.sum())

    def _extent(self) -> tuple[float, float]:
        """The ends of the axis, without wild values that would squeeze all others into one line."""
        shares = [0, 0.02, 0.25, 0.75, 0.98, 1]
        least, low, lower, upper, high, most = _core.quantiles(self.response, self.weights, shares)
        reach = _FENCE * (upper - lower)
        low, high = max(least, min(low, lower - reach)), min(most, max(high, upper + reach))
        margin = 0.05 * (high - low) or max(0.5, 1e-6 * abs(high))
        return low - margin, high + margin

    def draw(self, axes: Axes, codes: Codes, counts: Sequence[int], colours: Sequence[str]) -> None:
        codes = codes[self.counted]
        ends = np.cumsum(np.bincount(codes, minlength=len(counts)))
        members = np.split(np.argsort(codes, kind="stable"), ends[:-1])
        curves, medians = {}, np.full(len(counts), np.nan)
        for place, rows in enumerate(members):
            if len(rows):
                values, weights = self.response[rows], self.weights[rows]
                lower, medians[place], upper = _core.quantiles(values, weights, [0.25, 0.5, 0.75])
                if counts[place] >= _LEAST_ROWS and len(counts) <= _MOST_CURVES:
                    iqr = upper - lower
                    curves[place] = kernel_density(values, weights, self.frequency, self.edges, iqr)
        centres = (self.edges[:-1] + self.edges[1:]) / 2
        # One scale keeps the areas equal, unless a spike would flatten all other levels.
        usual = 1.5 * np.median([curve.max() for curve in curves.values()] or [1])
        for place, curve in curves.items():
            base, colour = place + 0.4, colours[place]
            top = base - 1.2 * curve / (max(usual, curve.max()) or 1)
            axes.fill_between(centres, base, top, color=colour, alpha=0.45, linewidth=0.5)
        places = np.arange(len(counts))
        axes.vlines(medians, places - 0.35, places + 0.4, color=DARK, linewidth=1, gid="median")
        axes.set(xlim=self.edges[[0, -1]], ylim=(len(counts) - 0.4, -0.85))

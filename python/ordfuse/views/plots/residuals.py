"""The usual views of a fit's residuals."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from ordfuse import _core
from ordfuse.model.data.columns import Floats
from ordfuse.results.fusion import FusedRecord, ModelRecord
from ordfuse.statistics.distributions import against_normal, plotting_positions
from ordfuse.views import diagnostics
from ordfuse.views.plots.figure import BLUE, GREY, ORANGE, Figure, dress, new_figure

_MOST_POINTS = 5_000  # more are counted in cells, where a lone outlier still shows
_MOST_VECTOR_POINTS = 500
_CELLS = (110, 80)
_MOST_BANDS, _ROWS_PER_BAND = 20, 40
_SHADES = ListedColormap(colormaps["Blues"](np.linspace(0.45, 1, 64)))


def plot(model: ModelRecord) -> Figure:
    fit = (model.refit if isinstance(model, FusedRecord) else model).checked
    frame, tau, weights = fit.frame, fit.tau, fit.frame.case_weights
    rows = diagnostics.rows(fit)[weights > 0]
    weights = weights[weights > 0]
    repeats = weights if frame.frequency else np.ones(len(weights))
    fitted, raw = rows["fitted"].to_numpy(), rows["residual"].to_numpy()
    if fit.spec.survival is not None:
        figure, linear = new_figure(3.2), fit.estimates.values(frame.design)[frame.case_weights > 0]
        axes = figure.subplots()
        dress(axes, "Events less those expected", "Log of the hazard ratio", "Martingale residual")
        _cloud(axes, linear, raw, repeats)
        axes.axhline(0, color=GREY, linewidth=0.8)
        if lines := _bands(axes, linear, raw, weights, None):
            figure.key([(lines[0], "Mean in bands of the hazard ratio")])
        return figure
    if "standardized" in rows:
        scaled, name = rows["standardized"].to_numpy(), "Standardised residual"
    else:
        scaled, name = raw / (fit.engine.residual_spread() or 1), "Residual in robust SDs"

    # Under a link, residuals are not normal, and their spread follows from the fitted value.
    figure = new_figure(5.8 if fit.scale.ratio_of is None else 3.2)
    if fit.scale.ratio_of is not None:
        trend, leverage = figure.subplots(1, 2)
    else:
        (trend, normal), (spread, leverage) = figure.subplots(2, 2)
        dress(normal, "Normal Q-Q", "Normal quantile", name)
        _against_normal(normal, scaled, repeats)
        dress(spread, "Spread", "Fitted value", f"√|{name}|")
        size = np.sqrt(np.abs(scaled))
        _cloud(spread, fitted, size, repeats)
        _bands(spread, fitted, size, weights, None if tau is None else 0.5)
    dress(trend, "Residuals against fitted", "Fitted value", "Residual")
    dress(leverage, "Leverage", "Leverage", name)
    for axes, x, y in [(trend, fitted, raw), (leverage, rows["leverage"].to_numpy(), scaled)]:
        _cloud(axes, x, y, repeats)
        axes.axhline(0, color=GREY, linewidth=0.8)
    lines = _bands(trend, fitted, raw, weights, tau)

    centre = {None: "Mean", 0.5: "Median"}.get(tau, f"{tau} quantile (spread: median)")
    if lines:
        figure.key([(lines[0], f"{centre} in bands of the fitted value")])
    if len(rows) > _MOST_POINTS:
        figure.footer("Darker cells hold more rows.")
    return figure


def _cloud(axes: Axes, x: Floats, y: Floats, repeats: Floats) -> None:
    finite = np.isfinite(x) & np.isfinite(y)
    x, y, repeats = x[finite], y[finite], repeats[finite]
    if len(x) <= _MOST_POINTS:
        many = len(x) > _MOST_VECTOR_POINTS
        size, alpha = (6, 0.35) if many else (14, 0.7)
        axes.scatter(x, y, size, color=BLUE, alpha=alpha, linewidths=0, rasterized=many)
        return
    (columns, x_edges), (rows, y_edges) = _cells(x, _CELLS[0]), _cells(y, _CELLS[1])
    counts = np.bincount(rows * _CELLS[0] + columns, repeats, _CELLS[0] * _CELLS[1])
    grid = np.ma.masked_equal(counts.reshape(_CELLS[::-1]), 0)
    axes.use_sticky_edges = False
    shading = LogNorm(1, max(counts.max(), 2))
    axes.pcolormesh(x_edges, y_edges, grid, cmap=_SHADES, norm=shading, rasterized=True)
    axes.autoscale()


def _cells(values: Floats, count: int) -> tuple[NDArray[np.intp], Floats]:
    """Each value's cell, and the cells' edges."""
    low, high = values.min(), values.max()
    if high - low <= 1e-12 * abs(high):
        low, high = low - (abs(low) or 1) / 20, high + (abs(high) or 1) / 20
    places = ((values - low) * (count / (high - low))).astype(np.intp)
    return np.minimum(places, count - 1), np.linspace(low, high, count + 1)


def _bands(axes: Axes, x: Floats, y: Floats, weights: Floats, tau: float | None) -> list[Line2D]:
    """The mean or quantile of y in equally filled bands of x. Equal values of x stay together."""
    finite = np.isfinite(y)
    x, y, weights = x[finite], y[finite], weights[finite]
    count = min(_MOST_BANDS, len(x) // _ROWS_PER_BAND)
    if count < 3:
        return []
    band = np.searchsorted(np.quantile(x, np.arange(1, count) / count), x).astype(np.uint8)
    points = []
    for rows in np.split(np.argsort(band, kind="stable"), np.cumsum(np.bincount(band))[:-1]):
        if len(rows):
            centre = np.average(y[rows], weights=weights[rows])
            if tau is not None:
                (centre,) = _core.quantiles(y[rows], weights[rows], [tau])
            points.append((np.average(x[rows], weights=weights[rows]), centre))
    return axes.plot(*np.transpose(points), color=ORANGE, linewidth=1.4, marker=".", markersize=4)


def _against_normal(axes: Axes, values: Floats, repeats: Floats) -> None:
    values, repeats = values[~np.isnan(values)], repeats[~np.isnan(values)]
    if not len(values):
        return
    scores, points = against_normal(values, repeats, plotting_positions(repeats.sum()))
    axes.scatter(scores, points, s=10, color=BLUE, linewidths=0, gid="order statistics")
    (left, right), (lower, upper) = against_normal(values, repeats, np.array([0.25, 0.75]))
    if np.isfinite(upper - lower):
        axes.axline((left, lower), (right, upper), color=GREY, linewidth=0.8)

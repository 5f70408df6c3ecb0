"""The shape of a sample's distribution, for the plots."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtr, ndtri

from ordfuse import _core
from ordfuse.model.data.columns import Floats

_MOST_SCORES = 300


def plotting_positions(size: float) -> Floats:
    """Of many rows, those evenly spaced on the normal scale, both extremes among them."""
    if size <= _MOST_SCORES:
        return np.asarray((np.arange(size) + 0.5) / size)
    even = ndtr(np.linspace(-1, 1, _MOST_SCORES) * -ndtri(0.5 / size))
    return np.asarray((np.unique(np.floor(even * size)) + 0.5) / size)


def against_normal(values: Floats, repeats: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The normal quantiles at these ascending shares, and the sample's."""
    return ndtri(shares), _core.quantiles(values, repeats, shares.tolist())


def kernel_density(
    values: Floats, weights: Floats, frequency: bool, edges: Floats, quartile_range: float
) -> Floats:
    """The share in each cell, smoothed by Silverman's rule on the effective number of rows."""
    total, cells = weights.sum(), len(edges) - 1
    size = total if frequency else 1 / np.sum((weights / total) ** 2)
    bandwidth = 0.9 * quartile_range / 1.349 * size**-0.2 / (edges[1] - edges[0])
    shares = np.histogram(values, cells, (edges[0], edges[-1]), weights=weights / total)[0]
    return np.asarray(gaussian_filter1d(shares, np.clip(bandwidth, 1.5, cells), mode="constant"))

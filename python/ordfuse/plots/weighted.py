"""Order statistics that respect case weights."""

from __future__ import annotations

from typing import Any

import numpy as np

from ordfuse.model import ModelFrame
from ordfuse.model.columns import Floats


def case_weights(frame: ModelFrame) -> Floats:
    """Ones for an unweighted fit."""
    return np.ones(frame.rows) if frame.weights is None else frame.weights


def sorted_quantiles(ascending: Floats, weights: Floats, shares: Any) -> Any:
    """The smallest values that have these shares of the weight at or below them."""
    cumulative = np.cumsum(weights)
    return ascending[np.searchsorted(cumulative, np.multiply(shares, cumulative[-1]))]


def quantiles(values: Floats, weights: Floats, shares: Any) -> Any:
    """`sorted_quantiles` for values in any order."""
    order = np.argsort(values)
    return sorted_quantiles(values[order], weights[order], shares)

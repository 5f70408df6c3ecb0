"""Duan's smearing estimate, which takes a fitted mean of logarithms to a mean."""

from __future__ import annotations

import numpy as np

from ordfuse.model import ModelFrame
from ordfuse.model.columns import Floats
from ordfuse.model.response import log_to_undo


def smearing(frame: ModelFrame, coef: Floats) -> tuple[float, float]:
    """The logarithm of the mean of the unlogged residuals, and its standard error."""
    unit, counted = log_to_undo(frame.spec.response) or 1.0, frame.case_weights > 0
    residuals = unit * (frame.less_offset - frame.design.times(coef))[counted]
    weights = frame.case_weights[counted]
    shares, ratios = weights / weights.sum(), np.exp(residuals - residuals.max())
    # Less the residual itself, whose part in the error the fit's own interval already has.
    influence = ratios / (shares @ ratios) - 1 - residuals
    variance = (shares / weights.sum() if frame.frequency else shares**2) @ influence**2
    variance *= frame.spec.imputations
    return float(residuals.max() + np.log(shares @ ratios)) / unit, float(variance**0.5) / unit

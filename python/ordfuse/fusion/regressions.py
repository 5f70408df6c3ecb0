"""The two ordinary regressions behind a fused fit: before merging, and on the groups."""

from __future__ import annotations

import numpy as np

from ordfuse import _core
from ordfuse.errors import OrdfuseError
from ordfuse.fusion.choice import Choice
from ordfuse.fusion.settings import Settings
from ordfuse.model import ModelFrame
from ordfuse.presentation.formats import counted
from ordfuse.regression.base import Regression
from ordfuse.regression.least_squares import LeastSquares
from ordfuse.regression.logistic import Logistic
from ordfuse.regression.quantile import Quantile


def unmerged_regression(frame: ModelFrame, settings: Settings) -> Regression:
    """Every level on its own. No choice was made for it, so its intervals hold."""
    if frame.spec.columns >= frame.nobs:
        raise OrdfuseError(
            f"Before merging, the model has {counted(frame.spec.columns, 'coefficient')} for "
            f"{counted(frame.nobs, 'row')}, so it cannot be estimated. "
            "For intervals, use inference='split'."
        )
    if settings.loss != "quantile":
        return _mean_regression(frame, settings, conditional=False, allow_separation=True)
    # On a tied response the exact optimum snaps to the grid, off the centre of its interval.
    spread = frame.sample.spread() if settings.ties == "spread" else None
    fit = _core.quantile_fit(spread or frame.sample, settings.tau)
    return Quantile(
        frame,
        settings.tau,
        se=settings.se,
        coef=fit.coef,
        aliased=fit.aliased,
        interpolated=settings.ties == "spread",
    )


def refit_regression(frame: ModelFrame, settings: Settings, choice: Choice) -> Regression:
    """The model on the groups."""
    merged = frame.merged(choice.groups)
    conditional = settings.inference != "split" and settings.penalty != "ridge"
    if settings.loss != "quantile":
        return _mean_regression(merged, settings, conditional, settings.penalty == "ridge")
    coef, aliased = np.array(choice.coef), np.array(choice.aliased, dtype=np.bool_)
    return Quantile(
        merged,
        settings.tau,
        se=settings.se,
        coef=coef,
        aliased=aliased,
        interpolated=choice.interpolated,
        conditional=conditional,
    )


def _mean_regression(
    frame: ModelFrame, settings: Settings, conditional: bool, allow_separation: bool
) -> Regression:
    if settings.loss == "squared":
        return LeastSquares(frame, se=settings.se, conditional=conditional)
    return Logistic(
        frame, se=settings.se, conditional=conditional, allow_separation=allow_separation
    )

"""The fits that stand in where `fuse` would stop, since a pipeline should not fail at one fold."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordfuse.api import calls
from ordfuse.api.fusion import FusedFit
from ordfuse.api.regression import Regression
from ordfuse.api.settings import prepare
from ordfuse.errors import Mention, OrdfuseError, SeparationError
from ordfuse.losses import AUTOMATIC, LOSSES, implied_by
from ordfuse.options import of_call
from ordfuse.presentation import formats

_SLIGHT = 1e-3  # the ridge's penalty, and the share by which y moves beside it
_ROWS_PER_COLUMN = 4  # with fewer, columns separate the outcomes by chance, and some must go


def plain_regression(formula: str, table: pd.DataFrame, given: Mapping[str, object]) -> Regression:
    """`rq`, `ols` or `glm` with these options of `fuse`, for a table with nothing to merge."""
    options = {name: value for name, value in given.items() if name != "seed"}
    if options.get("select") in ("predictive", "ebic"):  # the default, now and in old pickles
        del options["select"]
    automatic = implied_by(options) or AUTOMATIC["count" if "exposure" in options else "number"]
    loss = LOSSES[str(options.pop("loss", automatic.name))]
    if unusable := options.keys() - of_call(loss.call):
        raise OrdfuseError(Mention(min(unusable)), " needs levels to merge, and X has none.")
    if loss.family is not None:
        options["family"] = loss.family
    call: Callable[..., Regression] = getattr(calls, loss.call)
    return call(formula, table, **options)


def despite_separation(
    formula: str, table: pd.DataFrame, given: Mapping[str, object], merges: bool
) -> FusedFit:
    """A fit with finite estimates, and a warning, where the predictors separate some outcomes.

    Moving y toward its mean takes it off 0 and 1. It moves by the share p / (n + p), as far as
    one average observation for each of p coefficients would take it. With nothing to merge it
    barely moves, since a ridge does better.
    """
    cause = "The predictors separate some outcomes, which makes an estimate infinite"
    options: dict[str, Any] = dict(given)
    if not merges:
        options.pop("select", None)
        options |= {"penalize": "all", "penalty": "ridge", "lam": _SLIGHT}
    elif len(table) < _ROWS_PER_COLUMN * table.shape[1]:
        options["penalize"] = "all"
        with suppress(SeparationError):
            sparse: FusedFit = calls.fuse(formula, table, **options)
            warnings.warn(f"{cause}, so every term may drop out.", stacklevel=3)
            return sparse
    frame, settings, several = prepare("fuse", formula, table, options)
    y, coefficients = frame.response, frame.spec.columns
    mean = np.average(y, weights=frame.weights)
    if frame.spec.outcome == "yes_no" and mean in (0, 1):
        raise OrdfuseError("Only one class of y has any weight.")
    exposure = np.ones(frame.rows) if frame.offset is None else np.exp(frame.offset)
    expected = mean * exposure / np.average(exposure, weights=frame.weights)
    observations = frame.nobs * max(mean, 1)  # of a large count, each event is one
    share = coefficients / (coefficients + observations) if merges else _SLIGHT
    moved = replace(frame, response=y + share * (expected - y))
    fit = calls.fuse_prepared(moved, settings, several)
    assert isinstance(fit, FusedFit)  # an estimator has one quantile
    remedy = f"y is moved {formats.percent(share)} of the way toward its mean"
    if not merges:
        remedy += ", and a slight ridge shrinks the terms"
    warnings.warn(f"{cause}, so {remedy}.", stacklevel=3)
    return fit

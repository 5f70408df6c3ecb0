"""The `compare` call: fit four models to each training set, and score them on its test set."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.checks import as_taus, whole_number
from ordfuse.comparison.folds import Folds
from ordfuse.comparison.result import Comparison, Plan
from ordfuse.errors import OrdfuseError, listing
from ordfuse.fusion import Settings, fuse_frame
from ordfuse.fusion.settings import read_merge_nominal, read_monotone
from ordfuse.model import ModelFrame
from ordfuse.model.columns import Floats
from ordfuse.model.frame import Bins, Ordinals
from ordfuse.presentation import formats, progress


def compare(
    formula: str,
    data: Any,
    *,
    folds: int = 5,
    repeats: int = 10,
    contaminate: float = 0.0,
    seed: int = 0,
    ordinal: Ordinals | None = None,
    bins: Bins | None = None,
    weights: str | None = None,
    weight_kind: str = "sampling",
    tau: float | Sequence[float] = 0.5,
    penalty: str = "adaptive",
    select: str = "ebic",
    penalize: str = "steps",
    ties: str = "spread",
    monotone: Mapping[str, str] | None = None,
    merge_nominal: Sequence[str] | None = None,
) -> Comparison:
    """Cross-validate least squares and quantile regression, on all levels and on merged ones.

    The four models are "OLS", "LAD", "TD+OLS" and "TD+LAD". The last two share the groups that
    `fuse` finds in each training set. The options that are not listed here are those of `fuse`.

    Args:
        folds: The number of parts into which the rows are dealt; each is the test set once.
        repeats: How often the rows are dealt anew.
        contaminate: The share of each training set to turn into outliers. Test rows never change.
        seed: Fixes the folds.
        tau: The quantile, or a list of them. Each is scored with its own check loss.
    """
    if not isinstance(contaminate, Real) or not 0 <= contaminate < 0.5:
        raise OrdfuseError(
            f"contaminate must be a share from 0 to below 0.5, such as 0.05, not {contaminate!r}."
        )
    plan = Plan(
        whole_number("folds", folds, least=2),
        whole_number("repeats", repeats, least=1),
        float(contaminate),
        as_taus(tau),
    )
    settings = Settings(
        penalty=penalty,
        select=select,
        penalize=penalize,
        ties=ties,
        monotone=read_monotone(monotone),
        merge_nominal=read_merge_nominal(merge_nominal),
        seed=whole_number("seed", seed),
    )
    frame = ModelFrame.build(
        formula,
        data,
        ordinal=ordinal,
        bins=bins,
        weights=weights,
        weight_kind=weight_kind,
        merge_nominal=settings.merge_nominal,
    )
    settings.for_engine(frame.spec)  # refuses a model with nothing to merge, before any work
    if folds > frame.nobs:
        rows = formats.counted(frame.nobs, "row")
        raise OrdfuseError(f"{folds:,} folds need as many rows, and the table has {rows}.")
    return _cross_validate(frame, settings, plan)


def _cross_validate(frame: ModelFrame, settings: Settings, plan: Plan) -> Comparison:
    folds, random = Folds(frame), np.random.default_rng(settings.seed)
    records: list[dict[str, Any]] = []
    unscored, lacking = 0, Counter[str]()
    with progress("Cross-validation", plan.repeats * plan.folds) as advance:
        for repeat in range(plan.repeats):
            for fold, (training, test) in enumerate(folds.deal(plan.folds, random)):
                for name, unseen in folds.unseen(training).items():
                    lacking[name] += int(test[unseen].sum())
                    test = np.where(unseen, 0, test)
                unscored += frame.nobs - int(training.sum() + test.sum())
                if test.any():
                    fitted = (
                        folds.contaminated(training, plan.contaminate)
                        if plan.contaminate
                        else folds.rows(training)
                    )
                    scores = _score_fold(fitted, folds.rows(test), settings, plan.taus)
                    records += [{"repeat": repeat, "fold": fold, **each} for each in scores]
                advance(1)
    terms = list(+lacking)
    if not records:
        raise OrdfuseError(
            f"No row can be scored: each has a level of {listing(terms)} that its training set "
            "lacks. Leave out an identifier, or join rare levels."
        )
    return Comparison(frame, settings, plan, pd.DataFrame(records), unscored, terms)


def _score_fold(
    training: ModelFrame, test: ModelFrame, settings: Settings, taus: Sequence[float]
) -> Iterator[dict[str, Any]]:
    weights = np.ones(test.rows) if test.weights is None else test.weights
    mean = _core.least_squares_fit(training.sample)
    for tau in taus:
        quantile = _core.quantile_fit(training.sample, tau)
        choice = fuse_frame(training, replace(settings, tau=tau)).choice
        merged_mean = _core.least_squares_fit(training.merged(choice.groups).sample)
        full, merged = test.sample.design, test.merged(choice.groups).sample.design
        models = {
            "OLS": (_aimed_at(tau, mean, training, full), mean.projection.aliased),
            "LAD": (full.times(quantile.coef), quantile.aliased),
            "TD+OLS": (
                _aimed_at(tau, merged_mean, training, merged),
                merged_mean.projection.aliased,
            ),
            "TD+LAD": (merged.times(np.array(choice.coef)), np.array(choice.aliased)),
        }
        for model, (predictions, aliased) in models.items():
            errors = test.response - predictions
            yield {
                "tau": tau,
                "model": model,
                "weight": weights.sum(),
                "mae": np.average(np.abs(errors), weights=weights),
                "mse": np.average(errors**2, weights=weights),
                "check_loss": np.average(errors * (tau - (errors < 0)), weights=weights),
                "parameters": np.count_nonzero(~aliased),
            }


def _aimed_at(tau: float, fit: _core.LinearFit, training: ModelFrame, new: _core.Design) -> Floats:
    """Away from the median a mean is no fair rival, until its residuals' quantile is added."""
    predictions = new.times(fit.coef)
    if tau == 0.5:
        return predictions
    constant = _core.Design(training.rows, [_core.Term.intercept()])
    residuals = _core.Sample(constant, fit.residuals, training.weights, training.frequency)
    return predictions + float(_core.quantile_fit(residuals, tau).coef[0])

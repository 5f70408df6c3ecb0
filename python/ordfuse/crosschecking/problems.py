"""The optimisation problems that a fit claims to have solved."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ordfuse import _core
from ordfuse.crosschecking.model import describe_model, doubles
from ordfuse.errors import OrdfuseError
from ordfuse.fusion import FusedFit
from ordfuse.fusion.rows import Rows
from ordfuse.model import ModelFrame, ModelSpec
from ordfuse.model.columns import Floats
from ordfuse.regression.base import Regression

MAX_CELLS = 100_000_000  # R holds several dense copies of the design


@dataclass(frozen=True)
class Problem:
    """`objective` is the mean loss plus the penalty, or without a penalty the summed loss."""

    name: str
    frame: ModelFrame
    loss: str
    tau: float | None
    coef: Floats
    objective: float
    penalty: Floats | None = None
    power: int = 1
    signs: Sequence[int] | None = None
    orders: Mapping[str, Sequence[int]] = field(default_factory=dict)
    note: str = ""

    def scale(self, total_weight: float) -> float:
        """What takes R's objective, a mean with squares halved, to the scale of ours."""
        if self.penalty is not None:
            return 1.0
        return total_weight * (2 if self.loss == "squared" else 1)

    def for_r(self) -> dict[str, Any]:
        """As peers.R takes it."""
        columns = self.frame.spec.columns
        unmerged = sum(term.unmerged_width for term in self.frame.spec.terms)
        if self.frame.rows * unmerged > MAX_CELLS:
            raise OrdfuseError(
                f"R would need a matrix of {self.frame.rows:,} rows by {unmerged:,} columns, and "
                f"the limit is {MAX_CELLS:,} cells. Cross-check a fit to a sample of the rows."
            )
        return {
            "model": describe_model(self.frame, self.orders),
            "loss": self.loss,
            "tau": self.tau,
            "coef": doubles(np.nan_to_num(self.coef)),
            "penalty": doubles(np.zeros(columns) if self.penalty is None else self.penalty),
            "power": self.power,
            "signs": doubles(np.zeros(columns) if self.signs is None else self.signs),
        }


def problems_of(fit: object) -> list[Problem]:
    """One per quantile, and for `fuse` one for each stage."""
    if isinstance(fit, Regression):
        note = (
            "This is the refit of a merged fit, which may be interpolated, shrunk or constrained "
            "and then differs from R's. Cross-check the merged fit itself."
        )
        return [replace(_regression("fit", fit), note=note if fit.conditional else "")]
    if isinstance(fit, FusedFit):
        stages = [] if math.isnan(fit.lam) else [_penalized(fit)]
        # A ridge fit merges nothing, so it has no second stage.
        return stages if fit.settings.penalty == "ridge" else [*stages, _refit(fit)]
    if isinstance(fits := getattr(fit, "fits", None), dict):
        return [problem for each in fits.values() for problem in problems_of(each)]
    raise OrdfuseError(f"crosscheck takes a fit from ols, rq or fuse, not {type(fit).__name__}.")


def _regression(name: str, fit: Regression) -> Problem:
    loss = "squared" if fit.kind == "least_squares" else fit.kind
    if separation := getattr(fit, "separation", None):
        raise OrdfuseError(f"{separation} So there is no optimum to check.")
    coef = np.asarray(fit.coef, dtype=np.float64)
    return Problem(name, fit.frame, loss, getattr(fit, "tau", None), coef, fit.loss)


def _penalized(fit: FusedFit) -> Problem:
    settings, penalized = fit.settings, fit.penalized
    is_split = settings.inference == "split"
    frame = Rows.split(fit.frame, settings.seed).choosing if is_split else fit.frame
    weights = np.asarray(penalized.weights, dtype=np.float64)
    penalty = penalized.lam * weights if penalized.lam else np.zeros(len(weights))
    orders = zip(fit.spec.terms, fit.choice.orders, strict=True)
    return Problem(
        "penalised",
        frame,
        settings.loss,
        fit.tau,
        np.asarray(penalized.coef, dtype=np.float64),
        penalized.objective,
        penalty,
        2 if settings.penalty == "ridge" else 1,
        _signs(fit, fit.spec),
        {term.name: order for term, order in orders if order is not None},
    )


def _refit(fit: FusedFit) -> Problem:
    problem = replace(_regression("refit", fit.refit), signs=_signs(fit, fit.merged_spec))
    if not fit.interpolated:
        return replace(problem, coef=np.asarray(fit.coef, dtype=np.float64))
    exact = _core.quantile_fit(problem.frame.sample, fit.settings.tau, signs=problem.signs)
    note = (
        "The fit's effects are interpolated between tied responses. What is checked is the exact "
        "fit to the response as given, on the same groups."
    )
    return replace(problem, coef=exact.coef, objective=exact.loss, note=note)


def _signs(fit: FusedFit, spec: ModelSpec) -> list[int]:
    directions = {"increasing": 1, "decreasing": -1, None: 0}
    monotone = fit.settings.monotone
    return [directions[monotone.get(term.name)] for term in spec.terms for _ in range(term.width)]

"""The optimisation problems that a fit claims to have solved."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ordfuse import _core
from ordfuse.api.fusion import FusedFit, FusedQuantiles
from ordfuse.api.regression import Quantiles, Regression
from ordfuse.crosschecking.model import describe_design, describe_model, doubles
from ordfuse.errors import Mention, OrdfuseError
from ordfuse.losses import SQUARED
from ordfuse.model import ModelFrame, ModelSpec
from ordfuse.model.data.columns import Floats
from ordfuse.results import wording
from ordfuse.results.fields import field_of
from ordfuse.results.fitted import family_of
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.regression import RegressionRecord
from ordfuse.results.steering import for_engine

MAX_CELLS = 100_000_000  # R holds several dense copies of the design
_REFIT = (
    "This is the refit of a merged fit, which may be interpolated, shrunk or constrained and then "
    "differs from R's. Cross-check the merged fit itself."
)
_NO_GROUP_PEER = "No R package solves this group lasso exactly, so only the refit is checked."
_NOT_IN_SURVEY = "The package survey has no such model, so the standard errors are not checked."


@dataclass(frozen=True)
class Problem:
    """`objective` is the mean loss plus the penalty, or without a penalty the summed loss."""

    name: str
    frame: ModelFrame
    family: _core.Family
    coef: Floats
    objective: float
    penalty: Floats | None = None  # per coefficient, the factor on its |value|^exponent
    exponent: int = 1
    signs: Sequence[int] | None = None  # per coefficient, the sign that it must have, or 0
    orders: Mapping[str, Sequence[int]] = field(default_factory=dict)  # of merged nominal terms
    note: str = ""
    errors: Floats | None = None  # under a design, for survey to check

    def scale(self, total_weight: float) -> float:
        """The factor that takes R's objective, a mean with squares halved, to the scale of ours."""
        if self.penalty is not None:
            return 1.0
        return total_weight * (2 if self.family["loss"] == SQUARED.name else 1)

    def for_r(self) -> dict[str, object]:
        """The problem as `solve_problem` in peers.R takes it."""
        columns = self.frame.spec.columns
        unmerged = sum(term.unmerged_width for term in self.frame.spec.terms)
        if self.frame.rows * unmerged > MAX_CELLS:
            raise OrdfuseError(
                f"R would need a matrix of {self.frame.rows:,} rows by {unmerged:,} columns, and "
                f"the limit is {MAX_CELLS:,} cells. Cross-check a fit to a sample of the rows."
            )
        return {
            "model": describe_model(self.frame, self.orders),
            **self.family,
            "coef": doubles(np.nan_to_num(self.coef)),
            "penalty": doubles(np.zeros(columns) if self.penalty is None else self.penalty),
            "exponent": self.exponent,
            "design": None if self.errors is None else describe_design(self.frame),
            "errors": None if self.errors is None else doubles(self.errors),
            "signs": doubles(np.zeros(columns) if self.signs is None else self.signs),
        }


def problems_of(fit: object) -> list[Problem]:
    """One problem per quantile, and for `fuse` one for each stage."""
    if isinstance(fit, Regression | FusedFit) and fit.spec.survival is not None:
        raise OrdfuseError(
            "crosscheck has no peer for Cox's model. In R, coxph() takes the same formula."
        )
    if isinstance(fit, Regression | Quantiles):
        return [_regression("fit", x, _REFIT if x.is_conditional else "") for x in fit.records]
    if isinstance(fit, FusedFit | FusedQuantiles):
        return [problem for record in fit.records for problem in _stages(record)]
    raise OrdfuseError(
        f"crosscheck takes a fit from ols, glm, rq or fuse, not {type(fit).__name__}."
    )


def _stages(fit: FusedRecord) -> Iterator[Problem]:
    if fit.refit.estimate.shrunken:
        reason = " shrinks an estimate and minimises nothing, so there is no optimum to check."
        raise OrdfuseError(Mention("select", "predictive"), f"{reason} Leave it out.")
    if fit.selection.lam is not None and not fit.settings.keeps_whole:
        yield _penalized(fit)
    if not fit.is_smoothed:  # that merges nothing, so it has no second stage
        yield _refit(fit)


def _regression(name: str, fit: RegressionRecord, note: str = "") -> Problem:
    if (separation := fit.estimate.separation) is not None:
        reason = wording.remark(separation, fit.spec)
        raise OrdfuseError(f"{reason} So there is no optimum to check.")
    if fit.spec.imputations > 1:
        raise OrdfuseError("A pooled fit is no one optimum. Check the fit to one imputed table.")
    coef = np.asarray(fit.estimates.coef, dtype=np.float64)
    problem = Problem(name, fit.frame, family_of(fit.settings), coef, fit.estimate.loss, note=note)
    if fit.spec.tally is None:
        return problem
    if fit.tau is not None or fit.settings.monotone or fit.frame.frequency:
        return replace(problem, note=f"{note} {_NOT_IN_SURVEY}".strip())
    errors = np.asarray(fit.estimates.se, dtype=np.float64)
    if fit.frame.survey is None and fit.settings.se != "HC0":  # undo HC1's (n - 1) / (n - p)
        errors = errors * math.sqrt(fit.figures["df_residual"] / (fit.spec.nobs - 1))
    return replace(problem, errors=errors)


def _penalized(fit: FusedRecord) -> Problem:
    penalized, orders = fit.penalized, zip(fit.spec.terms, fit.selection.orders, strict=True)
    return Problem(
        "penalised",
        (fit.frame if fit.half is None else fit.frame.part(fit.half)),
        family_of(fit.settings),
        penalized.coef,
        penalized.objective,
        penalized.lam * penalized.weights if penalized.lam else np.zeros(fit.spec.columns),
        2 if fit.is_smoothed else 1,
        _signs(fit, fit.spec),
        {term.name: order for term, order in orders if order is not None},
    )


def _refit(fit: FusedRecord) -> Problem:
    note = _NO_GROUP_PEER if fit.settings.keeps_whole else ""
    problem = replace(_regression("refit", fit.refit, note), signs=_signs(fit, fit.merged_spec))
    if not fit.refit.estimate.interpolated:
        return problem
    exact = _core.solve_quantile(
        problem.frame.engine, fit.settings.tau, "auto", signs=problem.signs
    )
    note = (
        "The fit's effects are interpolated between tied responses. What is checked is the exact "
        f"fit to the response as given, on the same groups. {problem.note}"
    ).strip()
    return replace(problem, coef=field_of(exact["coef"]), objective=exact["loss"], note=note)


def _signs(fit: FusedRecord, spec: ModelSpec) -> list[int]:
    by_term = zip(spec.terms, for_engine(fit.spec, fit.settings)["terms"], strict=True)
    return [rules["sign"] for term, rules in by_term for _ in range(term.width)]

"""Ordinary and weighted least squares."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.errors import OrdfuseError
from ordfuse.model import ModelFrame
from ordfuse.model.columns import Floats
from ordfuse.model.frame import Bins, Ordinals
from ordfuse.presentation import formats
from ordfuse.regression.base import Regression
from ordfuse.regression.covariance import Covariance, f_p_value
from ordfuse.regression.hypotheses import overall_test
from ordfuse.regression.residual_diagnostics import LeastSquaresDiagnostics
from ordfuse.regression.standard_errors import StandardErrors


def ols(
    formula: str,
    data: Any,
    *,
    se: str | None = None,
    cluster: str | None = None,
    time: str | None = None,
    lags: int | None = None,
    ordinal: Ordinals | None = None,
    bins: Bins | None = None,
    weights: str | None = None,
    weight_kind: str = "sampling",
) -> LeastSquares:
    """Fit a linear model by least squares.

    Args:
        formula: Such as "sbp ~ age + sex".
        data: A pandas, polars or Arrow table.
        se: "classical", "HC0" to "HC3", or "HAC" for Newey-West. The default is classical, but
            HC1 with sampling weights or clusters.
        cluster: The column whose equal values mark rows with correlated errors.
        time: The column that orders the rows in time, for "HAC" and the serial checks.
        lags: How many time points apart "HAC" lets errors be correlated.
        ordinal: Each ordered predictor's levels, or "sorted". Its coefficients are steps.
        bins: How to cut numeric predictors into ordered levels.
        weights: The column of case weights.
        weight_kind: "sampling", or "frequency" if a weight counts repeats of its row.
    """
    frame = ModelFrame.build(
        formula,
        data,
        ordinal=ordinal,
        bins=bins,
        weights=weights,
        weight_kind=weight_kind,
        cluster=cluster,
        time=time,
    )
    return LeastSquares(frame, se=se, lags=lags)


class LeastSquares(Regression):
    """A least-squares fit. `loss` is the weighted sum of squared residuals."""

    kind = "least_squares"

    def __init__(
        self,
        frame: ModelFrame,
        *,
        se: str | None = None,
        lags: int | None = None,
        conditional: bool = False,
    ) -> None:
        self.errors = StandardErrors.choose(frame, se, lags)
        self._solution = solution = _core.least_squares_fit(frame.sample)
        super().__init__(frame, solution.coef, solution.projection.aliased, conditional=conditional)

    @cached_property
    def _solution(self) -> _core.LinearFit:
        return _core.least_squares_fit(self.frame.sample)

    @cached_property
    def projection(self) -> _core.Projection:
        """The factorised design."""
        return self._solution.projection

    @property
    def title(self) -> str:
        """The kind of fit, in words."""
        return "Least squares"

    @property
    def residuals(self) -> pd.Series[float]:
        """The response less the fitted values."""
        return pd.Series(self._solution.residuals, index=self.frame.index, name="residual")

    def diagnostics(self) -> LeastSquaresDiagnostics:
        """Influence per row, collinearity per term, tests of the assumptions, and the findings."""
        return self._diagnostics

    def describe_fit(self) -> list[str]:
        """The summary's sentences on how well the model fits."""
        figures = self.figures
        text = {name: formats.number(value) for name, value in figures.items()}
        if math.isnan(figures["r_squared"]):
            return ["The response is constant, so R² is undefined and there is nothing to test."]
        if self.loss == 0:
            return ["The fit is exact: every residual is 0, so there is nothing to test."]
        uncentred = "" if self.spec.has_intercept else " (uncentred, as there is no intercept)"
        lines = [
            f"R² {text['r_squared']}{uncentred}, adjusted {text['adj_r_squared']}. Residual SD "
            f"{text['residual_sd']} on {formats.count(figures['df_residual'])} degrees of freedom.",
            f"AIC {figures['aic']:.1f}, BIC {figures['bic']:.1f}, leave-one-out RMSE "
            f"{formats.number(math.sqrt(figures['loo_mse']))}.",
        ]
        if not math.isnan(figures["statistic"]):
            lines.append(
                f"All terms together: F {text['statistic']} on {figures['df']} df, "
                f"p {formats.p_value(figures['p_value'])}."
            )
        return lines

    @cached_property
    def _diagnostics(self) -> LeastSquaresDiagnostics:
        return LeastSquaresDiagnostics(self, self._solution)

    @property
    def _variance(self) -> float:
        """s², of a row of weight 1."""
        return self.loss / (self.nobs - self.rank) if self.nobs > self.rank else math.nan

    def _sum_loss(self) -> float:
        return self._solution.sse

    def _estimate_covariance(self) -> Covariance:
        scale, df = math.sqrt(self._variance), self.nobs - self.rank
        return self.errors.covariance(self.frame, self._solution, scale, df)

    def _measure(self) -> dict[str, float]:
        solution, size, weights = self._solution, self.nobs, self.frame.weights
        slopes = self.rank - self.spec.has_intercept
        total = solution.total_squares()
        explained = max(total - self.loss, 0.0) if slopes else 0.0
        mean_weight = 1.0 if weights is None else float(weights.sum()) / size
        adjusted = self._variance * (size - self.spec.has_intercept) / total if total else math.nan
        log_likelihood, parameters = solution.log_likelihood(), self.rank + 1
        statistic, p_value = self._overall_test(explained, slopes)
        return {
            "r_squared": explained / total if total else math.nan,
            "adj_r_squared": 1 - adjusted,
            "sigma": math.sqrt(self._variance),
            "residual_sd": math.sqrt(self._variance / mean_weight),
            "statistic": statistic,
            "p_value": p_value,
            "df": slopes,
            "df_residual": size - self.rank,
            "log_likelihood": log_likelihood,
            "aic": 2 * parameters - 2 * log_likelihood,
            "bic": math.log(size) * parameters - 2 * log_likelihood,
            "loo_mse": solution.leave_one_out_error(),
        }

    def _overall_test(self, explained: float, slopes: int) -> tuple[float, float]:
        if slopes == 0 or not self._variance > 0:
            return math.nan, math.nan
        if self.errors.se == "classical":  # sums of squares do not suffer from collinearity
            statistic = explained / slopes / self._variance
            return statistic, f_p_value(statistic, slopes, self.nobs - self.rank)
        try:
            return overall_test(self)[2:]
        except OrdfuseError:
            return math.nan, math.nan

    def _observation_bounds(self, design: _core.Design, level: float) -> tuple[Floats, Floats]:
        errors = np.hypot(self.covariance.fitted_errors(design), self.figures["residual_sd"])
        fit, margin = self._linear(design), self.covariance.critical(level) * errors
        return fit - margin, fit + margin

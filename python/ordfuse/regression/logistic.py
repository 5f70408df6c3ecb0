"""Logistic regression for a yes/no response."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.errors import OrdfuseError
from ordfuse.model import ModelFrame, ModelSpec
from ordfuse.model.columns import Flags, Floats
from ordfuse.model.variables import Factor
from ordfuse.presentation import Document, formats
from ordfuse.regression.base import Regression
from ordfuse.regression.covariance import Covariance, leaves_span, lengths, read_array
from ordfuse.regression.residual_diagnostics import InfluenceDiagnostics
from ordfuse.regression.standard_errors import StandardErrors
from ordfuse.regression.summary import coefficient_table

_LEVELS_NAMED = 5


class Logistic(Regression):
    """A logistic fit. Coefficients are log odds, predictions are probabilities, and `loss` is the
    weighted sum of the log loss, half the deviance.

    Where the predictors give some rows' outcome without fail, some log odds are infinite. That is
    an error unless `allow_separation`, which leaves them NaN and estimates the rest.
    """

    kind = "logistic"

    def __init__(
        self,
        frame: ModelFrame,
        *,
        se: str | None = None,
        conditional: bool = False,
        allow_separation: bool = False,
    ) -> None:
        self.errors = StandardErrors.choose(frame, se)
        solution, separated, self.loss = _core.logistic_fit(frame.sample)
        self.separation = _describe_separation(frame, separated) if separated.any() else None
        if solution is None or (self.separation and not allow_separation):
            raise OrdfuseError(
                f"{self.separation} Merge such a level with another, or leave out its rows or term."
            )
        self._solution = solution
        self._undetermined = solution.projection.dependencies() if self.separation else None
        projection = _core.Projection(frame.sample) if self.separation else solution.projection
        super().__init__(frame, solution.coef, projection.aliased, conditional=conditional)

    @cached_property
    def _solution(self) -> _core.LinearFit:
        solution = _core.logistic_fit(self.frame.sample)[0]
        assert solution is not None
        return solution

    @cached_property
    def projection(self) -> _core.Projection:
        """The design, factorised with the weights of the last Newton step."""
        return self._solution.projection

    @property
    def title(self) -> str:
        """The kind of fit, in words."""
        event = self.spec.event
        return f"Logistic regression{'' if event is None else f' for the odds of {event}'}"

    @property
    def coef(self) -> pd.Series[float]:
        """The log odds ratios by name; NaN where aliased or infinite."""
        return self._by_column(self._combine(np.eye(len(self.estimates))), "estimate")

    def odds_ratios(self, level: float = 0.95) -> pd.DataFrame:
        """Each coefficient and its interval as an odds ratio; the intercept's as odds."""
        tidy = self.tidy(level).rename(columns={"estimate": "odds_ratio"})
        scaled = ["odds_ratio", "conf_low", "conf_high"]
        with np.errstate(over="ignore"):
            tidy[scaled] = np.exp(tidy[scaled])
        return tidy[["term", *scaled, "p_value"]]

    def coefficient_table(self) -> Document:
        """The summary's table, whose intervals are for the odds ratios."""
        ratios = self.odds_ratios()
        tidy = self.tidy().assign(conf_low=ratios["conf_low"], conf_high=ratios["conf_high"])
        return coefficient_table(tidy, {"odds ratio": ratios["odds_ratio"]})

    def describe_fit(self) -> list[str]:
        """The summary's sentences on how well the model fits."""
        figures = self.figures
        line = f"McFadden's pseudo-R² {formats.number(figures['pseudo_r_squared'])}."
        if not math.isnan(figures["aic"]):
            line += f" AIC {figures['aic']:.1f}, BIC {figures['bic']:.1f}."
        return ["Estimates are log odds; the intervals are for the odds ratios.", line]

    def notes(self) -> list[str]:
        """What the summary says of rows and coefficients that were left out."""
        return [*filter(None, [self.separation]), *super().notes()]

    def state(self) -> dict[str, Any]:
        """Plain values, and no rows, from which `from_state` predicts and summarises."""
        state = super().state()
        if self._undetermined is not None:
            state |= {"separation": self.separation, "undetermined": self._undetermined.tolist()}
        return state

    @classmethod
    def from_state(cls, spec: ModelSpec, state: Mapping[str, Any]) -> Logistic:
        """A fit without rows."""
        fit = super().from_state(spec, state)
        fit.separation, fit._undetermined = None, None
        if "separation" in state:
            fit.separation = str(state["separation"])
            fit._undetermined = read_array(state["undetermined"], spec.columns, 2)
        return fit

    @cached_property
    def _diagnostics(self) -> InfluenceDiagnostics:
        return InfluenceDiagnostics(self, self._solution, True, self._mean_weight)

    @property
    def _mean_weight(self) -> float:
        weights = self.frame.weights
        return 1.0 if weights is None else float(weights.sum()) / self.nobs

    def _sum_loss(self) -> float:
        return _core.logistic_fit(self.frame.sample)[2]

    def _to_response(self, linear: Floats) -> Floats:
        with np.errstate(over="ignore"):
            probabilities: Floats = 1 / (1 + np.exp(-linear))
        return probabilities

    def _linear(self, design: _core.Design) -> Floats:
        linear = super()._linear(design)
        if self._undetermined is not None:
            linear[leaves_span(design, self._undetermined)] = np.nan
        return linear

    def _combine(self, combinations: Floats) -> Floats:
        combined = super()._combine(combinations)
        if self._undetermined is not None:
            combined[lengths(self._undetermined, combinations) > 1] = np.nan
        return combined

    def _estimate_covariance(self) -> Covariance:
        scale = math.sqrt(self._mean_weight)
        covariance = self.errors.covariance(self.frame, self._solution, scale, math.inf)
        return replace(covariance, blind=self._undetermined)

    def _measure(self) -> dict[str, float]:
        frame = self.frame
        share = float(np.average(frame.response, weights=frame.weights))
        entropy = -sum(p * math.log(p) for p in (share, 1 - share) if p > 0)
        null_loss = self._mean_weight * self.nobs * entropy
        # Sampling weights give no likelihood whose size means anything.
        deviance = 2 * self.loss if frame.weights is None or frame.frequency else math.nan
        return {
            "deviance": 2 * self.loss,
            "null_deviance": 2 * null_loss,
            "pseudo_r_squared": 1 - self.loss / null_loss if null_loss else math.nan,
            "df_residual": self.nobs - self.rank,
            "aic": deviance + 2 * self.rank,
            "bic": deviance + math.log(self.nobs) * self.rank,
        }

    def _observation_bounds(self, design: _core.Design, level: float) -> tuple[Floats, Floats]:
        raise OrdfuseError(
            "A new yes/no observation has no interval. Use interval='mean' for its probability."
        )


def _describe_separation(frame: ModelFrame, separated: Flags) -> str:
    """Names the levels that have only one outcome, if those are the cause."""
    spec = frame.spec
    counted = np.ones(frame.rows, dtype=np.bool_) if frame.weights is None else frame.weights > 0
    if np.ptp(frame.response[counted]) == 0:
        return f"{spec.response} has only one outcome, so its log odds are infinite."
    named = []
    for name, factor in spec.variables.items():
        if not isinstance(factor, Factor):
            continue
        groups = spec.groups_of(name)
        labels = factor.labels if groups is None else factor.group_labels(groups)
        codes = np.array(groups or range(len(labels)))[frame.values[name][counted]]
        rows, events, apart = (
            np.bincount(codes, weights, len(labels))
            for weights in (None, frame.response[counted], separated[counted])
        )
        one_outcome = (rows > 0) & (apart == rows) & ((events == 0) | (events == rows))
        named += [f"{name} = {labels[code]!r}" for code in np.flatnonzero(one_outcome)]
    if named:
        more = " and others" if len(named) > _LEVELS_NAMED else ""
        return (
            f"{spec.response} has only one outcome where {', '.join(named[:_LEVELS_NAMED])}{more}, "
            "so the log odds there are infinite."
        )
    return (
        f"Separation: the predictors give {spec.response} without fail in "
        f"{formats.counted(int(separated.sum()), 'row')}, so some log odds are infinite."
    )

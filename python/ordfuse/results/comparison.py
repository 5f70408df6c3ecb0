"""The record of `compare`."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ordfuse.model.data.columns import Floats
from ordfuse.results.estimates import critical
from ordfuse.results.fitted import Fitted

MODELS = ("OLS", "LAD", "TD+OLS", "TD+LAD", "predictive")


@dataclass(frozen=True)
class Score:
    repeat: int
    fold: int
    tau: float
    model: str
    weight: float
    mae: float
    mse: float
    check_loss: float
    parameters: int


@dataclass(frozen=True, eq=False, kw_only=True)
class ComparisonRecord(Fitted):
    """`spec` is the model before merging."""

    taus: list[float]
    scores: list[Score]
    unscored: int  # test rows, over all repeats, with a level that their training set lacked
    unscored_terms: list[str]

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(score.model for score in self.scores))

    def by_fold(self, model: str, tau: float, measure: str) -> Floats:
        scores = (score for score in self.scores if (score.model, score.tau) == (model, tau))
        return np.array([getattr(score, measure) for score in scores])

    def mean(self, model: str, tau: float, measure: str) -> float:
        weights = self.by_fold(model, tau, "weight")
        return float(np.average(self.by_fold(model, tau, measure), weights=weights))

    def difference(self, model: str, other: str, tau: float, measure: str) -> tuple[float, float]:
        """The mean paired difference, and Nadeau and Bengio's standard error of it."""
        gaps = self.by_fold(model, tau, measure) - self.by_fold(other, tau, measure)
        weights = self.by_fold(model, tau, "weight")
        mean = float(np.average(gaps, weights=weights))
        if len(gaps) < 2:
            return mean, math.nan
        # Folds share training rows, so more repeats must not drive the error toward zero.
        inflation = 1 / len(gaps) + 1 / (self.settings.folds - 1)
        return mean, math.sqrt(inflation * np.var(weights / weights.mean() * (gaps - mean), ddof=1))

    @property
    def critical(self) -> float:
        """The standard errors that a 95% interval for a difference spans on each side."""
        return float(critical(len(self.by_fold("OLS", self.taus[0], "mae")) - 1, 0.95))

    def check(self) -> None:
        self.spec.check()

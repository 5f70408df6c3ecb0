"""The record of `compare`."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ordfuse.errors import listing
from ordfuse.losses import QUANTILE, SQUARED
from ordfuse.model.data.columns import Floats
from ordfuse.options import Settings
from ordfuse.results import wording
from ordfuse.results.estimates import critical
from ordfuse.results.fields import Note
from ordfuse.results.fitted import Fitted


def models_of(settings: Settings) -> tuple[str, ...]:
    """Their names, in the engine's order."""
    if settings.loss == QUANTILE.name:
        return "OLS", "LAD", "TD+OLS", "TD+LAD", "predictive"
    return "unmerged", "merged", "predictive"


@dataclass(frozen=True)
class Score:
    """A figure is NaN if the loss has none such, or the model could not be fitted."""

    repeat: int
    fold: int
    tau: float
    model: str
    weight: float
    mae: float = math.nan
    mse: float = math.nan
    check_loss: float = math.nan
    deviance: float = math.nan
    parameters: int | float = math.nan


@dataclass(frozen=True, eq=False, kw_only=True)
class ComparisonRecord(Fitted):
    """`spec` is the model before merging."""

    taus: list[float]  # another loss than the quantile has the default one, which means nothing
    scores: list[Score]
    unscored: int  # test rows, over all repeats, with a level that their training set lacked
    unscored_terms: list[str]
    refusal: Note | None = None  # the first reason why a model could not be fitted

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(score.model for score in self.scores))

    @property
    def measures(self) -> list[str]:
        """The fields of a score that this loss has."""
        if self.scale.loss is QUANTILE:
            return ["mae", "mse", "check_loss"]
        return ["mse" if self.scale.loss is SQUARED else "deviance"]

    @property
    def why_unscored(self) -> str:
        """Completes "The test rows had ..."."""
        cause = f"a level of {listing(self.unscored_terms)} that their training set lacked"
        if self.spec.outcome == "number":
            return cause
        return f"{cause}, or in which it had {wording.cause_of_separation(self.spec)}"

    def failures(self, model: str) -> int:
        """The training sets to which this model could not be fitted. With any, its means are NaN.

        A mean over the other folds would leave out just those in which the model does worst.
        """
        own = (x for x in self.scores if x.model == model and math.isnan(x.parameters))
        return len({(score.repeat, score.fold) for score in own})

    @property
    def folds_scored(self) -> int:
        return len(self.by_fold(self.models[0], self.taus[0], "weight"))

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
        return float(critical(self.folds_scored - 1, 0.95))

    def check(self) -> None:
        self.spec.check()

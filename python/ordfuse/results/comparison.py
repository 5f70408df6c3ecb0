"""The record of `compare`."""

from __future__ import annotations

from dataclasses import dataclass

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

    def check(self) -> None:
        self.spec.check()

"""The result of `compare`: mean scores, paired differences, and what they say in words."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ordfuse.errors import listing
from ordfuse.fusion import Settings
from ordfuse.model import ModelFrame, ModelSpec
from ordfuse.outputs import Outputs
from ordfuse.presentation import Document, formats

MODELS = ("OLS", "LAD", "TD+OLS", "TD+LAD")
MEASURES = {"mae": "MAE", "mse": "MSE", "check_loss": "check loss"}
_PAIRS = (("TD+LAD", "LAD"), ("TD+OLS", "OLS"), ("LAD", "OLS"), ("TD+LAD", "OLS"))


@dataclass(frozen=True)
class Plan:
    """What was cross-validated, and how."""

    folds: int
    repeats: int
    contaminate: float
    taus: list[float]


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Outputs):
    """`scores` has one row per repeat, fold, quantile and model."""

    frame: ModelFrame
    settings: Settings
    plan: Plan
    scores: pd.DataFrame
    unscored: int  # test rows, over all repeats, with a level that their training set lacked
    unscored_terms: list[str]

    @property
    def spec(self) -> ModelSpec:
        """The model before merging."""
        return self.frame.spec

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each model's scores and their differences from OLS; with several quantiles, for each."""
        rows = []
        for tau in self.plan.taus:
            for model in MODELS:
                scores = self._scores_of(model, tau)
                row = {"tau": tau}
                row |= {x: np.average(scores[x], weights=scores["weight"]) for x in MEASURES}
                row["parameters"] = scores["parameters"].mean()
                for measure in MEASURES:
                    difference = self._difference(model, "OLS", tau, measure)
                    row[f"{measure}_diff"], row[f"{measure}_diff_se"] = difference
                rows.append(row)
        table = pd.DataFrame(rows, pd.Index(MODELS * len(self.plan.taus), name="model"))
        return table if len(self.plan.taus) > 1 else table.drop(columns="tau")

    @cached_property
    def differences(self) -> pd.DataFrame:
        """`model`'s score less that of `against` on the same folds; below 0 is better."""
        rows = [
            (tau, model, against, measure, *self._difference(model, against, tau, measure))
            for tau in self.plan.taus
            for model, against in _PAIRS
            for measure in MEASURES
        ]
        columns = ["tau", "model", "against", "measure", "difference", "std_error"]
        return pd.DataFrame(rows, columns=columns)

    def measures(self, tau: float) -> list[str]:
        """The scores that suit this quantile, the main one first."""
        return ["mae", "mse"] if tau == 0.5 else ["check_loss"]

    def headline(self) -> list[str]:
        """The answer in words."""
        sentences = []
        for tau in self.plan.taus:
            where = "" if self.plan.taus == [0.5] else f" at tau = {tau}"
            full, merged = (self._scores_of(x, tau)["parameters"].mean() for x in ("LAD", "TD+LAD"))
            regression = "Median regression" if tau == 0.5 else f"Quantile regression{where}"
            sentences += [
                f"Merging{where} takes the model from {full:.1f} to {merged:.1f} parameters on "
                f"average. It {self._verdict('TD+LAD', 'LAD', tau, 'the full model')}",
                f"{regression} {self._verdict('LAD', 'OLS', tau, 'least squares')}",
            ]
        return sentences

    def tables(self) -> Document:
        """The scores and the paired differences, for reading."""
        document = Document()
        for tau in self.plan.taus:
            if self.plan.taus != [0.5]:
                document.heading(f"tau = {tau}")
            several = len(self.plan.taus) > 1
            means = self.table[self.table["tau"] == tau] if several else self.table
            means = means[[*self.measures(tau), "parameters"]].rename(columns=MEASURES)
            document.table(means.reset_index(), formats={"parameters": "{:.1f}".format})
            pairs = pd.DataFrame({"difference": [f"{a} less {b}" for a, b in _PAIRS]})
            for measure in self.measures(tau):
                pairs[f"{MEASURES[measure]} (standard error)"] = [
                    f"{_signed(gap)} ({formats.number(error, 2)})"
                    for gap, error in (self._difference(*pair, tau, measure) for pair in _PAIRS)
                ]
            document.table(pairs, right=list(pairs.columns[1:]))
        return document

    def notes(self) -> Iterator[str]:
        """What the models are, and how the rows were treated."""
        plan, spec = self.plan, self.spec
        yield (
            "OLS is least squares and LAD is quantile regression, on all levels. TD+OLS and TD+LAD "
            "are the same on the groups that fuse finds, anew in each training set."
        )
        if plan.taus != [0.5]:
            yield (
                "Each quantile is scored with its own check loss. Away from the median, least "
                "squares predicts its mean plus that quantile of its training residuals."
            )
        if plan.contaminate:
            yield (
                f"In each training set, the {100 * plan.contaminate:g}% of rows highest above the "
                "least-squares fit had two standard deviations added. Test rows were not changed."
            )
        if spec.weights is not None:
            yield f"Fits and scores use the {spec.weight_kind} weights in {spec.weights}."
        if self.unscored:
            yield (
                f"{formats.count(self.unscored)} of {formats.count(spec.nobs * plan.repeats)} test "
                f"rows had a level of {listing(self.unscored_terms)} that their training set "
                "lacked. They are left out of the scores of all four models."
            )
        yield "The standard errors allow for the overlap between training sets (Nadeau and Bengio)."

    def overview(self) -> str:
        """The rows and the folds."""
        plan, spec = self.plan, self.spec
        design = (
            f"{formats.counted(spec.nobs, 'row')} in {plan.folds} folds, "
            f"{formats.counted(plan.repeats, 'repeat')}, seed {self.settings.seed}."
        )
        return " ".join([design, *spec.notes()])

    def summary(self) -> Document:
        document = Document(f"Cross-validation: {self.spec.formula}")
        document.paragraph(self.overview()).extend(self.tables())
        return document.bullets(self.headline()).heading("Notes").bullets(self.notes())

    def _scores_of(self, model: str, tau: float) -> pd.DataFrame:
        return self.scores[(self.scores["model"] == model) & (self.scores["tau"] == tau)]

    def _difference(self, model: str, other: str, tau: float, measure: str) -> tuple[float, float]:
        """The mean over folds and its standard error."""
        scores = self._scores_of(model, tau)
        gaps = scores[measure].to_numpy() - self._scores_of(other, tau)[measure].to_numpy()
        shares = scores["weight"].to_numpy() / scores["weight"].mean()
        mean = float(np.mean(shares * gaps))
        if len(gaps) < 2:
            return mean, math.nan
        # Folds share training rows, so more repeats must not drive the error toward zero.
        inflation = 1 / len(gaps) + 1 / (self.plan.folds - 1)
        return mean, math.sqrt(inflation * np.var(shares * (gaps - mean), ddof=1))

    def _verdict(self, model: str, other: str, tau: float, rival: str) -> str:
        measure = self.measures(tau)[0]
        difference, error = self._difference(model, other, tau, measure)
        judged = "better" if difference < 0 else "worse"
        if not abs(difference) > self.critical * error:
            judged = "not clearly better or worse"
        return (
            f"predicts {judged} than {rival} ({model} less {other}: {MEASURES[measure]} "
            f"{_signed(difference)}, standard error {formats.number(error, 2)})."
        )

    @cached_property
    def critical(self) -> float:
        """The standard errors that a 95% interval for a difference spans on each side."""
        from scipy.special import stdtrit

        return float(stdtrit(len(self._scores_of("OLS", self.plan.taus[0])) - 1, 0.975))


def _signed(difference: float) -> str:
    return ("+" if difference > 0 else "") + formats.number(difference, 2)

"""The results of `fuse`."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from ordfuse.api.base import ByQuantile, OneModel, stack, stacked
from ordfuse.api.regression import Diagnostics, Regression
from ordfuse.errors import Mention, OrdfuseError
from ordfuse.model.data.columns import Level
from ordfuse.presentation import Document, Summarized
from ordfuse.results.fusion import FusedRecord
from ordfuse.views import effects, factors, fusion_text, methods, shapes
from ordfuse.views.regression_text import nearest_the_median


@dataclass(frozen=True, eq=False)
class PenalizedFit:
    """The exact penalised fit to the response as given, before levels are merged and refitted.

    `objective` is the mean loss plus the penalty. A weight is 0 for an unpenalised coefficient, and
    infinite for one that is held at zero.
    """

    __module__ = "ordfuse"

    lam: float
    objective: float
    coef: pd.Series[float]
    weights: pd.Series[float]


class Groups(Summarized):
    """What the results of `fuse` and `fuse_model` share."""

    if TYPE_CHECKING:

        @property
        def record(self) -> FusedRecord: ...

    @property
    def groups(self) -> dict[str, list[list[Level]]]:
        """For each ordinal and each merged nominal, its levels by group."""
        return factors.groups(self.record)

    @property
    def dropped_out(self) -> list[str]:
        """The predictors that no longer have any coefficient."""
        in_corners = {name for term in self.record.corners for name in term.predictors}
        return [name for name in self.record.dropped_out if name not in in_corners]

    @property
    def lack_of_fit(self) -> float:
        """The p-value of the merged model against the unmerged one; NaN if there is no test.

        Where the groups were changed until it passed, it is only the figure at which that stopped.
        """
        return self.record.lack_of_fit

    def group_effects(self, level: float = 0.95) -> pd.DataFrame:
        """Each group against the reference group, with a test that allows for the selection.

        The columns are `predictor, group, n, effect, conf_low, conf_high, p_value`, and any ratios.
        Each corner follows, with its pair as the predictor and its rule as the group.
        """
        return effects.group_effects(self.record, level)

    def effects(self, level: float = 0.95) -> pd.DataFrame:
        """Each level's merged effect, beside its unmerged estimate and that one's interval.

        The columns are `predictor, level, group, n, effect, unmerged, conf_low, conf_high`, and any
        ratios. `unmerged` stands against the mean of the reference group's levels, so both models
        have one baseline. After a split, the interval is the merged effect's.
        """
        return effects.effects(self.record, level)

    def boundaries(self, level: float = 0.95) -> pd.DataFrame:
        """Each pair of neighbouring levels: kept or merged, and the unmerged step's interval.

        The columns are `predictor, lower, upper, kept, step, unmerged, conf_low, conf_high` and
        `verdict`. A kept boundary could as well lie below any level from `earliest` to `latest`;
        for bins, `cut`, `cut_low` and `cut_high` give it and that range as numbers. A gradual
        effect has no ranges.
        """
        return effects.boundaries(self.record, level)

    def shapes(self) -> pd.DataFrame:
        """Per ordinal, whether its effect comes in steps, or its groups only approximate a slope.

        The columns are `predictor, groups, shape, trend_p`. `shape` is "steps", "gradual",
        "unclear", or "none" for a predictor that dropped out.
        """
        return shapes.shapes(self.record)

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """The merged coefficients, with tests and intervals that allow for the selection."""
        table = self.record.estimates.tidy(level, needs_errors=False)
        return self.record.scale.with_shown(table, {"estimate": ""})

    def headline(self) -> list[str]:
        """The answer in words: for each predictor its shape and effects, then the corners."""
        return fusion_text.headline(self.record)

    def summary(self) -> Document:
        """The groups and their effects, a line on each predictor, then how far to trust them."""
        return fusion_text.summary([self.record], as_list=False)


class FusedFit(OneModel[FusedRecord], Groups):
    """Groups of levels and their effects. All else is computed when it is first asked for."""

    __module__ = "ordfuse"
    kind = "fused"

    @property
    def empty(self) -> dict[str, list[Level]]:
        """The levels that had no rows."""
        return {name: factor.empty for name, factor in self.spec.factors.items() if factor.empty}

    @property
    def lam(self) -> float:
        """The penalty's size, chosen or given; NaN where no penalty chose the groups."""
        return math.nan if (lam := self.record.selection.lam) is None else lam

    @property
    def interpolated(self) -> bool:
        """Whether the effects come from the response with its ties spread."""
        return self.record.refit.estimate.interpolated

    @property
    def coef(self) -> pd.Series[float]:
        """The merged model's coefficients, NaN where aliased. An ordinal's are its steps."""
        return self.record.estimates.coef.rename("coef").rename_axis(None)

    @property
    def se(self) -> pd.Series[float]:
        """Standard errors that allow for the selection. Every interval is coef ± t·se."""
        return self.record.estimates.se.rename_axis(None)

    @property
    def df(self) -> float:
        """The degrees of freedom that go with `se`; infinite for the normal distribution."""
        return self.record.covariance.df

    @property
    def refit(self) -> Regression:
        """The merged model as a regression. Unless split, its tests ignore the selection."""
        return Regression(self.record.refit)

    @property
    def unmerged(self) -> Regression:
        """The regression on all levels."""
        return Regression(self.record.unmerged)

    @property
    def penalized(self) -> PenalizedFit:
        """The penalised fit at `lam`, for the response as given."""
        fit, names = self.record.penalized, self.record.penalized_names
        coef = pd.Series(fit.coef, names, name="coef", copy=True)
        weights = pd.Series(fit.weights, names, name="weight", copy=True)
        return PenalizedFit(fit.lam, fit.objective, coef, weights)

    @property
    def path(self) -> pd.DataFrame:
        """`lam`, `steps`, `loss` and `score`, from the lambda that merges everything downward."""
        return pd.DataFrame(vars(self.record.path), columns=["lam", "steps", "loss", "score"])

    @property
    def path_coef(self) -> pd.DataFrame:
        """The penalised coefficients along `path`."""
        path, names = self.record.path, self.record.penalized_names
        return pd.DataFrame(path.coef, pd.Index(path.lam, name="lam"), names, copy=True)

    @property
    def margin(self) -> float:
        """The size of step below which `boundaries()` calls two levels equal."""
        return self.record.margin

    def stability(self, draws: int = 200, seed: int = 0) -> pd.DataFrame:
        """The `share` of bootstrap draws that keep each boundary, the whole selection redone."""
        return effects.stability(self.record, draws, seed)

    def diagnostics(self) -> Diagnostics:
        """The merged model's checks of rows and terms."""
        return self.refit.diagnostics()

    def transform(self, new: object = None, *, unseen: str = "error") -> Any:
        """A copy of `new`, or of the fitted rows, with each level replaced by its group."""
        return factors.transform(self.record, new, unseen)

    def methods(self) -> str:
        """A paragraph for a paper's methods section, true of this fit, and then its references."""
        return methods.methods(self.records)


class FusedQuantiles(ByQuantile[FusedRecord, FusedFit]):
    """One `FusedFit` per quantile, as `fit[0.9]`. Its tables have a `tau` column."""

    __module__ = "ordfuse"
    kind = "fused_quantiles"
    _single = FusedFit
    tidy = stacked(FusedFit.tidy, "One row per quantile and coefficient.")
    group_effects = stacked(FusedFit.group_effects, "One row per quantile and group.")
    effects = stacked(FusedFit.effects, "One row per quantile and level.")
    boundaries = stacked(FusedFit.boundaries, "One row per quantile and pair of adjacent levels.")
    shapes = stacked(FusedFit.shapes, "One row per quantile and ordinal.")
    stability = stacked(FusedFit.stability, "How often each quantile's choice keeps a boundary.")

    @property
    def groups(self) -> dict[float, dict[str, list[list[Level]]]]:
        """Each quantile's groups."""
        return {tau: fit.groups for tau, fit in self.fits.items()}

    @property
    def path(self) -> pd.DataFrame:
        """Each quantile's own path, also where the groups are shared."""
        return stack({tau: fit.path for tau, fit in self.fits.items()})

    @property
    def lack_of_fit(self) -> dict[float, float]:
        """Each quantile's p-value against its unmerged model."""
        return {tau: fit.lack_of_fit for tau, fit in self.fits.items()}

    def diagnostics(self) -> Diagnostics:
        """Those of the fit nearest the median."""
        return FusedFit(nearest_the_median(self.records)).diagnostics()

    def transform(self, new: object = None, *, unseen: str = "error") -> Any:
        """A copy of `new` with each level replaced by its group, which all quantiles share."""
        if any(record.groups != self.record.groups for record in self.records):
            raise OrdfuseError(
                f"The quantiles have different groups. Use fit[{self.taus[0]}].transform(new), "
                "or fit with ",
                Mention("share_groups", True),
                ".",
            )
        return factors.transform(self.record, new, unseen)

    def headline(self) -> list[str]:
        """The answer in words, quantile by quantile."""
        return [sentence for fit in self for sentence in fit.headline()]

    def methods(self) -> str:
        """A paragraph for a paper's methods section, true of this fit, and then its references."""
        return methods.methods(self.records)

    def summary(self) -> Document:
        """Each quantile's groups, then what holds for all."""
        return fusion_text.summary(self.records, as_list=True)

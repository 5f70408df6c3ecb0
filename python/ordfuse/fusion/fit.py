"""The result of `fuse` at one quantile, or with one of the other losses."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.errors import OrdfuseError
from ordfuse.fusion import tables
from ordfuse.fusion.choice import Choice, PathValues, PenalizedFit, PenalizedValues
from ordfuse.fusion.regressions import refit_regression, unmerged_regression
from ordfuse.fusion.rows import Rows
from ordfuse.fusion.settings import Settings
from ordfuse.fusion.summary import headline, summarize
from ordfuse.model import ModelFrame, ModelSpec
from ordfuse.model.columns import Level
from ordfuse.model.terms import Term
from ordfuse.outputs import ModelOutputs
from ordfuse.presentation import Document
from ordfuse.regression import Regression

Part = TypeVar("Part")


class FusedFit(ModelOutputs):
    """Groups of levels and their effects. All else is computed when it is first asked for."""

    def __init__(
        self,
        spec: ModelSpec,
        settings: Settings,
        choice: Choice,
        rows: Rows | None,
        fusion: _core.Fusion | None = None,
    ) -> None:
        self.spec = spec
        self.settings = settings
        self.choice = choice
        self._rows = rows
        self._fusion = fusion

    @cached_property
    def merged_spec(self) -> ModelSpec:
        """The model's terms after merging."""
        return self.spec.merged(self.choice.groups)

    @cached_property
    def merging_terms(self) -> list[tuple[Term, Term]]:
        """Each factor whose levels could merge, before and after."""
        terms = zip(self.spec.terms, self.merged_spec.terms, strict=True)
        roles = self.settings.roles(self.spec)
        return [
            pair for pair, role in zip(terms, roles, strict=True) if role in ("ordinal", "nominal")
        ]

    @property
    def groups(self) -> dict[str, list[list[Level]]]:
        """For each ordinal and each merged nominal, its levels by group."""
        names = {term.name for term, _ in self.merging_terms}
        names.update(self.settings.interacting(self.spec))
        groups = {}
        for name, factor in self.spec.factors.items():
            if name in names:
                codes = self.merged_spec.groups_of(name) or range(len(factor.observed))
                groups[name] = [[factor.declared[at] for at in x] for x in factor.members(codes)]
        return groups

    @property
    def empty(self) -> dict[str, list[Level]]:
        """The levels that had no rows."""
        return {name: factor.empty for name, factor in self.spec.factors.items() if factor.empty}

    @property
    def dropped_out(self) -> list[str]:
        """The predictors that no longer have any coefficient."""
        return [term.name for term in self.merged_spec.terms if term.width == 0]

    @property
    def tau(self) -> float | None:
        """The quantile; None for the other losses."""
        return self.settings.tau if self.settings.loss == "quantile" else None

    @property
    def lam(self) -> float:
        """The penalty's size, chosen or given."""
        return self.choice.lam

    @property
    def nobs(self) -> int:
        """The number of rows with weight, or the sum of frequency weights."""
        return self.spec.nobs

    @property
    def interpolated(self) -> bool:
        """Whether the effects come from the response with its ties spread."""
        return self.choice.interpolated

    @property
    def coef(self) -> pd.Series[float]:
        """The merged model's coefficients, NaN where aliased. An ordinal's are its steps."""
        values = np.where(self.choice.aliased, np.nan, self.choice.coef)
        return pd.Series(values, self.merged_spec.column_names, name="coef")

    @property
    def frame(self) -> ModelFrame:
        """The rows of the fit."""
        return self._require_rows().whole

    @property
    def estimating_frame(self) -> ModelFrame:
        """The rows that gave the effects: all, or one part of a split."""
        return self._require_rows().estimating

    @property
    def fitted(self) -> pd.Series[float]:
        """On the index of the rows that were used."""
        design = self.merged_spec.build_design(self.frame.values, self.frame.rows)
        return pd.Series(self._response_at(design), self.frame.index, name="fitted")

    @property
    def residuals(self) -> pd.Series[float]:
        """The response less `fitted`."""
        return (-self.fitted + self.frame.response).rename("residual")

    @cached_property
    def loss(self) -> float:
        """The weighted sum of the check loss, the squared error or the log loss."""
        return tables.summed_loss(self)

    @property
    def refit(self) -> Regression:
        """A regression on the merged levels. Unless split, its tests ignore the selection."""
        return _or_raise(self._refit)

    @property
    def unmerged(self) -> Regression:
        """The regression on all levels, from which the intervals come."""
        return _or_raise(self._unmerged)

    @property
    def penalized(self) -> PenalizedFit:
        """The penalised fit at `lam`, for the response as given."""
        fit, names = _or_raise(self._penalized), self.choice.penalized_names(self.spec)
        coef, weights = pd.Series(fit.coef, names), pd.Series(fit.weights, names)
        return PenalizedFit(fit.lam, fit.objective, coef.rename("coef"), weights.rename("weight"))

    @property
    def path(self) -> pd.DataFrame:
        """`lam`, `steps`, `loss` and `score`, from the lambda that merges everything downward."""
        path = _or_raise(self._path)
        return pd.DataFrame(
            {name: getattr(path, name) for name in ("lam", "steps", "loss", "score")}
        )

    @property
    def path_coef(self) -> pd.DataFrame:
        """The penalised coefficients along `path`."""
        path, names = _or_raise(self._path), self.choice.penalized_names(self.spec)
        coef = np.reshape(path.coef, (len(path.lam), len(names)))
        return pd.DataFrame(coef, pd.Index(path.lam, name="lam"), names)

    @cached_property
    def margin(self) -> float:
        """The size of step below which `boundaries()` calls two levels equal."""
        return tables.equivalence_margin(self)

    def effects(self, level: float = 0.95) -> pd.DataFrame:
        """Each level's merged effect, beside its unmerged estimate and that one's interval.

        With inference="split", the interval is the merged effect's.
        """
        return tables.effects(self, level)

    def boundaries(self, level: float = 0.95) -> pd.DataFrame:
        """Each pair of neighbouring levels: kept or merged, and the unmerged step's interval."""
        return tables.boundaries(self, level)

    def stability(self, draws: int = 200, seed: int = 0) -> pd.DataFrame:
        """The share of bootstrap draws that keep each boundary, the whole selection redone."""
        return tables.stability(self, self._engine_result(), draws, seed)

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """The merged coefficients. Only a split gives them standard errors that hold."""
        return tables.tidy(self, level)

    def glance(self) -> pd.DataFrame:
        """The fit in one row."""
        return tables.glance(self)

    def diagnostics(self) -> Any:
        """The refit's checks of rows and terms."""
        return self.refit.diagnostics()

    def predict(self, new: Any = None, interval: Any = None, level: float = 0.95) -> Any:
        """Predictions for `new`, or for the fitted rows; probabilities if logistic.

        An `interval`, for the "mean" or an "observation", is the unmerged model's, stretched
        where needed to hold the merged prediction. After a split it is the refit's.
        """
        if new is None:
            fit = self.fitted.rename("fit")
        else:
            rows = self.merged_spec.design(new)
            fit = pd.Series(rows.expand(self._response_at(rows.design)), rows.index, name="fit")
        if interval is None:
            return fit
        if self.settings.inference == "split":
            model, new = self.refit, self.frame.raw_table() if new is None else new
        else:
            model = self.unmerged
        bounds: Any = model.predict(new, interval, level)
        centre = fit.to_numpy()
        lower, upper = np.minimum(bounds["lower"], centre), np.maximum(bounds["upper"], centre)
        return bounds.assign(fit=centre, lower=lower, upper=upper)

    def transform(self, new: Any = None) -> Any:
        """A copy of `new`, or of the fitted rows, with each level replaced by its group."""
        return tables.transform(self, self.frame.raw_table() if new is None else new)

    def headline(self) -> list[str]:
        """The answer in words, a sentence for each predictor."""
        return headline(self)

    def summary(self) -> Document:
        """The groups and their effects, then how far to trust them."""
        return summarize(self)

    # A part that cannot be had is remembered as its reason, which a saved fit can repeat.

    @cached_property
    def _refit(self) -> Regression | str:
        return _or_reason(
            lambda: refit_regression(self.estimating_frame, self.settings, self.choice)
        )

    @cached_property
    def _unmerged(self) -> Regression | str:
        return _or_reason(lambda: unmerged_regression(self.frame, self.settings))

    @cached_property
    def _penalized(self) -> PenalizedValues | str:
        return _or_reason(lambda: PenalizedValues.of(self._engine_result().penalized()))

    @cached_property
    def _path(self) -> PathValues | str:
        return _or_reason(lambda: PathValues.of(self._engine_result().path()))

    def _response_at(self, design: _core.Design) -> Any:
        linear = design.times(np.array(self.choice.coef))
        return 1 / (1 + tables.odds(-linear)) if self.settings.loss == "logistic" else linear

    def _require_rows(self) -> Rows:
        if self._rows is None:
            raise OrdfuseError(
                "This needs the fit's rows, and a saved model has none. Fit it again."
            )
        return self._rows

    def _engine_result(self) -> _core.Fusion:
        if self._fusion is None:  # after pickling; the engine is deterministic
            sample = self._require_rows().choosing.sample
            self._fusion = _core.fuse(sample, self.settings.for_engine(self.spec))
        return self._fusion

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_fusion": None}


def _or_reason(compute: Callable[[], Part]) -> Part | str:
    try:
        return compute()
    except OrdfuseError as error:
        return str(error)


def _or_raise(part: Part | str) -> Part:
    if isinstance(part, str):
        raise OrdfuseError(part)
    return part

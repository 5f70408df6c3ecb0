"""What least-squares, quantile and logistic regressions have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.checks import choose
from ordfuse.errors import OrdfuseError
from ordfuse.model import ModelFrame, ModelSpec, NewRows
from ordfuse.model.columns import Flags, Floats
from ordfuse.outputs import ModelOutputs
from ordfuse.presentation import Document
from ordfuse.presentation.formats import counted
from ordfuse.regression import hypotheses
from ordfuse.regression.covariance import Covariance, check_level, read_array
from ordfuse.regression.diagnostics import Diagnostics, Finding
from ordfuse.regression.extent import Extent
from ordfuse.regression.summary import coefficient_table, summarize

_Kind = TypeVar("_Kind", bound="Regression")


class Regression(ModelOutputs, ABC):
    """A fitted linear predictor. All but its coefficients is computed on first use.

    `conditional` marks a fit whose levels were merged by looking at the same rows.
    """

    kind: ClassVar[str]

    def __init__(
        self, frame: ModelFrame, coef: Floats, aliased: Flags, *, conditional: bool = False
    ) -> None:
        self.spec = frame.spec
        self.conditional = conditional
        self.estimates = coef  # as the engine has them: 0 where aliased
        self.aliased = aliased
        self._frame: ModelFrame | None = frame

    @property
    @abstractmethod
    def title(self) -> str:
        """The kind of fit, in words."""

    @abstractmethod
    def describe_fit(self) -> list[str]:
        """The summary's sentences on how well the model fits."""

    @abstractmethod
    def _sum_loss(self) -> float: ...

    @abstractmethod
    def _estimate_covariance(self) -> Covariance:
        """Raises OrdfuseError if the data cannot give one."""

    @abstractmethod
    def _measure(self) -> dict[str, float]:
        """The columns of `glance()` but for `nobs` and `loss`."""

    @abstractmethod
    def _observation_bounds(self, design: _core.Design, level: float) -> tuple[Floats, Floats]:
        """The interval for a new observation at each row."""

    def _to_response(self, linear: Floats) -> Floats:
        """The inverse of the link."""
        return linear

    def _linear(self, design: _core.Design) -> Floats:
        return design.times(self.estimates)

    def _combine(self, combinations: Floats) -> Floats:
        return combinations @ self.estimates

    @property
    def frame(self) -> ModelFrame:
        """The rows that were fitted."""
        if self._frame is None:
            raise OrdfuseError(
                "A saved model holds none of the fitted rows, and this needs them. "
                "Fit the model again, or keep it with pickle."
            )
        return self._frame

    @property
    def nobs(self) -> int:
        """The number of rows with weight, or the sum of frequency weights."""
        return self.spec.nobs

    @property
    def rank(self) -> int:
        """The number of coefficients that are not aliased."""
        return int((~self.aliased).sum())

    @cached_property
    def loss(self) -> float:
        """The weighted sum of the check loss, the squared error or the log loss."""
        return self._sum_loss()

    @property
    def coef(self) -> pd.Series[float]:
        """The estimates by name; NaN where aliased."""
        return self._by_column(self.estimates, "estimate")

    @property
    def se(self) -> pd.Series[float]:
        """The standard errors by name; NaN where aliased."""
        return self._by_column(self.covariance.errors(), "std_error")

    @property
    def cov(self) -> pd.DataFrame:
        """The covariance of the estimates; NaN for those without a standard error."""
        root = np.where(self.se.isna().to_numpy()[:, None], np.nan, self.covariance.root)
        matrix = root @ root.T
        return pd.DataFrame(matrix, index=self.coef.index, columns=self.spec.column_names)

    @property
    def fitted(self) -> pd.Series[float]:
        """On the data's index, for the rows that were used."""
        values = self._to_response(self._linear(self.frame.sample.design))
        return pd.Series(values, index=self.frame.index, name="fitted")

    @property
    def residuals(self) -> pd.Series[float]:
        """The response less the fitted values."""
        values = self.frame.response - self.fitted.to_numpy()
        return pd.Series(values, index=self.frame.index, name="residual")

    @property
    def covariance(self) -> Covariance:
        """Raises OrdfuseError, with the reason, if there are no standard errors."""
        if isinstance(self._covariance, str):
            raise OrdfuseError(self._covariance)
        return self._covariance

    @cached_property
    def projection(self) -> _core.Projection:
        """The factorised design."""
        return _core.Projection(self.frame.sample)

    @cached_property
    def figures(self) -> dict[str, float]:
        """`glance()` as a dict."""
        return {"nobs": self.nobs, "loss": self.loss, **self._measure()}

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """One row per coefficient, with its test and interval."""
        estimates, errors = (np.asarray(each, dtype=np.float64) for each in (self.coef, self.se))
        table = self.covariance.table(estimates, errors, level)
        table.insert(0, "term", self.spec.column_names)
        return table

    def glance(self) -> pd.DataFrame:
        """The figures of the whole fit, in one row."""
        return pd.DataFrame([self.figures])

    def contrasts(self, combinations: Any, level: float = 0.95) -> pd.DataFrame:
        """Like `tidy()`, for each row's weighted sum of the coefficients, aliased ones being 0."""
        matrix = np.atleast_2d(np.asarray(combinations, dtype=np.float64))
        if matrix.shape[1:] != self.estimates.shape:
            raise OrdfuseError(f"Each contrast needs {len(self.estimates)} numbers, like `coef`.")
        errors = self.covariance.errors(matrix)
        return self.covariance.table(self._combine(matrix), errors, level, matrix)

    def term_tests(self) -> pd.DataFrame:
        """An F test of each term, given all others but the interactions that contain it."""
        return hypotheses.term_tests(self)

    def test_against(self, other: Regression) -> pd.DataFrame:
        """The F test between two nested fits to the same rows, with the larger's covariance."""
        return hypotheses.nested_test(self, other)

    def diagnostics(self) -> Diagnostics:
        """Measures per row and per term, tests of the assumptions, and what matters of them."""
        return self._diagnostics

    def findings(self) -> list[Finding]:
        """What the diagnostics found that matters, each with its remedy."""
        return list(self._findings)

    def predict(
        self,
        new: Any = None,
        interval: Literal["mean", "observation"] | None = None,
        level: float = 0.95,
    ) -> pd.Series[float] | pd.DataFrame:
        """Predict for the rows of `new`, or for the fitted rows. NaN where a predictor is missing.

        With an `interval`, for the fitted mean or quantile or for a new observation, the result has
        the columns `fit`, `lower`, `upper` and `extrapolated`.
        """
        check_level(level)
        rows = self._fitted_rows() if new is None else self.spec.design(new)
        linear = self._linear(rows.design)
        fit = rows.expand(self._to_response(linear))
        if interval is None:
            return pd.Series(fit, index=rows.index, name="fit")
        if choose("interval", interval, ("mean", "observation")) == "mean":
            bounds = self.covariance.fitted_bounds(rows.design, linear, level)
            lower, upper = map(self._to_response, bounds)
        else:
            lower, upper = self._observation_bounds(rows.design, level)
        columns = {
            "fit": fit,
            "lower": rows.expand(lower),
            "upper": rows.expand(upper),
            "extrapolated": rows.expand(self._extent.excludes(rows), fill=False),
        }
        return pd.DataFrame(columns, index=rows.index)

    def notes(self) -> list[str]:
        """What the summary says of rows and coefficients that were left out."""
        return self.spec.notes()

    def coefficient_table(self) -> Document:
        """The summary's table. Raises OrdfuseError if there are no standard errors."""
        return coefficient_table(self.tidy())

    def summary(self) -> Document:
        """The coefficients, the quality of the fit and what the checks found."""
        return summarize(self)

    def state(self) -> dict[str, Any]:
        """Plain values, and no rows, from which `from_state` predicts and summarises."""
        covariance = self._covariance
        return {
            "kind": self.kind,
            "conditional": self.conditional,
            "coef": self.estimates.tolist(),
            "aliased": self.aliased.tolist(),
            "covariance": covariance if isinstance(covariance, str) else covariance.state(),
            "figures": dict(self.figures),
            "extent": self._extent.state(),
            "findings": [[each.kind, each.message, each.remedy] for each in self._findings],
        }

    @classmethod
    def from_state(cls: type[_Kind], spec: ModelSpec, state: Mapping[str, Any]) -> _Kind:
        """A fit without rows. Damage raises one of the errors that `restore` catches."""
        fit = cls.__new__(cls)
        fit.spec, fit._frame, fit.conditional = spec, None, bool(state["conditional"])
        fit.estimates = read_array(state["coef"], spec.columns)
        fit.aliased = read_array(state["aliased"], spec.columns) != 0
        saved = state["covariance"]
        is_reason = isinstance(saved, str)
        fit._covariance = saved if is_reason else Covariance.from_state(saved, spec.columns)
        fit.figures = {
            str(name): value if isinstance(value, int) else float(value)
            for name, value in state["figures"].items()
        }
        fit.loss = float(fit.figures["loss"])
        fit._extent = Extent.from_state(state["extent"], spec.columns)
        fit._findings = [
            Finding(str(kind), str(message), str(remedy))
            for kind, message, remedy in state["findings"]
        ]
        return fit

    def __getstate__(self) -> dict[str, Any]:
        """The engine's objects do not pickle, and are made again when needed."""
        return {
            name: value
            for name, value in vars(self).items()
            if type(value).__module__ != _core.__name__ and name != "_diagnostics"
        }

    @cached_property
    def _covariance(self) -> Covariance | str:
        """Or the reason why there is none."""
        if self.nobs <= self.rank:
            return (
                f"There are no standard errors: with {counted(self.rank, 'coefficient')} in "
                f"{counted(self.nobs, 'row')} there are no spare degrees of freedom. "
                "Use fewer terms or more rows."
            )
        try:
            return self._estimate_covariance()
        except OrdfuseError as error:
            return str(error)

    @cached_property
    def _diagnostics(self) -> Diagnostics:
        return Diagnostics(self)

    @cached_property
    def _findings(self) -> list[Finding]:
        return self.diagnostics().findings

    @cached_property
    def _extent(self) -> Extent:
        return Extent.of(self.projection)

    def _by_column(self, values: Floats, name: str) -> pd.Series[float]:
        index = pd.Index(self.spec.column_names, name="term")
        return pd.Series(np.where(self.aliased, np.nan, values), index=index, name=name)

    def _fitted_rows(self) -> NewRows:
        frame = self.frame
        everywhere = np.ones(frame.rows, dtype=np.bool_)
        return NewRows(frame.sample.design, everywhere, frame.index, ~everywhere)

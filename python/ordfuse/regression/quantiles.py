"""Fits of one model at several quantiles."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import numpy as np
import pandas as pd

from ordfuse.errors import OrdfuseError, listing
from ordfuse.model import ModelFrame, ModelSpec
from ordfuse.outputs import ModelOutputs
from ordfuse.presentation import Document, formats
from ordfuse.regression.diagnostics import Diagnostics, Finding, describe_findings
from ordfuse.regression.quantile import Quantile
from ordfuse.regression.summary import aliased_note


class _Fit(Protocol):
    @property
    def spec(self) -> ModelSpec: ...
    @property
    def frame(self) -> ModelFrame: ...
    @property
    def nobs(self) -> int: ...
    def tidy(self, level: float = ...) -> pd.DataFrame: ...
    def glance(self) -> pd.DataFrame: ...
    def predict(self, new: Any = ...) -> Any: ...


_One = TypeVar("_One", bound=_Fit)


class ByQuantile(Generic[_One]):
    """One fit per quantile, as `fit[0.9]`. Its tables have a `tau` column."""

    def __init__(self, fits: Mapping[float, _One]) -> None:
        self.fits = dict(sorted(fits.items()))
        self.taus = list(self.fits)
        self._first = self.fits[self.taus[0]]
        self.spec = self._first.spec
        self.nobs = self._first.nobs

    def __getitem__(self, tau: float) -> _One:
        for known, fit in self.fits.items():
            if abs(known - tau) < 1e-12:
                return fit
        raise OrdfuseError(f"There is no fit at tau={tau!r}, only at {listing(self.taus, 20)}.")

    def __iter__(self) -> Iterator[_One]:
        return iter(self.fits.values())

    @property
    def frame(self) -> ModelFrame:
        """The rows that were fitted."""
        return self._first.frame

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """One row per quantile and coefficient."""
        return self._stacked(lambda fit: fit.tidy(level))

    def glance(self) -> pd.DataFrame:
        """One row per quantile."""
        return pd.concat([fit.glance() for fit in self], ignore_index=True)

    def predict(
        self, new: Any = None, interval: str | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """A column per quantile. Each row is sorted, so that the quantiles never cross."""
        if interval is not None:
            raise OrdfuseError(
                f"An interval is for one quantile: use "
                f"fit[{self.taus[0]}].predict(new, {interval!r}, {level})."
            )
        table = self._side_by_side(lambda fit: fit.predict(new))
        return pd.DataFrame(np.sort(table.to_numpy(), axis=1), table.index, table.columns)

    def _stacked(self, table_of: Callable[[_One], pd.DataFrame]) -> pd.DataFrame:
        stacked = pd.concat({tau: table_of(fit) for tau, fit in self.fits.items()}, names=["tau"])
        return stacked.reset_index("tau").reset_index(drop=True)

    def _side_by_side(self, column_of: Callable[[_One], pd.Series[float]]) -> pd.DataFrame:
        columns = [column_of(fit) for fit in self]
        taus = pd.Index(self.taus, name="tau")
        return pd.DataFrame(np.column_stack(columns), columns[0].index, taus)


class Quantiles(ByQuantile[Quantile], ModelOutputs):
    """The result of `rq` at several quantiles. What is a Series for one has a column for each."""

    kind: ClassVar[str] = "quantiles"
    title = "Quantile regression"

    def __init__(self, fits: Iterable[Quantile]) -> None:
        super().__init__({fit.tau: fit for fit in fits})

    @property
    def coef(self) -> pd.DataFrame:
        """The estimates; NaN where aliased."""
        return self._side_by_side(lambda fit: fit.coef)

    @property
    def se(self) -> pd.DataFrame:
        """The standard errors."""
        return self._side_by_side(lambda fit: fit.se)

    @property
    def loss(self) -> pd.Series[float]:
        """Each quantile's summed check loss."""
        return pd.Series([fit.loss for fit in self], pd.Index(self.taus, name="tau"), name="loss")

    @property
    def fitted(self) -> pd.DataFrame:
        """Each fit's own values, which can cross. Those of `predict()` do not."""
        return self._side_by_side(lambda fit: fit.fitted)

    @property
    def residuals(self) -> pd.DataFrame:
        """The response less the fitted values."""
        return self._side_by_side(lambda fit: fit.residuals)

    def diagnostics(self) -> Diagnostics:
        """Those of the fit nearest the median. Only its fitted values depend on the quantile."""
        return self._central.diagnostics()

    def findings(self) -> list[Finding]:
        """What the diagnostics found that matters, each with its remedy."""
        return self._central.findings()

    def summary(self) -> Document:
        """Each quantile's coefficients, then what holds for all."""
        document = Document(f"{self.title}: {self.spec.formula}")
        weights = self.spec.weights
        weighted = f", with {self.spec.weight_kind} weights {weights}" if weights else ""
        document.paragraph(f"{formats.counted(self.nobs, 'row')}{weighted}.")
        for fit in self:
            document.heading(f"tau = {fit.tau}")
            try:
                document.paragraph(f"Standard errors: {fit.covariance.label}.")
                document.extend(fit.coefficient_table())
            except OrdfuseError as error:
                document.paragraph(str(error)).table(fit.coef.reset_index())
            document.bullets([*fit.describe_fit(), *fit.caveats])
        document.bullets([*aliased_note(self._central), *self.spec.notes()])
        return document.extend(describe_findings(self.findings()))

    def state(self) -> dict[str, Any]:
        """Plain values, and no rows, from which `from_state` predicts and summarises."""
        return {"kind": self.kind, "fits": [fit.state() for fit in self]}

    @classmethod
    def from_state(cls, spec: ModelSpec, state: Mapping[str, Any]) -> Quantiles:
        """A fit without rows. Damage raises one of the errors that `load` catches."""
        return cls(Quantile.from_state(spec, each) for each in state["fits"])

    @property
    def _central(self) -> Quantile:
        return min(self, key=lambda fit: abs(fit.tau - 0.5))

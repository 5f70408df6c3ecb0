"""The result of `fuse` at several quantiles."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.fusion.fit import FusedFit
from ordfuse.fusion.outputs import Outputs
from ordfuse.model import ModelFrame
from ordfuse.model.columns import Level
from ordfuse.model.options import listing
from ordfuse.presentation import Document


class FusedQuantiles(Outputs):
    """One `FusedFit` per quantile, as `fit[0.9]`. Its tables have a `tau` column."""

    def __init__(self, fits: Iterable[FusedFit]) -> None:
        self.fits = {fit.settings.tau: fit for fit in fits}
        self.taus = list(self.fits)
        self._first = self.fits[self.taus[0]]
        self.spec = self._first.spec
        self.nobs = self._first.nobs
        self.shares_groups = self._first.settings.share_groups or len(self.taus) == 1

    def __getitem__(self, tau: float) -> FusedFit:
        for known, fit in self.fits.items():
            if abs(known - tau) < 1e-12:
                return fit
        raise OrdfuseError(f"There is no fit at tau={tau!r}, only at {listing(self.taus, 20)}.")

    def __iter__(self) -> Iterator[FusedFit]:
        return iter(self.fits.values())

    @property
    def frame(self) -> ModelFrame:
        """The rows of the fit."""
        return self._first.frame

    @property
    def groups(self) -> dict[float, dict[str, list[list[Level]]]]:
        """Each quantile's groups."""
        return {tau: fit.groups for tau, fit in self.fits.items()}

    @property
    def path(self) -> pd.DataFrame:
        return self._stacked(lambda fit: fit.path)

    def effects(self, level: float = 0.95) -> pd.DataFrame:
        return self._stacked(lambda fit: fit.effects(level))

    def boundaries(self, level: float = 0.95) -> pd.DataFrame:
        return self._stacked(lambda fit: fit.boundaries(level))

    def stability(self, draws: int = 200, seed: int = 0) -> pd.DataFrame:
        return self._stacked(lambda fit: fit.stability(draws, seed))

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        return self._stacked(lambda fit: fit.tidy(level))

    def glance(self) -> pd.DataFrame:
        return pd.concat([fit.glance() for fit in self], ignore_index=True)

    def predict(self, new: Any = None, interval: str | None = None) -> pd.DataFrame:
        """A column per quantile. Each row is sorted, so that the quantiles never cross."""
        if interval is not None:
            raise OrdfuseError(
                f"An interval is for one quantile: use fit[{self.taus[0]}].predict(new, interval)."
            )
        columns = [fit.predict(new) for fit in self]
        values = np.sort(np.column_stack(columns), axis=1)
        return pd.DataFrame(values, columns[0].index, pd.Index(self.taus, name="tau"))

    def transform(self, new: Any = None) -> Any:
        """A copy of `new` with each level replaced by its group, which all quantiles share."""
        if any(fit.choice.groups != self._first.choice.groups for fit in self):
            raise OrdfuseError(
                f"The quantiles have different groups. Use fit[{self.taus[0]}].transform(new), "
                "or fit with share_groups=True."
            )
        return self._first.transform(new)

    def headline(self) -> list[str]:
        """The answer in words, quantile by quantile."""
        return [sentence for fit in self for sentence in fit.headline()]

    def summary(self) -> Document:
        from ordfuse.fusion.summary import summarize_quantiles

        return summarize_quantiles(self)

    def _stacked(self, table_of: Callable[[FusedFit], pd.DataFrame]) -> pd.DataFrame:
        stacked = pd.concat({tau: table_of(fit) for tau, fit in self.fits.items()}, names=["tau"])
        return stacked.reset_index("tau").reset_index(drop=True)

"""The result of `fuse` at several quantiles."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.fusion.fit import FusedFit
from ordfuse.fusion.summary import summarize_quantiles
from ordfuse.model.columns import Level
from ordfuse.outputs import ModelOutputs
from ordfuse.presentation import Document
from ordfuse.regression.quantiles import ByQuantile


class FusedQuantiles(ByQuantile[FusedFit], ModelOutputs):
    """One `FusedFit` per quantile, as `fit[0.9]`. Its tables have a `tau` column."""

    def __init__(self, fits: Iterable[FusedFit]) -> None:
        super().__init__({fit.settings.tau: fit for fit in fits})

    @property
    def groups(self) -> dict[float, dict[str, list[list[Level]]]]:
        """Each quantile's groups."""
        return {tau: fit.groups for tau, fit in self.fits.items()}

    @property
    def path(self) -> pd.DataFrame:
        """Each quantile's own path, also where the groups are shared."""
        return self._stacked(lambda fit: fit.path)

    def effects(self, level: float = 0.95) -> pd.DataFrame:
        """One row per quantile and level."""
        return self._stacked(lambda fit: fit.effects(level))

    def boundaries(self, level: float = 0.95) -> pd.DataFrame:
        """One row per quantile and pair of neighbouring levels."""
        return self._stacked(lambda fit: fit.boundaries(level))

    def stability(self, draws: int = 200, seed: int = 0) -> pd.DataFrame:
        """The share of bootstrap draws in which each quantile's own choice keeps a boundary."""
        return self._stacked(lambda fit: fit.stability(draws, seed))

    def diagnostics(self) -> Any:
        """Those of the fit nearest the median."""
        return self[min(self.taus, key=lambda tau: abs(tau - 0.5))].diagnostics()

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
        """Each quantile's groups, then what holds for all."""
        return summarize_quantiles(self)

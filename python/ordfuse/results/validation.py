"""The record of `validate`."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from ordfuse.model import ModelSpec
from ordfuse.results.fitted import Fitted


@dataclass(frozen=True, eq=False, kw_only=True)
class ValidationRecord(Fitted):
    """Each table starts with `tau`, which is NaN for a mean. `settings` are the first fit's."""

    figures: pd.DataFrame
    lift: pd.DataFrame
    by_level: pd.DataFrame
    specs: list[ModelSpec]  # of each quantile's coefficients
    size: str  # the column that sums the rows: "exposure", "trials", "weight" or "n"
    notes: list[str]

    @property
    def has_ratios(self) -> bool:
        """Whether actual over expected means anything, as it does not for signed values."""
        return "gini" in self.figures or "auc" in self.figures

    @property
    def subject(self) -> str:
        """What is predicted. That is a chance and no odds, and a logarithm stays one."""
        response, event = self.spec.response, self.spec.event
        if len(self.specs) > 1:
            return f"quantiles of {response}"
        if self.size in ("exposure", "trials"):
            return f"{response} per {'trial' if self.size == 'trials' else 'unit of exposure'}"
        if self.tau is not None:
            return f"the {'median' if self.tau == 0.5 else f'{self.tau} quantile'} of {response}"
        return f"the mean of {response}" if event is None else f"the chance of {response} = {event}"

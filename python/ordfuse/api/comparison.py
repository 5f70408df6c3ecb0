"""The result of `compare`."""

from __future__ import annotations

import pandas as pd

from ordfuse.api.base import Result
from ordfuse.presentation import Document
from ordfuse.results.comparison import ComparisonRecord
from ordfuse.views import comparison


class Comparison(Result[ComparisonRecord]):
    """Cross-validated errors of least squares and of a quantile, each merged and not."""

    __module__ = "ordfuse"
    kind = "comparison"

    @property
    def scores(self) -> pd.DataFrame:
        """One row per repeat, fold, quantile and model."""
        return pd.DataFrame(map(vars, self.record.scores))

    @property
    def table(self) -> pd.DataFrame:
        """Per model and quantile: `mae`, `mse`, `check_loss` and `parameters`.

        Each score has its difference from OLS and its error, as `mae_diff` and `mae_diff_se`.
        """
        return comparison.table(self.record)

    @property
    def differences(self) -> pd.DataFrame:
        """`model`'s score less that of `against` on the same folds; below 0 is better."""
        return comparison.differences(self.record)

    @property
    def unscored(self) -> int:
        """The test rows, over all repeats, with a level that their training set lacked."""
        return self.record.unscored

    def headline(self) -> list[str]:
        """The answer in words."""
        return comparison.headline(self.record)

    def summary(self) -> Document:
        return comparison.summary(self.record)

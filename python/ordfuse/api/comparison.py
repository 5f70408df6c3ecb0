"""The result of `compare`."""

from __future__ import annotations

import pandas as pd

from ordfuse.api.base import Result
from ordfuse.presentation import Document
from ordfuse.results.comparison import ComparisonRecord
from ordfuse.views import comparison


class Comparison(Result[ComparisonRecord]):
    """Cross-validated errors of a model on all levels and on merged ones."""

    __module__ = "ordfuse"
    kind = "comparison"

    @property
    def scores(self) -> pd.DataFrame:
        """One row per repeat, fold, quantile and model."""
        return comparison.scores(self.record)

    @property
    def table(self) -> pd.DataFrame:
        """Per model and quantile: its scores and its `parameters`.

        The scores are `mae`, `mse` and `check_loss` for a quantile, `mse` for the squared loss, and
        otherwise the mean `deviance`. Each has its difference from the first model's and the error
        of that, as `mae_diff` and `mae_diff_se`. A model that some training set cannot fit has NaN.
        """
        return comparison.table(self.record)

    @property
    def differences(self) -> pd.DataFrame:
        """`model`'s score less that of `against` on the same folds; below 0 is better."""
        return comparison.differences(self.record)

    @property
    def unscored(self) -> int:
        """The test rows, over all repeats, with a level that their training set could not fit."""
        return self.record.unscored

    def headline(self) -> list[str]:
        """The answer in words."""
        return comparison.headline(self.record)

    def summary(self) -> Document:
        return comparison.summary(self.record)

"""The result of `subgroups`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from ordfuse.presentation import Document, Summarized
from ordfuse.results.subgroups import SubgroupsRecord
from ordfuse.views import subgroups

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Subgroups(Summarized):
    """The whole sample's groups, with their effects in each subgroup. `table` takes it."""

    __module__ = "ordfuse"

    def __init__(self, record: SubgroupsRecord) -> None:
        self.record = record

    @property
    def effects(self) -> pd.DataFrame:
        """Each group against the reference group, within each subgroup.

        The columns are `subgroup, predictor, group, n, effect, conf_low, conf_high, p_value`, and
        any ratios. An effect is NaN where the subgroup's rows do not determine it.
        """
        return self.record.effects.copy()

    @property
    def tests(self) -> pd.DataFrame:
        """Per predictor with several groups, Wald's F test that its effects do not differ.

        The columns are `predictor, statistic, df, p_value`.
        """
        return self.record.tests.copy()

    def plot(self, *, predictors: str | Sequence[str] | None = None) -> Figure:
        """A forest plot, as a matplotlib figure that pyplot does not hold on to.

        Args:
            predictors: Those to show. By default all, as far as they fit on a page.
        """
        from ordfuse.views import plots  # slow to import

        return plots.draw(self.record, None, predictors=predictors)

    def summary(self) -> Document:
        """The effects in each subgroup and in all, with the tests of interaction."""
        return subgroups.summary(self.record)

"""The record of `subgroups`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from ordfuse.results.fitted import Fitted


@dataclass(frozen=True, eq=False, kw_only=True)
class SubgroupsRecord(Fitted):
    """`spec` and `settings` are those of the whole sample's fit."""

    column: str
    sizes: dict[str, int]  # each subgroup's rows
    level: float
    effects: pd.DataFrame
    overall: pd.DataFrame  # the whole sample's, with the same columns but `subgroup`
    tests: pd.DataFrame
    references: dict[str, str]  # each tested predictor's reference group
    notes: list[str]

    def title_as(self, labels: Mapping[str, str]) -> str:
        return f"Effects on {self.subject_as(labels)}, by {labels.get(self.column, self.column)}"

    @property
    def heading(self) -> str:
        """Of a column of effects with their intervals."""
        effect = {"effect": "difference"}.get(self.scale.effect, self.scale.effect)
        return f"{effect.capitalize()} ({100 * self.level:g}% CI)"

"""The options of `ordfuse.table`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ordfuse.model.levels.variables import Numeric, Variable

LAYOUTS = ("medicine", "economics")
FEW = 3  # more models than this do without columns of p-values, and of counts that differ
STARS = (0.1, 0.05, 0.01)
# The table's own words that `labels` may replace.
HEADINGS = ("Rows", "Cases", "Events", "Trials", "Time at risk")


@dataclass(frozen=True)
class Style:
    title: str | None
    level: float
    predictors: Sequence[str] | None
    labels: Mapping[str, str]
    intercept: bool
    p_values: bool | None
    digits: int | None
    averages: bool | Sequence[str] = False
    has_stars: bool = False  # the economist's layout
    time: float | None = None  # by which Cox's model gives its risks

    def has_averages(self, name: str) -> bool:
        return self.averages if isinstance(self.averages, bool) else name in self.averages

    def label(self, name: str) -> str:
        return self.labels.get(name, name)

    def in_words(self, variable: Variable) -> str:
        """Its label, or else that of the column from which it is computed."""
        if variable.name in self.labels:
            return self.labels[variable.name]
        words = " and ".join(map(self.label, variable.expression.sources))
        is_curve = isinstance(variable, Numeric) and variable.width > 1
        return f"{words} (as a curve)" if is_curve else words

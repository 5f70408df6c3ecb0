"""How the rows of a fit or of table one were drawn, and what they count as.

Imputed tables stand one below the other, and every count is that of one table, on average.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ordfuse import _core
from ordfuse.model.data.columns import Codes, Flags, Floats, renumbered, row_repeats
from ordfuse.model.design.survey import Design
from ordfuse.options import Survey
from ordfuse.presentation.formats import counted


@dataclass(frozen=True, eq=False, kw_only=True)
class Drawn:
    rows: int = 0  # whatever their weight, in all imputed tables
    imputations: int = 1
    frequency: bool = False  # the weights stand for repeated rows
    weights: Floats | None = None
    clusters: NDArray[np.int64] | None = None  # from 0, without gaps
    time: NDArray[np.int64] | None = None  # ranks
    survey: Design | None = None
    # Where imputed tables differ in their subpopulation: whether a row is in its own table's.
    # The others have weight 0, and only keep the tables of one size.
    inside: Flags | None = None

    @property
    def case_weights(self) -> Floats:
        return np.ones(self.rows) if self.weights is None else self.weights

    @property
    def repeats(self) -> Floats | None:
        return row_repeats(self.weights, self.frequency)

    @property
    def is_unweighted(self) -> bool:
        """Whether it has no weights but those that mark each table's subpopulation."""
        return self.weights is None or np.array_equal(self.weights, self.inside)  # type: ignore[arg-type]

    def sampling(self) -> _core.Sampling:
        labels = self.clusters, self.time
        return _core.Sampling(self.rows, self.weights, self.frequency, *labels, self.survey)

    def per_table(self, total: float) -> int:
        return round(total / self.imputations)

    def level_counts(self, totals: Iterable[int]) -> list[int]:
        """As `per_table`, but a level that has rows in any table counts at least one."""
        return [max(self.per_table(total), min(total, 1)) for total in totals]

    def count(self, rows: Flags) -> int:
        """How many of these rows are in the subpopulation, whatever their weight."""
        return self.per_table(int((rows if self.inside is None else rows & self.inside).sum()))

    def observations(self) -> int:
        """The number of rows with weight, or the sum of frequency weights."""
        return self.per_table(self.rows if (repeats := self.repeats) is None else repeats.sum())

    def rows_by_table(self) -> Codes:
        """The rows' places, in one line for each imputed table."""
        return np.arange(self.rows).reshape(self.imputations, -1)

    def sizes(self) -> tuple[int, int] | None:
        """The least and most observations in a table, if each has its own subpopulation."""
        if self.inside is None or (repeats := self.repeats) is None:
            return None
        sizes = repeats[self.rows_by_table()].sum(axis=1)
        return int(sizes.min()), int(sizes.max())

    def at(self, rows: Codes, weights: Floats | None = None) -> Drawn:
        """How these rows were drawn, with other weights if given."""
        survey = self.survey and self.survey.copy()
        if survey and "strata" in survey:
            survey["strata"] = survey["strata"][rows]
        elif survey:
            survey["replicates"] = [column[rows] for column in survey["replicates"]]
        return Drawn(
            rows=len(rows),
            imputations=self.imputations,
            frequency=self.frequency,
            weights=self.weights[rows] if weights is None and self.weights is not None else weights,
            clusters=None if self.clusters is None else renumbered(self.clusters[rows]),
            time=None if self.time is None else renumbered(self.time[rows]),
            survey=survey,
            inside=None if self.inside is None else self.inside[rows],
        )

    def tally(self) -> Tally | None:
        """None for rows that were drawn one by one, without strata."""
        if self.clusters is None and self.survey is None:
            return None
        first = self if self.imputations == 1 else self.at(self.rows_by_table()[0])
        strata, clusters, df = first.sampling().design_counts()
        is_sampled = not (self.frequency or self.is_unweighted)
        population = float(self.case_weights.sum()) / self.imputations if is_sampled else None
        return Tally(strata if strata != 1 else None, clusters, int(df or 0), population)


@dataclass(frozen=True)
class Tally:
    """The strata and clusters that have weight, and the design's degrees of freedom."""

    strata: int | None
    clusters: int | None
    df: int
    population: float | None

    def in_words(self, survey: Survey) -> str:
        parts = [
            self.strata and counted(self.strata, "stratum", "strata"),
            self.clusters and counted(self.clusters, "cluster"),
            survey.replicates and f"{len(survey.replicates)} {survey.replicate_kind} replicates",
            survey.fpc and "fpc",
            f"{counted(self.df, 'degree')} of freedom",
            self.population and f"a weighted population of {self.population:,.0f}",
        ]
        return f"Design: {', '.join(str(part) for part in parts if part)}."


def sample_notes(survey: Survey, imputations: int, sizes: tuple[int, int] | None) -> list[str]:
    notes = []
    if survey.subset is not None:
        is_column = re.fullmatch("`[^`]*`", survey.subset)
        notes.append(f"Subpopulation: {survey.subset[1:-1] if is_column else survey.subset}.")
    if imputations > 1:
        counts = "Counts are those of one table."
        if sizes is not None:
            counts = (
                f"Each has its own subpopulation, of {sizes[0]:,} to {sizes[1]:,} rows. Counts are "
                "means over the tables."
            )
        notes.append(f"Pooled over {imputations:,} imputed tables. {counts}")
    return notes

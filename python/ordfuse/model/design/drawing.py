"""Which of a table's rows count, and how they were drawn. Models and table one share this."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordfuse import _core
from ordfuse.errors import Mention, OrdfuseError
from ordfuse.model.data.columns import Coded, Codes, Column, Flags, Floats, Level
from ordfuse.model.data.imputations import TABLE_NUMBERS, refuse_unpooled, require_same
from ordfuse.model.data.table import Table
from ordfuse.model.design import survey as designs
from ordfuse.model.design.subset import Subset, subset_condition
from ordfuse.model.design.survey import Tally
from ordfuse.model.levels.orders import Orders
from ordfuse.model.row_roles import cluster_codes, read_weights, time_ranks
from ordfuse.options import Survey, row_roles


@dataclass(frozen=True, eq=False, kw_only=True)
class Drawn:
    """By row, for one table or for several imputed ones, each below the last."""

    weights: Floats | None = None
    clusters: NDArray[np.int64] | None = None  # from 0, without gaps
    time: NDArray[np.int64] | None = None  # ranks
    survey: dict[str, Any] | None = None  # as `_core.Frame` takes it
    # Where imputed tables differ in their subpopulation: whether a row is in its own table's.
    # The others have weight 0, and only keep the tables of one size.
    inside: Flags | None = None

    @property
    def is_unweighted(self) -> bool:
        """Whether it has no weights but those that mark each table's subpopulation."""
        return self.weights is None or np.array_equal(self.weights, self.inside)  # type: ignore[arg-type]

    def count(self, rows: Flags, imputations: int) -> int:
        """How many of these rows one table has, on average."""
        return round(int((rows if self.inside is None else rows & self.inside).sum()) / imputations)

    def sizes(self, imputations: int, frequency: bool) -> tuple[int, int] | None:
        """The least and most observations in a table, if each has its own subpopulation."""
        if self.inside is None or self.weights is None:
            return None
        repeats = self.weights if frequency else self.weights > 0
        sizes = repeats.reshape(imputations, -1).sum(axis=1)
        return int(sizes.min()), int(sizes.max())

    def roles_at(self, rows: Codes | Flags) -> Drawn:
        survey = self.survey and dict(self.survey)
        if survey and "strata" in survey:
            survey["strata"] = survey["strata"][rows]
        elif survey:
            survey["replicates"] = [column[rows] for column in survey["replicates"]]
        weights = None if self.weights is None else self.weights[rows]
        clusters, time = (
            x if x is None else renumbered(x[rows]) for x in (self.clusters, self.time)
        )
        inside = None if self.inside is None else self.inside[rows]
        return Drawn(weights=weights, clusters=clusters, time=time, survey=survey, inside=inside)

    def for_engine(self, design: _core.Design, response: Floats, **others: Any) -> _core.Frame:
        return _core.Frame(
            design,
            response,
            weights=self.weights,
            clusters=self.clusters,
            periods=self.time,
            survey=self.survey,
            **others,
        )

    def tally(self, imputations: int, weights_count_rows: bool) -> Tally | None:
        """None for rows that were drawn one by one, without strata."""
        if self.clusters is None and self.survey is None:
            return None
        survey = self.survey or {}
        counts: Any = slice(None)
        if self.weights is not None:  # the engine takes its degrees of freedom from the first table
            counts = np.flatnonzero(self.weights[: len(self.weights) // imputations])
        strata, clusters = (
            None if codes is None else int(np.count_nonzero(np.bincount(codes[counts])))
            for codes in (survey.get("strata"), self.clusters)
        )
        if "df" in survey:
            df = int(survey["df"])
        else:
            tables = imputations if self.weights is None else 1
            df = (clusters or len(survey["strata"][counts]) // tables) - (strata or 1)
        weights = None if weights_count_rows or self.is_unweighted else self.weights
        population = None if weights is None else float(weights.sum()) / imputations
        return Tally(strata if strata != 1 else None, clusters, df, population)


class Roles:
    """The columns that describe the rows, before it is known which rows are complete."""

    def __init__(
        self,
        table: Table,
        survey: Survey,
        weights: str | None,
        frequency: bool,
        cluster: str | None = None,
        time: str | None = None,
        orders: Orders = Orders(),  # noqa: B008 (frozen)
    ) -> None:
        self.survey = designs.resolved(survey, table, weights)
        self._table, self._weights, self._frequency = table, weights, frequency
        self._cluster, self._time = cluster, time
        if frequency and weights is None:
            needs = " needs ", Mention("weights"), ", a column's name."
            raise OrdfuseError(Mention("weight_kind", "frequency"), *needs)
        if frequency and survey.has_design:
            reason = " cannot stand beside strata, an fpc or replicates, whose rows were sampled."
            raise OrdfuseError(Mention("weight_kind", "frequency"), reason)
        if cluster is not None and survey.replicates is not None:
            reason = ", which hold the whole design."
            raise OrdfuseError(
                Mention("cluster"), " does not go with ", Mention("replicates"), reason
            )
        named = weights, cluster, time, survey.strata, survey.fpc, survey.imputation
        self.names = [name for name in (*named, *(self.survey.replicates or ())) if name]
        refuse_unpooled(table, [*self.names, *describing_rows({"subset": survey.subset})])
        for name in (cluster, time, survey.strata):
            table.reading.refuse_merged_codes(name or "")
        readers = {cluster: cluster_codes, time: time_ranks}
        self._labels = {x: read(x, table.series(x)) for x, read in readers.items() if x is not None}
        self._subset = None if survey.subset is None else Subset(survey.subset, table, orders)

    @property
    def optional(self) -> dict[str, Coded]:
        """Those whose gaps cost a row. In a survey, a missing cluster is an error."""
        required = self._cluster if self.survey.has_design else None
        labels = {name: codes for name, codes in self._labels.items() if name != required}
        return ({} if self._subset is None else self._subset.gaps) | labels

    def subset(self) -> Flags | None:
        """The rows that the subset does not rule out. `optional` has a gap where it is unknown."""
        return None if self._subset is None else self._subset.possible

    @property
    def orders(self) -> dict[str, tuple[Level, ...]]:
        """Of the columns that the subset compares by order."""
        return {} if self._subset is None else self._subset.orders

    @property
    def scales(self) -> Orders:
        """With what "auto" found for the subset."""
        return Orders() if self._subset is None else self._subset.scales

    def with_stand_ins(self, columns: dict[str, Column]) -> dict[str, Column]:
        return columns if self._subset is None else self._subset.with_stand_ins(columns)

    def drawn(self, columns: Mapping[str, Column], rows: Flags, as_survey: bool = False) -> Drawn:
        """`columns` are cut to `rows`. `as_survey` makes a survey of clusters alone."""
        table, survey = self._table, self.survey
        left_out = "the rows that missing values leave out"
        require_same(rows, table.imputations, left_out)
        weights = None
        if self._weights is not None:
            weights = read_weights(self._weights, columns[self._weights], self._frequency)
            require_same(weights > 0, table.imputations, "the rows that have weight")
        clusters, time = (
            x if x is None else self._labels[x].codes for x in (self._cluster, self._time)
        )
        if clusters is not None and self._cluster is not None:
            require_same(clusters, table.imputations, f"their clusters, {self._cluster!r}")
            designs.require_present(self._cluster, "cluster", clusters[rows] < 0)
        design = None
        if survey.replicates is not None and weights is not None:
            design = designs.replicated(survey, table, rows, weights)
        elif survey.has_design or (as_survey and clusters is not None and not self._frequency):
            used = rows.copy()
            used[rows] = True if weights is None else weights > 0
            design, clusters = designs.stratified(survey, table, rows, used, clusters)
            sampled = design.pop("sampled")[design["strata"]]
            if weights is None and survey.fpc is not None:
                if not sampled.all():
                    reason = " implies no weights where nothing of the population was sampled."
                    raise OrdfuseError(Mention("fpc"), f"{reason} Give ", Mention("weights"), ".")
                weights = 1 / sampled
        clusters, time = (None if x is None else renumbered(x[rows]) for x in (clusters, time))
        inside = None if self._subset is None else self._subset.by_table(rows, weights)
        if inside is not None:
            weights = np.where(inside, 1.0 if weights is None else weights, 0.0)
            if design is not None and "replicates" in design:
                design["replicates"] = [inside * column for column in design["replicates"]]
        return Drawn(weights=weights, clusters=clusters, time=time, survey=design, inside=inside)


def describing_rows(options: Mapping[str, Any], among: Iterable[str] = ()) -> list[str]:
    """The columns that describe the rows. A prefix, or a table's number, is sought `among` some."""
    names = [options[role] for role in row_roles() if options.get(role) is not None]
    if options.get("subset") is not None:
        names += subset_condition(options["subset"]).columns
    if len(replicates := list(options.get("replicates") or ())) == 1:
        replicates = [name for name in among if designs.has_prefix(name, replicates[0])]
    return [*names, *replicates, *(name for name in among if name in TABLE_NUMBERS)]


def renumbered(codes: Codes) -> NDArray[np.int64]:
    """Codes without gaps, in the same order."""
    return (np.cumsum(np.bincount(codes) > 0, dtype=np.int64) - 1)[codes]

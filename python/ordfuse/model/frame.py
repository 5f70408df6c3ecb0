"""The complete rows of one fit, coded for the engine."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.errors import Mention, OrdfuseError
from ordfuse.model.data.columns import (
    Coded,
    Codes,
    Column,
    Flags,
    Floats,
    Values,
    as_numbers,
    count_rows,
    for_engine,
)
from ordfuse.model.design.drawing import Drawn
from ordfuse.model.levels.variables import Factor
from ordfuse.model.spec import ModelSpec
from ordfuse.options import Survey


@dataclass(frozen=True, eq=False)
class ModelFrame(Drawn):
    """A spec with its rows, which share no memory with the caller's table."""

    spec: ModelSpec
    index: pd.Index
    response: Floats  # of trials, the share that are successes
    values: dict[str, Values]
    sources: dict[str, Column]  # the formula's columns before bins and functions
    offset: Floats | None = None  # with the logarithm of the exposure
    trials: Floats | None = None

    def __post_init__(self) -> None:
        # These fields follow from the others, and saved rows need not have them.
        vars(self).update(rows=len(self.response), imputations=self.spec.imputations)
        vars(self).update(frequency=self.spec.weight_kind == "frequency")

    def against(self, references: Mapping[str, int]) -> ModelFrame:
        """The rows with these reference levels. Only an ordinal on its own keeps its steps."""
        if not references:
            return self
        variables, values = dict(self.spec.variables), dict(self.values)
        interacting = {x for c in self.spec.codings if len(c.variables) > 1 for x in c.variables}
        for name, code in references.items():
            old = self.spec.factors[name]
            variables[name] = new = old.against(code, old.ordered and name not in interacting)
            if new.observed != old.observed or new.off_scale:
                aside = len(old.observed) + np.arange(len(old.off_scale))
                codes = np.r_[new.code_table()[list(old.observed)], aside][old.joined(self.values)]
                values |= {x: shared_codes(column) for x, column in new.split(codes).items()}
        spec = replace(self.spec, variables=variables)
        return replace(self, spec=spec, values=values).with_cells()

    @cached_property
    def design(self) -> _core.Design:
        return self.spec.build_design(self.values, self.rows)

    @cached_property
    def engine(self) -> _core.Frame:
        """The rows as the engine takes them."""
        is_linear = self.spec.outcome == "number"  # without a link, an offset is subtracted
        return _core.Frame(
            self.design,
            self.response - self.offset if is_linear and self.offset is not None else self.response,
            self.sampling(),
            offset=None if is_linear else self.offset,
            trials=self.trials,
            follow_up=self.spec.survival.for_engine(self.sources) if self.spec.survival else None,
            imputations=self.imputations,
            has_intercept=self.spec.has_intercept,
        )

    @cached_property
    def first_table(self) -> ModelFrame:
        """Itself, or the first of its imputed tables."""
        if self.imputations == 1:
            return self
        alone, rows = replace(self, spec=replace(self.spec, imputations=1)), self.rows_by_table()[0]
        return alone.take(rows if self.inside is None else rows[self.inside[rows]])

    @property
    def nobs(self) -> int:
        return self.spec.nobs

    def ends(self, rows: Flags | slice = slice(None)) -> tuple[Floats | None, Floats]:
        """Under Cox's model, these rows' entries, if those are given, and their exits."""
        assert self.spec.survival is not None
        entries, exits = self.spec.survival.ends(self.sources)
        return None if entries is None else entries[rows], exits[rows]

    @property
    def time_at_risk(self) -> Floats | None:
        """From each row's entry to its exit, or its exposure."""
        if self.spec.survival is not None:
            entries, exits = self.ends()
            return exits if entries is None else exits - entries
        name = self.spec.exposure
        return None if name is None else as_numbers(name, self.sources[name])

    def codes(self, name: str) -> Codes:
        """A factor's codes, as places in its `all_levels`."""
        return self.spec.factors[name].joined(self.values)

    def half(self, seed: int) -> Floats:
        """How many of each row's observations are in a random half."""
        half = self.engine.half(seed)
        if self.nobs < 4 or not 0 < half.sum() < self.nobs:
            raise OrdfuseError(
                Mention("inference", "split"), " needs at least 4 rows, and some in each half."
            )
        return half

    def part(self, half: Floats, others: bool = False) -> ModelFrame:
        """The observations of a half, or all the others. It keeps a survey's clusters alone."""
        if others:
            half = (1 if self.repeats is None else self.repeats) - half
        rows = np.flatnonzero(half)
        whole = self
        if self.survey is not None:
            spec = replace(self.spec, survey=Survey(subset=self.spec.survey.subset))
            whole = replace(self, spec=spec, clusters=self.engine.clusters(), survey=None)
        return whole.take(rows, half[rows] if self.frequency else None)

    def take(self, rows: Codes, weights: Floats | None = None) -> ModelFrame:
        """These rows, with other weights if given. The columns stay, even if a level empties."""
        drawn, variables = self.at(rows, weights), dict(self.spec.variables)
        values = {name: column[rows] for name, column in self.values.items()}
        for factor in self.spec.factors.values():
            totals = count_rows(factor.joined(values), len(factor.all_levels), drawn.repeats)
            variables |= factor.with_counts(drawn.level_counts(totals)).variables
        return ModelFrame(
            replace(self.spec, variables=variables, nobs=drawn.observations(), tally=drawn.tally()),
            self.index[rows],
            self.response[rows],
            values,
            {name: column[rows] for name, column in self.sources.items()},
            *(None if column is None else column[rows] for column in (self.offset, self.trials)),
            **vars(drawn),
        )

    def merged(self, groups: Sequence[Sequence[int]]) -> ModelFrame:
        """The same rows on merged levels."""
        return replace(self, spec=self.spec.merged(groups))

    def table(self) -> pd.DataFrame:
        """The response and the predictors as the model sees them, with levels unmerged."""
        columns: dict[str, Column] = {self.spec.response: self.response, **self.values}
        for name, factor in self.spec.factors.items():
            columns[name] = coded = Coded(
                factor.joined(self.values), factor.all_levels, "categories"
            )
            if factor.ordered:  # its reference may have been moved to the front
                levels = [factor.declared[place] for place in sorted(factor.observed)]
                columns[name] = coded.arranged([*levels, *coded.levels[len(levels) :]], "ordered")
        for name in self.spec.off_scale_terms:
            del columns[name]
        for name, number in self.spec.variables.items():
            if not isinstance(number, Factor) and number.basis is not None:
                columns.setdefault(number.along, columns.pop(name))
        if self.trials is not None:
            columns[self.spec.response] = (self.response * self.trials).round()
        columns |= {x: self.sources[x] for x in (self.spec.exposure, self.spec.trials) if x}
        return self._data_frame(columns)

    def raw_table(self) -> pd.DataFrame:
        """The columns that the formula reads, before orders, bins and functions."""
        return self._data_frame(self.sources)

    def _data_frame(self, columns: Mapping[str, Column]) -> pd.DataFrame:
        converted = {
            name: x.to_pandas() if isinstance(x, Coded) else x for name, x in columns.items()
        }
        return pd.DataFrame(converted, index=self.index, copy=True)

    def with_cells(self) -> ModelFrame:
        """The same, with a spec that knows which combinations of interacting factors have rows."""
        codings = list(self.spec.codings)
        for place, term in enumerate(self.spec.terms):
            if len(term.factors) > 1:
                cells = np.unique(term.cell_codes(self.values)[self.case_weights > 0])
                codings[place] = replace(term.coding, cells=tuple(cells.tolist()))
        if tuple(codings) == self.spec.codings:
            return self
        return replace(self, spec=replace(self.spec, codings=tuple(codings)))


def shared_codes(codes: Codes) -> Codes:
    """A copy that the engine need not copy again."""
    return _core.shared_copy(for_engine(codes))

"""Everything about a model's terms that outlives its rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ordfuse import _core
from ordfuse.errors import Causes, Mention, OrdfuseError, listing, raise_together
from ordfuse.losses import Outcome
from ordfuse.model.data.columns import (
    Coded,
    Column,
    Flags,
    Floats,
    Level,
    as_numbers,
    for_engine,
    missing_rows,
    unknown_rows,
)
from ordfuse.model.data.provenance import Reading, warn_of
from ordfuse.model.data.table import Table
from ordfuse.model.design.survey import Tally, sample_notes
from ordfuse.model.formula.expression import Expression
from ordfuse.model.levels.orders import outside_order, with_orders
from ordfuse.model.levels.tidying import coded_as, compared_labels, reread_columns
from ordfuse.model.levels.variables import FOR_UNSEEN, Factor, Variable
from ordfuse.model.outcome import read_offset
from ordfuse.model.terms import Coding, Term
from ordfuse.options import Survey
from ordfuse.presentation.formats import counted


@dataclass(frozen=True)
class NewRows:
    """A table coded for prediction. `design` and `outside` cover its complete rows."""

    design: _core.Design
    complete: Flags
    index: pd.Index[Any]
    outside: Flags  # beyond the range of some predictor
    # Per factor or interaction, those of all rows that have a level of which nothing is known.
    unseen: dict[str, Flags] = field(default_factory=dict)
    offset: Floats | None = None  # with the logarithm of the exposure

    def expand(self, values: NDArray[Any], fill: Any = np.nan) -> NDArray[Any]:
        """Values for the complete rows, spread over all rows."""
        if len(values) == len(self.complete):
            return values
        expanded = np.full((len(self.complete), *values.shape[1:]), fill, dtype=values.dtype)
        expanded[self.complete] = values
        return expanded


@dataclass(frozen=True)
class ModelSpec:
    """A model's variables and terms, and a tally of the rows that they were learnt from."""

    formula: str
    response: str
    has_intercept: bool
    variables: dict[str, Variable]
    codings: tuple[Coding, ...]
    nobs: int  # rows with weight, or the sum of frequency weights
    dropped: dict[str, int]  # missing values by column; a row may count under several
    dropped_rows: int
    weightless_rows: int = 0
    weights: str | None = None
    weight_kind: Literal["sampling", "frequency"] = "sampling"
    cluster: str | None = None
    time: str | None = None
    event: str | None = None  # the outcome that counts as 1 in a yes/no response
    reading: Reading = Reading()  # noqa: RUF009 (frozen)
    survey: Survey = Survey()  # noqa: RUF009 (frozen)
    tally: Tally | None = None
    imputations: int = 1  # the counts of rows are those of one table
    outcome: Outcome = "number"
    offsets: tuple[Expression, ...] = ()
    exposure: str | None = None
    trials: str | None = None
    rows_at_no_risk: int = 0  # left out, with no exposure or no trials
    # Of the response, if its levels are ordered, and of columns as in I(health >= "Fair").
    orders: dict[str, tuple[Level, ...]] = field(default_factory=dict)
    outside_orders: dict[str, tuple[Level | None, ...]] = field(default_factory=dict)  # off_scale
    gaps_in_no_list: dict[str, int] = field(default_factory=dict)  # of the columns before %in%
    sizes: tuple[int, int] | None = None  # the least and most rows, if imputed tables differ

    @cached_property
    def terms(self) -> list[Term]:
        """One per term of the engine's design, in its order."""
        terms: list[Term] = []
        for coding in self.codings:
            terms.append(Term(coding, self.variables, terms[-1].columns.stop if terms else 0))
        return terms

    @property
    def columns(self) -> int:
        """The number of coefficients."""
        return int(self.terms[-1].columns.stop) if self.terms else 0

    @cached_property
    def column_names(self) -> list[str]:
        """One name per coefficient."""
        return [name for term in self.terms for name in term.column_names]

    @property
    def factors(self) -> dict[str, Factor]:
        """The predictors that have levels, without the companions of off-scale levels."""
        named = self.variables.items()
        return {name: x for name, x in named if isinstance(x, Factor) and x.companion_of is None}

    @property
    def off_scale_terms(self) -> list[str]:
        """The names of the terms that hold the coefficients of off-scale levels."""
        return [factor.companion.name for factor in self.factors.values() if factor.off_scale]

    @property
    def kept_gaps(self) -> list[str]:
        """The columns whose missing values are a level."""
        return [x.expression.text for x in self.factors.values() if x.keeps_missing]

    @property
    def source_columns(self) -> list[str]:
        """The columns that prediction reads."""
        return list(dict.fromkeys(name for each in self.expressions for name in each.columns))

    @property
    def expressions(self) -> list[Expression]:
        exposure = [] if self.exposure is None else [Expression(self.exposure)]
        return [*(each.expression for each in self.variables.values()), *self.offsets, *exposure]

    @cached_property
    def overlapping(self) -> set[str]:
        """The terms that share a source with another, as powers and interactions do."""
        companions = self.off_scale_terms
        terms = (term for term in self.terms if term.name not in companions)
        sources = {x.name: {s for v in x.variables for s in v.expression.sources} for x in terms}
        uses = Counter(name for names in sources.values() for name in names)
        return {term for term, names in sources.items() if any(uses[name] > 1 for name in names)}

    def spellings(self) -> dict[str, Collection[Level]]:
        """Per column, the labels that the model knows: its levels, or those in the formula."""
        known = compared_labels(self.expressions) | self.orders
        for factor in self.factors.values():
            if factor.cuts is None and factor.expression.is_column:
                known[factor.expression.text] = factor.declared
        return known

    def complete_columns(
        self, table: Table, reading: Collection[Expression], unseen: str
    ) -> tuple[dict[str, Column], Flags, dict[str, Flags]]:
        """The columns of new rows, read as in the fit, where these have values; and which rows.

        Also, by column, the rows that are lost to a level with no place in its order.
        """
        names = dict.fromkeys(name for each in reading for name in each.columns)
        table.require(*names)
        columns, remarks = reread_columns(table, names, self.spellings(), self.reading)
        warn_of((each for each in remarks if each not in self.reading.remarks), stacklevel=4)
        columns = with_orders(columns, {x: self.orders[x] for e in reading for x in e.ranked})
        strays = {x: levels for x in names if (levels := outside_order(columns[x]))}
        if strays and unseen == "error":
            found = "; ".join(f"{name!r} has {listing(x)}" for name, x in strays.items())
            fault = f"Some levels have no place in the order of the fit: {found}. "
            raise OrdfuseError(fault, *FOR_UNSEEN)
        kept = self.kept_gaps
        if unseen == "reference":  # then a gap is a level even if the fit had no rows of it
            empty = ((x, each) for x in self.factors.values() for each in x.off_scale_empty)
            kept = [*kept, *(x.expression.text for x, each in empty if each.is_missing)]
        cut, complete, _ = complete_rows(columns, len(table.index), None, kept, None, reading)
        lost = {x: ~complete & coded_as(columns[x], list(map(str, y))) for x, y in strays.items()}
        return cut, complete, {name: rows for name, rows in lost.items() if rows.any()}

    @contextmanager
    def naming_rates(self, columns: Collection[str]) -> Iterator[None]:
        """An error for new rows with these columns says how to do without the exposure."""
        try:
            yield
        except OrdfuseError as error:
            with suppress(OrdfuseError):
                if set(self.source_columns) - {*self.per_unit.source_columns, *columns}:
                    advice = " A count needs its exposure. For the rate per unit, predict with "
                    error.args += (advice, Mention("scale", "rate"), ".")
            raise

    def check(self) -> None:
        """Raise ValueError or LookupError if the fields, as read from a file, do not agree."""
        for name, variable in self.variables.items():
            if name != variable.name or not variable.expression.columns:
                raise ValueError(f"the predictor {name!r} is inconsistent")
            if not isinstance(variable, Factor) and variable.basis is not None:
                variable.basis.check()
        for factor in self.factors.values():
            factor.check()
            if factor.off_scale and Coding((factor.companion.name,)) not in (
                replace(coding, groups=None) for coding in self.codings
            ):
                raise ValueError(f"the off-scale levels of {factor.name!r} have no term")
        for term in self.terms:
            if (
                term.unmerged_width > _core.MAX_COLUMNS
                or len(term.groups) != term.unmerged_width + 1
                or term.groups[0] != 0
                or sorted(set(term.groups)) != list(range(len(set(term.groups))))
                or term.coding.baseline_of not in (None, *self.factors)
            ):
                raise ValueError(f"the term {':'.join(term.coding.variables)!r} is inconsistent")
        if self.columns > _core.MAX_COLUMNS:
            raise ValueError("it has too many coefficients")

    def merged(self, groups: Sequence[Sequence[int]]) -> ModelSpec:
        """The model on merged levels."""
        pairs = zip(self.codings, groups, strict=True)
        return replace(self, codings=tuple(replace(c, groups=tuple(g)) for c, g in pairs))

    @cached_property
    def per_unit(self) -> ModelSpec:
        """The model for one unit of exposure. A lone offset stands for an exposure."""
        if self.exposure is not None:
            return replace(self, exposure=None)
        if self.outcome in ("count", "amount") and len(self.offsets) == 1:
            return replace(self, offsets=())
        raise OrdfuseError(
            Mention("scale", "rate"),
            " needs a model that was fitted with ",
            Mention("exposure"),
            ".",
        )

    def groups_of(self, name: str) -> tuple[int, ...] | None:
        """A factor's merged codes, if it is merged and no other term tells its levels apart."""
        codings = [coding for coding in self.codings if name in coding.variables]
        alone = len(codings) == 1 and codings[0].variables == (name,) and not codings[0].full
        return codings[0].groups if alone else None

    def design(self, new: Any, unseen: str = "error") -> NewRows:
        """Code a table as the fitted one was coded. `unseen` is as for `predict`.

        Or it is "reference": as "nearest", with the reference level where there is no nearest.
        """
        table = Table(new, lambda _: self.source_columns)
        with self.naming_rates(table.names):
            table.require(*self.source_columns)
        columns, complete, unplaced = self.complete_columns(table, self.expressions, unseen)
        rows, factors = int(complete.sum()), self.factors
        values: dict[str, NDArray[Any]] = {}
        causes = Causes()
        outside, lost = np.zeros(rows, dtype=np.bool_), dict[str, Flags]()
        for name, variable in self.variables.items():
            if isinstance(variable, Factor) and name not in factors:
                continue
            column, on_scale = variable.expression.evaluate(columns), slice(None)
            if isinstance(variable, Factor):
                groups = self.groups_of(name)
                codes = variable.encode(column, groups, "nan")
                if codes.min(initial=0) < 0:
                    outside |= codes < 0
                    if unseen == "error":
                        with causes:  # this raises
                            variable.encode(column, groups, unseen)
                        continue
                    if unseen != "nan":
                        codes = variable.encode(column, groups, "nearest")
                    lost[name] = codes < 0
                    codes = np.where(codes < 0, variable.reference, codes)
                values |= variable.split(codes)
                if variable.cuts is None:
                    continue
                places, column = variable.on_scale(column)
                if isinstance(column, Coded):
                    continue
                on_scale = places < 0  # type: ignore[assignment]
            numbers = as_numbers(name, column)
            variable.expression.finite_range(numbers)
            outside[on_scale] |= (numbers < variable.low) | (numbers > variable.high)
            values.setdefault(name, numbers)
        raise_together(causes)
        for term in (term for term in self.terms if term.coding.cells is not None):
            lost[term.name] = _unseen_cells(term, values, refuse=unseen == "error")
        offset = read_offset(self.offsets, self.exposure, columns)
        places = np.flatnonzero(complete) if lost else np.empty(0, np.intp)
        everywhere = {x: np.zeros_like(complete) for x, found in lost.items() if found.any()}
        for name, flags in everywhere.items():
            flags[places] = lost[name]
        if everywhere and unseen != "reference":
            known = ~np.any(list(lost.values()), axis=0)
            complete[places], outside, rows = known, outside[known], int(known.sum())
            values = {name: column[known] for name, column in values.items()}
            offset = None if offset is None else offset[known]
        design = self.build_design(values, rows)
        return NewRows(design, complete, table.index, outside, everywhere | unplaced, offset)

    def build_design(self, values: Mapping[str, NDArray[Any]], rows: int) -> _core.Design:
        """The engine's design, from each variable's numbers or codes."""
        columns = [
            (for_engine(values[name]), len(each.observed))
            if isinstance(each, Factor)
            else each.for_engine(values[name])
            for name, each in self.variables.items()
        ]
        place = {name: at for at, name in enumerate(self.variables)}
        terms = [
            {
                "predictors": [place[name] for name in term.coding.variables],
                "full": [place[name] for name in term.coding.full],
                "steps": term.steps,
                "groups": term.coding.groups,
                "overlaps": term.name in self.overlapping,
            }
            for term in self.terms
        ]
        try:
            return _core.Design(rows, columns, terms)
        except _core.Refusal as refused:
            name = self.terms[refused.args[0]["facts"]["term"]].name
            raise OrdfuseError(f"The product {name} overflows. Rescale its columns.") from None

    def design_line(self) -> list[str]:
        """One sentence, or none for rows that were drawn one by one."""
        return [] if self.tally is None else [self.tally.in_words(self.survey)]

    def notes(self) -> list[str]:
        """What a summary should say of the reading, of rows left out and of empty levels."""
        notes = self.reading.notes()
        notes += sample_notes(self.survey, self.imputations, self.sizes)
        if self.event is None and (order := self.orders.get(self.response)):
            numbers = [f"{level} = {number}" for number, level in enumerate(order, 1)]
            shown = numbers if len(numbers) <= 12 else [*numbers[:2], "…", numbers[-1]]
            notes.append(f"{self.response} was fitted on its levels' numbers: {', '.join(shown)}.")
        for name, count in self.gaps_in_no_list.items():
            notes.append(
                f"{name} is missing in {counted(count, 'fitted row')}, where %in% is false, as in "
                "R. With == and |, the condition would be missing there."
            )
        if self.dropped_rows:
            causes = ", ".join(f"{name} {count:,}" for name, count in self.dropped.items())
            notes.append(
                f"{counted(self.dropped_rows, 'row')} left out for missing values: {causes}."
            )
        if self.rows_at_no_risk:
            cause = "no trials" if self.exposure is None else f"{self.exposure} 0 and no events"
            notes.append(f"{counted(self.rows_at_no_risk, 'row')} left out with {cause}.")
        if self.weightless_rows:
            notes.append(f"{counted(self.weightless_rows, 'row')} with weight 0 did not count.")
        empty = [f"{name} {listing(x.empty)}" for name, x in self.factors.items() if x.empty]
        if empty:
            notes.append(f"These levels are empty, with no rows: {'; '.join(empty)}.")
        for name, factor in self.factors.items():
            if len(factor.observed) == 1:
                notes.append(f"{name} has only one level, so it has no effect to estimate.")
        return notes


def complete_rows(
    columns: dict[str, Column],
    rows: int,
    others: Mapping[str, Column] | None = None,
    kept: Collection[str] = (),
    within: Flags | None = None,
    reading: Collection[Expression] = (),
) -> tuple[dict[str, Column], Flags, dict[str, int]]:
    """The columns where no value is missing, which rows those are, and the others' gaps by column.

    The gaps of the columns in `kept` do not count, and nor do any rows but those `within`. If only
    calculations in `reading` read a column, its gap counts where one of them then has no value.
    """
    complete = np.ones(rows, dtype=np.bool_) if within is None else within.copy()
    calculations = [each for each in reading if not each.is_column]
    indirect = {name for each in calculations for name in each.columns}
    indirect -= {each.text for each in reading if each.is_column}
    gaps: dict[str, Flags] = {}
    for name, column in columns.items():
        find = unknown_rows if name in indirect else missing_rows
        if name not in kept and (missing := find(column)) is not None:
            gaps[name] = missing
            complete &= True if name in indirect else ~missing
    for name, column in (others or {}).items():
        if (missing := missing_rows(column)) is not None:
            gaps[name] = gaps.get(name, False) | missing
            complete &= ~missing
    for each in (each for each in calculations if gaps.keys() & each.columns):
        complete &= ~each.missing(columns, complete)
    if complete.all():
        return columns, complete, {}
    left_out = ~complete if within is None else within & ~complete
    counts = {name: int((missing & left_out).sum()) for name, missing in gaps.items()}
    columns = {name: column[complete] for name, column in columns.items()}
    return columns, complete, {name: count for name, count in counts.items() if count}


def _unseen_cells(term: Term, values: Mapping[str, NDArray[Any]], refuse: bool) -> Flags:
    unseen = ~np.isin(term.cell_codes(values), term.coding.cells or ())
    if refuse and unseen.any():
        codes = np.unique(np.column_stack([values[x.name][unseen] for x in term.factors]), axis=0)
        cells = [
            " and ".join(
                f"{x.name} = {x.levels[at]!r}" for x, at in zip(term.factors, own, strict=True)
            )
            for own in codes[:8]
        ]
        cell = "; ".join(cells) + f"; or {len(codes) - 8:,} more" * (len(codes) > 8)
        raise OrdfuseError(
            f"The fit had no rows with {cell}, so nothing is known of {term.name} there. "
            "Fit the model without this interaction, or leave those rows empty with ",
            Mention("unseen", "nan"),
            ".",
        )
    return unseen

"""The complete rows of one fit, coded for the engine."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ordfuse import _core
from ordfuse.errors import Mention, OrdfuseError, listing
from ordfuse.model.columns import Coded, Codes, Column, Flags, Floats, as_numbers, as_pandas
from ordfuse.model.expression import Expression
from ordfuse.model.factors import learn_predictor, orders_by_column
from ordfuse.model.formula import Formula, parse_formula
from ordfuse.model.levels import listed_levels, two_outcomes
from ordfuse.model.off_scale import off_scale_by_column, with_those_read
from ordfuse.model.provenance import Remark
from ordfuse.model.row_roles import (
    cluster_codes,
    read_weights,
    row_repeats,
    time_ranks,
)
from ordfuse.model.spec import ModelSpec, complete_rows
from ordfuse.model.table import Table
from ordfuse.model.terms import plan_codings
from ordfuse.model.tidying import compared_labels, learn_columns, reread_columns
from ordfuse.model.variables import Factor, Variable
from ordfuse.options import Columns, row_roles


@dataclass(frozen=True, eq=False)
class ModelFrame:
    """It shares no memory with the caller's table."""

    spec: ModelSpec
    index: pd.Index[Any]
    response: Floats
    values: dict[str, NDArray[Any]]  # each predictor's numbers or codes
    sources: dict[str, Column]  # the formula's columns before bins and functions
    weights: Floats | None = None
    clusters: NDArray[np.int64] | None = None  # from 0, without gaps
    time: NDArray[np.int64] | None = None  # ranks

    @classmethod
    def build(
        cls,
        formula: str,
        data: Any,
        options: Columns = Columns(),  # noqa: B008 (frozen)
        merge_nominal: Collection[str] = (),
        binary: bool | None = False,
    ) -> ModelFrame:
        """`merge_nominal` names factors, even numeric ones.

        `binary` asks for a yes/no response or, if None, takes any with two values for one.
        """
        weights, cluster, time = options.weights, options.cluster, options.time
        frequency = options.weight_kind == "frequency"
        if frequency and weights is None:
            raise OrdfuseError(
                Mention("weight_kind", "frequency"),
                " needs ",
                Mention("weights"),
                ", a column's name.",
            )
        reserved = [getattr(options, role) for role in row_roles()]
        table = Table(data)
        parsed = parse_formula(formula, tuple(x for x in table.names if x not in reserved))
        parsed = parsed.with_sources(data)
        for name in parsed.mentioned:
            table.require(name)
        orders = _by_predictor("ordinal", orders_by_column(options.ordinal), parsed, table)
        rules = _by_predictor("bins", options.bins, parsed, table)
        aside = _by_predictor("off_scale", off_scale_by_column(options.off_scale), parsed, table)
        plain = [each.name for each in parsed.predictors]
        aside = {
            x: levels for x, levels in with_those_read(aside, table.reading).items() if x in plain
        }
        for name in aside:
            _check_alone(name, parsed)

        expressions = [parsed.response, *(each.expression for each in parsed.predictors)]
        names = dict.fromkeys(name for each in expressions for name in each.columns)
        extras = _row_labels(table, cluster, time)
        needed = names if weights is None else {**names, weights: None}
        known = compared_labels(expressions) | {x: listed_levels(orders[x]) for x in orders}
        columns, reading = learn_columns(table, needed, known, extras)
        for name in extras:
            reading.refuse_merged_codes(name)
        kept = [name for name in aside if None in aside[name] and name != weights]
        columns, complete, gaps = complete_rows(columns, len(table.index), extras, kept)
        index = table.index[complete] if gaps else table.index.copy()
        if len(index) == 0:
            causes = ", ".join(f"{name!r} in {count:,}" for name, count in gaps.items())
            raise OrdfuseError(
                f"There are no complete rows. Values are missing for {causes}."
                if gaps
                else "The table has no rows."
            )

        case_weights = (
            None if weights is None else read_weights(weights, columns[weights], frequency)
        )
        repeats = row_repeats(case_weights, frequency)
        response, event = _response(parsed.response, columns, binary)
        labelled = (x for x in parsed.response.columns if getattr(columns[x], "numbers", None))
        reading = reading.adding(Remark("codes", name) for name in labelled if event is None)
        variables: dict[str, Variable] = {}
        values: dict[str, NDArray[Any]] = {}
        for predictor in parsed.predictors:
            name = predictor.name
            if predictor.as_factor or name in merge_nominal:
                reading.refuse_merged_codes(predictor.expression.text)
            with reading.naming_encoding():
                variable, column = learn_predictor(
                    replace(predictor, as_factor=True) if name in merge_nominal else predictor,
                    predictor.expression.evaluate(columns),
                    None if name in merge_nominal else orders.get(name),
                    rules.get(name),
                    aside.get(name, ()),
                    case_weights,
                    frequency,
                )
            variables |= _with_companion(variable)
            values |= variable.split(column) if isinstance(variable, Factor) else {name: column}  # type: ignore[arg-type]
        spec = ModelSpec(
            formula,
            parsed.response.text,
            parsed.has_intercept,
            variables,
            tuple(plan_codings(parsed, variables, merge_nominal)),
            nobs=len(index) if repeats is None else int(repeats.sum()),
            dropped=gaps,
            dropped_rows=len(complete) - len(index),
            weightless_rows=0 if repeats is None else int((repeats == 0).sum()),
            weights=weights,
            weight_kind="frequency" if frequency else "sampling",
            cluster=cluster,
            time=time,
            event=event,
            reading=reading,
        )
        _check_size(spec)
        frame = cls._of(
            spec,
            index,
            response,
            values,
            {x: columns[x] for x in names},
            case_weights,
            extras,
            complete,
        )
        return frame._with_cells()

    @classmethod
    def applying(cls, spec: ModelSpec, data: Any) -> ModelFrame:
        """The rows of the table that `spec` was learnt from, coded by it. Nothing is learnt."""
        table = Table(data)
        expression = parse_formula(spec.formula, tuple(table.names)).response
        names = list(dict.fromkeys([*expression.columns, *spec.source_columns]))
        needed, extras = (
            [*names, *filter(None, [spec.weights])],
            _row_labels(table, spec.cluster, spec.time),
        )
        columns = reread_columns(table, needed, spec.spellings(), spec.reading)[0]
        columns, complete, _ = complete_rows(columns, len(table.index), extras, spec.kept_gaps)
        values: dict[str, NDArray[Any]] = {}
        for name, each in spec.variables.items():
            if not isinstance(each, Factor):
                values[name] = as_numbers(name, each.expression.evaluate(columns))
            elif each.companion_of is None:
                values |= each.split(each.encode(each.expression.evaluate(columns), unseen="nan"))
        response = _response(expression, columns, spec.event is not None)[0]
        weights = None if spec.weights is None else as_numbers(spec.weights, columns[spec.weights])
        sources = {name: columns[name] for name in names}
        return cls._of(
            spec, table.index[complete], response, values, sources, weights, extras, complete
        )

    @classmethod
    def _of(
        cls,
        spec: ModelSpec,
        index: pd.Index[Any],
        response: Floats,
        values: dict[str, NDArray[Any]],
        sources: dict[str, Column],
        weights: Floats | None,
        labels: Mapping[str, Coded],
        complete: Flags,
    ) -> ModelFrame:
        clusters, time = (
            None if name is None else _renumbered(labels[name].codes[complete])
            for name in (spec.cluster, spec.time)
        )
        frame = cls(
            spec, index, response, values, sources, weights, clusters, time
        )._without_uncoded_rows()
        for name in (*spec.factors, *spec.off_scale_terms):
            frame.values[name] = _shared(frame.values[name])
        return frame

    def against(self, references: Mapping[str, int]) -> ModelFrame:
        """With these codes for the references. Only an ordinal on its own keeps its steps."""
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
                values |= {each: _shared(column) for each, column in new.split(codes).items()}
        spec = replace(self.spec, variables=variables)
        return replace(self, spec=spec, values=values)._with_cells()

    @cached_property
    def design(self) -> _core.Design:
        return self.spec.build_design(self.values, self.rows)

    @cached_property
    def engine(self) -> _core.Frame:
        """The rows as the engine takes them."""
        return _core.Frame(
            self.design,
            self.response,
            weights=self.weights,
            frequency=self.frequency,
            clusters=self.clusters,
            periods=self.time,
            has_intercept=self.spec.has_intercept,
        )

    @property
    def rows(self) -> int:
        """The number of complete rows, whatever their weight."""
        return len(self.response)

    @property
    def nobs(self) -> int:
        """The number of rows with weight, or the sum of frequency weights."""
        return self.spec.nobs

    @property
    def frequency(self) -> bool:
        """Whether the weights stand for repeated rows."""
        return self.spec.weight_kind == "frequency"

    @property
    def case_weights(self) -> Floats:
        return np.ones(self.rows) if self.weights is None else self.weights

    @property
    def sort_keys(self) -> list[int]:
        """The predictors' places, in an order that the formula's does not change."""
        return sorted(range(len(self.values)), key=list(self.spec.variables).__getitem__)

    def half(self, seed: int) -> Floats:
        """How many of each row's observations are in a random half."""
        half = self.engine.half(self.sort_keys, np.random.default_rng(seed))
        if self.nobs < 4 or not 0 < half.sum() < self.nobs:
            raise OrdfuseError(
                Mention("inference", "split"), " needs at least 4 rows, and some in each half."
            )
        return half

    def part(self, half: Floats, others: bool = False) -> ModelFrame:
        """The observations of a half, or all the others."""
        if others:
            repeats = row_repeats(self.weights, self.frequency)
            half = (1 if repeats is None else repeats) - half
        rows = np.flatnonzero(half)
        return self.take(rows, half[rows] if self.frequency else None)

    def take(self, rows: Codes, weights: Floats | None = None) -> ModelFrame:
        """These rows, with other weights if given. The columns stay, even if a level empties."""
        if weights is None and self.weights is not None:
            weights = self.weights[rows]
        values = {name: column[rows] for name, column in self.values.items()}
        repeats = row_repeats(weights, self.frequency)
        variables = dict(self.spec.variables)
        for factor in self.spec.factors.values():
            variables |= _with_companion(factor.recounted(factor.joined(values), repeats))
        nobs = len(rows) if repeats is None else int(repeats.sum())
        return ModelFrame(
            replace(self.spec, variables=variables, nobs=nobs),
            self.index[rows],
            self.response[rows],
            values,
            {name: column[rows] for name, column in self.sources.items()},
            weights,
            None if self.clusters is None else _renumbered(self.clusters[rows]),
            None if self.time is None else _renumbered(self.time[rows]),
        )

    def merged(self, groups: Sequence[Sequence[int]]) -> ModelFrame:
        """The same rows on merged levels."""
        return replace(self, spec=self.spec.merged(groups))

    def table(self) -> pd.DataFrame:
        """The response and the predictors as the model sees them, with levels unmerged."""
        columns: dict[str, Column] = {self.spec.response: self.response, **self.values}
        for name, each in self.spec.factors.items():
            levels = each.all_levels
            coded = Coded(each.joined(self.values), levels, "categories")
            if each.ordered:
                places = np.r_[
                    np.argsort(np.argsort(each.observed)), len(each.levels) : len(levels)
                ]
                coded = coded.recoded(places, [levels[at] for at in np.argsort(places)], "ordered")
            columns[name] = coded
        for name in self.spec.off_scale_terms:
            del columns[name]
        return self._data_frame(columns)

    def raw_table(self) -> pd.DataFrame:
        """The columns that the formula reads, before orders, bins and functions."""
        return self._data_frame(self.sources)

    def _data_frame(self, columns: Mapping[str, Column]) -> pd.DataFrame:
        converted = {name: as_pandas(column) for name, column in columns.items()}
        return pd.DataFrame(converted, index=self.index, copy=True)

    def _without_uncoded_rows(self) -> ModelFrame:
        """Rows of weight 0 stay, as in R, unless no other row has their level."""
        if not self.spec.weightless_rows:
            return self
        coded = np.ones(self.rows, dtype=np.bool_)
        for name in self.spec.factors:
            coded &= self.values[name] >= 0
        return self if coded.all() else self.take(np.flatnonzero(coded))

    def _with_cells(self) -> ModelFrame:
        """Note which combinations of interacting factors have rows."""
        if all(len(term.factors) < 2 for term in self.spec.terms):
            return self
        counting = slice(None) if self.weights is None else self.weights > 0
        codings = tuple(
            replace(
                term.coding, cells=tuple(np.unique(term.cell_codes(self.values)[counting]).tolist())
            )
            if len(term.factors) > 1
            else term.coding
            for term in self.spec.terms
        )
        return replace(self, spec=replace(self.spec, codings=codings))


def _shared(codes: Codes) -> NDArray[np.uint16]:
    return _core.shared_copy(codes.astype(np.int16, copy=False).view(np.uint16))


def _with_companion(variable: Variable) -> dict[str, Variable]:
    aside = [variable.companion] if isinstance(variable, Factor) and variable.off_scale else []
    return {each.name: each for each in (variable, *aside)}


def _check_alone(name: str, formula: Formula) -> None:
    """Any other term would take an off-scale value for one on the scale."""
    own = [each for each in formula.predictors if each.name == name]
    others = [":".join(term) for term in formula.terms if len(term) > 1 and name in term]
    others += [x.name for x in formula.predictors if x not in own and name in x.expression.sources]
    others += [x.name for x in formula.predictors if x.name == f"{name} (off scale)"]
    if own and (others or not own[0].expression.is_column):
        raise OrdfuseError(
            Mention("off_scale"),
            f" needs a plain column that is in no interaction or other term, and {name!r} is ",
            f"in {listing(others)}." if others else "a calculation.",
        )


def _row_labels(table: Table, cluster: str | None, time: str | None) -> dict[str, Coded]:
    readers = {cluster: cluster_codes, time: time_ranks}
    return {
        name: read(name, table.series(name)) for name, read in readers.items() if name is not None
    }


def _by_predictor(option: str, given: Any, formula: Formula, table: Table) -> Mapping[str, Any]:
    """An option's entries. One for a column outside the formula is harmless; a slip is not."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise OrdfuseError(Mention(option), " must be a dict from column names to their rules.")
    entries = {str(name): rule for name, rule in given.items()}
    predictors = {predictor.name for predictor in formula.predictors}
    for name in entries.keys() - predictors:
        table.require(name)
        inside: Iterable[str] = (x.name for x in formula.predictors if name in x.expression.columns)
        if calls := list(inside):
            raise OrdfuseError(
                Mention(option),
                f" names {name!r}, but the formula uses it only inside {listing(calls)}. "
                "Use the plain column in the formula.",
            )
    return entries


def _response(
    response: Expression, columns: Mapping[str, Column], binary: bool | None
) -> tuple[Floats, str | None]:
    column = response.evaluate(columns)
    if not isinstance(column, Coded):
        response.finite_range(column)
    if binary or (binary is None and _has_two_values(column)):
        return two_outcomes(response.text, column)
    try:
        return as_numbers(response.text, column), None
    except OrdfuseError as error:
        if error.option is not None:
            raise
        raise OrdfuseError("The response ", *error.args) from None


def _has_two_values(column: Column) -> bool:
    if isinstance(column, Coded):
        return bool(column.used().sum() == 2)
    return len(np.unique(column[:100])) <= 2 and len(np.unique(column)) == 2


def _check_size(spec: ModelSpec) -> None:
    if spec.columns == 0:
        raise OrdfuseError("The model has neither an intercept nor a predictor that varies.")
    if spec.columns > _core.MAX_COLUMNS:
        widest = max(spec.terms, key=lambda term: term.unmerged_width)
        raise OrdfuseError(
            f"The model has {spec.columns:,} coefficients, and the limit is {_core.MAX_COLUMNS:,}. "
            f"Its largest term is {widest.name}, with {widest.unmerged_width:,}."
        )


def _renumbered(codes: Codes) -> NDArray[np.int64]:
    """Codes without gaps, in the same order."""
    return (np.cumsum(np.bincount(codes) > 0, dtype=np.int64) - 1)[codes]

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
from ordfuse.errors import Causes, Mention, OrdfuseError, listing, raise_together
from ordfuse.losses import Outcome
from ordfuse.model.data.columns import (
    Coded,
    Codes,
    Column,
    Flags,
    Floats,
    as_numbers,
    as_pandas,
    for_engine,
    missing_rows,
)
from ordfuse.model.data.imputations import refuse_side_by_side, table_of
from ordfuse.model.data.provenance import Remark
from ordfuse.model.data.table import Table
from ordfuse.model.design.drawing import Drawn, Roles, describing_rows
from ordfuse.model.design.subset import subset_condition
from ordfuse.model.factors import learn_basis, learn_predictor, orders_by_column
from ordfuse.model.formula.expression import Expression
from ordfuse.model.formula.parser import Formula, parse_formula
from ordfuse.model.levels.off_scale import off_scale_by_column, with_those_read
from ordfuse.model.levels.orders import Orders, as_response, orders_of, split_auto, with_orders
from ordfuse.model.levels.tidying import compared_labels, learn_columns, reread_columns
from ordfuse.model.levels.variables import Factor, Variable
from ordfuse.model.outcome import (
    outcome_of,
    read_offset,
    read_response,
    read_trials,
    rows_at_no_risk,
)
from ordfuse.model.row_roles import row_repeats
from ordfuse.model.spec import ModelSpec, complete_rows
from ordfuse.model.terms import plan_codings
from ordfuse.options import Columns, Survey


@dataclass(frozen=True, eq=False)
class ModelFrame(Drawn):
    """It shares no memory with the caller's table."""

    spec: ModelSpec
    index: pd.Index[Any]
    response: Floats  # of trials, the share that are successes
    values: dict[str, NDArray[Any]]  # each predictor's numbers or codes
    sources: dict[str, Column]  # the formula's columns before bins and functions
    offset: Floats | None = None  # with the logarithm of the exposure
    trials: Floats | None = None

    @classmethod
    def build(
        cls,
        formula: str,
        data: Any,
        options: Columns = Columns(),  # noqa: B008 (frozen)
        merge_nominal: Collection[str] = (),
        outcome: Outcome | None = "number",
        survey: Survey = Survey(),  # noqa: B008 (frozen)
    ) -> ModelFrame:
        """`merge_nominal` names factors, even numeric ones.

        If `outcome` is None, the options and the response's values decide it.
        """
        weights, cluster, time = options.weights, options.cluster, options.time
        frequency = options.weight_kind == "frequency"

        def used(names: list[str]) -> list[str]:
            mentioned = parse_formula(formula, tuple(names)).mentioned
            return [*mentioned, *describing_rows(vars(options) | vars(survey), names)]

        table = table_of(data, survey.imputation, used)
        tables = table.imputations
        sizes = [name for name in (options.exposure, options.trials) if name is not None]
        described = describing_rows(vars(options) | vars(survey), table.names)
        in_roles = describing_rows(vars(options) | vars(survey) | {"subset": None}, table.names)
        for_dot = tuple(x for x in table.names if x not in in_roles and x not in sizes)
        parsed = parse_formula(formula, for_dot).with_sources(data)
        outcome = outcome_of(outcome, parsed, options)
        table.require(*parsed.mentioned, *described)
        expressions = [*parsed.of_outcome, *(each.expression for each in parsed.predictors)]
        ranked = [name for each in expressions for name in each.ranked]
        in_subset = [] if survey.subset is None else subset_condition(survey.subset).ranked
        named, auto = split_auto(orders_by_column(options.ordinal), table, parsed.mentioned)
        given = named, off_scale_by_column(options.off_scale)
        compared = compared_labels(expressions)
        orders = _by_predictor("ordinal", given[0], parsed, table, [*compared, *in_subset])
        rules = _by_predictor("bins", options.bins, parsed, table)
        aside = _by_predictor("off_scale", given[1], parsed, table, [*ranked, *in_subset])
        scales = Orders(orders, with_those_read(aside, table.reading), auto)
        plain = [each.name for each in parsed.predictors]
        roles = Roles(table, survey, weights, frequency, cluster, time, scales)

        names = dict.fromkeys([*(name for each in expressions for name in each.columns), *sizes])
        needed = names if weights is None else {**names, weights: None}
        known = compared | scales.spellings([*plain, *ranked, parsed.response.text])
        whole, reading = learn_columns(table, needed, known, roles.names)
        scales = _with_found(scales, parsed, whole, ranked, [*rules, *merge_nominal])
        orders = scales.given
        aside = {x: levels for x, levels in scales.off_scale.items() if x in plain}
        for name in aside:
            _check_alone(name, parsed)
        whole = scales.attached(whole, ranked)
        if parsed.response.is_column:
            name = parsed.response.text
            whole[name] = scales.response(name, whole[name])
        kept = [name for name in aside if None in aside[name] and name != weights]
        rows, inside = len(table.index), roles.subset()
        expressions += map(Expression, filter(None, [*sizes, weights]))
        columns, complete, gaps = complete_rows(
            roles.with_stand_ins(whole), rows, roles.optional, kept, inside, expressions
        )
        refuse_side_by_side(table, gaps)
        dropped = (rows if inside is None else int(inside.sum())) - int(complete.sum())
        columns, idle = _at_risk(
            columns, complete, rows_at_no_risk(parsed, options, columns, outcome)
        )
        index = table.index.copy() if complete.all() else table.index[complete]
        if len(index) == 0:
            where = ", ".join(f"{name!r} in {count:,}" for name, count in gaps.items())
            raise OrdfuseError(
                f"There are no complete rows. Values are missing for {where}."
                if gaps
                else f"The table has no rows{' with any exposure or trials' * bool(idle)}."
            )

        causes = Causes()
        with causes:
            response, event, outcome = read_response(parsed.response, columns, outcome)
        drawn = roles.drawn(columns, complete, as_survey=outcome != "number")
        # Frequency weights of 0 and 1 act exactly as leaving rows out does. A survey takes none.
        frequency |= drawn.inside is not None and weights is None and drawn.survey is None
        repeats = row_repeats(drawn.weights, frequency)
        variables: dict[str, Variable] = {}
        values: dict[str, NDArray[Any]] = {}
        for predictor in parsed.predictors:
            name = predictor.name
            if predictor.as_factor or name in merge_nominal:
                reading.refuse_merged_codes(predictor.expression.text)
            with causes, reading.naming_encoding():
                variable, column = learn_predictor(
                    replace(predictor, as_factor=True) if name in merge_nominal else predictor,
                    predictor.expression.evaluate(columns),
                    None if name in merge_nominal else orders.get(name),
                    rules.get(name),
                    aside.get(name, ()),
                    drawn.weights,
                    frequency,
                )
            if causes:
                continue
            if predictor.basis is not None:
                variable = learn_basis(predictor, variable, whole, weights if frequency else None)
            if tables > 1 and isinstance(variable, Factor):
                variable = variable.per_table(tables)
            variables |= _with_companion(variable)
            values |= variable.split(column) if isinstance(variable, Factor) else {name: column}  # type: ignore[arg-type]
        raise_together(causes)
        assert outcome is not None
        labelled = (x for x in parsed.response.columns if getattr(columns[x], "numbers", None))
        reading = reading.adding(Remark("codes", name) for name in labelled if event is None)
        reading = reading.adding([*scales.remarks, *roles.scales.remarks])
        ordered = {x: y for x, y in roles.orders.items() if x != parsed.response.text}
        ordered |= orders_of(whole)
        off_scale = {**roles.scales.off_scale, **scales.off_scale}
        spec = ModelSpec(
            formula,
            parsed.response.text,
            parsed.has_intercept,
            variables,
            tuple(plan_codings(parsed, variables, merge_nominal)),
            nobs=round((len(index) if repeats is None else repeats.sum()) / tables),
            dropped={name: round(count / tables) for name, count in gaps.items()},
            dropped_rows=dropped // tables,
            weightless_rows=0 if repeats is None else drawn.count(repeats == 0, tables),
            weights=weights,
            weight_kind="frequency" if frequency else "sampling",
            cluster=cluster,
            time=time,
            event=event,
            reading=reading,
            survey=roles.survey,
            tally=drawn.tally(tables, frequency),
            imputations=tables,
            outcome=outcome,
            offsets=parsed.offsets,
            exposure=options.exposure,
            trials=options.trials,
            rows_at_no_risk=idle // tables,
            orders=ordered,
            outside_orders={x: tuple(off_scale[x]) for x in ordered if x in off_scale},
            gaps_in_no_list={
                name: drawn.count(missing, tables)
                for name in (name for each in expressions for name in each.looked_up)
                if (missing := missing_rows(columns[name])) is not None
            },
            sizes=drawn.sizes(tables, frequency),
        )
        _check_size(spec)
        sources = {name: columns[name] for name in names}
        frame = cls(spec, index, response, values, sources, **vars(drawn))
        return frame._with_sizes(parsed)._coded()._with_cells()

    @classmethod
    def applying(cls, spec: ModelSpec, data: Any) -> ModelFrame:
        """The rows of the table that `spec` was learnt from, coded by it. Nothing is learnt."""
        table = table_of(data, spec.survey.imputation)
        frequency = spec.weight_kind == "frequency" and spec.weights is not None
        roles = Roles(table, spec.survey, spec.weights, frequency, spec.cluster, spec.time)
        parsed = parse_formula(spec.formula, tuple(table.names))
        names = [name for each in parsed.of_outcome for name in each.columns]
        names = list(dict.fromkeys([*names, *spec.source_columns, *filter(None, [spec.trials])]))
        needed = [*names, *filter(None, [spec.weights])]
        columns = reread_columns(table, needed, spec.spellings(), spec.reading)[0]
        columns = roles.with_stand_ins(with_orders(columns, spec.orders))
        if parsed.response.is_column:
            answers = columns[spec.response]
            order = spec.orders.get(spec.response) or Orders().of(spec.response, answers)
            columns[spec.response] = as_response(answers, order)
        reading = [*parsed.of_outcome, *spec.expressions]
        reading += map(Expression, filter(None, [spec.trials, spec.weights]))
        columns, complete, _ = complete_rows(
            columns, len(table.index), roles.optional, spec.kept_gaps, roles.subset(), reading
        )
        sizes = Columns(exposure=spec.exposure, trials=spec.trials)
        idle = rows_at_no_risk(parsed, sizes, columns, spec.outcome)
        columns = _at_risk(columns, complete, idle)[0]
        values: dict[str, NDArray[Any]] = {}
        for name, each in spec.variables.items():
            if not isinstance(each, Factor):
                values[name] = as_numbers(name, each.expression.evaluate(columns))
            elif each.companion_of is None:
                values |= each.split(each.encode(each.expression.evaluate(columns), unseen="nan"))
        response = read_response(parsed.response, columns, spec.outcome)[0]
        drawn = roles.drawn(columns, complete, as_survey=spec.outcome != "number")
        sources = {name: columns[name] for name in names}
        frame = cls(spec, table.index[complete], response, values, sources, **vars(drawn))
        return frame._with_sizes(parsed)._coded()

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
        return self.for_engine(
            self.design,
            self.less_offset if self.spec.outcome == "number" else self.response,
            offset=None if self.spec.outcome == "number" else self.offset,
            trials=self.trials,
            frequency=self.frequency,
            imputations=self.spec.imputations,
            has_intercept=self.spec.has_intercept,
        )

    @property
    def less_offset(self) -> Floats:
        """The response that the terms are to explain, where there is no link."""
        return self.response if self.offset is None else self.response - self.offset

    @cached_property
    def first_table(self) -> ModelFrame:
        """Itself, or the first of its imputed tables."""
        tables = self.spec.imputations
        if tables == 1:
            return self
        alone = replace(self, spec=replace(self.spec, imputations=1))
        rows = np.arange(self.rows // tables)
        return alone.take(rows if self.inside is None else rows[self.inside[rows]])

    @property
    def rows(self) -> int:
        """The number of complete rows, whatever their weight, in all imputed tables."""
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
            repeats = row_repeats(self.weights, self.frequency)
            half = (1 if repeats is None else repeats) - half
        rows = np.flatnonzero(half)
        whole = self
        if self.survey is not None:
            spec = replace(self.spec, survey=Survey(subset=self.spec.survey.subset))
            whole = replace(self, spec=spec, clusters=self.engine.clusters(), survey=None)
        return whole.take(rows, half[rows] if self.frequency else None)

    def take(self, rows: Codes, weights: Floats | None = None) -> ModelFrame:
        """These rows, with other weights if given. The columns stay, even if a level empties."""
        drawn = self.roles_at(rows)
        drawn = drawn if weights is None else replace(drawn, weights=weights)
        values = {name: column[rows] for name, column in self.values.items()}
        repeats, tables = row_repeats(drawn.weights, self.frequency), self.spec.imputations
        variables = dict(self.spec.variables)
        for factor in self.spec.factors.values():
            recounted = factor.recounted(factor.joined(values), repeats)
            variables |= _with_companion(recounted.per_table(tables))
        nobs = round((len(rows) if repeats is None else repeats.sum()) / tables)
        tally = drawn.tally(tables, self.frequency)
        return ModelFrame(
            replace(self.spec, variables=variables, nobs=nobs, tally=tally),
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
        converted = {name: as_pandas(column) for name, column in columns.items()}
        return pd.DataFrame(converted, index=self.index, copy=True)

    def _with_sizes(self, formula: Formula) -> ModelFrame:
        offset = read_offset(self.spec.offsets, self.spec.exposure, self.sources)
        if self.spec.outcome != "trials":
            return self if offset is None else replace(self, offset=offset)
        trials = read_trials(formula, self.spec.trials, self.sources, self.response)
        return replace(self, response=self.response / trials, offset=offset, trials=trials)

    def _coded(self) -> ModelFrame:
        """With codes that the engine need not copy."""
        frame = self._without_uncoded_rows()
        for name in (*self.spec.factors, *self.spec.off_scale_terms):
            frame.values[name] = _shared(frame.values[name])
        return frame

    def _without_uncoded_rows(self) -> ModelFrame:
        """Rows of weight 0 stay, as in R, unless no other row has their level."""
        if not self.spec.weightless_rows:
            return self
        coded = np.ones(self.rows, dtype=np.bool_)
        for name in self.spec.factors:
            coded &= self.values[name] >= 0
        tables = self.spec.imputations
        coded = np.tile(coded.reshape(tables, -1).all(axis=0), tables)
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


def _shared(codes: Codes) -> Codes:
    return _core.shared_copy(for_engine(codes))


def _with_companion(variable: Variable) -> dict[str, Variable]:
    aside = [variable.companion] if isinstance(variable, Factor) and variable.off_scale else []
    return {each.name: each for each in (variable, *aside)}


def _with_found(
    scales: Orders,
    formula: Formula,
    columns: Mapping[str, Column],
    ranked: Collection[str],
    settled: Collection[str],
) -> Orders:
    """With what "auto" finds. C(x) asks for no order, and nor do the options of those `settled`."""
    if not (scales.auto or scales.given):
        return scales
    plain = [x for x in formula.predictors if x.expression.is_column and x.name not in settled]
    own = [x.name for x in plain if x.name in scales.given or not (x.as_factor or x.basis)]
    response = [formula.response.text] * formula.response.is_column
    # Value labels stand for their codes in a response.
    response = [x for x in response if not getattr(columns[x], "numbers", None)]
    wanted = {name: columns[name] for name in (*response, *own, *ranked) if name in columns}
    shared = [name for name in own if scales.auto and _other_uses(name, formula)]
    return scales.found(wanted, shared, own)


def _other_uses(name: str, formula: Formula) -> list[str]:
    own = [each for each in formula.predictors if each.name == name]
    others = [":".join(term) for term in formula.terms if len(term) > 1 and name in term]
    others += [x.name for x in formula.predictors if x not in own and name in x.expression.sources]
    others += [x.name for x in formula.predictors if x.name == f"{name} (off scale)"]
    return others


def _check_alone(name: str, formula: Formula) -> None:
    """Any other term would take an off-scale value for one on the scale."""
    own = [each for each in formula.predictors if each.name == name]
    others = _other_uses(name, formula)
    if own and (others or not own[0].expression.is_column):
        raise OrdfuseError(
            Mention("off_scale"),
            f" needs a plain column that is in no interaction or other term, and {name!r} is ",
            f"in {listing(others)}." if others else "a calculation.",
        )


def _by_predictor(
    option: str, given: Any, formula: Formula, table: Table, compared: Collection[str] = ()
) -> Mapping[str, Any]:
    """An option's entries. One for a column outside the formula is harmless; a slip is not."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise OrdfuseError(Mention(option), " must be a dict from column names to their rules.")
    entries = {str(name): rule for name, rule in given.items()}
    predictors = {predictor.name for predictor in formula.predictors}
    table.require(*(name for name in entries if name not in predictors))
    for name in entries.keys() - predictors - set(compared):
        inside: Iterable[str] = (x.name for x in formula.predictors if name in x.expression.columns)
        if calls := list(inside):
            raise OrdfuseError(
                Mention(option),
                f" names {name!r}, but the formula uses it only inside {listing(calls)}. "
                "Use the plain column in the formula.",
            )
    return entries


def _at_risk(
    columns: dict[str, Column], complete: Flags, idle: Flags | None
) -> tuple[dict[str, Column], int]:
    """Without the `idle` rows, which are also struck from `complete`; and how many those are."""
    if idle is None:
        return columns, 0
    complete[complete] = ~idle
    return {name: column[~idle] for name, column in columns.items()}, int(idle.sum())


def _check_size(spec: ModelSpec) -> None:
    if spec.columns == 0:
        raise OrdfuseError("The model has neither an intercept nor a predictor that varies.")
    if spec.columns > _core.MAX_COLUMNS:
        widest = max(spec.terms, key=lambda term: term.unmerged_width)
        raise OrdfuseError(
            f"The model has {spec.columns:,} coefficients, and the limit is {_core.MAX_COLUMNS:,}. "
            f"Its largest term is {widest.name}, with {widest.unmerged_width:,}."
        )

"""From a formula and a table to a model's spec and its rows."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from ordfuse import _core
from ordfuse.errors import Causes, Mention, OrdfuseError, listing, raise_together
from ordfuse.losses import Outcome
from ordfuse.model import outcome as outcomes
from ordfuse.model.applying import encoded
from ordfuse.model.data.columns import Column, Floats, Values, missing_rows
from ordfuse.model.data.imputations import refuse_side_by_side, table_of
from ordfuse.model.data.provenance import Reading, Remark
from ordfuse.model.data.table import Table
from ordfuse.model.design.drawing import Drawn
from ordfuse.model.design.roles import Roles, describing_rows
from ordfuse.model.design.subset import subset_condition
from ordfuse.model.formula.expression import Expression
from ordfuse.model.formula.parser import Formula, Predictor, parse_formula
from ordfuse.model.frame import ModelFrame, shared_codes
from ordfuse.model.levels.bins import NEEDS_MERGING
from ordfuse.model.levels.off_scale import off_scale_by_column
from ordfuse.model.levels.orders import Orders, as_response, by_column, orders_of, says, with_orders
from ordfuse.model.levels.predictors import Rules, learn_basis, learn_predictor
from ordfuse.model.levels.tidying import compared_labels, learn_columns, reread_columns
from ordfuse.model.levels.variables import Factor, Variable
from ordfuse.model.planning import Merging, Plan
from ordfuse.model.spec import ModelSpec
from ordfuse.model.survival import Survival, read_events
from ordfuse.model.terms import crossed, is_always_merged, plan_codings
from ordfuse.options import AUTO, Columns, Survey


def learn(
    text: str,
    data: object,
    options: Columns = Columns(),  # noqa: B008 (frozen)
    merging: Merging | None = None,
    outcome: Outcome | None = "number",
    survey: Survey = Survey(),  # noqa: B008 (frozen)
) -> ModelFrame:
    """The spec that a formula and a table give, with the rows that it is fitted to.

    `merging` is None for a plain regression. Without an `outcome`, the response decides.
    """
    if is_raw := says(options.bins, AUTO):
        if merging is None:
            raise OrdfuseError(Mention("bins", AUTO), NEEDS_MERGING)
        options = replace(options, bins=None)
    table, formula = _table_and_formula(text, data, options, survey)
    outcome = outcomes.outcome_of(outcome, formula, options)
    orders = Orders.of_options(options, table, formula.mentioned)
    _check_named_columns(formula, table, orders, options, survey)
    roles = Roles(table, options, survey, orders)
    whole, reading, orders = _read_columns(formula, roles, orders, merging or Merging())
    plan = Plan(formula, by_column("bins", options.bins), orders)
    if merging is not None:
        plan = plan.for_merging(text, whole, merging, is_raw)
    formula, reading = plan.formula, reading.adding(plan.left_out)
    for predictor in (each for each in formula.predictors if each.name in plan.orders.off_scale):
        _check_alone(predictor, formula)
    whole = {name: whole[name] for name in _needed(formula, options)}
    rows = _Rows(formula, roles, whole, plan.kept_gaps - {options.weights}, outcome)
    if plan.added_gaps and merging is not None and not merging.shrinks:
        response, _, kind = rows.response(outcome)
        plan = plan.without_infinite_gaps(rows.columns, response, kind)
        rows = _Rows(formula, roles, whole, plan.kept_gaps - {options.weights}, outcome)

    causes = Causes()  # so that one error names every column at fault
    with causes:
        response, event, outcome = rows.response(outcome)
    drawn = roles.drawn(rows.columns, rows.used, as_survey=outcome != "number")
    mean = 0.0 if causes or not plan.searched else np.average(response, weights=drawn.repeats)
    rules = plan.rules(merging, drawn.observations(), float(mean), outcome)
    variables, values = _learn_predictors(rows, drawn, rules, merging or Merging(), reading, causes)
    raise_together(causes)
    assert outcome is not None

    if event is None:
        labelled = (x for x in formula.response.columns if getattr(whole[x], "numbers", None))
        reading = reading.adding(Remark("codes", name) for name in labelled)
    reading = reading.adding(orders.remarks)
    ordered, off_scale = orders_of(whole), orders.off_scale
    if (subset := roles.subset) is not None:  # its condition may compare other columns by order
        reading = reading.adding(subset.found.remarks)
        off_scale = subset.found.off_scale | off_scale
        ordered = {x: y for x, y in subset.orders.items() if x != formula.response.text} | ordered
    codings = plan_codings(formula, variables, merging.nominal if merging else ())
    spec = ModelSpec(
        text,
        formula.response.text,
        formula.has_intercept,
        crossed(variables, codings),
        tuple(codings),
        nobs=drawn.observations(),
        dropped={name: drawn.per_table(count) for name, count in rows.gaps.items()},
        dropped_rows=drawn.per_table(rows.incomplete),
        weightless_rows=0 if drawn.weights is None else drawn.count(drawn.weights == 0),
        weights=options.weights,
        weight_kind="frequency" if drawn.frequency else "sampling",
        cluster=options.cluster,
        time=options.time,
        event=event,
        non_event=event and outcomes.non_event(formula.response, rows.columns, response),
        reading=reading,
        survey=roles.survey,
        tally=drawn.tally(),
        imputations=drawn.imputations,
        outcome=outcome,
        offsets=formula.offsets,
        exposure=options.exposure,
        trials=options.trials,
        rows_at_no_risk=drawn.per_table(rows.at_no_risk),
        orders=ordered,
        outside_orders={x: tuple(off_scale[x]) for x in ordered if x in off_scale},
        gaps_in_no_list={
            name: drawn.count(missing)
            for name in (name for each in formula.expressions for name in each.looked_up)
            if (missing := missing_rows(rows.columns[name])) is not None
        },
        sizes=drawn.sizes(),
        is_raw=is_raw,
        pairs=plan.pairs,
        averages_unseen=merging is not None and merging.shrinks,
        survival=Survival.of(formula.times, formula.strata, rows.columns)
        if formula.times
        else None,
    )
    require_size(spec, spec.averages_unseen)
    return rows.frame(spec, response, values, drawn).with_cells()


def fitted_rows(spec: ModelSpec, data: object) -> ModelFrame:
    """The rows of the table that `spec` was learnt from, coded by it. Nothing is learnt again."""
    table = table_of(data, spec.survey.imputation)
    formula = replace(parse_formula(spec.formula, tuple(table.names)), offsets=spec.offsets)
    formula = formula.without({x.name for x in formula.predictors} - spec.variables.keys())
    named = {x: getattr(spec, x) for x in ("weights", "cluster", "time", "exposure", "trials")}
    options = Columns(**named, weight_kind=spec.weight_kind if spec.weights else "sampling")
    roles = Roles(table, options, spec.survey, Orders())
    whole = reread_columns(table, _needed(formula, options), spec.spellings(), spec.reading)[0]
    whole = with_orders(whole, spec.orders)
    if formula.response.is_column:
        order = spec.orders.get(spec.response) or Orders().of(spec.response, whole[spec.response])
        whole[spec.response] = as_response(whole[spec.response], order)
    rows = _Rows(formula, roles, whole, spec.kept_gaps(), spec.outcome)
    response = rows.response(spec.outcome)[0]
    drawn = roles.drawn(rows.columns, rows.used, as_survey=spec.outcome != "number")
    return rows.frame(spec, response, encoded(spec, rows.columns, drawn.rows, "nan")[0], drawn)


class _Rows:
    """The rows of the `whole` columns that are complete, inside the subset, and at risk."""

    def __init__(
        self,
        formula: Formula,
        roles: Roles,
        whole: dict[str, Column],
        kept: Collection[str],
        outcome: Outcome | None,
    ) -> None:
        self.formula, self.roles, self.whole = formula, roles, whole
        subset, reading = roles.subset, _expressions(formula, roles.options)
        whole = whole if subset is None else subset.with_stand_ins(whole)
        self.columns, self.used, self.gaps = roles.complete_rows(whole, reading, kept)
        refuse_side_by_side(roles.table, self.gaps)
        candidates = len(self.used) if subset is None else subset.possible.sum()
        self.incomplete = int(candidates - self.used.sum())
        idle = outcomes.rows_at_no_risk(formula, roles.options, self.columns, outcome)
        self.at_no_risk = 0 if idle is None else int(idle.sum())
        if idle is not None and self.at_no_risk:
            self.used[self.used] = ~idle
            self.columns = {name: column[~idle] for name, column in self.columns.items()}
        if self.gaps and not self.used.any():
            where = ", ".join(f"{name!r} in {count:,}" for name, count in self.gaps.items())
            raise OrdfuseError(f"There are no complete rows. Values are missing for {where}.")
        if not self.used.any():
            which = " with any time at risk or trials" if self.at_no_risk else ""
            raise OrdfuseError(f"The table has no rows{which}.")

    def response(self, outcome: Outcome | None) -> tuple[Floats, str | None, Outcome]:
        """Its numbers, the label that counts as 1, and its outcome."""
        if outcome == "survival":
            return *read_events(self.formula.response, self.columns, self.whole), outcome
        return outcomes.read_response(self.formula.response, self.columns, outcome)

    def frame(
        self, spec: ModelSpec, response: Floats, values: dict[str, Values], drawn: Drawn
    ) -> ModelFrame:
        index = self.roles.table.index
        index = index.copy() if self.used.all() else index[self.used]
        names = _needed(self.formula, replace(self.roles.options, weights=None))
        sources, trials = {name: self.columns[name] for name in names}, None
        offset = outcomes.read_offset(spec.offsets, spec.exposure, sources)
        if spec.outcome == "trials":
            trials = outcomes.read_trials(self.formula, spec.trials, sources, response)
            response = response / trials
        frame = ModelFrame(spec, index, response, values, sources, offset, trials, **vars(drawn))
        if spec.weightless_rows:  # they stay, as in R, unless no other row has their level
            coded = np.ones(frame.rows, dtype=np.bool_)
            for name in spec.factors:
                coded &= values[name] >= 0
            places = frame.rows_by_table()
            if not coded.all():
                frame = frame.take(places[:, coded[places].all(axis=0)].ravel())
        for name in (*spec.factors, *spec.off_scale_terms):
            frame.values[name] = shared_codes(frame.values[name])
        return frame


def _learn_predictors(
    rows: _Rows,
    drawn: Drawn,
    rules_of: Mapping[str, Rules],
    merging: Merging,
    reading: Reading,
    causes: Causes,
) -> tuple[dict[str, Variable], dict[str, Values]]:
    """Each predictor's description, and its numbers or codes. Faults are added to `causes`."""
    options, weights = rows.roles.options, (drawn.weights, drawn.frequency)
    variables: dict[str, Variable] = {}
    values: dict[str, Values] = {}
    for predictor in rows.formula.predictors:
        name, rules = predictor.name, rules_of[predictor.name]
        if name in merging.nominal:
            predictor, rules = replace(predictor, as_factor=True), replace(rules, order=None)
        if predictor.as_factor:
            reading.refuse_merged_codes(predictor.expression.text)
        with causes, reading.naming_encoding():
            column = predictor.expression.evaluate(rows.columns)
            variable, coded = learn_predictor(predictor, column, rules, *weights)
        if causes:
            continue
        if predictor.basis is not None:
            repeats = options.weights if drawn.frequency else None
            variable = learn_basis(predictor, variable, rows.whole, repeats)
        if isinstance(variable, Factor):
            variables |= variable.with_counts(drawn.level_counts(variable.all_counts)).variables
            values |= variable.split(coded)
        else:
            variables[name], values[name] = variable, coded
    return variables, values


def _table_and_formula(
    text: str, data: object, columns: Columns, survey: Survey
) -> tuple[Table, Formula]:
    """A dot in the formula stands for the columns that do not describe the rows."""
    options = vars(columns) | vars(survey)

    def used(names: list[str]) -> list[str]:
        return [*parse_formula(text, tuple(names)).mentioned, *describing_rows(options, names)]

    table = table_of(data, survey.imputation, used)
    no_terms = describing_rows(options | {"subset": None}, table.names)
    formula = parse_formula(text, tuple(name for name in table.names if name not in no_terms))
    return table, formula.with_sources(data)


def _expressions(formula: Formula, options: Columns) -> list[Expression]:
    sizes = filter(None, [options.exposure, options.trials, options.weights])
    return [*formula.expressions, *map(Expression, sizes)]


def _needed(formula: Formula, options: Columns) -> list[str]:
    return list(dict.fromkeys(x for each in _expressions(formula, options) for x in each.columns))


def _read_columns(
    formula: Formula, roles: Roles, orders: Orders, merging: Merging
) -> tuple[dict[str, Column], Reading, Orders]:
    """The whole columns with their orders, how they were read, and what "auto" has found.

    It seeks no order for C(x), for a column with bins, or for one that is to merge in any way.
    """
    response, names = formula.response.text, [each.name for each in formula.predictors]
    known = compared_labels(formula.expressions) | orders.spellings(
        [*names, *formula.ranked, response]
    )
    columns, reading = learn_columns(
        roles.table, _needed(formula, roles.options), known, roles.names
    )
    if orders.auto or orders.given:
        settled = [*by_column("bins", roles.options.bins), *merging.nominal]
        plain = [x for x in formula.predictors if x.expression.is_column and x.name not in settled]
        alone = [x.name for x in plain if x.name in orders.given or not (x.as_factor or x.basis)]
        wanted = [*alone, *formula.ranked]
        # Value labels stand for their codes in a response.
        if formula.response.is_column and not getattr(columns[response], "numbers", None):
            wanted.insert(0, response)
        shared = [name for name in alone if orders.auto and formula.other_uses(name)]
        orders = orders.found({x: columns[x] for x in wanted if x in columns}, alone, shared)
    columns = orders.attached(columns, formula.ranked)
    if formula.response.is_column:
        columns[response] = orders.response(response, columns[response])
    return columns, reading, orders


def _check_named_columns(
    formula: Formula, table: Table, orders: Orders, options: Columns, survey: Survey
) -> None:
    """A rule for a column outside the formula is harmless; one that would be ignored is not."""
    table.require(*formula.mentioned, *describing_rows(vars(options) | vars(survey), table.names))
    in_subset = [] if survey.subset is None else subset_condition(survey.subset).ranked
    predictors = {predictor.name for predictor in formula.predictors}
    for option, names, compared in (
        ("ordinal", orders.given, [*compared_labels(formula.expressions), *in_subset]),
        ("bins", by_column("bins", options.bins), []),
        ("off_scale", off_scale_by_column(options.off_scale), [*formula.ranked, *in_subset]),
    ):
        table.require(*(name for name in names if name not in predictors))
        for name in names.keys() - predictors - set(compared):
            if calls := [x.name for x in formula.predictors if name in x.expression.columns]:
                raise OrdfuseError(
                    Mention(option),
                    f" names {name!r}, but the formula uses it only inside {listing(calls)}. "
                    "Use the plain column in the formula.",
                )


def _check_alone(predictor: Predictor, formula: Formula) -> None:
    """Another term would take an off-scale value for one on the scale."""
    name = predictor.name
    if (others := formula.other_uses(name)) or not predictor.expression.is_column:
        raise OrdfuseError(
            Mention("off_scale"),
            f" needs a plain column that is in no interaction or other term, and {name!r} is ",
            f"in {listing(others)}." if others else "a calculation.",
        )


def require_size(spec: ModelSpec, shrinks: bool = False) -> None:
    """Shrinking merges the ordinals and the largest factors before it needs a matrix."""
    if spec.columns == 0 and spec.survival is not None:
        raise OrdfuseError("Cox's model needs a predictor that varies.")
    if spec.columns == 0:
        raise OrdfuseError("The model has neither an intercept nor a predictor that varies.")
    merged = (x for x in spec.terms if x.kind == "ordinal" or is_always_merged(x))
    if spec.columns - shrinks * sum(term.width for term in merged) > _core.MAX_COLUMNS:
        widest = max(spec.terms, key=lambda term: term.unmerged_width)
        raise OrdfuseError(
            f"The model has {spec.columns:,} coefficients, and the limit is {_core.MAX_COLUMNS:,}. "
            f"Its largest term is {widest.name}, with {widest.unmerged_width:,}."
        )

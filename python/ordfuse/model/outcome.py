"""The response as its loss takes it, with each row's offset, exposure or trials."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from ordfuse.errors import Mention, OrdfuseError, listing
from ordfuse.losses import Outcome
from ordfuse.model.data.columns import (
    FOR_STRAYS,
    Coded,
    Column,
    Flags,
    Floats,
    as_coded,
    as_numbers,
    natural_order,
    numeric_value,
)
from ordfuse.model.formula.expression import Expression
from ordfuse.model.formula.parser import Formula
from ordfuse.model.levels.orders import or_auto
from ordfuse.options import Columns
from ordfuse.presentation.formats import counted


def outcome_of(wanted: Outcome | None, formula: Formula, options: Columns) -> Outcome | None:
    """What the loss wants, or the options imply. None leaves it to the response's values."""
    if formula.times is not None:
        _refuse_beside_times(wanted, options)
        return "survival"
    if wanted == "survival":
        raise OrdfuseError(
            f"Cox's model needs times, as in Surv(time, {formula.response.written}) ~ age + sex."
        )
    has_trials = options.trials is not None or formula.failures is not None
    trials = Mention("trials") if formula.failures is None else "cbind()"
    if options.trials is not None and formula.failures is not None:
        raise OrdfuseError("cbind() gives the trials, so leave ", Mention("trials"), " out.")
    if has_trials and wanted not in (None, "yes_no"):
        raise OrdfuseError(trials, " is for successes out of trials, in a logistic model.")
    if options.exposure is not None and (has_trials or wanted in ("number", "yes_no")):
        raise OrdfuseError(
            Mention("exposure"),
            " is for a model on the log scale: ",
            *(Mention("family", "poisson"), " in glm, or ", Mention("loss", "poisson"), "."),
        )
    return "trials" if has_trials else wanted or (None if options.exposure is None else "count")


def _refuse_beside_times(wanted: Outcome | None, options: Columns) -> None:
    if wanted not in (None, "survival"):
        raise OrdfuseError("Surv() is for Cox's model. Use cox, or fuse with no other loss.")
    for option in (x for x in ("exposure", "trials") if getattr(options, x) is not None):
        raise OrdfuseError("Surv() gives the time at risk, so leave ", Mention(option), " out.")


def read_response(
    expression: Expression, columns: Mapping[str, Column], outcome: Outcome | None
) -> tuple[Floats, str | None, Outcome]:
    """The response's numbers, the label that counts as 1 in a yes or no, and its outcome."""
    name, column = expression.text, expression.evaluate(columns)
    if not isinstance(column, Coded):
        expression.finite_range(column)
    if outcome == "yes_no" or (outcome is None and _has_two_values(column)):
        return *_two_outcomes(expression, column), "yes_no"
    if outcome == "count" and _has_two_values(column) and _is_no_count(column):
        return *_two_outcomes(expression, column), "count"
    if outcome in (None, "number") and isinstance(column, Coded) and column.order is not None:
        return column.ranks()[column.codes], None, "number"
    try:
        values = as_numbers(name, column)
    except OrdfuseError as error:
        if error.option is not None:
            raise
        cause, *remedy = error.args
        if outcome in (None, "number") and FOR_STRAYS not in remedy and _has_words(column):
            remedy += [" For its quantile, list its levels in ", Mention("ordinal")]
            remedy += [*or_auto([column]), "."]
        raise OrdfuseError(f"The response {cause}", *remedy) from None
    if outcome in ("count", "trials"):
        _refuse(values < 0, f"{name!r} is negative", "A count must be 0 or more.")
    return values, None, outcome or "number"


def _two_outcomes(response: Expression, column: Column) -> tuple[Floats, str]:
    """A yes/no response as 0 and 1, and the label of the outcome that counts as 1."""
    name, term, coded = response.text, response.written, as_coded(response.text, column)
    outcomes = coded.used_levels()
    if len(outcomes) != 2:
        fault = f"A logistic fit needs a response with two values, but {name!r} has "
        middle, advice = outcomes[len(outcomes) // 2], ""
        if len(outcomes) > 2 and isinstance(middle, str):
            sign = ">=" if coded.origin == "ordered" else "=="
            advice = f" Write a condition on the left, such as I({term} {sign} {middle!r})."
        elif len(outcomes) > 2:
            advice = (
                f" For a threshold, write I({term} >= {middle}) on the left; for successes out of "
                f"trials, cbind({term}, failures)."
            )
        raise OrdfuseError(f"{fault}{listing(outcomes, 3)}.{advice}")
    event = max(outcomes, key=natural_order) if coded.origin == "text" else outcomes[1]
    return (coded.codes == coded.levels.index(event)).astype(np.float64), str(event)


def non_event(response: Expression, columns: Mapping[str, Column], coded: Floats) -> str:
    """The label of the outcome that is `coded` as 0."""
    row = np.array([coded.argmin()])
    column = response.evaluate({name: columns[name][row] for name in response.columns})
    return str(as_coded(response.text, column).used_levels()[0])


def read_trials(
    formula: Formula, name: str | None, columns: Mapping[str, Column], successes: Floats
) -> Floats:
    expression = formula.failures or Expression(name or "")
    trials = numbers_of(expression, columns) + (0 if formula.failures is None else successes)
    hint = "Give counts, and not shares."
    _refuse(successes % 1 != 0, f"{formula.response.text!r} is no whole number", hint)
    _refuse(trials % 1 != 0, f"{expression.text!r} is no whole number", hint)
    fault = "is negative" if formula.failures else f"is below {formula.response.text!r}"
    _refuse(trials < successes, f"{expression.text!r} {fault}", "Successes cannot exceed trials.")
    return trials


def read_offset(
    offsets: Iterable[Expression], exposure: str | None, columns: Mapping[str, Column]
) -> Floats | None:
    """The sum of the offsets and the log exposure. It is minus infinity where the exposure is 0."""
    parts = [numbers_of(each, columns) for each in offsets]
    if exposure is not None:
        sizes = numbers_of(Expression(exposure), columns)
        _refuse(sizes < 0, f"The exposure {exposure!r} is negative", "It must be 0 or more.")
        with np.errstate(divide="ignore"):
            parts.append(np.log(sizes))
    return sum(parts[1:], parts[0]) if parts else None


def rows_at_no_risk(
    formula: Formula, options: Columns, columns: Mapping[str, Column], outcome: Outcome | None
) -> Flags | None:
    """The rows with no time at risk or no trials, which say nothing; None if there can be none."""
    if (times := formula.times) is not None:
        ends = [numbers_of(each, columns) for each in times.expressions]
        for each, values in zip(times.expressions, ends, strict=True):
            _refuse(values < 0, f"The time {each.text!r} is negative", "It must be 0 or more.")
        if times.entry is None:
            return None
        fault = f"The exit {times.exit.text!r} comes before the entry {times.entry.text!r}"
        _refuse(ends[1] < ends[0], fault, "The order is Surv(entry, exit, event), on one clock.")
        return np.asarray(ends[1] == ends[0])
    if options.exposure is not None:
        empty: Flags = numbers_of(Expression(options.exposure), columns) == 0
        if empty.any():
            fault = f"The exposure {options.exposure!r} is 0, and {formula.response.text!r} is not,"
            response = read_response(formula.response, columns, outcome)[0]
            advice = "That rate would be infinite: correct those rows, or leave them out."
            _refuse(empty & (response > 0), fault, advice)
        return empty
    if outcome != "trials":
        return None
    successes = read_response(formula.response, columns, outcome)[0]
    at_no_risk: Flags = read_trials(formula, options.trials, columns, successes) == 0
    return at_no_risk


def numbers_of(expression: Expression, columns: Mapping[str, Column]) -> Floats:
    values = as_numbers(expression.text, expression.evaluate(columns))
    expression.finite_range(values)
    return values


def _refuse(rows: Flags, fault: str, advice: str) -> None:
    if rows.any():
        raise OrdfuseError(f"{fault} in {counted(int(rows.sum()), 'row')}. {advice}")


def _has_words(column: Column) -> bool:
    return isinstance(column, Coded) and None in map(numeric_value, column.levels)


def _has_two_values(column: Column) -> bool:
    if isinstance(column, Coded):
        return bool(column.used().sum() == 2)
    return len(np.unique(column[:100])) <= 2 and len(np.unique(column)) == 2


def _is_no_count(column: Column) -> bool:
    """Whether a column's two values are labels, or 0 and 1."""
    if not isinstance(column, Coded):
        return bool(column.min() == 0 and column.max() == 1)
    used = column.used_levels()
    return any(isinstance(x, str | bool) for x in used) or sorted(used) == [0, 1]

"""Learning a predictor from its column: a number, a basis, or a factor with its levels."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.errors import FUSE_MODEL, Mention, OrdfuseError, listing
from ordfuse.model.data.columns import (
    FOR_STRAYS,
    Coded,
    Codes,
    Column,
    Floats,
    Level,
    Values,
    as_coded,
    as_numbers,
    count_rows,
    looked_up,
    missing_rows,
    natural_order,
    numeric_value,
    row_repeats,
)
from ordfuse.model.data.labels import is_padded, is_stray, meant_by
from ordfuse.model.formula.bases import Basis
from ordfuse.model.formula.expression import Expression
from ordfuse.model.formula.parser import Predictor
from ordfuse.model.levels.bins import BinRule, Candidates, bin_labels, candidate_cuts, make_bins
from ordfuse.model.levels.off_scale import learn_off_scale, off_scale_places, on_scale
from ordfuse.model.levels.orders import Order, in_order, listed_levels, says
from ordfuse.model.levels.tidying import complete_rows
from ordfuse.model.levels.variables import Factor, Numeric, Search, Variable
from ordfuse.model.limits import MAX_LEVELS, MAX_SHRUNKEN_LEVELS, MOST_NAMED
from ordfuse.model.syntax import written

# Text that is all numbers passes for codes up to this many levels, and for measurements beyond.
_MOST_TEXT_CODES = 60
_MOST_BANDS = 12


@dataclass(frozen=True)
class Rules:
    """What the options `ordinal`, `bins` and `off_scale` say of one column."""

    order: Order | None = None
    bins: BinRule | Candidates | None = None
    off_scale: Sequence[Level | None] = ()
    shrinks: bool = False  # its effects will be, so that an unordered factor may have many levels

    @property
    def are_empty(self) -> bool:
        return self.order is None and self.bins is None and not self.off_scale


def learn_predictor(
    predictor: Predictor, column: Column, rules: Rules, weights: Floats | None, frequency: bool
) -> tuple[Variable, Values]:
    """A complete column's description, and its numbers or codes. Off-scale codes come last.

    A row of weight 0 gets the code -1 if no other row has its level.
    """
    if not rules.off_scale:
        return _learn_on_scale(predictor, column, rules, weights, frequency)
    name, listed = predictor.name, listed_levels(rules.order)
    aside = learn_off_scale(name, column, rules.off_scale, may_be_absent=bool(listed))
    places = off_scale_places(column, aside)
    on_it, repeats = places < 0, row_repeats(weights, frequency)
    rows_on_it, *counts = count_rows(places.astype(np.intp) + 1, len(aside) + 1, repeats)
    if not rows_on_it:
        raise OrdfuseError(Mention("off_scale"), f" leaves no row of {name!r} on its scale.")
    if listed:
        taken = meant_by([each.level for each in aside if not each.is_missing], listed)
        rules = replace(rules, order=[level for level in listed if level not in taken])
    rest = on_scale(column, on_it, aside, binned=rules.bins is not None)
    weights = None if weights is None else weights[on_it]
    factor, codes = _learn_on_scale(predictor, rest, rules, weights, frequency)
    if not isinstance(factor, Factor):
        reason = f" names {name!r}, which is a number and has no levels. Cut it with "
        raise OrdfuseError(Mention("off_scale"), reason, Mention("bins"), ".")
    aside = [replace(each, count=count) for each, count in zip(aside, counts, strict=True)]
    following = np.where(counts, len(factor.observed) + np.cumsum(np.sign(counts)) - 1, -1)
    joined = following.astype(np.int16)[places]
    joined[on_it] = codes
    filled, empty = (tuple(x for x in aside if bool(x.count) is wanted) for wanted in (True, False))
    return replace(factor, off_scale=filled, off_scale_empty=empty), joined


def _learn_on_scale(
    predictor: Predictor, column: Column, rules: Rules, weights: Floats | None, frequency: bool
) -> tuple[Variable, Values]:
    name, expression, order = predictor.name, predictor.expression, rules.order
    repeats = row_repeats(weights, frequency)
    may_be_ordered = order is not None or not predictor.as_factor
    search: Search | None
    cuts, ends, search = None, (-math.inf, math.inf), None
    if not isinstance(column, Coded) or rules.bins is not None:
        column = as_numbers(name, column)
        everywhere = expression.finite_range(column)
        counting = column if repeats is None else column[repeats > 0]
        seen = everywhere if repeats is None else expression.finite_range(counting)
        if rules.bins is not None:
            if order is not None and not says(order, "sorted"):
                both = Mention("bins"), " and ", Mention("ordinal")
                raise OrdfuseError(f"{name!r} is in both ", *both, ". Bins are ordered already.")
            weights = None if weights is None else weights[weights > 0]
            if isinstance(rules.bins, Candidates):
                cuts, parts_all = candidate_cuts(
                    counting, weights if frequency else None, rules.bins
                )
                labels, search = bin_labels(cuts), "values" if parts_all else "grid"
            else:
                cuts, labels = make_bins(name, rules.bins, counting, weights)
            column = Coded(_core.bin_codes(column, cuts), list(labels), "ordered")
            order, ends = None, seen
        elif order is None and not predictor.as_factor:
            return Numeric(name, expression, *seen), column
    coded = _with_final_levels(predictor, as_coded(name, column), order, rules.shrinks)
    counts = count_rows(coded.codes, len(coded.levels), repeats)
    observed = tuple(place for place, count in enumerate(counts) if count)
    ordered = may_be_ordered and coded.origin == "ordered"
    levels = tuple(coded.levels), observed, tuple(filter(None, counts))
    factor = Factor(
        name, expression, ordered, *levels, cuts, *ends, names_ranges=True, search=search
    )
    return factor, looked_up(factor.code_table(), coded.codes)


def _with_final_levels(
    predictor: Predictor, coded: Coded, order: Order | None, shrinks: bool
) -> Coded:
    """The column with its levels in the given order. Text without one goes by the alphabet."""
    name = predictor.name
    if coded.origin == "dates" and order is None and not predictor.as_factor:
        raise OrdfuseError(
            f"{name!r} holds dates or times. Convert it to a number, write C({written(name)}) for "
            "a factor, or give ",
            Mention("ordinal", {name: "sorted"}),
            ".",
        )
    if len(coded.levels) > MAX_LEVELS:
        coded = _without_unused(name, coded, shrinks, order is None and coded.origin != "ordered")
    if order is not None:
        coded = in_order(name, coded, order)
    elif coded.origin in ("text", "dates"):
        if not (predictor.as_factor or (shrinks and _are_postcodes(coded))):
            _refuse_disguised_numbers(name, coded)
        coded = coded.arranged(sorted(coded.levels, key=natural_order), coded.origin)
    if len(set(map(str, coded.levels))) < len(coded.levels):
        raise OrdfuseError(f"{name!r} holds the same level as a number and as text. Use one type.")
    return coded


def learn_basis(
    predictor: Predictor, variable: Variable, columns: Mapping[str, Column], repeats: str | None
) -> Numeric:
    """`columns` are the whole table's, and `repeats` names the frequency weights among them."""
    if not isinstance(variable, Numeric) or predictor.basis is None:
        reason = f"{predictor.name} needs a number, and {predictor.expression.text!r} has levels."
        raise OrdfuseError(reason)
    reading = [predictor.expression, *([Expression(repeats)] if repeats else [])]
    columns = {name: columns[name] for each in reading for name in each.columns}
    columns = complete_rows(columns, len(next(iter(columns.values()))), reading)[0]
    values = as_numbers(predictor.name, predictor.expression.evaluate(columns))
    known, basis = np.isfinite(values), predictor.basis
    counts = None if repeats is None else as_numbers(repeats, columns[repeats])[known].clip(0)
    basis = basis if isinstance(basis, Basis) else basis.learn(values[known], counts)
    median = float(_core.quantiles(values[known], counts, [0.5])[0])
    return replace(variable, basis=basis, median=min(max(median, variable.low), variable.high))


def with_gaps(
    name: str, column: Column, rules: Rules, weights: Floats | None = None, frequency: bool = False
) -> tuple[Factor, Codes]:
    """As `learn_predictor`, for a factor that may have missing values. Their code is -1."""
    gaps = None if None in rules.off_scale else missing_rows(column)
    present = np.ones(len(column), dtype=np.bool_) if gaps is None else ~gaps
    predictor = Predictor(name, Expression(name), as_factor=rules.bins is None)
    # Only quantile bins need the weights. A level without any must keep its rows.
    weights = None if weights is None or rules.bins is None else weights[present]
    factor, known = learn_predictor(predictor, column[present], rules, weights, frequency)
    assert isinstance(factor, Factor)
    codes = np.full(len(column), -1)
    codes[present] = known
    return factor, codes


def as_factor(
    name: str, column: Column, rules: Rules, weights: Floats | None = None, frequency: bool = False
) -> pd.Categorical:
    """The values in their given order or their bins. Empty levels and missing values remain."""
    factor, codes = with_gaps(name, column, rules, weights, frequency)
    levels: pd.Index = pd.Index([*factor.declared, *(x.level for x in factor.off_scale)])
    places = np.array([*factor.observed, *range(len(factor.declared), len(levels)), -1])
    return pd.Categorical.from_codes(places[codes], levels, ordered=factor.ordered)


def _without_unused(name: str, coded: Coded, shrinks: bool, is_unordered: bool) -> Coded:
    used = coded.used()
    if used.sum() > (most := MAX_SHRUNKEN_LEVELS if shrinks and is_unordered else MAX_LEVELS):
        if coded.origin == "text":
            _refuse_stray_text(name, coded)
        advice = [
            "identifier; give a measurement as numbers, or cut it with ",
            Mention("bins"),
            ".",
        ]
        if is_unordered and used.sum() <= MAX_SHRUNKEN_LEVELS:
            taken = f" takes {MAX_SHRUNKEN_LEVELS:,} unordered levels."
            advice += [" In fuse, ", Mention("select", "predictive"), taken]
        if is_unordered:
            advice += [" For fixed or random effects from another package, use ", FUSE_MODEL, "."]
        fault = f"{name!r} has {used.sum():,} levels, and the limit is {most:,}. Leave out an "
        raise OrdfuseError(fault, *advice)
    return coded.with_only(used)


def _are_postcodes(coded: Coded) -> bool:
    """Whether the labels are all digits, and equally many, as no measurement's would be."""
    labels = list(map(str, coded.levels))
    return all(map(str.isdecimal, labels)) and len(set(map(len, labels))) == 1


def _refuse_stray_text(name: str, coded: Coded) -> None:
    counts = {str(level): rows for level, rows in coded.counts().items()}
    words = [text for text in counts if numeric_value(text) is None]
    # A table declares its column to be text, so a few bands such as "3+" may stand beside "2".
    bands = len(counts) <= _MOST_BANDS and all(any(map(str.isdigit, word)) for word in words)
    rare = sum(counts[word] for word in words) <= max(1, len(coded.codes) // 10)
    if len(counts) > len(words) + 1 and is_stray(words, counts) and (rare or not bands):
        hint = f" For a factor, write C({written(name)})."
        fault = f"{name!r} holds numbers and also the text {listing(words, MOST_NAMED)}. "
        raise OrdfuseError(fault, FOR_STRAYS, *([hint] if len(counts) <= MAX_LEVELS else []))


def _refuse_disguised_numbers(name: str, coded: Coded) -> None:
    term = written(name)
    _refuse_stray_text(name, coded)
    numbers = [numeric_value(level) for level in coded.levels]
    if None not in numbers and (
        len(numbers) > _MOST_TEXT_CODES or any(number and number % 1 for number in numbers)
    ):
        raise OrdfuseError(
            f"{name!r} holds numbers with leading zeros, which may be codes. Write C({term}) for "
            f"a factor, or I(1 * {term}) for a number."
            if any(map(is_padded, coded.levels))
            else f"{name!r} holds numbers stored as text. Convert the column, "
            f"or write C({term}) for a factor."
        )

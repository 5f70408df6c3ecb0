"""One column as a predictor with its off-scale levels or its basis, or as a factor alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.errors import Mention, OrdfuseError
from ordfuse.model.data.columns import (
    Codes,
    Column,
    Floats,
    Level,
    as_numbers,
    count_rows,
    missing_rows,
)
from ordfuse.model.data.labels import meant_by
from ordfuse.model.formula.bases import Basis
from ordfuse.model.formula.expression import Expression
from ordfuse.model.formula.parser import Predictor
from ordfuse.model.levels.bins import BinRule
from ordfuse.model.levels.kinds import Order, learn_variable, listed_levels
from ordfuse.model.levels.off_scale import learn_off_scale, off_scale_places, on_scale
from ordfuse.model.levels.variables import Factor, Numeric, Variable
from ordfuse.model.row_roles import row_repeats
from ordfuse.model.spec import complete_rows


def orders_by_column(ordinal: Any) -> Any:
    """Columns that are only named are ordered by value."""
    if isinstance(ordinal, str | list | tuple):
        return dict.fromkeys([ordinal] if isinstance(ordinal, str) else ordinal, "sorted")
    return {} if ordinal is None else ordinal


def learn_predictor(
    predictor: Predictor,
    column: Column,
    order: Order | None,
    bins: BinRule | None,
    off_scale: Sequence[Level | None] = (),
    weights: Floats | None = None,
    frequency: bool = False,
) -> tuple[Variable, Floats | Codes]:
    """As `learn_variable`, from the rows on the scale. The codes of the others follow on."""
    if not off_scale:
        return learn_variable(predictor, column, order, bins, weights, frequency)
    name, listed = predictor.name, listed_levels(order)
    aside = learn_off_scale(name, column, off_scale, may_be_absent=bool(listed))
    places = off_scale_places(column, aside)
    on_it, repeats = places < 0, row_repeats(weights, frequency)
    rows_on_it, *counts = count_rows(places.astype(np.intp) + 1, len(aside) + 1, repeats)
    if not rows_on_it:
        raise OrdfuseError(Mention("off_scale"), f" leaves no row of {name!r} on its scale.")
    if listed:
        taken = meant_by([each.level for each in aside if not each.is_missing], listed)
        order = [level for level in listed if level not in taken]
    rest = on_scale(column, on_it, aside, binned=bins is not None)
    factor, codes = learn_variable(
        predictor, rest, order, bins, None if weights is None else weights[on_it], frequency
    )
    if not isinstance(factor, Factor):
        reason = f" names {name!r}, which is a number and has no levels. Cut it with "
        raise OrdfuseError(Mention("off_scale"), reason, Mention("bins"), ".")
    aside = [replace(each, count=count) for each, count in zip(aside, counts, strict=True)]
    following = np.where(counts, len(factor.observed) + np.cumsum(np.sign(counts)) - 1, -1)
    joined = following.astype(np.int16)[places]
    joined[on_it] = codes
    filled, empty = (tuple(x for x in aside if bool(x.count) is wanted) for wanted in (True, False))
    return replace(factor, off_scale=filled, off_scale_empty=empty), joined


def learn_basis(
    predictor: Predictor, variable: Variable, columns: Mapping[str, Column], repeats: str | None
) -> Numeric:
    """`columns` are the whole table's, and `repeats` names the frequency weights among them."""
    if not isinstance(variable, Numeric) or predictor.basis is None:
        reason = f"{predictor.name} needs a number, and {predictor.expression.text!r} has levels."
        raise OrdfuseError(reason)
    own = {name: columns[name] for name in filter(None, [*predictor.expression.columns, repeats])}
    reading = [predictor.expression, *map(Expression, filter(None, [repeats]))]
    own = complete_rows(own, len(next(iter(own.values()))), reading=reading)[0]
    values = as_numbers(predictor.name, predictor.expression.evaluate(own))
    known, basis = np.isfinite(values), predictor.basis
    counts = None if repeats is None else as_numbers(repeats, own[repeats])[known].clip(0)
    basis = basis if isinstance(basis, Basis) else basis.learn(values[known], counts)
    median = float(_core.quantiles(values[known], counts, [0.5])[0])
    return replace(variable, basis=basis, median=min(max(median, variable.low), variable.high))


def as_factor(
    name: str,
    column: Column,
    order: Order | None = None,
    bins: BinRule | None = None,
    off_scale: Sequence[Level | None] = (),
    weights: Floats | None = None,
    frequency: bool = False,
) -> pd.Categorical:
    """The values in their given order or their bins. Empty levels and missing values remain."""
    gaps = None if None in off_scale else missing_rows(column)
    present = np.ones(len(column), dtype=np.bool_) if gaps is None else ~gaps
    predictor = Predictor(name, Expression(name), as_factor=bins is None)
    # Only quantile bins need the weights. A level without any must keep its rows.
    weights = None if weights is None or bins is None else weights[present]
    factor, codes = learn_predictor(
        predictor, column[present], order, bins, off_scale, weights, frequency
    )
    assert isinstance(factor, Factor)
    levels: pd.Index[Any] = pd.Index([*factor.declared, *(x.level for x in factor.off_scale)])
    of_code = np.array([*factor.observed, *range(len(factor.declared), len(levels))], dtype=np.intp)
    places = np.full(len(column), -1)
    places[present] = np.append(of_code, -1)[codes.astype(np.intp)]
    return pd.Categorical.from_codes(places, levels, ordered=factor.ordered)

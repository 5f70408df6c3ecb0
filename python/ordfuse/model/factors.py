"""One column as a factor, outside any model, by the rules that a model would apply."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ordfuse.model.bins import BinRule
from ordfuse.model.columns import Column, missing_rows
from ordfuse.model.expression import Expression
from ordfuse.model.formula import Predictor
from ordfuse.model.levels import Order, learn_variable
from ordfuse.model.variables import Factor


def orders_by_column(ordinal: Any) -> Any:
    """Columns that are only named are ordered by value."""
    if isinstance(ordinal, str | list | tuple):
        return dict.fromkeys([ordinal] if isinstance(ordinal, str) else ordinal, "sorted")
    return {} if ordinal is None else ordinal


def as_factor(
    name: str, column: Column, order: Order | None = None, bins: BinRule | None = None
) -> pd.Categorical:
    """The values in their given order or their bins. Empty levels and missing values remain."""
    gaps = missing_rows(column)
    present = np.ones(len(column), dtype=np.bool_) if gaps is None else ~gaps
    predictor = Predictor(name, Expression(name), as_factor=bins is None)
    factor, codes = learn_variable(predictor, column[present], order, bins)
    assert isinstance(factor, Factor)
    places = np.full(len(column), -1)
    places[present] = np.array(factor.observed, dtype=np.intp)[codes.astype(np.intp)]
    levels: pd.Index[Any] = pd.Index(factor.declared)
    return pd.Categorical.from_codes(places, levels, ordered=factor.ordered)

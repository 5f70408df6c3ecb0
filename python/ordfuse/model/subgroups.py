"""Each fitted row's subgroup, from a column of the formula or from values that come afterwards."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ordfuse.errors import OrdfuseError, suggestion
from ordfuse.model.data.columns import (
    Coded,
    Column,
    as_coded,
    count_rows,
    natural_order,
    read_column,
)
from ordfuse.model.data.table import Table
from ordfuse.model.formula.parser import parse_formula
from ordfuse.model.frame import ModelFrame
from ordfuse.presentation.formats import counted

_MOST_SUBGROUPS = 20


def subgroups_from(
    frame: ModelFrame, column: object, known: Coded | None = None
) -> tuple[str, Coded]:
    """The column's name, and its levels that have rows. `known` are a predictor's groups."""
    if isinstance(column, str):
        name, values = column, known or _of_formula(frame, column)
    else:
        name = str(getattr(column, "name", None) or "subgroup")
        values = _aligned(frame, name, column)
    by = as_coded(name, values)
    counts = count_rows(by.codes + 1, len(by.levels) + 1, frame.repeats)[1:]
    by = by.with_only(np.array(counts) > 0)
    if not 2 <= len(by.levels) <= _MOST_SUBGROUPS:
        advice = " Cut it into a few ranges first." if len(by.levels) > 2 else ""
        raise OrdfuseError(
            f"{name!r} has {counted(len(by.levels), 'value')} in the fitted rows, and subgroups "
            f"take from 2 to {_MOST_SUBGROUPS}.{advice}"
        )
    return name, by.arranged(
        sorted(by.levels, key=natural_order), "text"
    ) if by.origin == "text" else by


def _of_formula(frame: ModelFrame, name: str) -> Column:
    if name not in frame.sources:
        raise OrdfuseError(
            f"The fit keeps only its formula's columns, and {name!r} is not one."
            f"{suggestion(name, frame.sources)} Add it to the formula, or give its values, as in "
            f"subgroups(data[{name!r}])."
        )
    formula = parse_formula(frame.spec.formula, tuple(frame.sources))
    outcome = [
        formula.response,
        formula.failures,
        *(formula.times.expressions if formula.times else ()),
    ]
    if any(name in each.columns for each in outcome if each):
        raise OrdfuseError(f"{name!r} is in the response, so it cannot also define the subgroups.")
    return frame.sources[name]


def _aligned(frame: ModelFrame, name: str, values: object) -> Column:
    """A Series is matched by its index. One table's values serve for all the imputed ones."""
    if np.ndim(values) != 1:  # type: ignore[arg-type]
        raise OrdfuseError("Subgroups come from one column: give its name, or its values.")
    if not isinstance(values, pd.Series):
        series = Table({name: values}).series(name)
        if len(series) != frame.rows:
            raise OrdfuseError(
                f"There are {len(series):,} values for {counted(frame.rows, 'fitted row')}. Give a "
                "pandas Series with the index of the data, by which its rows can be matched."
            )
        return read_column(name, series)
    index = frame.index
    if isinstance(index, pd.MultiIndex) and index.nlevels > values.index.nlevels:
        index = index.droplevel(0)
    if values.index.equals(index):
        return read_column(name, values)
    if not values.index.is_unique or (places := values.index.get_indexer(index)).min() < 0:
        raise OrdfuseError(
            f"The values of {name!r} cannot be matched to the fitted rows. Each of those must be "
            "among them once, under the label that it had in the data."
        )
    return read_column(name, values)[places]

"""Reading just what a command needs of its file."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ordfuse.errors import OrdfuseError, suggestion
from ordfuse.files.reading import Order, Request, read_table
from ordfuse.model import ModelSpec
from ordfuse.model.formula import parse_formula
from ordfuse.model.variables import Factor
from ordfuse.options import ReadOptions, declared

Given = dict[str, Any]

_ANY_OTHER = "\0"  # no file has this column, so only a dot in the formula can bring it in


def table_for_formula(given: Given, *, keep_others: bool = False) -> pd.DataFrame:
    """Each function here takes the file and its options out of `given`."""
    mentioned = parse_formula(given["formula"], (_ANY_OTHER,)).mentioned
    names = [name for name in mentioned if name != _ANY_OTHER]
    names += [given[role] for role in ("weights", "cluster", "time") if role in given]
    everything = _ANY_OTHER in mentioned
    for option in ("ordinal", "bins"):
        for name in given.get(option, ()):
            if not (everything or name in names or _is_call(name)):
                raise OrdfuseError(
                    f"--{option} names {name!r}, which is not in the formula."
                    + suggestion(name, names)
                )
    orders = {
        name: order
        for name, order in given.get("ordinal", {}).items()
        if name in names or not _is_call(name)
    }
    return _read(given, Request(None if everything else names, orders, keep_others, hints=names))


def table_to_describe(given: Given) -> pd.DataFrame:
    names = [*given.get("columns", ()), *given.get("bins", ())]
    names += [given["by"]] if "by" in given else []
    columns = names if "columns" in given else None
    return _read(given, Request(columns, given.get("ordinal", {}), hints=names))


def table_to_predict(given: Given, spec: ModelSpec) -> pd.DataFrame:
    """Labels are spelled as the model knows them."""
    levels: dict[str, Order] = {
        variable.expression.text: variable.declared
        for variable in spec.variables.values()
        if isinstance(variable, Factor) and variable.cuts is None and variable.expression.is_column
    }
    return _read(given, Request(spec.source_columns, levels, keep_others=True))


def _read(given: Given, request: Request) -> pd.DataFrame:
    named = [name for name in declared(ReadOptions) if name in given]
    options = ReadOptions(**{name: given.pop(name) for name in named})
    table = read_table(given.pop("file"), options, request)
    for name, order in list(given.get("ordinal", {}).items()):
        # Value labels arrive in the order of their codes, which the labels alone do not tell.
        if order == "sorted" and name in table and is_ordered(table[name]):
            del given["ordinal"][name]
    return table


def is_ordered(column: pd.Series[Any]) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype) and bool(column.dtype.ordered)


def within_fit(table: pd.DataFrame, fit: Any) -> pd.DataFrame:
    """Blank the merged predictors' levels that only rows left out of the fit have."""
    table = table.copy()
    merged = next(iter(fit.groups.values())) if hasattr(fit, "taus") else fit.groups
    for name in merged:
        factor = fit.spec.variables[name]
        if factor.expression.is_column:
            values = table[name]
            known = (
                values.isin(factor.levels)
                if factor.cuts is None
                else np.isin(np.searchsorted(factor.cuts, values, "right"), factor.observed)
            )
            table[name] = values.where(known)
    return table


def _is_call(name: str) -> bool:
    """Such as log(x), which the file knows nothing of."""
    return "(" in name

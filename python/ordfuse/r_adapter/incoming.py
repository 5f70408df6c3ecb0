"""Tables and options from R."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ordfuse.declarations import Declaration
from ordfuse.errors import Mention, OrdfuseError, listing, suggestion
from ordfuse.model.data.labelled import as_measurement, with_labels
from ordfuse.model.formula.bases import Basis
from ordfuse.options import of_call

_NO_OPTIONS = ("formula", "data", "result", "path")


def read_table(
    table: Mapping[str, Any],
    as_levels: Collection[str] = (),
    as_numbers: Collection[str] = (),
    ordered: Collection[str] = (),
    off_scale: Mapping[str, Collection[Any]] | None = None,
) -> pd.DataFrame:
    """The last four say what to make of labelled columns; the rest go as in `ordfuse.read`."""
    columns = {}
    for name, column in zip(table["names"], table["columns"], strict=True):
        series = _read_column(column)
        series.name = name
        if column["kind"] == "labelled":
            labels = dict(zip(column["codes"], column["labels"], strict=True))
            aside = (off_scale or {}).get(name, ())
            if name in as_numbers:  # the codes stay; those on the scale must be answers
                as_measurement(series[~series.isin(aside)], labels)
            else:
                series = with_labels(
                    series,
                    labels,
                    ordered=name in ordered,
                    as_levels=name in as_levels,
                    off_scale=[str(level) for level in aside if level is not None],
                )
        columns[name] = series
    index = _read_rows(table["rows"])
    read = pd.DataFrame(columns, index=pd.RangeIndex(len(index)), copy=False)
    read.index = index
    return read


def _read_rows(rows: int | Mapping[str, Any]) -> pd.Index:
    if isinstance(rows, int):
        return pd.RangeIndex(1, rows + 1)
    names = _read_column(rows)
    return pd.Index(names.astype(np.int64) if names.dtype.kind == "f" else names)


def _read_column(column: Mapping[str, Any]) -> pd.Series:
    """Numbers stay in R's memory, of which a fit takes its own copy."""
    values = column["values"]
    if "levels" not in column:
        return pd.Series(np.asarray(values, dtype=np.float64), copy=False)
    if isinstance(values, bytearray):
        codes = np.frombuffer(values, np.int8) - 1
    else:
        codes = np.nan_to_num(values).astype(np.int64) - 1
    levels = pd.Index(column["levels"], dtype=object)
    ordered = column["kind"] == "ordered"
    coded = pd.Series(pd.Categorical.from_codes(codes, levels, ordered), copy=False)
    return coded if column["kind"] in ("factor", "ordered") else coded.astype(object)


def read_basis(given: Mapping[str, Any]) -> Basis:
    """From the attributes that R's ns, bs or poly gave its columns."""
    knots, centres, norms = (tuple(given[name]) for name in ("knots", "centres", "norms"))
    return Basis(given["name"], int(given["degree"]), knots, given["intercept"], centres, norms)


def read_options(given: Mapping[str, Any] | None, function: Callable[..., Any]) -> dict[str, Any]:
    """Keyword arguments for `function`."""
    return {
        name: _shaped(name, value, declaration_of(name, function))
        for name, value in (given or {}).items()
    }


def declaration_of(name: str, function: Callable[..., Any]) -> Declaration | None:
    """None for a plain parameter, and an error for an option that `function` does not take."""
    declarations = of_call(function.__name__)
    parameters = inspect.signature(function).parameters.values()
    plain = [each.name for each in parameters if each.kind != each.VAR_KEYWORD]
    known = [x for x in dict.fromkeys([*plain, *declarations]) if x not in _NO_OPTIONS]
    if name not in known:
        hint = suggestion(name, known) or f" The options are {listing(known, 30)}."
        raise OrdfuseError("There is no option ", Mention(name), f".{hint}")
    return declarations.get(name)


def _shaped(name: str, value: Any, declaration: Declaration | None) -> Any:
    """R has no scalars, so a vector of length one arrives as one, and one with names as a dict."""
    form = (declaration and declaration.form) or ""
    if name == "ordinal" and not isinstance(value, dict):
        return dict.fromkeys(_as_list(value), "sorted")
    if "=" in form:  # one rule per column
        return (
            {key: _rule(name, x) for key, x in value.items()} if isinstance(value, dict) else value
        )
    values = list(value.values()) if isinstance(value, dict) else _as_list(value)
    always_list = declaration and declaration.default is None and form.endswith(",...")
    return values if always_list or len(values) != 1 else _whole(values[0])


def _whole(value: Any) -> Any:
    """R users write 500 for a count, which is a double."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _label(value: Any) -> Any:
    return str(value).upper() if isinstance(value, bool) else _whole(value)


def _rule(option: str, rule: Any) -> Any:
    if option in ("reference", "off_scale", "keep"):
        given = rule.values() if isinstance(rule, dict) else _as_list(rule)
        # With names, R's NA arrives in a list of its own.
        labels = [_label(label) for each in given for label in _as_list(each)]
        return labels[0] if option == "reference" and len(labels) == 1 else labels
    if isinstance(rule, dict) and rule.keys() - {"width", "quantiles"}:
        return list(rule.values())  # cut points with names, as from quantile()
    return [rule] if option == "bins" and isinstance(rule, int | float) else rule

"""Tables and options from R."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeAlias, TypedDict

import numpy as np
import pandas as pd

from ordfuse.declarations import Declaration
from ordfuse.errors import Mention, OrdfuseError, listing, suggestion
from ordfuse.model.data.columns import Codes, Floats, Level
from ordfuse.model.data.labelled import as_measurement, with_labels
from ordfuse.model.data.provenance import Reading, Remark
from ordfuse.model.formula.bases import Basis
from ordfuse.model.formula.parser import BASES, SOURCES
from ordfuse.model.levels.off_scale import off_scale_by_column
from ordfuse.options import of_call

_NO_OPTIONS = ("formula", "fit_function", "data", "result", "path")


Options: TypeAlias = dict[str, Any]  # by name, and not yet checked


class RColumn(TypedDict, total=False):
    kind: str  # number, text, factor, ordered or labelled
    values: Floats | bytearray  # with `levels`, places among them from 1
    levels: list[str]
    codes: list[float | str]  # of a labelled column, one for each of its `labels`
    labels: list[str]


class RTable(TypedDict):
    names: list[str]
    columns: list[RColumn]
    rows: int | RColumn  # their number, or their names


def read_inputs(
    function: Callable[..., object], inputs: Mapping[str, Any]
) -> tuple[pd.DataFrame, Options]:
    """The table and the options of one call, from the `inputs` of R's build_model()."""
    table, options = inputs["table"], read_options(inputs["options"], function)
    orders = options.get("ordinal", {})
    # A labelled column is "sorted" by its codes, which are gone once it has its labels.
    by_code = [
        name
        for name, column in zip(table["names"], table["columns"], strict=True)
        if column["kind"] == "labelled" and orders.get(name) == "sorted"
    ]
    for name in by_code:
        del orders[name]
    as_levels = [*orders, *options.get("merge_nominal", ())]
    off_scale = off_scale_by_column(options.get("off_scale"))
    binned = bins if isinstance(bins := options.get("bins"), dict) else ()
    data = read_table(table, as_levels, binned, by_code, off_scale)
    Reading().adding(Remark(why, x) for x, why in inputs.get("left_out", {}).items()).attach(data)
    sources = inputs.get("sources", {}).items()
    data.attrs[SOURCES] = {key: tuple(names) for key, names in sources if set(names) - {key}}
    data.attrs[BASES] = {}
    for name, sent in (inputs.get("bases") or {}).items():  # the attributes of ns, bs or poly
        knots, centres, norms = (tuple(sent[key]) for key in ("knots", "centres", "norms"))
        degree, intercept = int(sent["degree"]), sent["intercept"]
        data.attrs[BASES][name] = Basis(sent["name"], degree, knots, intercept, centres, norms)
    return data, options


def read_table(
    table: RTable,
    as_levels: Collection[str] = (),
    as_numbers: Collection[str] = (),
    ordered: Collection[str] = (),
    off_scale: Mapping[str, Collection[Level | None]] | None = None,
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
    index = read_rows(table["rows"])
    read = pd.DataFrame(columns, index=pd.RangeIndex(len(index)), copy=False)
    read.index = index
    return read


def read_rows(rows: int | RColumn) -> pd.Index:
    if isinstance(rows, int):
        return pd.RangeIndex(1, rows + 1)
    names = _read_column(rows)
    return pd.Index(names.astype(np.int64) if names.dtype.kind == "f" else names)


def _read_column(column: RColumn) -> pd.Series:
    """Numbers stay in R's memory, of which a fit takes its own copy."""
    values = column["values"]
    if "levels" not in column:
        return pd.Series(np.asarray(values, dtype=np.float64), copy=False)
    if isinstance(values, bytearray):
        codes: Codes = np.frombuffer(values, np.int8) - 1
    else:
        codes = np.nan_to_num(values).astype(np.int64) - 1
    levels = pd.Index(column["levels"], dtype=object)
    ordered = column["kind"] == "ordered"
    coded = pd.Series(pd.Categorical.from_codes(codes, levels, ordered, validate=False), copy=False)
    return coded if column["kind"] in ("factor", "ordered") else coded.astype(object)


def read_options(given: Mapping[str, object] | None, function: Callable[..., object]) -> Options:
    """Keyword arguments for `function`."""
    return {
        name: _shaped(name, value, declaration_of(name, function))
        for name, value in (given or {}).items()
    }


def declaration_of(name: str, function: Callable[..., object]) -> Declaration | None:
    """None for a plain parameter, and an error for an option that `function` does not take."""
    declarations = of_call(function.__name__)
    parameters = inspect.signature(function).parameters.values()
    plain = [each.name for each in parameters if each.kind != each.VAR_KEYWORD]
    known = [x for x in dict.fromkeys([*plain, *declarations]) if x not in _NO_OPTIONS]
    if name not in known:
        hint = suggestion(name, known) or f" The options are {listing(known, 30)}."
        raise OrdfuseError("There is no option ", Mention(name), f".{hint}")
    return declarations.get(name)


def _shaped(name: str, value: object, declaration: Declaration | None) -> object:
    """R has no scalars, so a vector of length one arrives as one, and one with names as a dict."""
    form = (declaration and declaration.form) or ""
    if name == "ordinal" and not isinstance(value, dict):
        return dict.fromkeys(_as_list(value), "sorted")
    if "=" in form and isinstance(value, dict):  # one rule per column
        return {key: _rule(name, rule) for key, rule in value.items()}
    if "=" in form or name in ("labels", "adjust"):
        return value
    values = list(value.values()) if isinstance(value, dict) else _as_list(value)
    always_list = declaration and declaration.default is None and form.endswith(",...")
    return values if always_list or len(values) != 1 else _whole(values[0])


def _whole(value: object) -> object:
    """R users write 500 for a count, which is a double."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]  # a Python object stays whole


def _label(value: object) -> object:
    return str(value).upper() if isinstance(value, bool) else _whole(value)


def _rule(option: str, rule: object) -> object:
    if option in ("reference", "off_scale", "keep"):
        given = rule.values() if isinstance(rule, dict) else _as_list(rule)
        # With names, R's NA arrives in a list of its own.
        labels = [_label(label) for each in given for label in _as_list(each)]
        return labels[0] if option == "reference" and len(labels) == 1 else labels
    if isinstance(rule, dict) and rule.keys() - {"width", "quantiles"}:
        return list(rule.values())  # cut points with names, as from quantile()
    return [rule] if option == "bins" and isinstance(rule, int | float) else rule

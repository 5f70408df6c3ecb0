"""Reading just what a command needs of its file."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from ordfuse.cli.names import ANY_OTHER, with_full_names
from ordfuse.errors import Mention, OrdfuseError, suggestion
from ordfuse.files.layout.header import NoColumnError
from ordfuse.files.reading import FileTable, is_ordered, read_file
from ordfuse.files.request import Request
from ordfuse.model import ModelSpec
from ordfuse.model.design.drawing import describing_rows
from ordfuse.model.formula.parser import parse_formula
from ordfuse.model.levels.orders import without_auto
from ordfuse.model.syntax import numbers_as_names
from ordfuse.options import AUTO, ReadOptions, declared

Given = dict[str, Any]
Original = Literal["text", "typed"]


def passing_to(paths: Mapping[str, Path], *options: str) -> Original:
    """How columns pass into these outputs. Formats with types get numbers as numbers."""
    suffixes = {paths[option].suffix.lower() for option in options if option in paths}
    return "typed" if suffixes and suffixes <= {".xlsx", ".parquet"} else "text"


def file_for_formula(given: Given, original: Original | None = None) -> FileTable:
    """Each function here takes the file and its options out of `given`, and spells out the rest."""

    def needs() -> dict[str, Any]:
        names, everything = _in_formula(given)
        orders = {
            name: order
            for name, order in given.get("ordinal", {}).items()
            if name in names or not _is_call(name)
        }
        hints = [*names, *(name for name in given.get("bins", ()) if not _is_call(name))]
        columns = None if everything else names
        return {"columns": columns, "levels": orders, "hints": hints, "original": original}

    given["formula"] = numbers_as_names(given["formula"])
    file = _read(given, needs)
    names, everything = _in_formula(given)
    named = given | {"ordinal": without_auto(given.get("ordinal", {}))[0]}
    for option in ("ordinal", "bins", "off_scale"):
        for name in named.get(option, ()):
            if not (everything or name in names or (_is_call(name) and name not in file.names)):
                raise OrdfuseError(
                    Mention(option),
                    f" names {name!r}, which is not in the formula.{suggestion(name, names)}",
                )
    return file


def _in_formula(given: Given) -> tuple[list[str], bool]:
    """The columns that the model names, and whether a dot brings in all the others."""
    mentioned = parse_formula(given["formula"], (ANY_OTHER,)).mentioned
    names = [name for name in mentioned if name != ANY_OTHER]
    return [*names, *describing_rows(given)], ANY_OTHER in mentioned


def table_for_formula(given: Given) -> pd.DataFrame:
    return file_for_formula(given).table


def file_to_describe(given: Given) -> FileTable:
    def needs() -> dict[str, Any]:
        strict = [*given.get("bins", ()), *describing_rows(given)]
        names = [*given.get("columns", ()), *strict, *([given["by"]] if "by" in given else [])]
        columns, levels = names if "columns" in given else None, given.get("ordinal", {})
        return {"columns": columns, "levels": levels, "hints": names, "strict": strict}

    return _read(given, needs)


def file_to_predict(given: Given, spec: ModelSpec, original: Original) -> FileTable:
    """It is read as the model's own file was, with labels spelled as the model knows them."""
    levels = {
        factor.expression.text: factor.declared
        for factor in spec.factors.values()
        if factor.cuts is None
        and factor.expression.is_column
        and not spec.reading.column(factor.expression.text).text
    }
    columns = spec.source_columns
    aside = {
        factor.expression.text: [each.as_given for each in own]
        for factor in spec.factors.values()
        if (own := (*factor.off_scale, *factor.off_scale_empty))
    }
    needs = {"off_scale": aside, "columns": columns, "levels": levels, "fitted": spec.reading}
    try:
        return _read(given, lambda: needs | {"original": original})
    except NoColumnError as error:
        with spec.naming_rates(set(columns) - {error.name}):
            raise


def _read(given: Given, needs: Callable[[], dict[str, Any]]) -> FileTable:
    """Names are taken as they stand first, so that an exact one always wins."""
    try:
        file = read_file(given["file"], _request(given, needs()))
    except NoColumnError as error:
        if (full := with_full_names(given, error.found)) == given:
            raise
        given |= full
        file = read_file(given["file"], _request(given, needs()))
    given |= with_full_names(given, file.names)  # for the options that the reader does not see
    for name in ("file", *declared(ReadOptions)):
        given.pop(name, None)
    for name, order in list(given.get("ordinal", {}).items()):
        # Value labels arrive in the order of their codes, which the labels alone do not tell.
        if order == "sorted" and name in file.table and is_ordered(file.table[name]):
            del given["ordinal"][name]
    return file


def _request(given: Given, needs: dict[str, Any]) -> Request:
    options = ReadOptions(**{x: given[x] for x in declared(ReadOptions) if x in given})
    needs.setdefault("off_scale", given.get("off_scale", {}))
    if len(replicates := given.get("replicates", ())) == 1:
        needs["prefix"] = replicates[0]
    if AUTO not in needs.get("hints", ()):
        needs["levels"] = without_auto(needs["levels"])[0]
    orders = given.get("ordinal", {})
    return Request(options, auto=AUTO in orders or AUTO in orders.values(), **needs)


def with_groups(file: FileTable, transformed: pd.DataFrame) -> pd.DataFrame:
    """The file's columns as they came, but for those that `transform` replaced or added."""
    table = file.table
    new = [x for x in transformed if x not in table or not transformed[x].equals(table[x])]
    merged = file.original.copy()
    for name in new:
        merged[name] = transformed[name]
    return merged


def _is_call(name: str) -> bool:
    """Such as log(x), which the file knows nothing of."""
    return "(" in name

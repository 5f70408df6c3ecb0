"""Reading just what a command needs of its file.

Each reader here changes `given`: it takes out the file and the options for reading it, and gives
the columns in the other options their full names.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ordfuse.cli.names import ANY_OTHER, with_full_names
from ordfuse.cli.options import Given
from ordfuse.declarations import declared
from ordfuse.errors import Mention, OrdfuseError, suggestion
from ordfuse.files.layout.header import NoColumnError
from ordfuse.files.reading import FileTable, is_ordered, read_file
from ordfuse.files.request import Original, Request
from ordfuse.model import ModelSpec
from ordfuse.model.design.roles import describing_rows
from ordfuse.model.formula.parser import parse_formula
from ordfuse.model.levels.orders import Order, named_orders
from ordfuse.model.responses import sampling_columns, scored_columns
from ordfuse.model.syntax import numbers_as_names
from ordfuse.options import AUTO, ReadOptions


def file_for_formula(given: Given, original: Original | None = None) -> FileTable:
    def request() -> Request:
        names, everything = _in_formula(given)
        orders = {
            name: order
            for name, order in given.get("ordinal", {}).items()
            if name in names or not _is_call(name)
        }
        binned = [name for name in _binned(given) if not _is_call(name)]
        by = [name for name in [given.get("subgroups")] if name and not _is_call(name)]
        needs = _request(given, None if everything else names + by, [*names, *binned], orders)
        return replace(needs, original=original)

    given["formula"] = numbers_as_names(given["formula"])
    file = _read(given, request)
    names, everything = _in_formula(given)
    ordered = named_orders(given.get("ordinal", {}))[0]
    by_column = given | {"ordinal": ordered, "bins": _binned(given)}
    for option in ("ordinal", "bins", "off_scale"):
        for name in by_column.get(option, ()):
            if not (everything or name in names or (_is_call(name) and name not in file.names)):
                raise OrdfuseError(
                    Mention(option),
                    f" names {name!r}, which is not in the formula.{suggestion(name, names)}",
                )
    return file


def file_to_describe(given: Given) -> FileTable:
    def request() -> Request:
        strict = [*_binned(given), *describing_rows(given)]
        names = [*given.get("columns", ()), *strict, *([given["by"]] if "by" in given else [])]
        columns = names if "columns" in given else None
        return replace(_request(given, columns, names, given.get("ordinal", {})), strict=strict)

    return _read(given, request)


def file_to_validate(given: Given, spec: ModelSpec) -> FileTable:
    """With the response, and with the fit's weights and clusters if the file has them."""
    optional = sampling_columns(spec)
    while True:
        try:
            return file_to_predict(given, spec, None, [*scored_columns(spec), *optional])
        except NoColumnError as error:
            if error.name not in optional:
                raise
            optional.remove(error.name)


def file_to_predict(
    given: Given, spec: ModelSpec, original: Original | None, more: Sequence[str] = ()
) -> FileTable:
    """It is read as the model's own file was, with labels spelled as the model knows them."""
    columns = list(dict.fromkeys([*spec.source_columns, *more]))
    orders = {name: spec.orders[name] for name in more if name in spec.orders}
    off_scale = {x: list(spec.outside_orders[x]) for x in more if x in spec.outside_orders}
    for factor in spec.factors.values():
        name = factor.expression.text
        if (
            factor.cuts is None
            and factor.expression.is_column
            and not spec.reading.column(name).text
        ):
            orders[name] = factor.declared
        if levels := (*factor.off_scale, *factor.off_scale_empty):
            off_scale[name] = [level.as_given for level in levels]

    def request() -> Request:
        options = _read_options(given)
        return Request(options, columns, orders, off_scale, fitted=spec.reading, original=original)

    try:
        return _read(given, request)
    except NoColumnError as error:
        with spec.naming_rates(set(columns) - {error.name}):
            raise


def _read(given: Given, request: Callable[[], Request]) -> FileTable:
    """Names are first taken as they stand, so that an exact one always wins."""
    try:
        file = read_file(given["file"], request())
    except NoColumnError as error:
        if (full := with_full_names(given, error.in_file)) == given:
            raise
        given |= full
        file = read_file(given["file"], request())
    given |= with_full_names(given, file.names)  # for the options that the reader does not see
    for name in ("file", *declared(ReadOptions)):
        given.pop(name, None)
    for name, order in list(given.get("ordinal", {}).items()):
        # Value labels arrive in the order of their codes, which the labels alone do not tell.
        if order == "sorted" and name in file.table and is_ordered(file.table[name]):
            del given["ordinal"][name]
    return file


def _request(
    given: Given, columns: Sequence[str] | None, named: Sequence[str], orders: Mapping[str, Order]
) -> Request:
    ordinal, replicates = given.get("ordinal", {}), given.get("replicates", ())
    return Request(
        _read_options(given),
        columns,
        orders if AUTO in named else named_orders(orders)[0],  # a column may be called "auto"
        given.get("off_scale", {}),
        auto=AUTO in ordinal or AUTO in ordinal.values(),
        in_command=named,
        prefix=replicates[0] if len(replicates) == 1 else None,
    )


def _read_options(given: Given) -> ReadOptions:
    return ReadOptions(**{name: given[name] for name in declared(ReadOptions) if name in given})


def _in_formula(given: Given) -> tuple[list[str], bool]:
    """The columns that the model names, and whether a dot brings in all the others."""
    mentioned = parse_formula(given["formula"], (ANY_OTHER,)).mentioned
    names = [name for name in mentioned if name != ANY_OTHER]
    return [*names, *describing_rows(given)], ANY_OTHER in mentioned


def _binned(given: Given) -> list[str]:
    return [] if given.get("bins") == AUTO else list(given.get("bins", ()))


def _is_call(name: str) -> bool:
    """Whether it is a term such as log(x), which the file knows nothing of."""
    return "(" in name

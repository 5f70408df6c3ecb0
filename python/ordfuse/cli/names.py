"""A column may be named by its number or by a part of its name. The calls get its full name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ordfuse.cli.options import flag, of_command
from ordfuse.errors import Causes, OrdfuseError, raise_together
from ordfuse.files.layout.header import columns_meant
from ordfuse.model.design.subset import subset_condition
from ordfuse.model.formula.parser import parse_formula
from ordfuse.model.syntax import renamed
from ordfuse.options import AUTO

ANY_OTHER = "\0"  # no file has this column, so only a dot in the formula can bring it in
_MOST_MATCHES = 12
_NAMING = {
    name: each.form
    for command in ("crosscheck", "describe")
    for group in of_command(command).values()
    for name, each in group.items()
    if "COLUMN" in (each.form or "")
}


def with_full_names(given: dict[str, Any], found: Sequence[str]) -> dict[str, Any]:
    """`found` has the file's names. One that means none of them stays, for the reader to refuse."""
    full, causes = dict(given), Causes()

    def in_full(name: str) -> str:
        with causes:
            return _full_name(name, found)
        return name

    in_formula, calls = {}, []
    if "formula" in given:
        parsed = parse_formula(given["formula"], (ANY_OTHER,))
        in_formula = _changes(parsed.mentioned, in_full)
        calls = [each.name for each in parsed.predictors if not each.expression.is_column]
        full["formula"] = renamed(given["formula"], in_formula)
    if "subset" in given:
        columns = subset_condition(given["subset"]).columns
        full["subset"] = renamed(given["subset"], _changes(columns, in_full))

    for option in (option for option in given if option in _NAMING):
        value = given[option]
        if isinstance(value, str):
            full[option] = in_full(value) if _NAMING[option] == "COLUMN" else value
        elif isinstance(value, list):
            is_prefix = option == "replicates" and len(value) == 1
            full[option] = value if is_prefix else list(map(in_full, value))
        else:
            full[option] = {}
            for name, rule in value.items():
                if name in calls:
                    name = renamed(name, in_formula)
                elif (option, name) != ("ordinal", AUTO):
                    name = in_full(name)
                if name in full[option]:
                    causes.append(OrdfuseError(f"{flag(option)} names {name!r} twice."))
                full[option][name] = rule
    raise_together(causes)
    return full


def _changes(names: Sequence[str], in_full: Callable[[str], str]) -> dict[str, str]:
    return {name: new for name in names if (new := in_full(name)) != name}


def _full_name(name: str, found: Sequence[str]) -> str:
    places = columns_meant(name, found)
    if len(places) > 1:
        matches = [f"{at + 1} is {found[at]!r}" for at in places[:_MOST_MATCHES]]
        raise OrdfuseError(
            f"{name!r} fits {len(places):,} columns: {'; '.join(matches)}. ",
            "Give the column's number, or more of its name.",
        )
    if not places and name.isdecimal():
        raise OrdfuseError(
            f"The file has {len(found):,} columns, so none is number {name}. ",
            "`ordfuse describe` shows their numbers.",
        )
    return found[places[0]] if places else name

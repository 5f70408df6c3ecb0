"""A column may be named by its number or by a part of its name. The calls get its full name.

A name comes before a number, and that before a part. A part starts where a word does, so "age"
never means "wage". To the right of ~, 1 is the intercept, so that column's number needs
back-quotes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ordfuse.cli.options import Given, flag, of_command
from ordfuse.errors import Causes, OrdfuseError, raise_together
from ordfuse.files.layout.header import columns_meant
from ordfuse.model.design.subset import subset_condition
from ordfuse.model.formula.parser import parse_formula
from ordfuse.model.syntax import renamed
from ordfuse.options import AUTO
from ordfuse.views.table.style import HEADINGS

ANY_OTHER = "\0"  # no file has this column, so only a dot in the formula can bring it in
_MOST_MATCHES = 12
_WORDS = {("ordinal", AUTO), *(("labels", heading) for heading in HEADINGS)}  # that are no columns
# The options that name columns, with their forms. These commands have them all.
_NAMING = {
    name: declaration.form
    for command in ("crosscheck", "describe", "fuse")
    for group in of_command(command).values()
    for name, declaration in group.items()
    if "COLUMN" in (declaration.form or "")
}


def with_full_names(given: Given, in_file: Sequence[str]) -> Given:
    """The options, with the file's own names. The reader will refuse one that fits none."""
    full, causes = dict(given), Causes()

    def in_full(name: str) -> str:
        with causes:
            return _full_name(name, in_file)
        return name

    in_formula, calls = {}, []
    if "formula" in given:
        parsed = parse_formula(given["formula"], (ANY_OTHER,))
        in_formula = _changes(parsed.mentioned, in_full)
        calls = [term.name for term in parsed.predictors if not term.expression.is_column]
        full["formula"] = renamed(given["formula"], in_formula)
    if "subset" in given:
        columns = subset_condition(given["subset"]).columns
        full["subset"] = renamed(given["subset"], _changes(columns, in_full))

    for option in (option for option in given if option in _NAMING):
        value = given[option]
        if isinstance(value, str):
            full[option] = in_full(value) if _NAMING[option] == "COLUMN" else value
        elif option == "pairs":
            full[option] = [x if isinstance(x, str) else tuple(map(in_full, x)) for x in value]
        elif option == "adjust":
            full[option] = {heading: list(map(in_full, x)) for heading, x in value.items()}
        elif isinstance(value, list):
            is_prefix = option == "replicates" and len(value) == 1
            full[option] = value if is_prefix else list(map(in_full, value))
        else:
            full[option] = {}
            for name, rule in value.items():
                if name in calls:
                    name = renamed(name, in_formula)
                elif (option, name) not in _WORDS:
                    name = in_full(name)
                if name in full[option]:
                    causes.append(OrdfuseError(f"{flag(option)} names {name!r} twice."))
                full[option][name] = rule
    raise_together(causes)
    return full


def _changes(names: Sequence[str], in_full: Callable[[str], str]) -> dict[str, str]:
    return {name: new for name in names if (new := in_full(name)) != name}


def _full_name(name: str, in_file: Sequence[str]) -> str:
    positions = columns_meant(name, in_file)
    if len(positions) > 1:
        matches = [f"{x + 1} is {in_file[x]!r}" for x in positions[:_MOST_MATCHES]]
        raise OrdfuseError(
            f"{name!r} fits {len(positions):,} columns: {'; '.join(matches)}. ",
            "Give the column's number, or more of its name.",
        )
    if not positions and name.isdecimal():
        raise OrdfuseError(
            f"The file has {len(in_file):,} columns, so none is number {name}. ",
            "`ordfuse describe` shows their numbers.",
        )
    return in_file[positions[0]] if positions else name

"""The command line's own options, and its spelling of those that the Python calls declare."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from ordfuse.declarations import Declaration, declared, option
from ordfuse.errors import FUSE_MODEL, Mention
from ordfuse.options import AUTO, MISSING, ReadOptions, of_call

Given: TypeAlias = dict[str, Any]  # the arguments and options that were typed, by keyword

_TABLE = "as .csv, .tsv, .xlsx or .parquet"
_FUSING = "demo fuse"
_FITTING = f"{_FUSING} rq ols glm cox"
_TABLING = f"{_FITTING} table"
_LABELS = "The name to print for a column."


@dataclass
class Analysis:
    """Options of an analysis that `ordfuse.options` does not declare."""

    model: str | None = option(
        None,
        "The fit to check; by default fuse if there are ordinals, or else rq.",
        "crosscheck",
        choices="fuse rq ols glm",
    )
    by: str | None = option(None, "Describe each level of this column apart.", "describe", "COLUMN")
    columns: list[str] | None = option(None, "The columns to describe.", "describe", "COLUMN,...")
    averages: list[str] | None = option(
        None, "Add standardised risks, rates or means by these predictors.", _FITTING, "COLUMN,..."
    )
    subgroups: str | None = option(
        None,
        "Add the effects in each subgroup of this column, with tests of interaction. --plot is "
        "then their forest plot, and --output their table.",
        _FITTING,
        "COLUMN",
    )
    labels: dict[str, str] | None = option(None, _LABELS, "describe", "COLUMN=LABEL")
    title: str | None = option(None, 'In place of "Table one".', "describe", "TEXT")
    p_values: bool = option(False, "Add a test of each column against --by.", "describe")
    interval: str | None = option(
        None,
        "Add an interval for the fit or for a new observation.",
        "predict",
        choices="mean observation",
    )
    level: float = option(0.95, "Of the interval.", "predict", "NUMBER")
    unseen: str | None = option(
        None,
        "For a level that the fit had no rows of: leave the row empty, take an ordinal's nearest "
        'level, or stop. The default is "nan". But a predictive model or an estimator\'s takes the '
        "nearest, and otherwise the average effect.",
        "predict",
        choices="nan nearest error",
    )
    scale: str = option(
        "model",
        '"response" undoes a transformed response, such as log(price). "rate" is for one unit of '
        "exposure, which the file then need not have.",
        "predict",
        choices="model response rate",
    )
    time: float | None = option(
        None,
        "For Cox's model, predictions and averages are the risk of an event by this time.",
        "fuse cox predict",
        "NUMBER",
    )
    dialect: str = option(
        "standard", "The database, such as duckdb, sqlite, postgres or snowflake.", "sql", "NAME"
    )
    tau: float | None = option(None, "Picks one quantile of a model at several.", "sql", "NUMBER")


@dataclass
class Layout:
    """The options of `ordfuse.table`. With any, a fit prints its table below its summary."""

    headings: list[str] | None = option(None, "One for each model.", "table", "TEXT,...")
    title: str | None = option(None, "By default, what was fitted.", _TABLING, "TEXT")
    predictors: list[str] | None = option(
        None, "Those to show, in this order.", _TABLING, "COLUMN,..."
    )
    labels: dict[str, str] | None = option(
        None, f'{_LABELS} "Cases" and "Time at risk" take one too.', _TABLING, "COLUMN=LABEL"
    )
    adjust: dict[str, list[str]] | None = option(
        None,
        'Add a model on the same rows and groups that adjusts only for these. "Crude=" has none.',
        _FITTING,
        "HEADING=COLUMN,...",
    )
    layout: str = option(
        "medicine",
        '"economics" has coefficients with stars, and standard errors in brackets.',
        _TABLING,
        choices="medicine economics",
    )
    intercept: bool = option(False, "Add the row of the baseline.", _TABLING)
    p_values: str | None = option(
        None, "By default they are shown for up to three models.", _TABLING, choices="yes no"
    )
    level: float = option(0.95, "Of the table's intervals.", _TABLING, "NUMBER")
    digits: int | None = option(None, "Decimals of the effects.", _TABLING, "N")


@dataclass
class Output:
    """What to print and to write."""

    json: bool = option(
        False,
        "Print one JSON object in place of the summary.",
        f"{_FITTING} compare describe predict validate scorecard sql crosscheck",
    )
    effects: bool = option(
        False,
        "Add the tables by level, of shapes and cuts, and of trends and equal slopes.",
        _FITTING,
    )
    methods: bool = option(False, "Add a paragraph for a paper's methods section.", _FUSING)
    stability: int | None = option(
        None, "Add how often N bootstrap draws keep a boundary.", _FUSING, "N"
    )
    report: Path | None = option(
        None, "Write a self-contained HTML report.", f"{_FITTING} compare validate", "FILE"
    )
    save: Path | None = option(
        None, "Write the model as JSON, for `ordfuse predict`.", _FITTING, "FILE"
    )
    plot: Path | None = option(
        None, "Write the main plot as .png, .pdf or .svg.", f"{_FITTING} validate", "FILE"
    )
    output: Path | None = option(
        None,
        f"Write the main table {_TABLE}. That of a model or of describe may also be .docx, .tex or "
        ".html, for a paper. A model's .xlsx is its scorecard.",
        f"{_FITTING} compare describe predict validate scorecard table",
        "FILE",
    )
    merged: Path | None = option(
        None, f"Write the table with merged levels, {_TABLE}.", f"{_FUSING} predict", "FILE"
    )
    data: Path | None = option(None, f"Write the survey itself {_TABLE}.", "demo", "FILE")


# The Python calls whose options a command takes, where that is not just the call of its name.
_CALLS = {"describe": ["table_one"], "crosscheck": ["fuse", "rq", "ols", "glm"]}


def of_command(command: str) -> dict[str, dict[str, Declaration]]:
    """A command's options, by the heading under which its help lists them."""
    analysis = dict(declared(Analysis, command))
    for call in _CALLS.get(command, [command]):
        analysis |= of_call(call)
    reading = {} if command in ("demo", "scorecard", "sql", "table") else declared(ReadOptions)
    return {
        "analysis": analysis,
        "output": declared(Output, command),
        "the table for a paper": declared(Layout, command),
        "reading the file": reading,
    }


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def spell(mention: Mention) -> str:
    """An option, perhaps with its value, as it would be typed in a shell."""
    if mention == FUSE_MODEL:
        return "fuse_model in Python"
    name, value = flag(mention.option), mention.value
    if value is None or value is True:
        return name
    if name == "--ordinal" and isinstance(value, Mapping) and value == dict.fromkeys(value, AUTO):
        value = AUTO  # which on the command line goes beside any other order
    by_column = value if isinstance(value, Mapping) else {"": value}
    words = (f"{column}={_typed(x)}" if column else _typed(x) for column, x in by_column.items())
    return " ".join(f"{name} {shlex.quote(word)}" for word in words)


def _typed(value: object) -> str:
    """A list is typed as a line of CSV."""
    if not isinstance(value, list | tuple):
        return MISSING if value is None else str(value)
    items = (MISSING if item is None else str(item) for item in value)
    return ",".join('"' + x.replace('"', '""') + '"' if set(x) & set(',"\n') else x for x in items)

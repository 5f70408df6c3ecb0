"""Every option, once. Each is named as its Python keyword, and takes its default from there."""

import re
from pathlib import Path
from typing import Any

from ordfuse.cli import values

Option = dict[str, Any]


def _option(metavar: str, help: str, type: Any = str, action: Any = "store") -> Option:
    return {"metavar": metavar, "help": help, "type": type, "action": action}


def _choice(choices: str, help: str) -> Option:
    return {"choices": choices.split(), "help": help}


def _flag(help: str) -> Option:
    return {"action": "store_true", "help": help}


READING: dict[str, Option] = {
    "missing": _option(
        "[COLUMN=]CODE,...",
        "codes that mean a missing value, in one column or in all",
        values.missing_codes,
        values.Collect,
    ),
    "text": _option("COLUMN,...", "columns to keep as labels, as spelled", values.items, "extend"),
    "sheet": _option("SHEET", "a workbook's sheet, by name or by number from 1"),
    "encoding": _option("NAME", "unless UTF-8, UTF-16 or Windows-1252; for example gbk"),
    "separator": _option("CHARACTER", "between cells, if it is not found", values.separator),
    "decimal": _option("MARK", "the decimal mark, . or , where the numbers leave it open"),
}

LEVELS: dict[str, Option] = {
    "ordinal": _option(
        "COLUMN=LOW,...,HIGH",
        "a column's levels in order, or COLUMN=sorted for numbers and labelled codes; repeat it "
        "for each column",
        values.order,
        values.Collect,
    ),
    "bins": _option(
        "COLUMN=CUT,...",
        "cut a number into ordered bins: at cut points, or by width:10, quantiles:4 or who (BMI)",
        values.bins,
        values.Collect,
    ),
}

WEIGHTS: dict[str, Option] = {
    "weights": _option("COLUMN", "case weights"),
    "weight_kind": _choice("sampling frequency", "frequency if a weight counts equal rows"),
}

QUANTILE: dict[str, Option] = {
    "tau": _option("TAU,...", "one or more quantiles (default: 0.5)", values.quantiles),
}

SEED: dict[str, Option] = {"seed": _option("N", "fixes every random draw (default: 0)", int)}

MERGING: dict[str, Option] = {
    "penalty": _choice("adaptive lasso scad subset ridge", "on the steps (default: adaptive)"),
    "select": _choice("ebic bic aic sic cv", "how groups are chosen (default: ebic)"),
    "penalize": _choice("steps all", "all lets the other terms drop out too (default: steps)"),
    "ties": _choice("spread exact", "whether tied responses are spread out (default: spread)"),
    "monotone": _option(
        "COLUMN=DIRECTION",
        "hold an ordinal's effect increasing or decreasing",
        values.assignment,
        values.Collect,
    ),
    "merge_nominal": _option("COLUMN,...", "unordered factors to merge", values.items, "extend"),
}

FUSING: dict[str, Option] = {
    "loss": _choice("quantile squared logistic", "what is fitted (default: quantile)"),
    **MERGING,
    "lam": _option("LAMBDA", "the penalty's size, in place of a selection", float),
    "penalty_weights": _option("WEIGHT,...", "one per step, in formula order", values.numbers),
    "inference": _choice("unmerged split", "where intervals come from (default: unmerged)"),
    "share_groups": _flag("one set of groups for all quantiles"),
}

FUSED_ERRORS: dict[str, Option] = {
    "se": _option("KIND", "the standard errors behind the intervals, as for rq or ols"),
}

CLUSTER: dict[str, Option] = {"cluster": _option("COLUMN", "cluster the standard errors")}

SOLVER: dict[str, Option] = {
    "method": _choice("auto simplex interior", "the solver; all are exact (default: auto)"),
}

QUANTILE_ERRORS: dict[str, Option] = {
    "se": _choice("robust nid iid kernel bootstrap", "standard errors (default: robust)"),
    "draws": _option("N", "bootstrap draws", int),
}

LEAST_SQUARES_ERRORS: dict[str, Option] = {
    "se": _choice(
        "classical HC0 HC1 HC2 HC3 HAC",
        "standard errors (default: classical, or HC1 with sampling weights)",
    ),
    "time": _option("COLUMN", "the order in time, for HAC and the tests of serial dependence"),
    "lags": _option("N", "lags for HAC", int),
}

COMPARING: dict[str, Option] = {
    "folds": _option("N", "folds of the cross-validation (default: 5)", int),
    "repeats": _option("N", "times that it is repeated (default: 10)", int),
    "contaminate": _option("SHARE", "share of training rows to turn into outliers", float),
}

CHECKING: dict[str, Option] = {
    "model": _choice(
        "fuse rq ols", "the fit to check (default: fuse if there are ordinals, or rq)"
    ),
}

DESCRIBING: dict[str, Option] = {
    "by": _option("COLUMN", "describe each level of this column apart"),
    "columns": _option("COLUMN,...", "the columns to describe", values.items, "extend"),
}

PREDICTING: dict[str, Option] = {
    "interval": _choice("mean observation", "add an interval for the fit or for a new observation"),
    "level": _option("LEVEL", "of the interval (default: 0.95)", float),
}

_TABLE = "as .csv, .tsv, .xlsx or .parquet"
OUTPUTS: dict[str, Option] = {
    "json": _flag("print one JSON object in place of the summary"),
    "report": _option("FILE", "write a self-contained HTML report", Path),
    "save": _option("FILE", "write the model as JSON, for `ordfuse predict`", Path),
    "plot": _option("FILE", "write the plot of effects as .png, .pdf or .svg", Path),
    "merged": _option("FILE", f"write the table with merged levels, {_TABLE}", Path),
    "output": _option("FILE", f"write the main table {_TABLE}", Path),
    "data": _option("FILE", f"write the survey itself {_TABLE}", Path),
    "effects": _flag("add each level's effect and each boundary, with intervals"),
    "stability": _option("DRAWS", "add how often bootstrap draws keep each boundary", int),
}

_NAMED_IN_MESSAGES = READING | LEVELS | WEIGHTS | FUSING | CLUSTER | LEAST_SQUARES_ERRORS


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def in_command_line_terms(message: str) -> str:
    """An error message, with the Python keywords that it names also given as options."""
    names = "|".join(_NAMED_IN_MESSAGES)
    message = re.sub(f"`({names})`", lambda match: flag(match[1]), message)
    keywords = dict.fromkeys(re.findall(rf"(?<![\w'])({names})=", message))
    usages = [f"{flag(k)} {_NAMED_IN_MESSAGES[k].get('metavar', '')}".strip() for k in keywords]
    return f"{message} (On the command line: {'; '.join(usages)})" if usages else message

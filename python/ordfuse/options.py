"""Every option, once.

The calls' signatures and docstrings, the command line, the scikit-learn estimators, the report's
recipe and the engine's settings are all made from these declarations.
"""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields
from functools import cache, partial
from typing import Any, TypeVar

from ordfuse import checks
from ordfuse.errors import Mention, UnknownOptionError, suggestion

MISSING = "missing"  # the name of the level that missing values make
AUTO = "auto"  # as an order: the one that the labels show
LARGEST = "largest"  # as a reference

_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Declaration:
    """`form` is how the command line takes the value; a key of `cli.values.FORMS`."""

    default: Any
    help: str
    calls: Collection[str]
    form: str | None
    choices: Collection[str]
    check: Callable[[str, Any], Any] | None

    def checked(self, name: str, value: Any) -> Any:
        if value is None and self.default is None:
            return None
        if self.choices:
            return checks.choose(name, value, self.choices)
        return value if self.check is None else self.check(name, value)


def option(
    default: Any,
    help: str,
    calls: str,
    form: str | None = None,
    check: Callable[[str, Any], Any] | None = None,
    choices: str = "",
) -> Any:
    """A dataclass field that is an option of these calls."""
    declaration = Declaration(default, help, calls.split(), form, choices.split(), check)
    return field(default=default, metadata={"declaration": declaration})


@cache
def declared(options: type, call: str | None = None) -> dict[str, Declaration]:
    """A dataclass's options, or those of them that one call takes."""
    found = {each.name: each.metadata["declaration"] for each in fields(options)}
    return {name: each for name, each in found.items() if call is None or call in each.calls}


@dataclass(frozen=True)
class ReadOptions:
    """What the user says of a file."""

    missing: Any = option(
        (), "Codes that mean a missing value, in one column or in all.", "read", "[COLUMN=]CODE,..."
    )
    text: Any = option((), "Columns to keep as labels, as spelled.", "read", "COLUMN,...")
    sheet: Any = option(None, "A workbook's sheet, by name or by number from 1.", "read", "SHEET")
    encoding: str | None = option(
        None, "Of a text file, if it is not found; for example cp1251.", "read", "NAME"
    )
    separator: str | None = option(None, "Between cells, if it is not found.", "read", "CHARACTER")
    decimal: str | None = option(
        None, "The decimal mark, . or , where the numbers leave it open.", "read", "MARK"
    )
    skip: Any = option(
        (), "Lines, or a sheet's rows, to leave out, by number from 1.", "read", "LINE,FROM-TO,..."
    )


_MODELS = "fuse rq ols glm compare"
_SAMPLED = f"{_MODELS} table_one"
_MERGING = "fuse compare sklearn"
FAMILIES = {"binomial": "logistic", "poisson": "poisson", "gamma": "gamma"}  # glm's, with losses


@dataclass(frozen=True, kw_only=True)
class Columns:
    """How a table's columns enter a model. A fit keeps what they came to in its `ModelSpec`."""

    ordinal: Any = option(
        None,
        '"auto" orders the columns of bands, such as 18-24, and of common English answers, such '
        'as Never to Always. Or per column, its levels from lowest to highest, or "sorted" for '
        "numbers and labelled codes. Ordered categoricals are ordinal as they come.",
        f"{_MODELS} sklearn table_one",
        "COLUMN=LOW,...,HIGH",
    )
    bins: Any = option(
        None,
        'Per number to cut into ordered levels: cut points, "width:10", "quantiles:4" or "who" '
        "(BMI classes).",
        f"{_MODELS} sklearn table_one",
        "COLUMN=CUT,...",
    )
    reference: Any = option(
        None,
        'Per factor, the level to compare with, or "largest" for the fullest. Per curve, a value '
        "of its number.",
        "fuse rq ols glm sklearn",
        "COLUMN=LEVEL",
    )
    off_scale: Any = option(
        None,
        "Per ordinal, levels outside its order, each with its own coefficient and never merged. "
        "None stands for the missing values.",
        f"{_MODELS} sklearn table_one",
        "COLUMN=LEVEL,...",
    )
    weights: str | None = option(
        None, "The column of case weights.", _SAMPLED, "COLUMN", checks.column_name
    )
    weight_kind: str = option(
        "sampling",
        '"frequency" if a weight counts equal rows.',
        f"{_SAMPLED} sklearn",
        choices="sampling frequency",
    )
    cluster: str | None = option(
        None,
        "The column whose equal values mark rows with correlated errors, such as a survey's PSUs.",
        _SAMPLED,
        "COLUMN",
        checks.column_name,
    )
    exposure: str | None = option(
        None,
        "The column of time at risk, such as person-years, to which a count is proportional.",
        "fuse glm sklearn",
        "COLUMN",
        checks.column_name,
    )
    trials: str | None = option(
        None,
        "The column of trials, of which the response counts the successes.",
        "fuse glm",
        "COLUMN",
        checks.column_name,
    )
    time: str | None = option(
        None,
        'The column that orders the rows in time, for "HAC" and the serial checks.',
        "ols",
        "COLUMN",
        checks.column_name,
    )


@dataclass(frozen=True, kw_only=True)
class Survey:
    """How the rows were sampled, beyond weights and clusters. A `ModelSpec` keeps this."""

    strata: str | None = option(
        None,
        "The column of a survey's strata. A cluster's label then counts within its stratum.",
        _SAMPLED,
        "COLUMN",
        checks.column_name,
    )
    fpc: str | None = option(
        None,
        "The column with each stratum's number of clusters in the population, or the fraction "
        "of them that was sampled.",
        _SAMPLED,
        "COLUMN",
        checks.column_name,
    )
    lonely_psu: str = option(
        "error",
        'For a stratum with one cluster: "centre" compares it with the overall mean, and '
        '"certainty" gives it no variance.',
        _SAMPLED,
        choices="error centre certainty",
    )
    replicates: tuple[str, ...] | None = option(
        None,
        "The columns of replicate weights, or the prefix before their numbers.",
        _SAMPLED,
        "COLUMN,...",
        checks.column_names,
    )
    replicate_kind: str | None = option(
        None,
        'How the replicates were made. "jk2" has one for each zone, and "jk2_full" two.',
        _SAMPLED,
        choices="brr fay jk1 jk2 jk2_full jkn bootstrap sdr other",
    )
    fay: float = option(
        0.5, "Fay's coefficient.", _SAMPLED, "NUMBER", partial(checks.number_below, limit=1)
    )
    replicate_scales: tuple[float, ...] | None = option(
        None,
        'Per replicate, the factor on its squared deviation. "jkn" and "other" need it.',
        _SAMPLED,
        "NUMBER,...",
        checks.factors,
    )
    replicate_centre: str | None = option(
        None,
        'What the replicates deviate from; by default their mean, but the estimate for "sdr" '
        'and "jk2_full".',
        _SAMPLED,
        choices="mean estimate",
    )
    replicate_df: int | None = option(
        None,
        "The design's degrees of freedom; by default the replicates' rank less one.",
        _SAMPLED,
        "N",
        partial(checks.whole_number, least=1),
    )
    subset: str | None = option(
        None,
        'A subpopulation, such as "age >= 40". The other rows still count in the design.',
        _SAMPLED,
        "CONDITION",
        checks.condition,
    )
    imputation: str | None = option(
        None,
        "The column that numbers the imputed tables in a long one. Their fits are pooled.",
        "fuse rq ols glm table_one",
        "COLUMN",
        checks.column_name,
    )

    @property
    def has_design(self) -> bool:
        return (self.strata, self.fpc, self.replicates) != (None, None, None)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a model is fitted. The engine reads these by name."""

    tau: Any = option(
        0.5,
        "The quantile, or a list of them.",
        f"{_MERGING} rq",
        "TAU,...",
        checks.quantile_levels,
    )
    loss: str = option(
        "auto",
        'What is fitted. "auto" is Poisson with an exposure, logistic with trials or for a '
        "response with two values, and otherwise quantile.",
        "fuse sklearn",
        choices="auto quantile squared logistic poisson gamma",
    )
    family: str = option(
        "binomial", "The response's distribution.", "glm", choices=" ".join(FAMILIES)
    )
    penalty: str = option(
        "adaptive",
        'On the steps. "group" and "adaptive_group" keep or drop each predictor whole.',
        _MERGING,
        choices="adaptive lasso scad subset ridge group adaptive_group",
    )
    select: str = option(
        "auto",
        'How the groups are chosen. "auto" adds boundaries to those of "ebic" until the data '
        'accept the model; "predictive" shrinks and then merges, for prediction.',
        _MERGING,
        choices="auto predictive ebic bic aic sic cv",
    )
    lam: float | None = option(
        None,
        "The penalty's size, in place of a selection.",
        "fuse sklearn",
        "NUMBER",
        checks.number_below,
    )
    penalty_weights: tuple[float, ...] | None = option(
        None, "One per step, in the formula's order.", "fuse", "NUMBER,...", checks.step_weights
    )
    penalize: str = option(
        "steps", '"all" lets the other main effects drop out too.', _MERGING, choices="steps all"
    )
    ties: str = option(
        "spread",
        "Whether the groups are chosen with tied responses spread out, or as recorded.",
        _MERGING,
        choices="spread exact",
    )
    inference: str = option(
        "unmerged",
        'Intervals rest on the unmerged model and allow for the selection; or "split" chooses the '
        "groups on half of the rows, and estimates on the rest.",
        "fuse",
        choices="unmerged split",
    )
    monotone: dict[str, str] | None = option(
        None,
        'Per ordinal to constrain, "increasing" or "decreasing".',
        _MERGING,
        "COLUMN=DIRECTION",
        checks.directions,
    )
    merge_nominal: tuple[str, ...] | None = option(
        None,
        "Unordered factors whose levels may merge in any way.",
        _MERGING,
        "COLUMN,...",
        checks.column_names,
    )
    keep: dict[str, Any] | None = option(
        None,
        'Per predictor, "all", or the boundaries that always stay, each named by the level above.',
        _MERGING,
        "COLUMN=LEVEL,...",
        checks.kept_boundaries,
    )
    min_rows: int = option(0, "No group has fewer rows.", _MERGING, "N", checks.whole_number)
    share_groups: bool = option(
        False,
        "With several quantiles, keep every boundary that any of them needs.",
        "fuse",
        check=checks.yes_or_no,
    )
    method: str = option(
        "auto", "The solver. All reach the same optimum.", "rq", choices="auto simplex interior"
    )
    se: str | None = option(
        None,
        'The standard errors. For a quantile: "robust" (the default), "nid", "iid", "kernel" or '
        '"bootstrap". Otherwise "classical" (the default), "HC0" to "HC3" ("HC1" is the default '
        'with sampling weights or clusters), "HAC" for ols, or "quasi" for counts and trials. '
        'Counts, amounts and trials default to "HC3", or in a small table to "quasi".',
        "fuse rq ols glm",
        "KIND",
    )
    draws: int | None = option(
        None,
        "How many the bootstrap makes; 500 by default.",
        "rq",
        "N",
        partial(checks.whole_number, least=2, most=100_000),
    )
    lags: int | None = option(
        None,
        'How many time points apart "HAC" lets errors be correlated.',
        "ols",
        "N",
        checks.whole_number,
    )
    folds: int = option(
        5,
        "The parts into which the rows are dealt; each is the test set once.",
        "compare",
        "N",
        partial(checks.whole_number, least=2),
    )
    repeats: int = option(
        10,
        "How often the rows are dealt anew.",
        "compare",
        "N",
        partial(checks.whole_number, least=1),
    )
    contaminate: float = option(
        0.0,
        "The share of each training set to turn into outliers. Test rows never change.",
        "compare",
        "NUMBER",
        partial(checks.number_below, limit=0.5),
    )
    seed: int = option(0, "Fixes every random draw.", f"{_MERGING} rq", "N", checks.whole_number)

    @property
    def keeps_whole(self) -> bool:
        return self.penalty in ("group", "adaptive_group")


def of_call(call: str | None) -> dict[str, Declaration]:
    return declared(Columns, call) | declared(Survey, call) | declared(Settings, call)


def row_roles() -> list[str]:
    """The options that name a column which describes the rows and is no term."""
    return [name for name, each in of_call(None).items() if each.form == "COLUMN"]


def checked(call: str, given: Mapping[str, Any]) -> tuple[Columns, Survey, Settings]:
    """The given options as plain values, if the call takes them all."""
    known = of_call(call)
    for name in given.keys() - known:
        hint = suggestion(name, known)
        raise UnknownOptionError("There is no option ", Mention(name), f" for {call}.{hint}")
    values = {name: known[name].checked(name, value) for name, value in given.items()}
    of_columns = {name: values.pop(name) for name in declared(Columns).keys() & given}
    of_survey = {name: values.pop(name) for name in declared(Survey).keys() & given}
    return Columns(**of_columns), Survey(**of_survey), Settings(**values)


def takes_options(call: str, without: Collection[str] = ()) -> Callable[[_Function], _Function]:
    """Spells out a function's `**options` in its signature and at the end of its docstring."""

    def decorate(function: Any) -> Any:
        signature = inspect.signature(function)
        options = {name: each for name, each in of_call(call).items() if name not in without}
        *parameters, _ = signature.parameters.values()
        for name in (name for name in options if name not in signature.parameters):
            default = options[name].default
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            )
        function.__signature__ = signature.replace(parameters=parameters)
        lines = [inspect.getdoc(function) or ""]
        for name, each in options.items():
            choices = f" One of {', '.join(each.choices)}." if each.choices else ""
            lines += textwrap.wrap(
                f"    {name}: {each.help}{choices}", 96, subsequent_indent=" " * 8
            )
        function.__doc__ = "\n".join(lines)
        return function

    return decorate

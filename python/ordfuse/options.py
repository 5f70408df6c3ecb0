"""Every option, once. The parameters of the losses, such as `tau`, are in `losses`.

The calls' signatures and docstrings, the command line, the scikit-learn estimators, the report's
recipe and the engine's settings are all made from these declarations.
"""

import inspect
import textwrap
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from ordfuse import checks
from ordfuse.declarations import Declaration, choice, column, declared, number, option, whole
from ordfuse.errors import Mention, UnknownOptionError, suggestion
from ordfuse.losses import FAMILIES, LOSSES, Parameters

MISSING = "missing"  # the name of the level that missing values make
AUTO = "auto"  # as an order: the one that the labels show
LARGEST = "largest"  # as a reference

_Function = TypeVar("_Function", bound=Callable[..., object])


@dataclass(frozen=True)
class ReadOptions:
    """What the user says of a file."""

    missing: object = option(
        (), "Codes that mean a missing value, in one column or in all.", "read", "[COLUMN=]CODE,..."
    )
    text: object = option((), "Columns to keep as labels, as spelled.", "read", "COLUMN,...")
    sheet: str | int | None = option(
        None, "A workbook's sheet, by name or by number from 1.", "read", "SHEET"
    )
    encoding: str | None = option(
        None,
        "Of a text file, if it is not found; for example cp1251.",
        "read",
        "NAME",
        checks.encoding,
    )
    separator: str | None = option(
        None, "Between cells, if it is not found.", "read", "CHARACTER", checks.separator
    )
    decimal: str | None = option(
        None,
        "The decimal mark, . or , where the numbers leave it open.",
        "read",
        "MARK",
        checks.decimal_mark,
    )
    skip: Collection[int] = option(
        (),
        "Lines, or a sheet's rows, to leave out, by number from 1.",
        "read",
        "LINE,FROM-TO,...",
        checks.line_numbers,
    )

    def __post_init__(self) -> None:
        for name, declaration in declared(ReadOptions).items():
            declaration.checked(name, getattr(self, name))


_MODELS = "fuse rq ols glm cox compare"
_SAMPLED = f"{_MODELS} table_one"
_MERGING = "fuse compare sklearn"


@dataclass(frozen=True, kw_only=True)
class Columns:
    """How a table's columns enter a model. A fit keeps what they came to in its `ModelSpec`."""

    ordinal: object = option(
        None,
        '"auto" orders the columns of bands, such as 18-24, and of common English answers, such '
        'as Never to Always. Or per column, its levels from lowest to highest, or "sorted" for '
        "numbers and labelled codes. Ordered categoricals are ordinal as they come.",
        f"{_MODELS} fuse_model sklearn table_one",
        "COLUMN=LOW,...,HIGH",
    )
    bins: Mapping[str, object] | str | None = option(
        None,
        'Per number to cut into ordered levels: cut points, "width:10", "quantiles:4" or "who" '
        '(BMI classes). In fuse, "auto" finds the cuts and makes the missing values a level; by '
        "itself it does so for every column.",
        f"{_MODELS} sklearn table_one",
        "COLUMN=CUT,...",
    )
    reference: object = option(
        None,
        'Per factor, the level to compare with, or "largest" for the fullest. Per curve, a value '
        "of its number.",
        "fuse rq ols glm cox sklearn",
        "COLUMN=LEVEL",
    )
    off_scale: object = option(
        None,
        "Per ordinal, levels outside its order, each with its own coefficient and never merged. "
        "None stands for the missing values.",
        f"{_MODELS} fuse_model sklearn table_one",
        "COLUMN=LEVEL,...",
    )
    weights: str | None = column("The column of case weights.", _SAMPLED)
    weight_kind: str = choice(
        "sampling frequency", '"frequency" if a weight counts equal rows.', f"{_SAMPLED} sklearn"
    )
    cluster: str | None = column(
        "The column whose equal values mark rows with correlated errors, such as a survey's PSUs.",
        _SAMPLED,
    )
    exposure: str | None = column(
        "The column of time at risk, such as person-years, to which a count or an amount is "
        "proportional.",
        "fuse glm compare sklearn",
    )
    trials: str | None = column(
        "The column of trials, of which the response counts the successes.", "fuse glm compare"
    )
    time: str | None = column(
        'The column that orders the rows in time, for "HAC" and the serial checks.', "ols"
    )


@dataclass(frozen=True, kw_only=True)
class Survey:
    """How the rows were sampled, beyond weights and clusters. A `ModelSpec` keeps this."""

    strata: str | None = column(
        "The column of a survey's strata. A cluster's label then counts within its stratum.",
        _SAMPLED,
    )
    fpc: str | None = column(
        "The column with each stratum's number of clusters in the population, or the fraction "
        "of them that was sampled.",
        _SAMPLED,
    )
    lonely_psu: str = choice(
        "error centre certainty",
        'For a stratum with one cluster: "centre" compares it with the overall mean, and '
        '"certainty" gives it no variance.',
        _SAMPLED,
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
    fay: float = number(0.5, "Fay's coefficient.", _SAMPLED, limit=1)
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
    replicate_df: int | None = whole(
        None,
        "The design's degrees of freedom; by default the replicates' rank less one.",
        _SAMPLED,
        least=1,
    )
    subset: str | None = option(
        None,
        'A subpopulation, such as "age >= 40". The other rows still count in the design.',
        _SAMPLED,
        "CONDITION",
        checks.condition,
    )
    imputation: str | None = column(
        "The column that numbers the imputed tables in a long one. Their fits are pooled.",
        "fuse rq ols glm cox table_one",
    )

    @property
    def has_design(self) -> bool:
        return (self.strata, self.fpc, self.replicates) != (None, None, None)


@dataclass(frozen=True, kw_only=True)
class Settings(Parameters):
    """How a model is fitted. The engine reads these by name."""

    loss: str = choice(
        " ".join(["auto", *LOSSES]),
        'What is fitted. "auto" is Cox\'s model for Surv(), Poisson with an exposure, logistic '
        "with trials or for a response with two values, and otherwise quantile.",
        _MERGING,
    )
    family: str = choice(" ".join(FAMILIES), "The response's distribution.", "glm")
    penalty: str = choice(
        "adaptive lasso scad subset ridge group adaptive_group",
        'On the steps. "group" and "adaptive_group" keep or drop each predictor whole.',
        _MERGING,
    )
    select: str = choice(
        "auto predictive ebic bic aic sic cv",
        'How the groups are chosen. "auto" adds boundaries to those of "ebic" until the data '
        'accept the model; "predictive" shrinks and then merges, for prediction.',
        _MERGING,
    )
    lam: float | None = number(None, "The penalty's size, in place of a selection.", "fuse sklearn")
    penalty_weights: tuple[float, ...] | None = option(
        None, "One per step, in the formula's order.", "fuse", "NUMBER,...", checks.step_weights
    )
    penalize: str = choice("steps all", '"all" lets the other main effects drop out too.', _MERGING)
    ties: str = choice(
        "spread exact",
        "Whether the groups are chosen with tied responses spread out, or as recorded.",
        _MERGING,
    )
    inference: str = choice(
        "unmerged split",
        'Intervals rest on the unmerged model and allow for the selection; or "split" chooses the '
        "groups on half of the rows, and estimates on the rest.",
        "fuse",
    )
    monotone: dict[str, str] | None = option(
        None,
        'Per ordinal to constrain, "increasing", "decreasing", or "auto" for the way of its trend.',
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
    pairs: tuple[tuple[str, ...], ...] | str | None = option(
        None,
        'Pairs of predictors in which to look for interactions, or "auto" for all. "none" '
        "leaves those of the formula whole, and their predictors unmerged.",
        _MERGING,
        "COLUMN:COLUMN,...",
        checks.pairs,
    )
    keep: dict[str, str | list[str]] | None = option(
        None,
        'Per predictor, "all", or the boundaries that always stay, each named by the level above.',
        _MERGING,
        "COLUMN=LEVEL,...",
        checks.kept_boundaries,
    )
    min_rows: int = whole(0, "No group has fewer rows.", _MERGING)
    share_groups: bool = option(
        False,
        "With several quantiles, keep every boundary that any of them needs.",
        "fuse",
        check=checks.yes_or_no,
    )
    method: str = choice("auto simplex interior", "The solver. All reach the same optimum.", "rq")
    se: str | None = option(
        None,
        'The standard errors. For a quantile: "robust" (the default), "nid", "iid", "kernel" or '
        '"bootstrap". Otherwise "classical" (the default), "HC0" to "HC3" ("HC1" is the default '
        'with sampling weights or clusters), "HAC" for ols, or "quasi" for counts and trials. '
        'Counts, amounts and trials default to "HC3", or in a small table to "quasi". '
        'Cox\'s model has "classical" and "HC0", its default with sampling weights.',
        "fuse rq ols glm cox",
        "KIND",
    )
    draws: int | None = whole(
        None, "How many the bootstrap makes; 500 by default.", "rq", least=2, most=100_000
    )
    lags: int | None = whole(
        None, 'How many time points apart "HAC" lets errors be correlated.', "ols"
    )
    folds: int = whole(
        5, "The parts into which the rows are dealt; each is the test set once.", "compare", least=2
    )
    repeats: int = whole(10, "How often the rows are dealt anew.", "compare", least=1)
    contaminate: float = number(
        0.0,
        "The share of each training set to turn into outliers. Test rows never change.",
        "compare",
        limit=0.5,
    )
    seed: int = whole(0, "Fixes every random draw.", f"{_MERGING} rq")

    @property
    def keeps_whole(self) -> bool:
        return self.penalty in ("group", "adaptive_group")


def of_call(call: str | None) -> dict[str, Declaration]:
    return declared(Columns, call) | declared(Survey, call) | declared(Settings, call)


def row_roles() -> list[str]:
    """The options that name a column which describes the rows and is no term."""
    return [name for name, each in of_call(None).items() if each.form == "COLUMN"]


def checked(call: str, given: Mapping[str, object]) -> tuple[Columns, Survey, Settings]:
    """The given options as plain values, if the call takes them all."""
    known = of_call(call)
    for name in given.keys() - known:
        hint = suggestion(name, known)
        raise UnknownOptionError("There is no option ", Mention(name), f" for {call}.{hint}")
    values: dict[str, Any] = {name: known[name].checked(name, x) for name, x in given.items()}
    of_columns = {name: values.pop(name) for name in declared(Columns).keys() & given}
    of_survey = {name: values.pop(name) for name in declared(Survey).keys() & given}
    return Columns(**of_columns), Survey(**of_survey), Settings(**values)


def takes_options(call: str, without: Collection[str] = ()) -> Callable[[_Function], _Function]:
    """Spells out a function's `**options` in its signature and at the end of its docstring."""

    def decorate(function: _Function) -> _Function:
        signature = inspect.signature(function)
        options = {name: each for name, each in of_call(call).items() if name not in without}
        *parameters, _ = signature.parameters.values()
        parameters += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=each.default)
            for name, each in options.items()
            if name not in signature.parameters
        ]
        vars(function)["__signature__"] = signature.replace(parameters=parameters)
        lines = [inspect.getdoc(function) or ""]
        for name, each in options.items():
            choices = f" One of {', '.join(each.choices)}." if each.choices else ""
            lines += textwrap.wrap(
                f"    {name}: {each.help}{choices}", 96, subsequent_indent=" " * 8
            )
        function.__doc__ = "\n".join(lines)
        return function

    return decorate

"""The engine's notes as sentences, in the user's labels."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

from ordfuse import _core
from ordfuse.errors import Mention, OrdfuseError, SeparationError, listing
from ordfuse.model import ModelSpec
from ordfuse.model.levels.variables import Factor
from ordfuse.options import AUTO
from ordfuse.presentation.formats import counted, number, p_value, percent, some
from ordfuse.results.fields import Note

_Level: TypeAlias = tuple[int, int]  # a predictor's place, and the code of one of its levels
_LEVELS_NAMED = 5
# By kind of response: what a level with an infinite coefficient has, and what coefficients are.
_SEPARATED = {
    "yes_no": ("only one outcome", "log odds"),
    "trials": ("only one outcome", "log odds"),
    "count": ("no events", "log rates"),
    "survival": ("no events", "log hazards"),
    "amount": ("only zeros", "log means"),
}
_ERRORS = {
    "robust": "robust to unequal spread",
    "nid": "nid (a local density for each row)",
    "iid": "iid (one density for all rows)",
    "kernel": "kernel (Powell's sandwich)",
    "bootstrap": "bootstrap",
    "classical": "classical",
    "quasi": "classical, times the root of Pearson's dispersion",
    "linearized": "linearised, for the design",
    "replicates": "from refits under the replicate weights",
    "replicatedscores": "from the scores under the replicate weights",
}
# The refusals that name no label and no option.
_REASONS = {
    "unproved": "rounding keeps this fit from being proved optimal. Look for nearly collinear "
    "predictors, weights of very different sizes, or an absurd response in a level with very few "
    "rows.",
    "collinear": "the predictors are too nearly collinear to fit.",
    "not_converged": "the fit did not converge. Look for nearly collinear predictors, or for ones "
    "that come close to giving the outcome without fail.",
    "extreme_response": "a response of size {size:.0e} is too extreme to square: change its unit.",
    "no_spare_units": "the design has no degrees of freedom left: no stratum has two clusters "
    "among these rows, or the replicates do not differ.",
    "not_nested": "a kept step is aliased with other terms in the model before merging.",
    "exact_fit": "the fit is exact, with every residual 0.",
    "all_aliased": "every term is aliased.",
    "too_few_periods": "{periods} time points are too few for Newey-West with {lags} lags.",
}


@contextmanager
def explained(spec: ModelSpec) -> Iterator[None]:
    """Turns the engine's refusals into errors."""
    try:
        yield
    except _core.Refusal as refused:
        raise refusal(Note(**refused.args[0]), spec) from None


def refusal(note: Note, spec: ModelSpec, lacking: str = "") -> OrdfuseError:
    """`lacking` opens the message, as in "There are no standard errors"."""
    if note.text:
        return OrdfuseError(note.text)
    first, *rest = _reason(note, spec)
    is_separation = note.kind == "separation"  # whose reason may open with a column's name
    if isinstance(first, str):
        first = f"{lacking}: {first}" if lacking else first
        first = first if is_separation else first[0].upper() + first[1:]
    return (SeparationError if is_separation else OrdfuseError)(first, *rest)


def _reason(note: Note, spec: ModelSpec) -> Sequence[str | Mention]:
    match note.kind, note.facts:
        case kind, _ if kind in _REASONS:
            return [_REASONS[kind].format(**note.facts)]
        case "separation", {"levels": levels, "constant": constant}:
            return [remark(note, spec), *_remedies_for_separation(spec, levels, constant)]
        case "too_wide", {"coefficients": coefficients, "rows": rows}:
            size = f"{counted(coefficients, 'coefficient')} for {counted(rows, 'row')}"
            reason = f"before merging, the model has {size}, so it cannot be estimated."
            return [f"{reason} For intervals, use ", Mention("inference", "split"), "."]
        case "too_fine", _:
            reason = "these levels are too many or too thin to be fitted without shrinking. To ask"
            return [f"{reason} which of them differ, use ", Mention("select", AUTO), "."]
        case "no_lambda", _:
            reason = "these groups come from no penalty, so there is no penalised fit and no path. "
            others = Mention("penalty", "subset"), " and ", Mention("select", "predictive")
            return [reason, *others, " have none, and nor have imputed tables."]
        case "not_in_every_table", {"term": term}:
            reason = f"a level of {spec.terms[term].name} has rows in only some of the imputed"
            return [f"{reason} tables, so its effect cannot be pooled. Join it to another."]
        case "too_few_for_folds", {"folds": folds}:
            reason = f" needs enough rows for {folds} folds. For so few, use "
            return [Mention("select", "cv"), reason, Mention("select", "aic"), "."]
        case "empty_group", {"term": term, "groups": groups, "group": group}:
            factor = spec.terms[term].factors[0]
            return [
                f"{factor.name!r} has too few rows at {factor.group_labels(groups)[group]!r} for ",
                Mention("inference", "split"),
                ". Join that level to another, or leave it out.",
            ]
        case "no_spare_rows", {"coefficients": coefficients, "rows": rows}:
            return [
                f"with {counted(coefficients, 'coefficient')} in {counted(rows, 'row')} there are "
                "no spare degrees of freedom. Use fewer terms or more rows."
            ]
        case "one_cluster", _:
            reason = f"all rows are in one cluster of {spec.cluster!r}."
            return [f"{reason} Cluster by a finer column, or leave ", Mention("cluster"), " out."]
        case "two_valued", _:
            reason = f"{spec.response} has only two values, so its quantile jumps between them."
            advice = "Model its mean with ols, or its odds with fuse and "
            return [f"{reason} {advice}", Mention("loss", "logistic"), "."]
        case "no_density", _:
            reason = "too few distinct residuals lie near the fit to estimate their density."
            return [f"{reason} Only ", Mention("se", "bootstrap"), " needs none."]
        case "too_few_beyond", {"tau": tau, "needed": needed, "rows": rows, **facts}:
            worth = f", whose weights make them worth {facts['worth']:,.0f}"
            return [
                f"too few rows lie beyond the {tau} quantile. For "
                f"{counted(facts['coefficients'], 'coefficient')} it takes {needed:,.0f} rows, and "
                f"there are {rows:,.0f}{'' if math.isclose(facts['worth'], rows) else worth}. "
                f"Use more rows or fewer terms{'' if tau == 0.5 else ', or a tau nearer 0.5'}."
            ]
    return [remark(note, spec)]


def remark(note: Note, spec: ModelSpec) -> str:
    """What a summary says of an estimate or of its standard errors."""
    response = spec.response
    match note.kind, note.facts:
        case _ if note.text:
            return note.text
        case "errors", facts:
            return _method_of_errors(spec, **facts)
        case "separation", facts:
            return _separation(spec, **facts)
        case "snapped", {"tau": tau}:
            return (
                f"{response} has many tied values, and the exact {tau} quantile sits on them, "
                "so estimates move in jumps."
            )
        case "point_mass", {"value": value, "below": below, "up_to": up_to}:
            sides = [f"below {math.floor(100 * below) / 100}"] if below >= 0.01 else []
            sides += [f"above {math.ceil(100 * up_to) / 100}"] if up_to <= 0.99 else []
            advice = f" The fit becomes informative for tau {' or '.join(sides)}." if sides else ""
            return (
                f"{response} is {value:g} in {percent(up_to - below, 0)} of rows, and that value "
                f"holds this quantile at every level, so no effect can show.{advice}"
            )
        case "interpolated_tests", _:
            return (
                "P-values and intervals are those of the interpolated quantile, which spreads each "
                f"tied value of {response} over its interval. An interval is stretched where "
                "needed to hold the exact estimate too, and the standard error is widened to match."
            )
        case "thin_levels", {"cells": cells, "needed": needed}:
            return (
                f"Too few rows in {_cells(spec, cells)}: this quantile takes {needed:,.0f} in a "
                "level. Estimates that rest on such a level get no interval."
            )
        case "lone_levels", {"cells": cells}:
            return (
                f"One row alone has {_cells(spec, cells, 50)}, so the saved model gives back its "
                "response. Join such a level to another before you share the file."
            )
        case "nearly_aliased", {"columns": columns}:
            return (
                f"Earlier terms give {listing([spec.column_names[j] for j in columns])} to six "
                "digits or more. Only ols tells columns that close apart."
            )
    raise ValueError(f"the note {note.kind!r} is not known")


def finding(note: Note, spec: ModelSpec) -> tuple[str, str, str]:
    """Its kind, its message and its remedy."""
    match note.kind, note.facts:
        case _, {"kind": str(kind), "remedy": str(remedy)} if note.text:
            return kind, note.text, remedy
        case "saturated", _:
            return (
                "saturated",
                "The model has a coefficient for every row, so it would fit any response exactly.",
                "Nothing about it can be checked until it has fewer terms or more rows.",
            )
        case "full_leverage", {"rows": rows}:
            return (
                "leverage",
                f"Leverage 1 in {counted(rows, 'row')}: the fit passes through such a point "
                "whatever its response, so a coefficient rests on it alone.",
                "Check it, merge its level with another, or do not rely on that coefficient.",
            )
        case "high_leverage", {"rows": rows, "most": most, "outliers_checked": checked}:
            return (
                "leverage",
                f"High leverage in {counted(rows, 'row')}, up to {most:.2f}: predictors that far "
                "out largely decide a slope.",
                "Check those values, and see whether the fit holds without them."
                if checked
                else "Check those values, or transform or bin the predictor: no loss resists wild "
                "predictors.",
            )
        case "collinearity", {"terms": terms, "inflation": inflation}:
            inflation = float(f"{inflation:.3g}") if inflation > 1e4 else inflation  # then noise
            return (
                "collinearity",
                f"Collinearity: other terms overlap {listing([spec.terms[x].name for x in terms])},"
                f" making standard errors up to {number(inflation, 2)} times as large.",
                "Drop or combine terms if their separate effects matter; predictions are unharmed.",
            )
        case "few_clusters", {"clusters": clusters}:
            return (
                "clusters",
                f"Only {clusters} clusters: with so few, the intervals tend to be too narrow.",
                "Read borderline results with care.",
            )
        case "confined_levels", {"predictors": predictors}:
            return (
                "clusters",
                f"A level of {listing([list(spec.variables)[x] for x in predictors])} lies within "
                "one cluster, so its standard error leaves out the variation between clusters.",
                "Treat such a term as a control, and do not interpret its tests.",
            )
        case "curvature", {"share": share, "p_value": p}:
            return (
                "curvature",
                f"Curvature: a bend explains {percent(share, 0)} of what the fit leaves "
                f"{_evidence('RESET', p)}.",
                "Add a square or an interaction, take a logarithm, or cut a predictor into bins.",
            )
        case "outliers", {"rows": rows, "share": share}:
            return (
                "outlier",
                f"Far from the fit: {counted(rows, 'outlier')}, with {percent(share, 0)} of the "
                "squared error.",
                "Check for errors in the data. Median regression (rq) resists outliers.",
            )
        case "wild_responses", {"rows": rows, "times": times, "resisted": resisted}:
            return (
                "outlier",
                f"Far from the fit: {counted(rows, 'value')} of {spec.response}, "
                f"{'at least ' * (rows > 1)}{math.floor(times):,} times as far as any other.",
                "Check for errors in the data. "
                + ("A quantile resists them." if resisted else "One such value can move a mean."),
            )
        case "unequal_variance", {"p_value": p}:
            return (
                "unequal variance",
                f"Unequal variance {_evidence('Breusch-Pagan', p)}: the coefficients hold, but not "
                "their standard errors or the intervals for a new observation.",
                'Use se="HC3" for the first, and rq for the second.',
            )
        case "serial_dependence", {"correlation": correlation, "p_value": p}:
            return (
                "serial dependence",
                f"Serial dependence: neighbours in {spec.time} have residuals that correlate by "
                f"{correlation:.2f} {_evidence('Breusch-Godfrey', p)}, so the standard errors are "
                "off.",
                'Use se="HAC".',
            )
        case "not_proportional", {"terms": terms, "p_value": p}:
            return (
                "proportional hazards",
                f"The hazard ratios of {listing([spec.terms[x].name for x in terms])} change with "
                f"time {_evidence('Grambsch-Therneau', p)}, so each is an average over the "
                "follow-up.",
                "Put a factor that you only adjust for in strata(), or fit early and late times "
                "apart.",
            )
        case "not_normal", {"skewness": skewness, "kurtosis": kurtosis, "p_value": p}:
            return (
                "normality",
                f"The residuals are far from normal: skewness {skewness:.1f}, excess kurtosis "
                f"{kurtosis:.1f} {_evidence('Jarque-Bera', p)}. Intervals for a new observation "
                "do not hold.",
                "Transform the response, or use median regression (rq).",
            )
    raise ValueError(f"the finding {note.kind!r} is not known")


def cause_of_separation(spec: ModelSpec) -> str:
    """Completes "The level has ..."."""
    return _SEPARATED[spec.outcome][0]


def one_outcome(spec: ModelSpec, levels: Sequence[_Level]) -> str:
    """Says that the response is the same in all rows of these levels."""
    where = some(["{} = {!r}".format(*_level(spec, *each)) for each in levels], _LEVELS_NAMED)
    return f"{spec.response} has {cause_of_separation(spec)} where {where}"


def _separation(spec: ModelSpec, rows: int, levels: Sequence[_Level], constant: bool) -> str:
    cause, logs = _SEPARATED[spec.outcome]
    if constant:
        return f"{spec.response} has {cause}, so its {logs} are infinite."
    if levels:
        return f"{one_outcome(spec, levels)}, so the {logs} there are infinite."
    if spec.survival is not None:
        return (
            f"Separation: the predictors put {counted(rows, 'row')} first or last in the order of "
            f"events without fail, so some {logs} are infinite."
        )
    given = spec.response if logs == "log odds" else f"{cause} of {spec.response}"
    return (
        f"Separation: the predictors give {given} without fail in {counted(rows, 'row')}, so some "
        f"{logs} are infinite."
    )


def _remedies_for_separation(
    spec: ModelSpec, levels: Sequence[_Level], constant: bool
) -> Iterator[str | Mention]:
    if constant:
        yield " Check the response, and any subset."
        return
    if not levels:
        yield " Use fewer terms, and look for one that the outcome is made from."
        return
    variables = list(spec.variables.values())
    factors = {at: x for at, _ in levels if isinstance(x := variables[at], Factor)}
    alone = Counter(name for coding in spec.codings for name in coding.variables)
    joinable = [
        factor
        for at, factor in factors.items()
        if factor.companion_of is None
        and alone[factor.name] == 1
        and len(_labels(spec, factor)) - sum(level[0] == at for level in levels) > 1
    ]
    names = listing([factor.companion_of or factor.name for factor in factors.values()])
    if len(joinable) < len(factors):
        yield f" No merging can mend that. Leave out those rows, or {names}."
        return
    yield f" Leave out those rows or {names}, or let fuse join such a level to others"
    if unordered := [factor.name for factor in joinable if not factor.ordered]:
        yield from (", with ", Mention("merge_nominal", unordered), ".")
    else:
        yield from (", which it does unless ", Mention("keep"), " holds them apart.")


def _method_of_errors(
    spec: ModelSpec,
    se: str,
    clusters: int | None,
    lags: int | None,
    draws: int | None,
    spread: bool,
) -> str:
    """Completes "Standard errors: ..."."""
    if se == "HAC":
        return f"Newey-West to lag {lags}, in the order of {spec.time or 'the table'}"
    parts = [_ERRORS.get(se) or ("" if clusters else f"robust ({se})")]
    if clusters and se != "linearized":
        parts.append(f"clustered by {spec.cluster or 'replicate'} ({clusters:,} clusters)")
    parts.append(f"{draws:,} draws" if draws else "with tied responses spread" if spread else "")
    parts.append("pooled by Rubin's rules" if spec.imputations > 1 else "")
    return ", ".join(filter(None, parts))


def _level(spec: ModelSpec, predictor: int, code: int) -> tuple[str, str]:
    name, variable = list(spec.variables.items())[predictor]
    if not isinstance(variable, Factor):
        return name, f"{(variable.low, variable.high)[code]:g}"
    return name, _labels(spec, variable)[code]


def _labels(spec: ModelSpec, factor: Factor) -> Sequence[str]:
    groups = spec.groups_of(factor.name)
    return factor.labels if groups is None else factor.group_labels(groups)


def _cells(spec: ModelSpec, cells: Sequence[Sequence[_Level]], most: int = 8) -> str:
    names = [" with ".join(" ".join(_level(spec, *x)) for x in cell) for cell in cells[:most]]
    return listing([*names, *cells[most:]], most)


def _evidence(test: str, p: float) -> str:
    text = p_value(p)
    return f"({test}, p {'< ' + text[1:] if text[0] == '<' else '= ' + text})"

"""The sentences that say how far a fused fit can be trusted."""

import math
from collections.abc import Callable, Iterator

from ordfuse.errors import OrdfuseError, listing
from ordfuse.model.foreign.matching import CROSSED
from ordfuse.options import AUTO
from ordfuse.presentation import formats
from ordfuse.results import wording
from ordfuse.results.fitted import interacting
from ordfuse.results.foreign import ForeignRecord
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.regression import RegressionRecord
from ordfuse.views import diagnostics, shapes
from ordfuse.views.effects import DIFFERS, UNDECIDED, group_effects, merge_verdicts
from ordfuse.views.regression_text import which_table_is_checked

_MOST_DROPPED = 4
_REJECTED = 0.01  # the p-value below which select="auto" adds boundaries
# Each penalty's name, and the works that a paper cites for it.
PENALTIES = {
    "adaptive": ("adaptive lasso", "Zou 2006; Gertheiss and Tutz 2010"),
    "lasso": ("lasso", "Tibshirani 1996; Gertheiss and Tutz 2010"),
    "scad": ("SCAD", "Fan and Li 2001"),
    "subset": ("best subset", ""),
    "ridge": ("ridge", "Gertheiss and Tutz 2009"),
    "group": ("group lasso", "Yuan and Lin 2006"),
    "adaptive_group": ("adaptive group lasso", "Wang and Leng 2008"),
}
SHRUNK = "The effects are shrunk, and the groups chosen, to predict well. A cut is no threshold."
CRITERIA = {
    "ebic": "extended BIC",
    "bic": "BIC",
    "aic": "AIC",
    "sic": "Schwarz's criterion",
    "cv": "cross-validation",
}


def point_mass(fit: FusedRecord) -> list[str]:
    """Why no effect can show, if one value holds the quantile everywhere."""
    mass = fit.refit.estimate.point_mass
    advice = "To model whether it has that value, use a yes-or-no response with loss='logistic'."
    return [f"{wording.remark(mass, fit.spec)} {advice}"] if mass else []


def joined_levels(fit: FusedRecord) -> Iterator[str]:
    """The levels that could have no effect of their own, and whether joining them hides one."""
    if fit.scale.ratio_of is None or fit.is_smoothed or fit.is_shrunken:
        return
    why_not(lambda: fit.unmerged)  # leaves either the fit or its refusal among the parts
    unmerged = fit.parts.get("unmerged")
    note = unmerged.estimate.separation if isinstance(unmerged, RegressionRecord) else unmerged
    given = (term for term, _ in fit.merging_terms if not term.factors[0].search)
    merging = {list(fit.spec.variables).index(term.name) for term in given}
    levels = [each for each in (note.facts.get("levels", ()) if note else ()) if each[0] in merging]
    if levels:
        cause = wording.one_outcome(fit.spec, levels)
        yield f"{cause}. Such a level has no finite effect of its own, so it joins a neighbour."
    if names := list(dict.fromkeys(fit.spec.terms[x].name for x in fit.selection.joined)):
        yield (
            f"The groups of {', '.join(names)} that fit best would have had an infinite "
            f"{fit.scale.effect}, so those shown understate how far the levels differ."
        )


def against_unmerged(fit: FusedRecord) -> Iterator[str]:
    """What the test of fit found. One that was run until it passed has no p-value."""
    if fit.is_shrunken:
        return
    choice, p_value = fit.selection, fit.lack_of_fit
    changes = []
    if added := len(choice.added):
        changes.append(f"{formats.counted(added, 'boundary was', 'boundaries were')} added")
    if moved := choice.parted:
        levels = formats.counted(moved, "unordered level was", "unordered levels were")
        changes.append(f"{levels} moved")
    if changes:
        yield f"The first groups did not fit the data, so {' and '.join(changes)}."
    if math.isnan(p_value) or not fit.has_merged:
        return
    figure = "" if changes else f" (lack of fit: p {formats.p_value(p_value)})"
    if count := fit.evidence.untested:
        figure += f", leaving out {formats.counted(count, 'level')} without a standard error"
    if p_value < _REJECTED:
        yield f"The data reject the merged model{figure}: some of its merged levels differ."
    elif not changes:
        level = " at 1%" if p_value < 0.05 else ""
        yield f"The data do not reject the merged model{level}{figure}."


def still_acting(fit: FusedRecord) -> dict[str, str]:
    """The predictors whose levels all merged but which are still in the model, and through what."""
    factors = ((name, x) for name, x in fit.spec.factors.items() if x.search or fit.spec.is_raw)
    ways = {name: "levels off the scale" for name, x in factors if x.off_scale}
    ways |= {x: "missing values" for x in ways if fit.spec.factors[x].off_scale[0].is_missing}
    for name in {name for corner in fit.corners for name in corner.predictors}:
        ways[name] = f"{ways[name]} and corners" if name in ways else "corners"
    return {name: ways[name] for name in fit.dropped_out if name in ways}


def dropped_out(fit: FusedRecord, on: str = "") -> list[str]:
    """A line for each predictor that dropped out, or one for many. `on` follows "effect"."""
    acting = still_acting(fit)
    lines = [
        f"{formats.some([x for x in acting if acting[x] == way])}: no effect{on} but through {way}."
        for way in dict.fromkeys(acting.values())
    ]
    terms = (x for at, x in enumerate(fit.spec.terms) if x.width and at not in fit.selection.joined)
    gone = set(fit.dropped_out).difference(acting)
    tests: dict[str, dict[str, float]] = {x.name: {} for x in terms if x.name in gone}
    is_tested = tests and fit.estimates.shows_p_values and not fit.refit.estimate.point_mass
    if is_tested and not why_not(lambda: fit.evidence):
        overall = {fit.spec.terms[term].name: p for term, p in fit.evidence.dropped}
        for kind, values in (("overall", overall), ("trend", shapes.trend_p_values(fit))):
            for name in (name for name in tests if not math.isnan(values.get(name, math.nan))):
                tests[name][kind] = values[name]
    doubtful = [name for name in tests if any(p < 0.05 for p in tests[name].values())]
    unclear = f"with no effect{on} clear enough to keep"
    if len(tests) > _MOST_DROPPED:
        line = f"{formats.some(list(tests))}: dropped out, {unclear}."
        doubt = f" The tests point to one of {formats.some(doubtful)} all the same."
        return [*lines, line + doubt if doubtful else line]
    for name, p_values in tests.items():
        figures = ", ".join(f"{kind} p {formats.p_value(p)}" for kind, p in p_values.items())
        why = f"though its tests point to some effect{on}" if name in doubtful else unclear
        lines.append(f"{name}: dropped out, {why}" + (f" ({figures})." if figures else "."))
    return lines


def doubtful_merges(fit: FusedRecord) -> Iterator[str]:
    """How many of the merged neighbours differ, and how many are not shown to be equal."""
    if fit.is_shrunken or fit.refit.estimate.point_mass or why_not(lambda: fit.unmerged.covariance):
        return
    verdicts = merge_verdicts(fit)
    doubts = [f"{verdicts.count(DIFFERS):,} may differ"] if DIFFERS in verdicts else []
    if undecided := verdicts.count(UNDECIDED):
        doubts.append(f"{formats.counted(undecided, 'has', 'have')} too few rows to tell")
    if doubts:
        pairs = formats.counted(len(verdicts), "merged pair")
        yield f"Of {pairs} of levels, {' and '.join(doubts)}: see boundaries()."


def findings(fit: FusedRecord) -> list[str]:
    """What the refit's checks found. They are of a fit without a prior."""
    if fit.is_shrunken:
        return []
    try:
        return [str(finding) for finding in diagnostics.findings(fit.refit)]
    except OrdfuseError as error:
        return [str(error)]


def about_the_fit(fit: FusedRecord) -> Iterator[str]:
    """What is unusual about these estimates."""
    choice, estimate = fit.selection, fit.refit.estimate
    if choice.unconfirmed:
        count = formats.counted(choice.unconfirmed, "boundary", "boundaries")
        causes = {"the design": fit.spec.tally, "the imputation": fit.spec.imputations > 1}
        causes["the model's own standard errors"] = isinstance(fit, ForeignRecord)
        cause = " and ".join(name for name, holds in causes.items() if holds) or "overdispersion"
        yield f"Allowing for {cause} left {count} too unclear to keep."
    yield from against_unmerged(fit)
    yield from doubtful_merges(fit)
    if estimate.interpolated:
        response = fit.spec.response
        yield f"{response} has many tied values, so the effects are interpolated between them."
    if aliased := [name for name, value in fit.estimates.coef.items() if math.isnan(value)]:
        yield f"No estimate for {listing(aliased)}: aliased with earlier terms."
    if choice.proven_best:
        yield "These groups are the best of all subsets of the steps."
    elif choice.proven_best is not None:
        best = "these groups are the best that a search found, and are not proven best"
        yield f"There are too many steps to try every subset: {best}."
    if estimate.shrunken:
        yield SHRUNK
    elif fit.settings.select == "predictive" and fit.settings.share_groups:
        yield "The effects on the shared groups are not shrunk."
    if reason := why_not(lambda: fit.covariance):
        if getattr(fit.parts.get("unmerged"), "kind", None) == "separation":
            reason = f"Before merging, the predictors give {fit.spec.response} without fail."
        yield f"Without intervals, any merge may only mean too few rows to tell. {reason}"
        return
    table = group_effects(fit)
    has_link = fit.spec.outcome != "number"
    fault = f"has {wording.cause_of_separation(fit.spec)}" if has_link else "is fitted exactly"
    lacking = table[table["conf_low"].isna()]
    if groups := [f"{row.predictor} {row.group}" for row in lacking.itertuples()]:
        yield (
            f"No interval for {listing(groups)}: that group, or the reference with which it is "
            f"compared, has too few rows, {fault} or is aliased with other terms."
        )


def about_the_method(fit: FusedRecord) -> Iterator[str]:
    """What was asked for, and where the intervals come from."""
    if isinstance(fit, ForeignRecord):
        yield from about_the_package(fit)
    yield from constraints(fit)
    yield from source_of_intervals(fit)
    settings = fit.settings
    if settings.se is not None and not why_not(lambda: fit.covariance):
        yield f"Standard errors: {wording.remark(fit.covariance.method, fit.spec)}."
    is_usual = settings.penalty == "adaptive" and settings.select in ("auto", "predictive")
    if not is_usual or settings.lam is not None:
        yield method(fit)
    yield from which_table_is_checked(fit.spec)
    if settings.select == "cv" and settings.lam is None:
        yield "In cross-validation, a level with no rows to train on takes a neighbour's effect."


def about_the_package(fit: ForeignRecord) -> Iterator[str]:
    for name in fit.crossed:
        yield f"{name} is not merged, because it {CROSSED}."
    for name, level in fit.named_references.items():
        yield f"The formula names {level!r} of {name}, so in `model` that stands for its group."
    if not fit.has_refit:
        yield f"{fit.fitted_by} could not fit the model without them, so there is no `model`."
        return
    link = f" with the {fit.link} link" if fit.link not in ("", "identity") else ""
    yield (
        f"`model` is the refit by {fit.fitted_by}{link}, and has the other terms. Its own "
        "standard errors ignore the selection."
    )


def constraints(fit: FusedRecord) -> Iterator[str]:
    settings = fit.settings
    for name in interacting(fit.spec, settings):
        yield f"{name} is not merged, because it is also in an interaction."
    for name, direction in (settings.monotone or {}).items():
        if direction == AUTO:
            direction = f"{fit.spec.directions[name]}, the way of its trend"
        yield f"The effect of {name} is held {direction}."
    if fit.corners:
        yield on_top(fit)
    elif settings.pairs or fit.spec.pairs:
        yield "No interaction was clear enough to keep."
    for name, levels in (settings.keep or {}).items():
        kept = "is kept whole" if levels == "all" else f"is always cut below {listing(levels)}"
        yield f"{name} {kept}."
    if settings.min_rows > 1:
        yield f"No group on a scale has fewer than {settings.min_rows:,} rows."
    if fit.is_smoothed:
        yield "Ridge shrinks the steps between levels and merges none."


def on_top(fit: FusedRecord) -> str:
    return f"A corner's {fit.scale.effect} comes on top of those of its two predictors."


def source_of_intervals(fit: FusedRecord) -> Iterator[str]:
    if fit.is_split:
        rows = fit.refit.spec.nobs
        yield (
            f"{formats.counted(fit.spec.nobs - rows, 'row')} chose the groups. The other "
            f"{formats.count(rows)} gave the effects, with intervals that hold for this model."
        )
    elif why_not(lambda: fit.covariance):
        return
    elif fit.is_smoothed:
        yield "The intervals and p-values count the smoothing as error."
    elif fit.is_shrunken:
        yield "The intervals are those of the shrunken effects, and test nothing."
    else:
        but = ", but take the corners' cuts as given" if fit.corners else ""
        yield f"The intervals and p-values allow for the same rows having chosen the groups{but}."


def method(fit: FusedRecord) -> str:
    """The loss, the penalty and the rule that chose its size."""
    settings = fit.settings
    if settings.select == "predictive":
        return f"Method: {settings.loss} loss, levels shrunk by empirical Bayes and then merged."
    loss = "partial likelihood" if fit.spec.survival else f"{settings.loss} loss"
    how = f"chosen by {CRITERIA[criterion(fit)]}"
    if settings.lam is not None:
        how = f"lambda {formats.number(settings.lam, 3)}, as given"
    elif settings.select == "auto" and settings.penalty not in ("subset", "ridge"):
        how += " and a test of fit"
    pilot = ", from a penalised pilot fit" if fit.selection.penalized_pilot else ""
    return f"Method: {loss}, {PENALTIES[settings.penalty][0]}, {how}{pilot}."


def criterion(fit: FusedRecord) -> str:
    """The key in `CRITERIA` of the rule that chose λ, which is not always `select` itself."""
    select = fit.settings.select
    if fit.is_smoothed and select not in ("bic", "cv"):
        return "aic"
    return select if select in CRITERIA else "ebic"


def why_not(get: Callable[[], object]) -> str | None:
    """The message with which `get` fails, or None if it succeeds."""
    try:
        get()
    except OrdfuseError as error:
        return str(error)
    return None

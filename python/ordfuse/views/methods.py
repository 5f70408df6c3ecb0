"""The paragraph for a paper's methods section. It describes only the steps that this fit ran."""

import math
from collections.abc import Iterator, Sequence
from importlib import metadata
from itertools import chain

from ordfuse.model import ModelSpec
from ordfuse.model.data.columns import as_level
from ordfuse.model.terms import Term
from ordfuse.options import AUTO
from ordfuse.presentation import formats
from ordfuse.presentation.formats import joined as _and
from ordfuse.results import wording
from ordfuse.results.fitted import interacting
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.levels import has_levels
from ordfuse.views import fusion_caveats as caveats
from ordfuse.views.citations import METHOD, cited_in

_MOST_NAMED = 12
_MOST_RULES = 4
_CANDIDATES = {
    "values": "between every two observed values",
    "grid": "near evenly spaced quantiles of the data",
}
_SHAPES = {
    "steps": "came in steps",
    "gradual": "was gradual, with cuts that are a convenience and not thresholds,",
    "unclear": "could not be classed as steps or as gradual",
}


def methods(fits: Sequence[FusedRecord]) -> str:
    text = paragraph(fits)
    return "\n\n".join(filter(None, [text, "\n".join(cited_in(text))]))


def paragraph(fits: Sequence[FusedRecord]) -> str:
    """`fits` are the quantiles of one call."""
    first = fits[0]
    sentences = [*_model(fits), *_predictors(first), *_sample(first.spec), *_constraints(first)]
    sentences += _corners(first, len(fits))
    for step in (_choice, _revisions, _dropped, _kept_corners, _estimates, _intervals, _shapes):
        sentences += _at_quantiles(fits, [list(step(fit)) for fit in fits])
    # A column's name may end in a full stop of its own.
    return " ".join(x[:-1] if x.endswith("..") else x for x in [*sentences, _software(first)])


def _at_quantiles(fits: Sequence[FusedRecord], by_fit: list[list[str]]) -> Iterator[str]:
    """Each sentence once, with its quantiles unless it holds for all."""
    for sentence in dict.fromkeys(chain(*by_fit)):
        taus = [fit.tau for fit, said in zip(fits, by_fit, strict=True) if sentence in said]
        yield sentence if len(taus) == len(fits) else f"At τ = {_and(taus)}: {sentence}"


def _model(fits: Sequence[FusedRecord]) -> Iterator[str]:
    fit, spec = fits[0], fits[0].spec
    subject, kind = fit.subject, fit.scale.loss.model.format(**vars(fit.settings))
    if len(fits) > 1:
        subject = f"the {_and(x.tau for x in fits)} quantiles of {fit.response_as({})}"
    if fit.tau is not None:
        kind += " (Koenker and Bassett 1978)"
    if spec.survival is not None:
        kind += " (Cox 1972)"
    details = [
        *_follow_up(spec),
        fit.scale.percent_of and f"fitted to {spec.response}",
        spec.exposure and f"with {spec.exposure} as the exposure",
        spec.trials and f"with {spec.trials} as the number of trials",
        spec.offsets and f"with {_and(x.text for x in spec.offsets)} as an offset",
        not (spec.has_intercept or spec.survival) and "without an intercept",
    ]
    yield f"We modelled {subject} by {', '.join([kind, *(x for x in details if x)])}."
    if spec.event is None and spec.response in spec.orders:
        yield f"The levels of {spec.response} were numbered in their order, from 1."
    if len(fits) > 1 and not fit.is_smoothed:
        shared = ", and all then took every boundary that any had kept"
        yield f"Groups were chosen at each quantile{shared * fit.settings.share_groups}."


def _follow_up(spec: ModelSpec) -> Iterator[str]:
    if (survival := spec.survival) is not None:
        entry = f" and late entry at {x.text}" if (x := survival.times.entry) else ""
        yield f"with {survival.times.exit.text} as the time{entry}"
        yield "with Efron's rule for tied times (Efron 1977)"
        if survival.strata:
            yield f"with a baseline for each stratum of {_and(x.text for x in survival.strata)}"


def _predictors(fit: FusedRecord) -> Iterator[str]:
    spec = fit.spec
    for kind, words in (("ordinal", "ordered"), ("nominal", "unordered")):
        if names := [_levels(term) for term, _ in fit.merging_terms if term.kind == kind]:
            noun, verb = ("predictors", "were") if names[1:] else ("predictor", "was")
            whose = " whose levels could merge" if kind == "nominal" else ""
            yield f"The {words} {noun}{whose} {verb} {_and(names)}."
    terms = [
        (term, role)
        for term, role in zip(spec.terms, fit.roles, strict=True)
        if term.kind not in ("intercept", "corner") and term.name not in spec.off_scale_terms
    ]
    if fixed := [_levels(x) if x.kind == "ordinal" else x.name for x, r in terms if r == "fixed"]:
        yield f"The model adjusted for {_and(fixed)}, without selection."
    if optional := [term.name for term, role in terms if role == "optional"]:
        yield f"The selection covered {_and(optional)}, which could drop out."
    for search, where in _CANDIDATES.items():
        if names := [name for name, factor in spec.factors.items() if factor.search == search]:
            yield f"The candidate cuts of {_and(names)} were round numbers {where}."
    if names := [x.name for x in spec.factors.values() if any(y.is_missing for y in x.off_scale)]:
        yield f"Missing values of {_and(names)} formed a level that merged with no other."
    for name, factor in spec.factors.items():
        if aside := [repr(each.level) for each in factor.off_scale if not each.is_missing]:
            yield f"In {name}, {_and(aside)} stood outside the order, and merged with no level."


def _levels(term: Term) -> str:
    factor = term.factors[0]
    if factor.cuts is None:
        return f"{term.name} ({formats.counted(len(factor.observed), 'level')})"
    if factor.search is not None:
        return f"{term.name} ({formats.counted(len(factor.cuts), 'candidate cut')})"
    cuts = [as_level(cut) for cut in factor.cuts]
    if len(cuts) > _MOST_NAMED:
        return f"{term.name} (cut at {len(cuts):,} points from {cuts[0]} to {cuts[-1]})"
    return f"{term.name} (cut at {_and(cuts)})"


def _sample(spec: ModelSpec) -> Iterator[str]:
    gaps = ", ".join(f"{name} {count:,}" for name, count in spec.dropped.items())
    sizes = "trials" if spec.trials else "exposure"
    counts = {
        f"with missing values ({gaps})": spec.dropped_rows,
        f"with no {'time at risk' if spec.survival else sizes}": spec.rows_at_no_risk,
        "with weight 0": spec.weightless_rows,
    }
    left_out = [f"{count:,} {cause}" for cause, count in counts.items() if count]
    rows = formats.counted(spec.nobs, "observation")
    rows += f" in the subpopulation {spec.survey.subset}" if spec.survey.subset else ""
    yield f"The analysis used {rows}" + (f", and left out {_and(left_out)}." if left_out else ".")
    if spec.weights:
        source = "" if spec.weights.startswith("(") else f" ({spec.weights})"
        yield f"It applied {spec.weight_kind} weights{source}."
    for line in spec.design_line():
        parts = line.removeprefix("Design: ").replace("fpc", "a finite population correction")
        yield f"The design had {_and(parts.split(', '))}"
    if spec.imputations > 1:
        tables = f"{spec.imputations:,} imputed tables"
        yield f"Estimates from {tables} were pooled by Rubin's rules (Rubin 1987)."


def _constraints(fit: FusedRecord) -> Iterator[str]:
    settings = fit.settings
    for name in interacting(fit.spec, settings):
        yield f"The levels of {name} were not merged, because it was also in an interaction."
    for name, direction in (settings.monotone or {}).items():
        if direction == AUTO:
            direction = f"{fit.spec.directions[name]}, the direction of its trend in these data"
        yield f"The effect of {name} was constrained to be {direction}."
    for name, levels in (settings.keep or {}).items():
        if levels == "all":
            yield f"It was fixed in advance that {name} be kept whole."
        else:
            yield f"It was fixed in advance that {name} be cut below {_and(levels)}."
    if settings.min_rows > 1 and not fit.is_smoothed:
        yield f"Each group had to have at least {settings.min_rows:,} observations."
    if settings.penalty_weights is not None:
        yield "The penalty on each step was multiplied by a weight that was given in advance."


def _corners(fit: FusedRecord, quantiles: int) -> Iterator[str]:
    asked = fit.settings.pairs or ()
    if not (asked or fit.spec.pairs):
        return
    where = "all pairs of predictors that had levels"
    if not isinstance(asked, str):
        where = _and(dict.fromkeys(map(" × ".join, (*fit.spec.pairs, *asked))))
    yield (
        f"Interactions were sought in {where}, as corners: the observations on one side of a cut, "
        "or at one level, in each of two predictors."
    )
    found = sum(term.kind == "corner" for term in fit.spec.terms)
    outcome = f"proposed {formats.counted(found, 'corner')}" if found else "found none"
    yield (
        f"Score tests on a shrunken fit{' at each quantile' * (quantiles > 1)}, against a bound "
        f"that grew with the number of corners tried, {outcome}."
    )


def _kept_corners(fit: FusedRecord) -> Iterator[str]:
    if not any(term.kind == "corner" for term in fit.spec.terms):
        return
    rules = "; ".join(term.name for term in fit.corners)
    named = f" ({rules})" if 0 < len(fit.corners) <= _MOST_RULES else ""
    yield f"The selection kept {formats.counted(len(fit.corners), 'corner')}{named}."


def _choice(fit: FusedRecord) -> Iterator[str]:
    settings = fit.settings
    if fit.is_split:
        half = formats.counted(fit.spec.nobs - fit.refit.spec.nobs, "observation")
        yield f"The data were split at random (seed {settings.seed}), and {half} chose the groups."
    if settings.select == "predictive":
        yield from _shrinking(fit)
        return
    if _has_spread_ties(fit) and settings.lam is None:
        yield (
            f"For the selection, tied values of {fit.spec.response} were spread evenly over their "
            f"intervals, a form of jittering (Machado and Santos Silva 2005)."
        )
    if "nominal" in fit.roles:
        yield "Unordered levels were sorted by their unmerged effects, and then taken as ordered."
    yield from _search(fit)


def _shrinking(fit: FusedRecord) -> Iterator[str]:
    kinds = {term.kind for term in fit.spec.terms if term.sides or has_levels(term, fit.spec)}
    priors = {
        "ordinal": "ordered levels toward a trend, as a random walk",
        "nominal": "unordered levels toward their mean (credibility)",
        "corner": "corners toward zero",
    }
    if shrunk := [words for kind, words in priors.items() if kind in kinds]:
        yield (
            "For prediction, all levels were fitted under normal priors with variances estimated "
            f"from the data (empirical Bayes), which shrank {'; '.join(shrunk)}."
        )
    if fit.tau is not None:
        yield "For this fit the check loss was smoothed, as if by a little logistic noise."
    if "nominal" in fit.roles:
        yield "Unordered levels that could merge were sorted by their shrunken effects."
    if fit.merging_terms:
        yield (
            "Neighbouring levels were then merged wherever the loss of fit was below a price that "
            "grew with the logarithm of the number of observations."
        )


def _search(fit: FusedRecord) -> Iterator[str]:
    settings, rule = fit.settings, caveats.CRITERIA[caveats.criterion(fit)]
    if rule == "extended BIC":
        rule = f"the {rule} (Chen and Chen 2008)"
    is_scored = settings.lam is None and settings.select not in ("cv", "sic")
    if settings.penalty == "subset":
        search = "an exhaustive" if fit.selection.proven_best else "a stepwise"
        yield f"The best subset of steps by {rule} was sought in {search} search."
    else:
        penalty = "the {} penalty ({})".format(*caveats.PENALTIES[settings.penalty])
        action = f"Neighbouring levels were merged by {penalty} on the steps between them"
        if fit.is_smoothed:
            action = f"The steps between neighbouring levels were shrunk by {penalty}"
        elif settings.keeps_whole or not fit.merging_terms:
            whole = " whole" if settings.keeps_whole else ""
            action = f"Predictors were kept or dropped{whole} by {penalty}"
        size = f"chosen by {rule}" if settings.lam is None else f"fixed at {settings.lam:g}"
        yield f"{action}, with λ {size}."
        if fit.tau is not None and settings.penalty == "adaptive" and fit.merging_terms:
            yield f"This builds on {METHOD}."
        if fit.selection.penalized_pilot and settings.penalty.startswith("adaptive"):
            yield "The adaptive weights came from a penalised pilot fit."
    if is_scored and settings.penalty != "subset" and not fit.is_smoothed:
        moved = "Predictors were then added or dropped"
        if fit.merging_terms and not settings.keeps_whole:
            moved = "Boundaries were then added, dropped or shifted"
        is_checked = fit.tau is not None and not settings.keeps_whole
        check = ", and each had to pass a rank-score test" if is_checked else ""
        yield f"{moved} while the criterion improved{check}."
    if fit.spec.imputations > 1 and not fit.is_smoothed:
        yield "This was done in each imputed table, and the boundaries of all were combined."


def _revisions(fit: FusedRecord) -> Iterator[str]:
    settings, choice, spec = fit.settings, fit.selection, fit.spec
    if fit.is_smoothed:
        return
    if choice.joined or any(caveats.joined_levels(fit)):
        fault = wording.cause_of_separation(spec)
        yield f"Levels with {fault} had no finite effect of their own, and joined a neighbour."
    is_dispersed = spec.outcome in ("count", "amount", "trials")
    is_tested = settings.lam is None and settings.select not in ("cv", "predictive")
    if choice.unconfirmed or (is_tested and (spec.tally or spec.imputations > 1 or is_dispersed)):
        cause = "the design" if spec.tally else "overdispersion"
        cause = "the imputation" if spec.imputations > 1 and not spec.tally else cause
        lost = formats.counted(choice.unconfirmed, "boundary", "boundaries")
        cause += f", which removed {lost}" if choice.unconfirmed else ""
        tested = "Each difference that was kept was tested again"
        yield f"{tested} with standard errors that allowed for {cause}."
    if fit.is_repaired or (not math.isnan(fit.p_value_of_fit) and fit.has_merged):
        yield "The merged model was tested against the unmerged one (Rao and Scott 1984)."
        for sentence in caveats.against_unmerged(fit):
            yield sentence.replace("do not", "did not").replace("data reject", "data rejected")


def _dropped(fit: FusedRecord) -> Iterator[str]:
    acting = caveats.still_acting(fit)
    gone = set(fit.dropped_out).difference(acting)
    if names := [x.name for x in fit.spec.terms if x.width and x.name in gone]:
        yield f"The selection dropped {_and(names)} from the model."
    for way in dict.fromkeys(acting.values()):
        yield f"The model held {_and(x for x in acting if acting[x] == way)} only through {way}."


def _estimates(fit: FusedRecord) -> Iterator[str]:
    estimate = fit.refit.estimate
    if fit.is_split:
        yield f"The effects were estimated on the other {formats.count(fit.refit.spec.nobs)}."
    elif not (fit.is_smoothed or estimate.shrunken):
        yield "The effects were estimated by refitting the chosen model without a penalty."
    if estimate.point_mass is not None:
        yield f"One value of {fit.spec.response} held the quantile, so no effect could show."
    elif estimate.interpolated:
        yield "The effects were interpolated between the tied values."


def _intervals(fit: FusedRecord) -> Iterator[str]:
    if caveats.why_not(lambda: fit.covariance):
        yield "No confidence intervals were available."
        return
    errors = wording.remark(fit.covariance.method, fit.spec)
    yield f"Standard errors were {errors}."
    if fit.is_split:
        yield "Intervals needed no allowance for the selection, since other data chose the groups."
    elif fit.is_smoothed:
        yield "Intervals and p-values counted the smoothing as error."
    elif fit.refit.estimate.shrunken:
        yield "Intervals were those of the shrunken effects, and no p-values were computed."
    else:
        yield (
            "Because the same data chose the groups, the variance of a selected step was raised, "
            "the more so the more narrowly it had been kept; each interval was the estimate ± t "
            "times its standard error."
        )
        if fit.corners:
            yield "The cuts of the corners were taken as given."


def _shapes(fit: FusedRecord) -> Iterator[str]:
    if fit.is_smoothed or fit.is_shrunken:
        return
    if compared := {name: shape for name, shape in fit.shapes.items() if shape.curve}:
        yield (
            "To tell steps from a gradual effect, the groups of each predictor with enough levels "
            "were scored against polynomials of degree up to four."
        )
        names = {x: [name for name in compared if compared[name].verdict == x] for x in _SHAPES}
        clauses = [f"{_SHAPES[x]} for {_and(names[x])}" for x in _SHAPES if names[x]]
        yield f"The effect {'; it '.join(clauses)}."
    if any(shape.ranges for shape in fit.shapes.values()):
        yield (
            "The range of a cut held every position whose deviance lay within the 95% bound for a "
            "threshold (Hansen 2000)."
        )
    grids = (fit.shapes.get(name) for name, x in fit.spec.factors.items() if x.search == "grid")
    if any(shape and shape.ranges for shape in grids):
        yield "Where values lay between the candidate cuts, it was widened by one on each side."


def _has_spread_ties(fit: FusedRecord) -> bool:
    if fit.tau is None or fit.settings.ties != "spread":
        return False
    if fit.refit.estimate.interpolated:
        return True
    has_errors = not caveats.why_not(lambda: fit.unmerged.covariance)
    return has_errors and bool(fit.unmerged.covariance.method.facts.get("spread"))


def _software(fit: FusedRecord) -> str:
    """Names the installed version, since a saved model does not say which one fitted it."""
    version = installed_version("ordfuse")
    if fit.rows is None:
        return f"The model was fitted with ordfuse, and read back with version {version}."
    return f"The analysis was done with ordfuse {version}."


def installed_version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "(not installed as a package)"

"""From a call's options to its rows and its settings. An option is obeyed or refused."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import product

import numpy as np

from ordfuse.checks import choose
from ordfuse.errors import Mention, OrdfuseError, listing, suggestion
from ordfuse.losses import AUTOMATIC, COX, FAMILIES, LOSSES, QUANTILE, SQUARED, Loss, implied_by
from ordfuse.model import ModelFrame, ModelSpec, learn
from ordfuse.model.data.provenance import Remark
from ordfuse.model.formula.parser import parse_formula
from ordfuse.model.levels.answer_scales import AnswerScale, find_scale
from ordfuse.model.levels.variables import Factor, Variable
from ordfuse.model.planning import Merging
from ordfuse.model.references import rows_needed, with_references
from ordfuse.model.terms import is_always_merged
from ordfuse.options import AUTO, Settings, checked
from ordfuse.results.fitted import interacting, roles

_MERGING = ("fuse", "compare")
_MOST_LISTED = 12
NOT_FOR_PREDICTIVE = "penalty lam penalty_weights ties inference"
# No option on the left goes with any on the right, for the reason that follows.
_CLASHES = {
    ("select=cv select=predictive", "lam"): "A given penalty leaves nothing to select.",
    ("select=predictive", NOT_FOR_PREDICTIVE): "It shrinks by its own rule. Leave one of them out.",
    ("min_rows", "share_groups"): (
        "The boundaries of several quantiles together can cut a group smaller."
    ),
    ("penalty=ridge", "inference=split merge_nominal min_rows"): (
        "Ridge chooses no groups; 'adaptive', 'lasso', 'scad' and 'subset' do."
    ),
    ("penalty=group penalty=adaptive_group", "merge_nominal min_rows"): (
        "It keeps or drops each predictor whole, and merges no levels within one."
    ),
    ("penalty=subset", "select=sic select=cv"): "It works with 'ebic', 'bic' or 'aic'.",
    ("penalty=subset", "lam penalty_weights"): (
        "That works with 'adaptive', 'lasso', 'scad' or 'ridge'."
    ),
}
_AS_GOOD_AS_DEFAULT = (("min_rows", 1), ("merge_nominal", ()))


def prepare(
    call: str, formula: str, data: object, options: Mapping[str, object]
) -> tuple[ModelFrame, list[Settings], bool]:
    """The rows, the settings at each quantile, and whether the quantiles came as a list."""
    columns, survey, settings = checked(call, options)
    asked = _asked_loss(call, settings, options)
    outcome = None if asked is None else asked.outcome
    taus, shrinks = np.atleast_1d(settings.tau).tolist(), settings.select == "predictive"
    merging = Merging(
        settings.merge_nominal or (), shrinks, settings.pairs != (), min(taus[0], 1 - taus[-1])
    )
    frame = learn(formula, data, columns, merging if call in _MERGING else None, outcome, survey)
    if shrinks and (large := [x.name for x in frame.spec.terms if is_always_merged(x)]):
        settings = replace(settings, merge_nominal=tuple(dict.fromkeys([*merging.nominal, *large])))
    loss = asked or AUTOMATIC[frame.spec.outcome]
    if loss.check_response is not None:
        loss.check_response(frame.spec.response, frame.response)
    several = isinstance(settings.tau, tuple)
    share_groups = settings.share_groups and len(taus) > 1
    settings = replace(settings, loss=loss.name, share_groups=share_groups)
    if call != "compare":
        needed = rows_needed(taus if loss is QUANTILE else ())
        frame = with_references(frame, columns.reference, needed)
    _check_loss(call, settings, loss)
    _check_errors(settings, frame)
    if call in _MERGING:
        if frame.spec.imputations > 1:
            _check_imputed(call, settings)
        for (left, right), reason in _CLASHES.items():
            for first, second in product(in_use(settings, left), in_use(settings, right)):
                raise _clash(first, second, reason)
        _check_terms(settings, frame.spec)
        frame = _noting_scales(frame, settings, bool(columns.ordinal))
    return frame, [replace(settings, tau=tau) for tau in taus], several


def _asked_loss(call: str, settings: Settings, given: Collection[str]) -> Loss | None:
    """The loss that the call or its options ask for. None leaves it to the response."""
    if call == "glm":
        return (None if "family" in given else implied_by(given)) or FAMILIES[settings.family]
    if call in ("ols", "cox"):
        return SQUARED if call == "ols" else COX
    if settings.loss != "auto":
        return LOSSES[settings.loss]
    if call == "rq" or settings.select == "sic" or settings.se in QUANTILE.errors:
        return QUANTILE
    return implied_by(given) or (QUANTILE if settings.contaminate else None)


def in_use(settings: object, options: str) -> Iterator[Mention]:
    """Those of these options that are set: a "name=value" to that, a "name" off its default."""
    for word in options.split():
        name, _, wanted = word.partition("=")
        default = getattr(Settings, name)
        value = getattr(settings, name, default)
        is_set = value == wanted if wanted else value != default
        if is_set and (name, value) not in _AS_GOOD_AS_DEFAULT:
            yield Mention(name, value) if isinstance(value, str) else Mention(name)


def _clash(first: Mention, second: Mention | str, *advice: Mention | str) -> OrdfuseError:
    return OrdfuseError(first, " does not go with ", second, ". ", *advice)


def _check_loss(call: str, settings: Settings, loss: Loss) -> None:
    def named(loss: Loss) -> Mention:
        return Mention("family", loss.family) if call == "glm" else Mention("loss", loss.name)

    if settings.se is not None:
        choose("se", settings.se, (*loss.errors, "HAC") if call == "ols" else loss.errors)
    for other in (each for each in LOSSES.values() if each is not loss):
        exclusive = [*other.parameters, "select=sic" if other is QUANTILE else ""]
        for option in in_use(settings, " ".join(exclusive)):
            raise _clash(option, named(loss), "It goes with ", named(other), " only.")
    if loss is COX and (call == "compare" or settings.select == "predictive"):
        raise OrdfuseError(
            "compare" if call == "compare" else Mention("select", "predictive"),
            " needs a loss for each row, which Cox's model lacks. Fit the events as counts, "
            "with the time at risk as ",
            Mention("exposure"),
            ".",
        )
    if settings.contaminate and loss.outcome != "number":
        advice = "Its outliers are those of least squares, for a quantile or the squared loss."
        raise _clash(Mention("contaminate"), named(loss), advice)
    if loss is QUANTILE and settings.penalty == "ridge":
        advice = "It works with every other loss, and a quantile with every other penalty."
        raise _clash(Mention("penalty", "ridge"), named(loss), advice)


def _check_errors(settings: Settings, frame: ModelFrame) -> None:
    se = Mention("se", settings.se)
    # Clusters alone are a survey under a link, and its errors are then those of "HC0".
    usual = (None, "robust") if frame.spec.survey.has_design else (None, "HC0")
    if frame.survey is not None and settings.se not in usual:
        raise _clash(se, "a survey's design, which has its own", "Leave it out.")
    clustered = ("robust", "bootstrap") if settings.loss == QUANTILE.name else ("HC0", "HC1")
    if frame.clusters is not None and settings.se not in (None, *clustered):
        raise _clash(se, Mention("cluster"), f"Use {' or '.join(map(repr, clustered))}.")
    for option, kind in (("draws", "bootstrap"), ("lags", "HAC")):
        if getattr(settings, option) is not None and settings.se != kind:
            raise OrdfuseError(Mention(option), " belongs to ", Mention("se", kind), ". Add that.")
    if settings.lags is not None and settings.lags >= frame.rows:
        raise OrdfuseError(Mention("lags"), f" must be below the row count, not {settings.lags}.")
    if settings.se == "HAC" and frame.frequency and frame.time is None:
        raise OrdfuseError("With frequency weights, ", se, " needs ", Mention("time"), ".")


def _check_imputed(call: str, settings: Settings) -> None:
    if call == "compare":
        raise OrdfuseError("compare takes one table. Give it one of the imputed ones.")
    for option in in_use(settings, "select=cv penalty=ridge inference=split"):
        raise _clash(option, "imputed tables", "It needs one table.")
    if settings.lam is not None:
        raise _clash(Mention("lam"), "imputed tables", "Their groups come from the pooled fit.")


def _check_terms(settings: Settings, spec: ModelSpec) -> None:
    role_of = dict(zip((term.name for term in spec.terms), roles(spec, settings), strict=True))
    for option in ("monotone", "merge_nominal", "keep"):
        for name in getattr(settings, option) or ():
            if name not in spec.variables:
                reason = f" names {name!r}, which is not a predictor in the formula."
                raise OrdfuseError(Mention(option), reason + suggestion(name, spec.variables))
    for name in settings.monotone or ():
        if role_of.get(name) != "ordinal":
            raise OrdfuseError(
                Mention("monotone"),
                f" needs an ordinal that is in no interaction, and {name!r} is not one. Give its "
                "order with ",
                *(Mention("ordinal"), ", or cut it with ", Mention("bins"), "."),
            )
    widths = {x.name: x.unmerged_width for x in spec.terms if role_of[x.name] != "fixed"}
    if not (widths or settings.pairs or (settings.select == "predictive" and spec.factors)):
        raise _nothing_to_merge(spec, settings)
    if settings.select == "predictive" and spec.outcome not in ("count", "trials"):
        _refuse_identifiers(spec)
    weights = settings.penalty_weights
    if weights is not None and len(weights) != sum(widths.values()):
        each = ", ".join(f"{width} of {name}" for name, width in widths.items())
        raise OrdfuseError(
            Mention("penalty_weights"),
            f" has {len(weights)} values, but the model has {sum(widths.values())} penalised "
            f"steps: {each}. An empty level has no step.",
        )


def _refuse_identifiers(spec: ModelSpec) -> None:
    """Only a count has noise that is known without several rows in a level."""
    for name, factor in spec.factors.items():
        if not factor.ordered and len(factor.observed) > max(0.9 * spec.nobs, _MOST_LISTED):
            raise OrdfuseError(
                f"{name!r} has another level in nearly every row, as an identifier has, so its "
                "effects cannot be told from noise. Leave it out."
            )


def _nothing_to_merge(spec: ModelSpec, settings: Settings) -> OrdfuseError:
    reason = "no predictor is ordinal"
    if names := interacting(spec, settings):
        reason = f"a predictor in an interaction is not merged ({listing(names)})"
    elif names := [term.name for term in spec.terms if term.kind == "nominal"]:
        reason += f" (the levels of {listing(names)} have no order)"
    return OrdfuseError(f"There is nothing to merge: {reason}.", *_ways_to_merge(spec))


def _ways_to_merge(spec: ModelSpec) -> Iterator[str | Mention]:
    """Options to paste, for this table's own columns."""
    if scales := _unordered_scales(spec):
        orders = {name: list(scale.order) for name, scale in scales.items()}
        aside = {name: list(x.off_scale) for name, x in scales.items() if x.off_scale}
        yield from (" Add ", Mention("ordinal", AUTO), ", which here stands for ")
        yield Mention("ordinal", orders)
        yield from (" with ", Mention("off_scale", aside), ".") if aside else "."
        return
    alone = _on_their_own(spec)
    numbers = [x.name for x in alone if not isinstance(x, Factor) and x.basis is None]
    factors = [x for x in alone if isinstance(x, Factor) and len(x.levels) > 2]
    if numbers:
        yield from (" Cut a number, as in ", Mention("bins", {numbers[0]: AUTO}))
        yield from (
            ", or make each value a level, as in ",
            Mention("ordinal", {numbers[0]: "sorted"}),
        )
        yield "."
    if factors:
        fewest = min(factors, key=lambda factor: len(factor.levels))
        listed = {fewest.name: fewest.levels} if len(fewest.levels) <= _MOST_LISTED else None
        yield " If the levels have an order, put them from lowest to highest in "
        yield from (Mention("ordinal", listed), ". If not, merge them with ")
        yield from (Mention("merge_nominal", [factor.name for factor in factors]), ".")
    if not (numbers or factors):
        yield " Add a predictor that is in no interaction, and give its order with "
        yield from (Mention("ordinal"), " or cut it with ", Mention("bins"), ".")


def _on_their_own(spec: ModelSpec) -> list[Variable]:
    """The predictors that are in no interaction."""
    shared = {name for x in spec.codings if len(x.variables) > 1 for name in x.variables}
    shared.update(spec.off_scale_terms)
    return [variable for name, variable in spec.variables.items() if name not in shared]


def _unordered_scales(spec: ModelSpec) -> dict[str, AnswerScale]:
    """The factors that "auto" would order, and that could then be merged."""
    factors = (x for x in _on_their_own(spec) if isinstance(x, Factor) and not x.ordered)
    found = {x.name: find_scale(x.levels) for x in factors if x.expression.is_column}
    if not (scales := {name: scale for name, scale in found.items() if scale}):
        return {}
    predictors = parse_formula(spec.formula, tuple(spec.variables)).predictors
    in_c = [each.name for each in predictors if each.as_factor]  # C(x) asks for no order
    return {name: scale for name, scale in scales.items() if name not in in_c}


def _noting_scales(frame: ModelFrame, settings: Settings, has_orders: bool) -> ModelFrame:
    """A second `ordinal` would replace the first, so beside one the note names its columns."""
    spec, merged = frame.spec, settings.merge_nominal or ()
    remarks = [
        Remark("further_scale" if has_orders else "scale", name)
        for name, scale in _unordered_scales(spec).items()
        if len(scale.order) > 2 and name not in merged
    ]
    if not remarks:
        return frame
    return replace(frame, spec=replace(spec, reading=spec.reading.adding(remarks)))

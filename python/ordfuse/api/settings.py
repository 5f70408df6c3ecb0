"""From a call's options to its rows and its settings. An option is obeyed or refused."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ordfuse.checks import choose
from ordfuse.errors import Mention, OrdfuseError, listing, suggestion
from ordfuse.model import ModelFrame, ModelSpec
from ordfuse.model.data.provenance import Remark
from ordfuse.model.formula.parser import parse_formula
from ordfuse.model.levels.answer_scales import AnswerScale, find_scale
from ordfuse.model.levels.variables import Factor, Variable
from ordfuse.model.references import rows_needed, with_references
from ordfuse.options import AUTO, FAMILIES, Settings, checked
from ordfuse.results.fitted import interacting, roles
from ordfuse.results.scales import scale_of

_QUANTILE_ERRORS = ("robust", "nid", "iid", "kernel", "bootstrap")
_MEAN_ERRORS = ("classical", "HC0", "HC1", "HC2", "HC3")
_MOST_LISTED = 12
_LOSS_OF_CALL = {"rq": "quantile", "ols": "squared", "compare": "quantile"}


def prepare(
    call: str, formula: str, data: Any, options: Mapping[str, Any]
) -> tuple[ModelFrame, list[Settings], bool]:
    """The rows, the settings at each quantile, and whether the quantiles came as a list."""
    columns, survey, settings = checked(call, options)
    loss = FAMILIES[settings.family] if call == "glm" else _LOSS_OF_CALL.get(call, settings.loss)
    if loss == "auto" and ("tau" in options or any(_for_quantiles_only(settings))):
        loss = "quantile"
    outcome = None if loss == "auto" else scale_of(loss).outcome
    frame = ModelFrame.build(formula, data, columns, settings.merge_nominal or (), outcome, survey)
    if loss == "auto":
        loss = {"number": "quantile", "count": "poisson"}.get(frame.spec.outcome, "logistic")
    several = isinstance(settings.tau, tuple)
    taus = settings.tau if several else [settings.tau]
    settings = replace(settings, loss=loss, share_groups=settings.share_groups and len(taus) > 1)
    if call != "compare":
        needed = rows_needed(taus if scale_of(loss).observation == "quantiles" else ())
        frame = with_references(frame, columns.reference, needed)
    _check_loss(call, settings)
    _check_errors(settings, frame)
    _check_sample(call, settings, frame)
    if call in ("fuse", "compare"):
        _check_method(settings)
        _check_terms(settings, frame.spec)
        frame = _noting_scales(frame, settings, bool(columns.ordinal))
    return frame, [replace(settings, tau=tau) for tau in taus], several


def _clash(first: Mention, second: Mention | str, *advice: Mention | str) -> OrdfuseError:
    return OrdfuseError(first, " does not go with ", second, ". ", *advice)


def _for_quantiles_only(settings: Settings) -> Iterator[Mention]:
    if settings.tau != 0.5:
        yield Mention("tau")
    if settings.select == "sic":
        yield Mention("select", "sic")
    if settings.se in _QUANTILE_ERRORS:
        yield Mention("se", settings.se)


def _check_loss(call: str, settings: Settings) -> None:
    loss, is_quantile = Mention("loss", settings.loss), settings.loss == "quantile"
    if settings.se is not None:
        own = ("HAC",) * (call == "ols") + ("quasi",) * (settings.loss in ("logistic", "poisson"))
        choose("se", settings.se, _QUANTILE_ERRORS if is_quantile else _MEAN_ERRORS + own)
    for option in () if is_quantile else _for_quantiles_only(settings):
        raise _clash(option, loss, "It goes with ", Mention("loss", "quantile"), " only.")
    if is_quantile and settings.penalty == "ridge":
        advice = "It works with every other loss, and a quantile with every other penalty."
        raise _clash(Mention("penalty", "ridge"), loss, advice)


def _check_errors(settings: Settings, frame: ModelFrame) -> None:
    se = Mention("se", settings.se)
    # Clusters alone are a survey under a link, and its errors are then those of "HC0".
    usual = (None, "robust") if frame.spec.survey.has_design else (None, "HC0")
    if frame.survey is not None and settings.se not in usual:
        raise OrdfuseError(
            se, " does not go with a survey's design, which has its own. Leave it out."
        )
    if frame.clusters is not None and settings.se not in (
        None,
        "robust",
        "bootstrap",
        "HC0",
        "HC1",
    ):
        others = "'robust' or 'bootstrap'" if settings.loss == "quantile" else "'HC0' or 'HC1'"
        raise _clash(se, Mention("cluster"), f"Use {others}.")
    for option, kind in (("draws", "bootstrap"), ("lags", "HAC")):
        if getattr(settings, option) is not None and settings.se != kind:
            raise OrdfuseError(Mention(option), " belongs to ", Mention("se", kind), ". Add that.")
    if settings.lags is not None and settings.lags >= frame.rows:
        raise OrdfuseError(Mention("lags"), f" must be below the row count, not {settings.lags}.")
    if settings.se == "HAC" and frame.frequency and frame.time is None:
        raise OrdfuseError("With frequency weights, ", se, " needs ", Mention("time"), ".")


def _check_sample(call: str, settings: Settings, frame: ModelFrame) -> None:
    if frame.spec.imputations == 1 or call in ("rq", "ols", "glm"):
        return
    if call == "compare":
        raise OrdfuseError("compare takes one table. Give it one of the imputed ones.")
    for name, value in (("select", "cv"), ("penalty", "ridge"), ("inference", "split")):
        if getattr(settings, name) == value:
            raise _clash(Mention(name, value), "imputed tables", "It needs one table.")
    if settings.lam is not None:
        raise _clash(Mention("lam"), "imputed tables", "Their groups come from the pooled fit.")


def beside_shrinking(settings: Any) -> Iterator[Mention]:
    """The options that select="predictive" has no use for."""
    for name in ("penalty", "lam", "penalty_weights", "ties", "inference"):
        if (value := getattr(settings, name, default := getattr(Settings, name))) != default:
            yield Mention(name, value) if isinstance(value, str) else Mention(name)


def _check_method(settings: Settings) -> None:
    penalty, select = Mention("penalty", settings.penalty), Mention("select", settings.select)
    if settings.lam is not None and settings.select in (
        "cv",
        "predictive",
    ):  # others score the path
        raise _clash(select, Mention("lam"), "A given penalty leaves nothing to select.")
    if settings.select == "predictive":
        for option in beside_shrinking(settings):
            raise _clash(select, option, "It shrinks by its own rule. Leave one of them out.")
    if settings.min_rows > 1 and settings.share_groups:
        advice = "The boundaries of several quantiles together can cut a group smaller."
        raise _clash(Mention("min_rows"), Mention("share_groups"), advice)
    if settings.penalty == "ridge":
        advice = "Ridge chooses no groups; 'adaptive', 'lasso', 'scad' and 'subset' do."
        if settings.inference == "split":
            raise _clash(penalty, Mention("inference", "split"), advice)
        if settings.merge_nominal:
            raise _clash(penalty, Mention("merge_nominal"), advice)
        if settings.min_rows > 1:
            raise _clash(penalty, Mention("min_rows"), advice)
    if settings.keeps_whole:
        advice = "It keeps or drops each predictor whole, and merges no levels within one."
        for name in ("merge_nominal", "min_rows"):
            if getattr(settings, name) not in (None, 0, 1):
                raise _clash(penalty, Mention(name), advice)
    if settings.penalty == "subset":
        if settings.select in ("sic", "cv"):
            raise _clash(penalty, select, "It works with 'ebic', 'bic' or 'aic'.")
        for name in ("lam", "penalty_weights"):
            if getattr(settings, name) is not None:
                advice = "That works with 'adaptive', 'lasso', 'scad' or 'ridge'."
                raise _clash(penalty, Mention(name), advice)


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
    if not widths:
        raise _nothing_to_merge(spec, settings)
    weights = settings.penalty_weights
    if weights is not None and len(weights) != sum(widths.values()):
        each = ", ".join(f"{width} of {name}" for name, width in widths.items())
        raise OrdfuseError(
            Mention("penalty_weights"),
            f" has {len(weights)} values, but the model has {sum(widths.values())} penalised "
            f"steps: {each}. An empty level has no step.",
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
        yield from (" Cut a number, as in ", Mention("bins", {numbers[0]: "quantiles:4"}))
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

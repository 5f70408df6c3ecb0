"""A regression's printed summary. The estimates are shown even without standard errors."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from ordfuse.errors import OrdfuseError, listing
from ordfuse.model import ModelSpec
from ordfuse.model.data.columns import Flags
from ordfuse.model.formula.response import logged
from ordfuse.model.levels.variables import Numeric
from ordfuse.presentation import Document, formats
from ordfuse.results import wording
from ordfuse.results.estimates import INTERVAL
from ordfuse.results.fields import Figure
from ordfuse.results.fitted import Fitted
from ordfuse.results.regression import RegressionRecord
from ordfuse.results.scales import Scale
from ordfuse.views import curves, factors
from ordfuse.views.diagnostics import describe_findings, findings
from ordfuse.views.page import VERY_MANY, cut_short

_Fit = TypeVar("_Fit", bound=Fitted)


def nearest_the_median(fits: Sequence[_Fit]) -> _Fit:
    return min(fits, key=lambda fit: abs(fit.settings.tau - 0.5))


def summary(fits: Sequence[RegressionRecord], as_list: bool) -> Document:
    fit = nearest_the_median(fits)
    title = "Quantile regression" if as_list else fit.title
    caveat = ", conditional on the groups" if fit.is_conditional else ""
    document = Document(f"{title}{caveat}: {fit.spec.formula}").extend(body(fits, as_list))
    return document.extend(describe_findings(findings(fit)))


def body(fits: Sequence[RegressionRecord], as_list: bool, whole: bool = False) -> Document:
    """Quantiles given `as_list` get a heading each. `whole` keeps all lines of long terms."""
    document, first, spec = Document(), fits[0], fits[0].spec
    if first.is_conditional:
        is_ridge = first.settings.penalty == "ridge"
        shaped = "how far to shrink the steps" if is_ridge else "the groups"
        document.paragraph(
            f"The same rows chose {shaped}, and this table ignores that: its intervals are too "
            "narrow and its p-values too small. Those of the fused fit's tidy() hold."
        )
    document.paragraphs(spec.design_line())
    if not as_list:
        document.extend(_tables(first, whole, f"{_rows(spec)} "))
        notes = [*_describe_fit(first), *_aliased(first), *_notes(first), *spec.notes()]
        return document.bullets(notes)
    document.paragraph(_rows(spec))
    for fit in fits:
        document.heading(f"tau = {fit.tau}").extend(_tables(fit, whole))
        document.bullets([*_describe_fit(fit), *_notes(fit)])
    return document.bullets([*_aliased(nearest_the_median(fits)), *spec.notes()])


def _tables(fit: RegressionRecord, whole: bool, lead: str = "") -> Document:
    return _coefficients(fit, whole, lead).extend(_levels(fit, whole)).extend(curves.lines(fit))


def sizes(spec: ModelSpec) -> str:
    """Exposure, trials and baseline strata, as clauses to follow the number of rows."""
    named = {"exposure": spec.exposure, "trials": spec.trials}
    clauses = [f"; {role} from {column}" for role, column in named.items() if column]
    if spec.survival is not None and (strata := spec.survival.strata):
        count = formats.counted(len(spec.survival.cells), "stratum", "strata")
        clauses.append(f"; a baseline for each of {count} of {listing([x.text for x in strata])}")
    return "".join(clauses)


def _rows(spec: ModelSpec) -> str:
    weighted = f", with {spec.weight_kind} weights {spec.weights}" if spec.weights else ""
    return f"{formats.counted(spec.nobs, 'row')}{weighted}{sizes(spec)}."


def _coefficients(fit: RegressionRecord, whole: bool, lead: str) -> Document:
    terms = [term for term in fit.spec.terms for _ in range(term.width)]
    plain = np.array([not term.has_curve for term in terms])
    owners = {"predictor": [term.name for term in terms], "is_reference": False}
    try:
        covariance, tidy = fit.covariance, fit.estimates.tidy(0.95)
    except OrdfuseError as error:
        coef = fit.estimates.coef
        lines = pd.DataFrame(owners).assign(estimate=coef.values, conf_low=np.nan, conf_high=np.nan)
        kept, left_out = _within_a_page(lines[plain], whole, "coef")
        document = Document().paragraph(f"{lead}{error}").table(coef.iloc[kept].reset_index())
        return document.paragraphs(left_out)
    kept, left_out = _within_a_page(tidy.join(pd.DataFrame(owners))[plain], whole, "tidy()")
    cells = {"term": tidy["term"], "estimate": tidy["estimate"], "std. error": tidy["std_error"]}
    if fit.tau is not None and covariance.shift is not None:
        cells["interpolated"] = tidy["estimate"] + covariance.shift
    shown = shown_effects(fit.scale, tidy, are_changes(fit.spec))
    method = f"{lead}Standard errors: {wording.remark(covariance.method, fit.spec)}."
    table = pd.DataFrame(cells | shown).iloc[kept]
    return Document().paragraph(method).table(table, right=list(shown)).paragraphs(left_out)


def _within_a_page(lines: pd.DataFrame, whole: bool, source: str) -> tuple[list[int], list[str]]:
    """The lines to print, and a sentence on the others if there are any."""
    kept = sorted((lines if whole else cut_short(lines, VERY_MANY)).index)
    lost = lines["predictor"].drop(index=kept)
    effects, terms = formats.counted(len(lost), "less clear effect"), listing(list(lost.unique()))
    return kept, [f"That leaves out {effects} of {terms}. {source} has all."] if len(lost) else []


def shown_effects(scale: Scale, tested: pd.DataFrame, changes: Flags) -> dict[str, list[str]]:
    """Cells for tested estimates: as ratios or percentages if those apply, the interval and p."""
    bounds, cells = tested[INTERVAL].to_numpy(), {}
    is_raw = ~changes & (scale.percent_of is not None)
    if scale.column is not None:
        effects = formats.numbers(np.where(is_raw, np.nan, scale.shown(tested["estimate"])))
        cells[scale.effect] = np.where(is_raw, "", effects).tolist()
    intervals = np.where(is_raw, [formats.interval(*x) for x in bounds], scale.intervals(bounds))
    cells["95% interval"] = intervals.tolist()
    return cells | {"p": list(map(formats.p_value, tested["p_value"]))}


def are_changes(spec: ModelSpec) -> Flags:
    """Whether each coefficient can be read as a change in percent: no baseline or elasticity."""
    return np.array(
        [
            term.kind != "intercept"
            and not (term.kind == "nominal" and term.coding.full)
            and not any(isinstance(x, Numeric) and logged(x.name) for x in term.variables)
            for term in spec.terms
            for _ in range(term.width)
        ]
    )


def _levels(fit: RegressionRecord, whole: bool) -> Document:
    """Steps do not show a reference, so an ordinal that states one gets a table against it."""
    stated = {name: x for name, x in fit.spec.factors.items() if x.states_reference or x.off_scale}
    if not stated or fit.origin == "refit":
        return Document()
    against = "; ".join(f"{name} {x.levels[x.reference]!r}" for name, x in stated.items())
    document = Document().paragraph(f"Reference levels: {against}.")
    table = factors.effects(fit, 0.95)
    table = table[table["predictor"].isin([name for name, x in stated.items() if x.has_steps])]
    if table.empty:
        return document
    place = table.groupby("predictor").cumcount()
    is_reference = place == [stated[name].reference for name in table["predictor"]]
    lines = table.assign(estimate=table["effect"], is_reference=is_reference)
    kept, left_out = _within_a_page(lines, whole, "effects()")
    table, is_reference = table.loc[kept], is_reference[kept]
    effects = formats.numbers(fit.scale.shown(table["effect"]))
    intervals = fit.scale.intervals(table[INTERVAL])
    cells = {
        "rows": [formats.count(count) for count in table["n"]],
        fit.scale.effect: np.where(is_reference, "reference", effects),
        "95% interval": np.where(is_reference, "", intervals),
    }
    names = {
        "predictor": table["predictor"].mask(table["predictor"].duplicated(), ""),
        "level": table["level"].map(str),
    }
    return document.table(pd.DataFrame(names | cells), right=list(cells)).paragraphs(left_out)


def _describe_fit(fit: RegressionRecord) -> list[str]:
    scale, spec = fit.scale, fit.spec
    if scale.ratio_of is not None:
        logs = f"Estimates are log {scale.ratio_of.removesuffix('s')}s"
        if spec.survival is not None:
            logs = "Estimates are log hazard ratios, and the intervals are for the ratios."
            return [logs, survival_fit(fit.figures)]
        costs = " (of a cost, cost ratios)" if spec.outcome == "amount" else ""
        return [
            f"{logs}; the intervals are for the {scale.effect}s{costs}.",
            _deviance_fit(fit.figures, spec),
        ]
    lines = (_least_squares_fit if fit.tau is None else _quantile_fit)(fit.figures, spec)
    if scale.percent_of is not None:
        lines.insert(0, f"Estimates are for {spec.response}; percentages are of {fit.subject}.")
    return lines


def _quantile_fit(figures: Mapping[Figure, float], spec: ModelSpec) -> list[str]:
    if math.isnan(explained := figures["pseudo_r1"]):
        return ["The response is constant, so pseudo-R¹ is undefined."]
    baseline = "a constant" if spec.has_intercept else "predicting 0 (no intercept)"
    loss = figures["loss"] if explained < 1 - 1e-12 else 0  # a perfect fit leaves only rounding
    return [
        f"Check loss {formats.number(loss)}. Pseudo-R¹ {formats.number(explained)}: "
        f"the share of the loss that the model saves over {baseline}."
    ]


def _least_squares_fit(figures: Mapping[Figure, float], spec: ModelSpec) -> list[str]:
    text = {name: formats.number(value) for name, value in figures.items()}
    if math.isnan(figures["r_squared"]):
        return ["The response is constant, so R² is undefined and there is nothing to test."]
    if figures["loss"] == 0:
        return ["The fit is exact: every residual is 0, so there is nothing to test."]
    uncentred = "" if spec.has_intercept else " (uncentred, as there is no intercept)"
    lines = [
        f"R² {text['r_squared']}{uncentred}, adjusted {text['adj_r_squared']}. Residual SD "
        f"{text['residual_sd']} on {formats.count(figures['df_residual'])} degrees of freedom.",
    ]
    if not math.isnan(figures["aic"]):
        lines.append(
            f"AIC {figures['aic']:.1f}, BIC {figures['bic']:.1f}, leave-one-out RMSE "
            f"{formats.number(math.sqrt(figures['loo_mse']))}."
        )
    if not math.isnan(figures["statistic"]):
        lines.append(
            f"All terms together: F {text['statistic']} on {formats.count(figures['df'])} df, "
            f"p {formats.p_value(figures['p_value'])}."
        )
    return lines


def _deviance_fit(figures: Mapping[Figure, float], spec: ModelSpec) -> str:
    name = "McFadden's pseudo-R²" if spec.outcome == "yes_no" else "Share of deviance explained"
    line = f"{name} {formats.number(figures['pseudo_r_squared'])}."
    if not math.isnan(figures["aic"]):
        line += f" AIC {figures['aic']:.1f}, BIC {figures['bic']:.1f}."
    if not math.isnan(dispersion := figures.get("dispersion", math.nan)):
        nominal = ", where 1 means no overdispersion" if spec.outcome != "amount" else ""
        line += f" Pearson's dispersion {formats.number(dispersion, 3)}{nominal}."
    return line


def survival_fit(figures: Mapping[Figure, float]) -> str:
    events = formats.counted(round(figures["events"]), "event")
    line = f"{events}. Harrell's concordance {formats.number(figures['concordance'], 3)}."
    return line + f" AIC {figures['aic']:.1f}, BIC {figures['bic']:.1f}." * (figures["aic"] > 0)


def _notes(fit: RegressionRecord) -> list[str]:
    remarks = [wording.remark(note, fit.spec) for note in fit.notes]
    return remarks + which_table_is_checked(fit.spec)


def which_table_is_checked(spec: ModelSpec) -> list[str]:
    return ["The checks are those of the first imputed table."] if spec.imputations > 1 else []


def _aliased(fit: RegressionRecord) -> list[str]:
    pairs = zip(fit.spec.column_names, fit.estimate.aliased, strict=True)
    names = [name for name, lost in pairs if lost]
    note = f"Aliased, so without an estimate: {listing(names)}. Earlier terms say the same."
    return [note] if names else []

"""What a reviewer looks for below a table: the adjustments, the model, and the design."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain

import pandas as pd

from ordfuse.model.terms import Term
from ordfuse.presentation import formats
from ordfuse.results import wording
from ordfuse.results.fusion import FusedRecord, ModelRecord
from ordfuse.statistics.adjustment import sources_of
from ordfuse.statistics.averages import what_is_averaged
from ordfuse.views import fusion_caveats, shapes
from ordfuse.views.fusion_text import notes_on_rows
from ordfuse.views.table import counts
from ordfuse.views.table.models import Model, predictor_of
from ordfuse.views.table.style import FEW, STARS, Style

_MOST_NAMED = 30


def footnotes(
    models: Mapping[str, Model], shown: Collection[str], headings: Collection[str], style: Style
) -> list[str]:
    """The verdicts, the adjustments, and the methods. `headings` are those of the columns."""
    verdicts, adjustments, methods = {}, {}, {}
    for name, model in models.items():
        fit, rating = model.fit, model.rating[model.rating["predictor"].isin(shown)]
        verdicts[name] = [*_shapes(fit, shown, style)] if model.reduced is None else []
        adjustments[name] = [" ".join(_adjustments(model, shown, style, len(models) > FEW))]
        methods[name] = [*_model(fit, style)]
        methods[name] += _method(fit, style) if model.reduced is None else _borrowed(model, models)
        methods[name] += [
            *_errors(model),
            *_how_to_read(model, rating, style),
            *_sample(fit, style),
        ]
    keys = [*_keys(models.values(), shown, headings, style)]
    adjusted = " ".join(note for note in _by_models(adjustments) if not note.endswith(": "))
    others = _by_models({name: sentences + keys for name, sentences in methods.items()})
    return [*_by_models(verdicts), *filter(None, [adjusted]), *others]


def _by_models(said: Mapping[str, list[str]]) -> list[str]:
    """Each sentence once, under the names of its models unless it holds for all."""
    notes: dict[str, list[str]] = {}
    for sentence in dict.fromkeys(chain(*said.values())):
        names = [name for name, sentences in said.items() if sentence in sentences]
        lead = "" if len(names) == len(said) else f"{'; '.join(names)}: "
        notes.setdefault(lead, []).append(sentence)
    return [lead + " ".join(notes[lead]) for lead in sorted(notes, key=lambda lead: not lead)]


def _shapes(fit: ModelRecord, shown: Collection[str], style: Style) -> Iterator[str]:
    if isinstance(fit, FusedRecord) and fit.is_shrunken:
        yield fusion_caveats.SHRUNK
    elif isinstance(fit, FusedRecord):
        for name, clause in shapes.verdicts(fit, style.labels):
            if name in shown:
                yield f"{style.label(name)}: {clause}."


def _model(fit: ModelRecord, style: Style) -> Iterator[str]:
    spec, kind = fit.spec, fit.scale.loss.model.format(**vars(fit.settings))
    response = fit.response_as(style.labels)
    if spec.event not in (None, "1", "True"):
        response += f" = {spec.event}"
    details = [
        f"{kind[0].upper()}{kind[1:]} for {response}",
        fit.scale.percent_of and f"fitted to {spec.response}",
        spec.offsets and f"with {formats.joined(x.text for x in spec.offsets)} as an offset",
        not (spec.has_intercept or spec.survival) and "without an intercept",
    ]
    if (survival := spec.survival) is not None:
        strata = formats.joined(style.label(each.text) for each in survival.strata)
        details.append("with late entry" * (survival.times.entry is not None))
        details.append(strata and f"stratified by {strata}")
    yield ", ".join(str(x) for x in details if x).removesuffix(".") + "."


def _adjustments(
    model: Model, shown: Collection[str], style: Style, is_brief: bool
) -> Iterator[str]:
    """In words. A term that dropped out adjusts for nothing, so it is named apart."""

    def named(terms: Iterable[Term]) -> list[str]:
        words = (" × ".join(style.in_words(spec.variables[x]) for x in y.predictors) for y in terms)
        return list(dict.fromkeys(words))

    def listed(names: list[str]) -> str:
        return formats.joined(names, _MOST_NAMED, ";" if "," in "".join(names) else ",")

    spec = model.fit.coef_spec
    terms = [term for term in spec.terms if term.predictors]
    own = {frozenset(sources_of(term)) for term in terms if predictor_of(term) in shown}
    if len(own) == 1:  # one predictor is shown, and is not among its own adjustments
        terms = [term for term in terms if frozenset(sources_of(term)) not in own]
    terms = model.adjusting(terms)
    kept = named(term for term in terms if term.width)
    hidden = [term for term in terms if predictor_of(term) not in shown and not term.sides]
    adjusted = f"adjusted for {listed(kept)}" if kept else "unadjusted"
    if len(own) > 1 and model.reduced is not None:
        yield f"Each predictor is in a model of its own, {adjusted}."
    elif style.has_stars:  # whose rows say it
        return
    elif len(own) > 1 and is_brief and not hidden:
        yield "Each effect is adjusted for the others in its column."
    elif len(own) > 1:
        yield f"Mutually {adjusted}." if len(kept) > 1 else "Unadjusted."
    else:
        yield f"{adjusted[0].upper()}{adjusted[1:]}."
    if gone := [name for name in named(hidden) if name not in kept]:
        yield f"The selection dropped {listed(gone)}."


def _method(fit: ModelRecord, style: Style) -> Iterator[str]:
    if not isinstance(fit, FusedRecord):
        return
    if not fit.is_smoothed:
        yield "Levels with the same estimate were merged into one group."
    if found := [style.label(name) for name, x in fit.spec.factors.items() if x.search]:
        yield f"The cuts of {formats.joined(found)} were found from the data."
    yield fusion_caveats.method(fit)
    if fit.is_repaired:
        yield from fusion_caveats.against_unmerged(fit)
    yield from fusion_caveats.joined_levels(fit)
    yield from fusion_caveats.constraints(fit)
    if fit.refit.estimate.interpolated:
        how = "Tied values of the response were spread"
        how = "The loss was smoothed" if fit.is_shrunken else how
        yield f"{how}, so the quantiles are interpolated."
    yield from fusion_caveats.point_mass(fit)
    if not fusion_caveats.why_not(lambda: fit.covariance):
        yield from fusion_caveats.source_of_intervals(fit)


def _borrowed(model: Model, models: Mapping[str, Model]) -> Iterator[str]:
    """Where a less adjusted model has its groups from, and what that means for its intervals."""
    if isinstance(fit := model.fit, FusedRecord):
        source = next(name for name, x in models.items() if x.fit is fit and x.reduced is None)
        taken = f"The groups are those that the model “{source}” chose"
        if fit.is_split:
            yield f"{taken}, and the effects come from the same half of the rows as its own."
        else:
            yield f"{taken}, and the intervals have its allowance for that choice."


def _errors(model: Model) -> Iterator[str]:
    records = [model.fit] if model.reduced is None else model.reduced.values()
    for record in records:
        if record.estimates.selection == "ignored":
            yield "There are no intervals, since the same rows chose the groups."
        elif reason := fusion_caveats.why_not(record.estimates.covariance):
            yield reason
        else:
            yield f"Standard errors: {wording.remark(record.covariance.method, record.spec)}."


def _how_to_read(model: Model, rating: pd.DataFrame, style: Style) -> Iterator[str]:
    fit = model.fit
    dropped = set(rating["predictor"][rating["role"] == "dropped"])
    if any(term.kind == "interaction" for term in model.adjusting(fit.spec.terms)):
        yield "In an interaction, a predictor's own effect has the other at its reference, or at 0."
    if (rating["role"] == "corner").any():
        yield "A row under two predictors is a corner, which applies where both conditions hold."
    if style.has_stars and fit.scale.ratio_of:
        yield f"Coefficients are logarithms of {fit.scale.effect}s."
    are_changes = rating["is_change"][rating["role"] != "baseline"].all()
    if fit.scale.percent_of and not (are_changes or style.has_stars):
        yield f"A cell without % is a coefficient of {fit.spec.response}."
    if rating["conf_low"][rating["role"].isin(["level", "column", "corner"])].isna().any():
        lacking = "a standard error" if style.has_stars else "an interval"
        yield f"Where {lacking} is absent, the rows cannot give one."
    factors = fit.spec.factors.keys() & set(rating["predictor"]) - dropped
    if model.reduced is None and any(map(style.has_averages, factors)):
        what = "quantile" if fit.tau is not None else "value"
        what = what_is_averaged(fit, style.time) if fit.spec.survival else what
        yield f"A standardised figure is the mean predicted {what} with all rows set to that level."


def _sample(fit: ModelRecord, style: Style) -> Iterator[str]:
    spec = fit.spec
    if spec.weights and not spec.weights.startswith("("):
        yield f"Weighted by {style.label(spec.weights)}, as {spec.weight_kind} weights."
    if spec.exposure and not (counts.of_all(fit) and not style.has_stars):
        yield f"Rates are per unit of {style.label(spec.exposure)}."
    yield from spec.design_line()
    gaps = {style.label(name): rows for name, rows in spec.dropped.items()}
    yield from notes_on_rows(replace(spec, dropped=gaps))


def _keys(
    models: Collection[Model], shown: Collection[str], headings: Collection[str], style: Style
) -> Iterator[str]:
    """What the table's own words and signs mean."""
    fits = [model.fit for model in models]
    ratings = [x.rating[x.rating["predictor"].isin(shown)] for x in models]
    for fit, rating in zip(fits, ratings, strict=True):
        dropped = set(rating["predictor"][rating["role"] == "dropped"])
        if isinstance(fit, FusedRecord) and dropped.difference(fusion_caveats.still_acting(fit)):
            yield "A predictor that dropped out had no effect clear enough to keep."
        if (
            any(x.kind == "numeric" and x.name in shown for x in fit.spec.terms)
            and not style.has_stars
        ):
            yield "A number's effect is that of one unit more."
    if style.has_stars:
        stars = ", ".join(f"{'*' * at} p < {limit}" for at, limit in enumerate(STARS, 1))
        tested = any(fit.estimates.shows_p_values for fit in fits)
        yield "Brackets hold the standard errors (SE)." + f" {stars}." * tested
        return
    if trended := [x.fit for x in models if x.trends.keys() & set(shown)]:
        before = ", before merging," * any(isinstance(fit, FusedRecord) for fit in trended)
        yield f"The test for trend takes the levels{before} as equally spaced."
        if any(x.search and x.name in shown for fit in trended for x in fit.spec.factors.values()):
            yield "Where cuts were found, those are the ranges between all the candidates."
    times = dict.fromkeys(counts.time_name(fit.spec) for fit in fits if counts.of_all(fit))
    if any(times) and counts.TIME not in style.labels:
        units = formats.joined(style.label(name) for name in times if name)
        yield f"Time at risk and rates are in the units of {units}."
    if "n" in headings and any(x.spec.weights and x.spec.weight_kind == "sampling" for x in fits):
        yield "Counts are unweighted" + (", and rates weighted." if any(times) else ".")
    yield "CI is the confidence interval" + (", and n counts rows." if "n" in headings else ".")

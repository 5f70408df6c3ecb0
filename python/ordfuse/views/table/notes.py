"""What a reviewer looks for below a table: the model, its intervals and the design."""

from collections.abc import Iterator, Mapping
from itertools import chain

import pandas as pd

from ordfuse.presentation import formats
from ordfuse.results import wording
from ordfuse.results.fusion import FusedRecord, ModelRecord
from ordfuse.views import fusion_caveats, shapes
from ordfuse.views.fusion_text import notes_on_rows


def footnotes(
    fits: Mapping[str, ModelRecord], ratings: Mapping[str, pd.DataFrame], labels: Mapping[str, str]
) -> list[str]:
    """The verdicts, and then the methods."""
    verdicts = {name: [*_shapes(fit, ratings[name], labels)] for name, fit in fits.items()}
    closing = "CI is the confidence interval, and n counts rows."
    methods = {
        name: [*_method(fit), *_how_to_read(fit, ratings[name]), *_sample(fit), closing]
        for name, fit in fits.items()
    }
    return [*_by_models(verdicts), *_by_models(methods)]


def _by_models(said: Mapping[str, list[str]]) -> list[str]:
    """Each sentence once, under the names of its models unless it holds for all."""
    notes: dict[str, list[str]] = {}
    for sentence in dict.fromkeys(chain(*said.values())):
        names = [name for name, sentences in said.items() if sentence in sentences]
        lead = "" if len(names) == len(said) else f"{'; '.join(names)}: "
        notes.setdefault(lead, []).append(sentence)
    return [lead + " ".join(notes[lead]) for lead in sorted(notes, key=lambda lead: not lead)]


def _shapes(fit: ModelRecord, rating: pd.DataFrame, labels: Mapping[str, str]) -> Iterator[str]:
    if isinstance(fit, FusedRecord) and fit.is_shrunken:
        yield fusion_caveats.SHRUNK
    elif isinstance(fit, FusedRecord):
        for name, clause in shapes.verdicts(fit):
            if name in set(rating["predictor"]):
                yield f"{labels.get(name, name)}: {clause}."


def _method(fit: ModelRecord) -> Iterator[str]:
    kind = fit.title if fit.tau is None else "Quantile regression"
    kind = kind.removesuffix(" for the odds of True")
    yield f"{kind}, {fit.spec.formula.removesuffix('.')}."
    if isinstance(fit, FusedRecord):
        if not fit.is_smoothed:
            yield "Levels with the same estimate were merged into one group."
        if found := [name for name, factor in fit.spec.factors.items() if factor.search]:
            yield f"The cuts of {formats.some(found)} were found from the data."
        yield fusion_caveats.method(fit)
        if fit.is_repaired:
            yield from fusion_caveats.against_unmerged(fit)
        yield from fusion_caveats.joined_levels(fit)
        yield from fusion_caveats.constraints(fit)
        if fit.refit.estimate.interpolated:
            how = (
                "The loss was smoothed"
                if fit.is_shrunken
                else "Tied values of the response were spread"
            )
            yield f"{how}, so the quantiles are interpolated."
        yield from fusion_caveats.point_mass(fit)
    elif fit.is_conditional:
        yield "There are no intervals, since the same rows chose the groups."
        return
    if reason := fusion_caveats.why_not(lambda: fit.covariance):
        yield reason
        return
    if isinstance(fit, FusedRecord):
        yield from fusion_caveats.source_of_intervals(fit)
    yield f"Standard errors: {wording.remark(fit.covariance.method, fit.spec)}."


def _how_to_read(fit: ModelRecord, rating: pd.DataFrame) -> Iterator[str]:
    dropped = set(rating["predictor"][rating["role"] == "dropped"])
    if isinstance(fit, FusedRecord) and dropped.difference(fusion_caveats.still_acting(fit)):
        yield "A predictor that dropped out had no effect clear enough to keep."
    kinds = {term.kind for term in fit.spec.terms if term.name in set(rating["predictor"])}
    if "numeric" in kinds:
        yield "A number's effect is that of one unit more."
    if any(term.kind == "interaction" for term in fit.spec.terms):
        yield "In an interaction, a predictor's own effect has the other at its reference, or at 0."
    if (rating["role"] == "corner").any():
        yield "A row under two predictors is a corner, which applies where both conditions hold."
    if fit.scale.percent_of and not rating["is_change"][rating["role"] != "baseline"].all():
        yield f"A cell without % is a coefficient of {fit.spec.response}."
    if rating["conf_low"][rating["role"].isin(["level", "column", "corner"])].isna().any():
        yield "Where an interval is absent, the rows cannot give one."


def _sample(fit: ModelRecord) -> Iterator[str]:
    spec = fit.spec
    if spec.weights and not spec.weights.startswith("("):
        yield f"Weighted by {spec.weights}, as {spec.weight_kind} weights."
    if spec.exposure:
        yield f"Rates are per unit of {spec.exposure}."
    yield from spec.design_line()
    yield from notes_on_rows(spec)

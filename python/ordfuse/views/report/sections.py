"""A report's sections, after the answer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from ordfuse.describe import table_one
from ordfuse.errors import OrdfuseError
from ordfuse.model.terms import Term
from ordfuse.presentation import Document, formats
from ordfuse.results.fitted import Fitted
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.regression import RegressionRecord
from ordfuse.views import (
    curves,
    diagnostics,
    fusion_table,
    methods,
    plots,
    trends,
)
from ordfuse.views.citations import cited_in
from ordfuse.views.effects import effects, group_effects, stability
from ordfuse.views.factors import INTERVAL, has_levels, levels_of
from ordfuse.views.page import PAGE
from ordfuse.views.regression_text import nearest_the_median
from ordfuse.views.report.parts import Part, findings, picture

_LEVELS_IN_A_STAIRCASE = 32
_MOST_STAIRCASES = 6
_USUAL_DRAWS = 200
# Rows times coefficients, up to which those draws take a few seconds.
_QUICK_DRAWS = 400_000


def plots_of(
    fits: Sequence[Fitted], offered: plots.Plots, stairs: Iterable[Part]
) -> Iterator[Part]:
    spec = fits[0].spec
    if len(fits) > 1:
        caption = "How each effect changes from the lower to the upper tail."
        yield picture(offered, "quantiles", f"{caption} A factor's reference level is at 0.")
    yield from stairs
    if "curves" in offered and curves.drawable(spec):
        yield picture(offered, "curves", f"Each curve's effect on {fits[0].subject}.")
    if fits[0].rows is not None and spec.outcome in ("number", "amount"):
        caption = f"The distribution of {spec.response}, not adjusted for other predictors."
        yield picture(offered, "density", caption)


def path(fits: Sequence[FusedRecord]) -> Iterator[Part]:
    first = fits[0]
    has_path = first.settings.penalty != "subset" and first.settings.select != "predictive"
    if len(fits) == 1 and has_path and first.is_small:
        caption = "As the penalty λ grows, the steps between levels shrink toward 0."
        yield picture(plots.of_fused(first), "path", caption)


def resampled(fits: Sequence[FusedRecord], draws: int | None) -> Iterator[Part]:
    for fit in fits:
        if count := _default_draws(fit, len(fits)) if draws is None else draws:
            with suppress(OrdfuseError):  # now, so that no other plot waits for the draws
                stability(fit, count, fit.settings.seed)
            caption = (
                f"The whole selection for {fit.subject}, redone on resampled rows. A boundary that "
                "is kept in only some draws could well come out otherwise in another sample."
            )
            yield picture(
                plots.of_fused(fit), "stability", caption, draws=count, seed=fit.settings.seed
            )


def _default_draws(fit: FusedRecord, quantiles: int) -> int:
    settings, spec = fit.settings, fit.spec
    plain = settings.select != "cv" and settings.penalty in ("adaptive", "lasso")
    small = quantiles == 1 and spec.columns <= 60 and spec.nobs * spec.columns <= _QUICK_DRAWS
    return _USUAL_DRAWS if plain and small and "ordinal" in fit.roles and fit.rows else 0


def staircases(fit: RegressionRecord) -> Iterator[Part]:
    terms = [term for term in fit.spec.terms if has_levels(term, fit.spec)]
    caption = f"Each level's effect on {fit.subject}."
    return _pages(plots.of_regression(fit), terms, caption, _MOST_STAIRCASES)


def merged_staircases(fit: FusedRecord, quantiles: int) -> Iterator[Part]:
    caption = f"Each level's effect on {fit.subject}."
    if not fit.is_smoothed:
        caption += " Levels at which the thick line has the same value form a group."
    terms = [merged for _, merged in fit.merging_terms]
    return _pages(plots.of_fused(fit), terms, caption, max(_MOST_STAIRCASES // quantiles, 1))


def _pages(offered: plots.Plots, terms: list[Term], caption: str, most: int) -> Iterator[Part]:
    """As many staircases as it takes to keep each within a page."""
    if sum(term.unmerged_width + 1 for term in terms) > _LEVELS_IN_A_STAIRCASE:
        terms.sort(key=lambda term: not term.width)
    pages: list[list[str]] = []
    room = 0
    for term in terms:
        if (room := room - term.unmerged_width - 1) < 0:
            pages.append([])
            room = _LEVELS_IN_A_STAIRCASE - term.unmerged_width - 1
        pages[-1].append(term.name)
    for names in pages[:most]:
        yield picture(offered, "staircase", caption, predictors=names)
    if rest := [name for names in pages[most:] for name in names]:
        yield Document().paragraph(f"Not drawn: {', '.join(rest)}.")


def levels(fits: Sequence[FusedRecord]) -> Iterator[Part]:
    if not fits[0].merging_terms:
        return
    yield Document().paragraph(
        "Both models are measured against the reference group. Before merging, that is the mean "
        "of its levels by their rows, so a level that makes up most of it lies close to it."
    )
    for fit in fits:
        document = Document().heading(f"For {fit.subject}") if len(fits) > 1 else Document()
        table = _level_table(fit)
        yield document.table(table, right=list(table.columns[2:]))


def _level_table(fit: FusedRecord) -> pd.DataFrame:
    """A group's figures stand once, at its first level."""
    owns = [levels_of(merged, fit.merged_spec) for _, merged in fit.merging_terms]
    places = [(term, group) for term, own in enumerate(owns) for group in own.groups]
    order = sorted(range(len(places)), key=places.__getitem__)  # unordered levels by their groups
    found, keys = effects(fit).iloc[order].reset_index(drop=True), ["predictor", "group"]
    tested = found[keys].merge(group_effects(fit), how="left")
    is_reference = np.concatenate([np.equal(x.groups, x.groups[x.reference]) for x in owns])[order]
    repeated = (found[keys] == found[keys].shift()).all(axis=1).to_numpy()
    alone = is_reference & (found[["unmerged", *INTERVAL]] == 0).all(axis=1).to_numpy()
    alone |= is_reference & ~found.duplicated(keys, keep=False).to_numpy()
    merged = fit.scale.shown(tested["effect"])
    cells = {
        "predictor": found["predictor"].mask(found["predictor"].duplicated(), ""),
        "level": found["level"],
        "rows": found["n"],
        f"merged {fit.scale.effect}": np.select(
            [is_reference, repeated],
            ["reference", "as above"],
            [formats.number(x, 3) for x in merged],
        ),
    }
    blank = is_reference | repeated
    if tested["conf_low"][~is_reference].notna().any():
        cells["95% interval"] = np.where(blank, "", fit.scale.intervals(tested[INTERVAL]))
    if tested["p_value"].notna().any():
        cells["p"] = np.where(blank, "", list(map(formats.p_value, tested["p_value"])))
    unmerged = fit.scale.shown(found["unmerged"])
    cells["before merging"] = np.where(alone, "", [formats.number(x, 3) for x in unmerged])
    if not fit.is_split:
        cells["its 95% interval"] = np.where(alone, "", fit.scale.intervals(found[INTERVAL]))
    return pd.DataFrame(cells)


def other_terms(fits: Sequence[FusedRecord]) -> Iterator[Part]:
    """Those that could not merge, in full, if the first section has no room for them."""
    for fit in fits:
        lines = fusion_table.lines(fit)
        others = lines[~lines["predictor"].isin([term.name for term, _ in fit.merging_terms])]
        if len(lines) > PAGE and len(others):
            heading = f"The other terms, for {fit.subject}"
            yield Document().heading(heading).extend(fusion_table.of_lines(fit, others))


def tests(fits: Sequence[RegressionRecord | FusedRecord]) -> Iterator[Part]:
    """Of trends, and of differences between the quantiles. None rests on merged levels."""
    if not all(fit.estimates.shows_p_values for fit in fits if isinstance(fit, FusedRecord)):
        return
    with suppress(OrdfuseError):  # the first section says why there are no errors
        whole = [fit.unmerged if isinstance(fit, FusedRecord) else fit for fit in fits]
        if whole[0].origin != "refit" and len(trends.beyond_one_step(whole[0])):
            yield from map(trends.describe, whole)
        if len(fits) > 1:
            yield trends.describe_equal_slopes(whole)


def for_a_paper(fits: Sequence[FusedRecord]) -> Iterator[Part]:
    text = methods.paragraph(fits)
    yield Document().paragraph(text).bullets(cited_in(text))


def rows_used(result: Fitted) -> Iterator[Part]:
    if result.rows is None:
        return
    frame, note = result.frame.first_table, "The rows that were used."
    table, raw = frame.table(), frame.raw_table()
    for name, factor in frame.spec.factors.items():
        if (
            factor.cuts is not None
            and not factor.off_scale
            and name in raw
            and f"{name}, unbinned" not in table
        ):
            table.insert(list(table).index(name), f"{name}, unbinned", raw[name].to_numpy())
    if frame.spec.event is not None:
        # An estimator may have moved the outcomes from 0 and 1 toward their mean.
        is_event = frame.response > np.average(frame.response, weights=frame.weights)
        outcomes = pd.Categorical.from_codes(is_event.astype(int), pd.Index(["no", "yes"]))
        del table[frame.spec.response]
        table.insert(
            0, f"{frame.spec.response} = {frame.spec.event}", pd.Series(outcomes, table.index)
        )
    options = {}
    if frame.weights is not None:
        name = "weight" + "_" * max(map(len, table.columns))
        table = table.assign(**{name: frame.weights})[frame.weights > 0]
        options = {"weights": name, "weight_kind": frame.spec.weight_kind}
    if result.spec.imputations > 1:
        note += " This is the first imputed table."
    described = table_one(table, **options).summary()
    del described.blocks[0]  # its title
    yield Document().paragraph(note).extend(described)


def checks(fits: Sequence[RegressionRecord]) -> Iterator[Part]:
    central = nearest_the_median(fits)
    try:
        _ = central.findings
    except OrdfuseError as error:
        yield Document().paragraph(f"No checks could be made. {error}")
        return
    yield diagnostics.describe_findings(findings(fits))
    if central.rows is not None:
        yield diagnostics.details(central)
        caption = f"The residuals of the fit for {central.subject}."
        yield picture(plots.of_regression(central), "residuals", caption)

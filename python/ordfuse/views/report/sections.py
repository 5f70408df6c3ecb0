"""A report's sections, after the answer."""

import base64
import io
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

import matplotlib
import numpy as np
import pandas as pd

from ordfuse.describe import table_one
from ordfuse.errors import OrdfuseError
from ordfuse.model.data.columns import as_numbers
from ordfuse.model.terms import Term
from ordfuse.presentation import Document, formats, printable
from ordfuse.results.estimates import INTERVAL
from ordfuse.results.fitted import Fitted
from ordfuse.results.fusion import FusedRecord, ModelRecord
from ordfuse.results.levels import has_levels
from ordfuse.results.regression import RegressionRecord
from ordfuse.views import curves, diagnostics, fusion_table, methods, plots, trends
from ordfuse.views.citations import cited_in
from ordfuse.views.effects import effects, group_effects, stability
from ordfuse.views.factors import grouped, is_only_shrunken, levels_of
from ordfuse.views.page import PAGE
from ordfuse.views.regression_text import nearest_the_median

_LEVELS_IN_A_STAIRCASE = 32
_LEVELS_FOR_A_NUMBER = 6  # take the room of a number that has its own axis
_MOST_STAIRCASES = 6
_USUAL_DRAWS = 100  # a share is then good to about 5 points, which a bar barely shows
# Rows times coefficients, up to which those draws take a few seconds.
_QUICK_DRAWS = 400_000
# The reader's browser sets the text, in any script. A fixed salt makes the file repeatable.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "ordfuse", "svg.image_inline": True}
_DRAWING = threading.Lock()  # matplotlib's settings are global


@dataclass(frozen=True)
class Picture:
    """Shown as an image, in which a browser runs nothing."""

    address: str
    description: str
    caption: str


Part: TypeAlias = Document | Picture | str  # text is shown as code


def picture(
    result: Fitted | tuple[Fitted, ...], kind: str, caption: str, **options: object
) -> Part:
    """The plot, or the reason why this result has none."""
    content = io.BytesIO()
    with _DRAWING, matplotlib.rc_context(_SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        try:
            figure = plots.draw(result, kind, **options)
        except OrdfuseError as error:
            return Document().paragraph(f"There is no {kind} plot: {error}")
        figure.savefig(content, format="svg", dpi=150, metadata={"Date": None})
    address = "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()
    return Picture(address, f"The {kind} plot", printable(caption))


def plots_of(fits: Sequence[ModelRecord], as_list: bool) -> Iterator[Part]:
    first, spec, is_alone = fits[0], fits[0].spec, len(fits) == 1
    if not is_alone:
        caption = "How each effect changes from the lower to the upper tail."
        yield picture(tuple(fits), "quantiles", f"{caption} A factor's reference level is at 0.")
    for fit in fits if is_alone or isinstance(first, FusedRecord) else ():
        yield from _staircases(fit, most=max(_MOST_STAIRCASES // len(fits), 1))
        if isinstance(fit, FusedRecord) and fit.corners:
            yield picture(fit, "pairs", f"What the corners of each pair do to {fit.subject}.")
    if first.rows is not None and spec.survival is not None:
        yield picture(first, "survival", "Survival by group, adjusted for the other predictors.")
    if not as_list and curves.drawable(spec):
        yield picture(first, "curves", f"Each curve's effect on {first.subject}.")
    if first.rows is not None and (
        spec.outcome == "number" or (spec.outcome == "amount" and first.rows.response.all())
    ):
        caption = f"The distribution of {spec.response}, not adjusted for other predictors."
        yield picture(tuple(fits) if as_list else first, "density", caption)
    has_path = first.settings.penalty != "subset" and first.settings.select != "predictive"
    if is_alone and has_path and isinstance(first, FusedRecord) and first.is_small:
        caption = "As the penalty λ grows, the steps between levels shrink toward 0."
        yield picture(first, "path", caption)


def resampled(fits: Sequence[FusedRecord], draws: int | None) -> Iterator[Part]:
    for fit in fits:
        if count := _default_draws(fit, len(fits)) if draws is None else draws:
            with suppress(OrdfuseError):  # now, so that no other plot waits for the draws
                stability(fit, count, fit.settings.seed)
            caption = (
                f"The whole selection for {fit.subject}, redone on resampled rows. A boundary that "
                "is kept in only some draws could well come out otherwise in another sample."
            )
            caption += " The search for corners is not redone." * bool(fit.corners)
            yield picture(fit, "stability", caption, draws=count, seed=fit.settings.seed)


def _default_draws(fit: FusedRecord, quantiles: int) -> int:
    settings, spec = fit.settings, fit.spec
    plain = settings.select != "cv" and settings.penalty in ("adaptive", "lasso")
    small = quantiles == 1 and spec.columns <= 60 and spec.nobs * spec.columns <= _QUICK_DRAWS
    return _USUAL_DRAWS if plain and small and "ordinal" in fit.roles and fit.rows else 0


def _staircases(fit: ModelRecord, most: int) -> Iterator[Part]:
    """As many as it takes to keep each within a page, up to `most`."""
    caption = f"Each level's effect on {fit.subject}."
    terms = [term for term in fit.spec.terms if has_levels(term, fit.spec)]
    if isinstance(fit, FusedRecord):
        terms = [term for term in grouped(fit) if term.width or not fit.is_shrunken]
        if not fit.is_smoothed:
            caption += " Levels at which the thick line has the same value form a group."
    sizes = {
        x.name: _LEVELS_FOR_A_NUMBER if x.factors[0].search else x.unmerged_width + 1 for x in terms
    }
    if sum(sizes.values()) > _LEVELS_IN_A_STAIRCASE:
        terms.sort(key=lambda term: not term.width)
    pages: list[list[str]] = []
    room = 0
    for term in terms:
        if (room := room - sizes[term.name]) < 0:
            pages.append([])
            room = _LEVELS_IN_A_STAIRCASE - sizes[term.name]
        pages[-1].append(term.name)
    for names in pages[:most]:
        yield picture(fit, "staircase", caption, predictors=names)
    if rest := [name for names in pages[most:] for name in names]:
        yield Document().paragraph(f"Not drawn: {', '.join(rest)}.")


def _by_level(fit: FusedRecord) -> list[Term]:
    """The merged terms whose levels are the user's own, and have estimates before merging."""
    terms = [merged for _, merged in fit.merging_terms if not merged.factors[0].search]
    return [] if not terms or is_only_shrunken(fit) else terms


def levels(fits: Sequence[FusedRecord]) -> Iterator[Part]:
    if not (fits := [fit for fit in fits if _by_level(fit)]):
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
    """Each level before and after merging. A group's figures stand once, at its first level."""
    terms = [levels_of(merged, fit.merged_spec) for merged in _by_level(fit)]
    places = [(at, group) for at, term in enumerate(terms) for group in term.groups]
    order = sorted(range(len(places)), key=places.__getitem__)  # unordered levels by their groups
    rows = effects(fit, terms=_by_level(fit)).iloc[order].reset_index(drop=True)
    keys = ["predictor", "group"]
    tested = rows[keys].merge(group_effects(fit), how="left")
    is_reference = np.concatenate([np.equal(x.groups, x.groups[x.reference]) for x in terms])[order]
    repeated = (rows[keys] == rows[keys].shift()).all(axis=1).to_numpy()
    alone = is_reference & (rows[["unmerged", *INTERVAL]] == 0).all(axis=1).to_numpy()
    alone |= is_reference & ~rows.duplicated(keys, keep=False).to_numpy()
    merged = [formats.number(x, 3) for x in fit.scale.shown(tested["effect"])]
    merged = np.select([is_reference, repeated], ["reference", "as above"], merged).tolist()
    cells = {
        "predictor": rows["predictor"].mask(rows["predictor"].duplicated(), ""),
        "level": rows["level"],
        "rows": rows["n"],
        f"merged {fit.scale.effect}": merged,
    }
    blank = is_reference | repeated
    if tested["conf_low"][~is_reference].notna().any():
        cells["95% interval"] = np.where(blank, "", fit.scale.intervals(tested[INTERVAL]))
    if tested["p_value"].notna().any():
        cells["p"] = np.where(blank, "", list(map(formats.p_value, tested["p_value"])))
    unmerged = fit.scale.shown(rows["unmerged"])
    cells["before merging"] = np.where(alone, "", [formats.number(x, 3) for x in unmerged])
    if not fit.is_split:
        cells["its 95% interval"] = np.where(alone, "", fit.scale.intervals(rows[INTERVAL]))
    return pd.DataFrame(cells)


def other_terms(fits: Sequence[FusedRecord]) -> Iterator[Part]:
    """The terms that are not shown by level, in full, if the first section has no room for them."""
    for fit in fits:
        lines = fusion_table.lines(fit)
        others = lines[~lines["predictor"].isin([term.name for term in _by_level(fit)])]
        if (len(lines) > PAGE or len(fit.corners) > fusion_table.MOST_CORNERS) and len(others):
            heading = f"{'The other terms' if _by_level(fit) else 'All terms'}, for {fit.subject}"
            yield Document().heading(heading).extend(fusion_table.of_lines(fit, others))


def tests(fits: Sequence[ModelRecord]) -> Iterator[Part]:
    """The tests of trends and of equal slopes at the quantiles, all before any merging."""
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
        is_cut, unbinned = factor.cuts is not None and not factor.off_scale, f"{name}, unbinned"
        if factor.search is not None:  # its bins are only candidates
            aside, column = factor.on_scale(factor.expression.evaluate(frame.sources))
            numbers = np.full(len(aside), np.nan)
            numbers[aside < 0] = as_numbers(name, column)
            table[name] = numbers
        elif is_cut and name in raw and unbinned not in table:
            table.insert(list(table).index(name), unbinned, raw[name].to_numpy())
    if frame.spec.event is not None:
        # An estimator may have moved the outcomes from 0 and 1 toward their mean.
        is_event = frame.response > min(np.average(frame.response, weights=frame.weights), 1 - 1e-9)
        outcomes = pd.Categorical.from_codes(is_event.astype(int), pd.Index(["no", "yes"]))
        del table[frame.spec.response]
        table.insert(
            0, f"{frame.spec.response} = {frame.spec.event}", pd.Series(outcomes, table.index)
        )
    if frame.spec.survival is not None:
        table["time at risk"] = frame.time_at_risk
    weights = None
    if frame.weights is not None:
        weights = "weight" + "_" * max(map(len, table.columns))
        table = table.assign(**{weights: frame.weights})[frame.weights > 0]
    if result.spec.imputations > 1:
        note += " This is the first imputed table."
    described = table_one(table, weights=weights, weight_kind=frame.spec.weight_kind).summary()
    del described.blocks[0]  # its title
    yield Document().paragraph(note).extend(described)


def findings(fits: Sequence[RegressionRecord]) -> list[diagnostics.Finding]:
    """Those of all fits, without labels of rows: a report is sent on, and those may be names."""
    found = []
    with suppress(OrdfuseError):  # the section on diagnostics gives the reason
        for fit in fits:
            found += diagnostics.findings(fit, with_rows=False)
    return list(dict.fromkeys(found))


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
        yield picture(central, "residuals", caption)

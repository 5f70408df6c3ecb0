"""A report's sections, after the answer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ordfuse.comparison import Comparison
from ordfuse.describe import table_one
from ordfuse.errors import OrdfuseError
from ordfuse.fusion import FusedFit
from ordfuse.fusion.summary import target
from ordfuse.plots.effects import has_levels
from ordfuse.presentation import Document, formats
from ordfuse.presentation.blocks import Heading
from ordfuse.regression.diagnostics import describe_findings
from ordfuse.report import recipe
from ordfuse.report.parts import Part, each_fit, findings, picture

_LEVELS_IN_A_STAIRCASE = 32
_MOST_STAIRCASES = 6
_USUAL_DRAWS = 200
# Rows times coefficients, up to which those draws, and the whole path, take a few seconds.
_QUICK_DRAWS, _QUICK_PATH = 400_000, 10_000_000


def of(result: Any, draws: int | None) -> dict[str, list[Part]]:
    """Each section's parts, by its heading. What needs rows is absent for a saved model."""
    sections: dict[str, Iterator[Part]]
    if isinstance(result, Comparison):
        sections = {"Scores": _scores(result), "Table one": _table_one(result)}
    else:
        fused = isinstance(each_fit(result)[0], FusedFit)
        sections = {
            "Groups" if fused else "Coefficients": iter([_body(result.summary())]),
            "Plots": _plots(result, draws),
            "Level by level": _levels(result) if fused else iter(()),
            "Table one": _table_one(result),
            "Diagnostics": _diagnostics(result),
        }
    sections["Settings"] = recipe.settings(result)
    return {name: parts for name, made in sections.items() if (parts := list(made))}


def _has_rows(result: Any) -> bool:
    try:
        return result.frame is not None
    except OrdfuseError:
        return False


def _body(summary: Document) -> Document:
    """A summary without its title, and without the checks, which have their own section."""
    body, in_checks = Document(), False
    for block in summary.blocks[1:]:
        if isinstance(block, Heading):
            in_checks = block.content == "Checks"
        if not in_checks and block not in describe_findings([]).blocks:
            body.blocks.append(block)
    return body


def _scores(result: Comparison) -> Iterator[Part]:
    yield Document().paragraph(result.overview()).extend(result.tables())
    yield picture(result, "differences", "Both models of a pair are scored on the same test rows.")
    yield Document().heading("Notes").bullets(result.notes())


def _plots(result: Any, draws: int | None) -> Iterator[Part]:
    fits = each_fit(result)
    if len(fits) > 1:
        caption = "How each effect changes from the lower to the upper tail."
        yield picture(result, "quantiles", f"{caption} A factor's first level is at 0.")
    for fit in fits if isinstance(fits[0], FusedFit) or len(fits) == 1 else []:
        yield from _staircases(fit, max(_MOST_STAIRCASES // len(fits), 1))
    if _has_rows(result) and result.spec.event is None:
        caption = f"The distribution of {result.spec.response}, not adjusted for other predictors."
        yield picture(result, "density", caption)
    if not isinstance(fits[0], FusedFit):
        return
    is_quick = result.nobs * result.spec.columns <= _QUICK_PATH
    if len(fits) == 1 and fits[0].settings.penalty != "subset" and is_quick:
        caption = "As the penalty λ grows, the steps between levels shrink toward 0."
        yield picture(fits[0], "path", caption)
    for fit in fits:
        if count := _default_draws(fit, len(fits)) if draws is None else draws:
            caption = (
                f"The whole selection for {target(fit)}, redone on resampled rows. A boundary that "
                "is kept in only some draws could well come out otherwise in another sample."
            )
            yield picture(fit, "stability", caption, draws=count, seed=fit.settings.seed)


def _default_draws(fit: FusedFit, quantiles: int) -> int:
    settings, spec = fit.settings, fit.spec
    plain = settings.select != "cv" and settings.penalty in ("adaptive", "lasso")
    small = quantiles == 1 and spec.columns <= 60 and fit.nobs * spec.columns <= _QUICK_DRAWS
    ordinals = "ordinal" in settings.roles(spec)
    return _USUAL_DRAWS if plain and small and ordinals and _has_rows(fit) else 0


def _staircases(fit: Any, most: int) -> Iterator[Part]:
    """As many as it takes to keep each within a page."""
    caption = f"Each level's effect on {target(fit)}."
    if isinstance(fit, FusedFit):
        terms = [merged for _, merged in fit.merging_terms]
        if fit.settings.penalty != "ridge":
            caption += " Levels at which the thick line has the same value form a group."
    else:
        terms = [term for term in fit.spec.terms if has_levels(term, fit.spec)]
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
        yield picture(fit, "staircase", caption, predictors=names)
    if rest := [name for names in pages[most:] for name in names]:
        yield Document().paragraph(f"Not drawn: {', '.join(rest)}.")


def _levels(result: Any) -> Iterator[Part]:
    fits = each_fit(result)
    for fit in fits if fits[0].merging_terms else []:
        effects, logistic = fit.effects(), fit.spec.event is not None
        columns = ["effect", "unmerged", "conf_low", "conf_high"]
        if logistic:
            columns = ["odds_ratio", "odds_ratio_unmerged", "odds_ratio_low", "odds_ratio_high"]
        merged, unmerged, low, high = effects[columns].to_numpy().T
        first = ~effects["predictor"].duplicated().to_numpy()
        scale = "odds ratio" if logistic else "effect"
        cells = {
            f"merged {scale}": np.where(first, "reference", formats.numbers(merged)),
            "before merging": np.where(first, "", formats.numbers(unmerged)),
            "its 95% interval": np.where(first, "", list(map(formats.interval, low, high))),
        }
        if fit.settings.inference == "split":
            cells["before merging"] = cells.pop("before merging")
        names = np.where(first, effects["predictor"], "")
        table = pd.DataFrame({"predictor": names, "level": effects["level"], "rows": effects["n"]})
        document = Document().heading(f"For {target(fit)}") if len(fits) > 1 else Document()
        yield document.table(table.assign(**cells), right=cells)


def _table_one(result: Any) -> Iterator[Part]:
    if not _has_rows(result):
        return
    frame, note = result.frame, "The rows that were used."
    table, raw = frame.table(), frame.raw_table()
    for name, factor in frame.spec.factors.items():
        if factor.cuts is not None and name in raw and f"{name}, unbinned" not in table:
            table.insert(table.columns.get_loc(name), f"{name}, unbinned", raw[name].to_numpy())
    if frame.spec.event is not None:
        outcomes = pd.Categorical.from_codes(frame.response.astype(int), pd.Index(["no", "yes"]))
        del table[frame.spec.response]
        table.insert(0, f"{frame.spec.response} = {frame.spec.event}", outcomes)
    if frame.weights is not None:
        table = table[frame.weights > 0]
        note += f" Each counts once here, whatever its weight in {frame.spec.weights}."
    yield Document().paragraph(note).extend(_body(table_one(table).summary()))


def _diagnostics(result: Any) -> Iterator[Part]:
    fits = each_fit(result)
    central = min(fits, key=lambda fit: abs((getattr(fit, "tau", None) or 0.5) - 0.5))
    try:
        model = central.refit if isinstance(central, FusedFit) else central
    except OrdfuseError as error:
        yield Document().paragraph(f"No checks could be made. {error}")
        return
    yield describe_findings(findings(result))
    if _has_rows(result):
        yield _body(model.diagnostics().summary())
        caption = f"The residuals of the fit for {target(central)}."
        yield picture(central, "residuals", caption)

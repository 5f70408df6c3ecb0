"""What `print(fit)` says: the groups first, then how far to trust them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ordfuse.model.columns import Floats
from ordfuse.model.terms import Term
from ordfuse.presentation import Document, formats
from ordfuse.results.fusion import FusedRecord
from ordfuse.views import effects, inference
from ordfuse.views import fusion_caveats as caveats
from ordfuse.views.factors import contrasts, levels_of

_LEVELS_WIDTH = 48


def summary(fit: FusedRecord) -> Document:
    kind = "Smoothed" if fit.is_smoothed else "Merged"
    return Document(f"{kind} levels for {fit.subject}").extend(body(fit, caveats.findings(fit)))


def body(fit: FusedRecord, findings: Sequence[str] = ()) -> Document:
    document = Document().paragraph(" ".join([*_count_of_groups(fit), *overview(fit)]))
    _add_estimates(document, fit, level=2)
    notes = [*caveats.about_the_fit(fit), *caveats.about_the_method(fit), caveats.method(fit, True)]
    return _add_closing(document, findings, notes)


def quantiles_summary(fits: Sequence[FusedRecord]) -> Document:
    findings = dict.fromkeys(line for fit in fits for line in caveats.findings(fit))
    document = Document(f"Merged levels for quantiles of {fits[0].spec.response}")
    return document.extend(quantiles_body(fits, list(findings)))


def quantiles_body(fits: Sequence[FusedRecord], findings: Sequence[str] = ()) -> Document:
    first = fits[0]
    shared = ["All quantiles share one set of groups."] if first.settings.share_groups else []
    document = Document().paragraph(" ".join([*overview(first), *shared]))
    for fit in fits:
        _add_estimates(document.heading(f"For {fit.subject}"), fit, level=3)
        document.bullets(caveats.about_the_fit(fit))
    notes = [*caveats.about_the_method(first), caveats.method(first, False)]
    return _add_closing(document, findings, notes)


def _add_estimates(document: Document, fit: FusedRecord, level: int) -> None:
    _add_groups(document, fit)
    _add_other_terms(document, fit, level)
    if lines := caveats.undecided_merges(fit):
        document.heading("Merged, but with too few rows to tell", level).paragraph(
            f"For these neighbours the data cannot rule out {caveats.notable_step(fit)}."
        ).bullets(lines)


def _add_closing(document: Document, findings: Sequence[str], notes: Sequence[str]) -> Document:
    if findings:
        document.heading("Checks").bullets(findings)
    return document.heading("Notes").bullets(notes)


def overview(fit: FusedRecord) -> list[str]:
    """The rows that were used and those that were not."""
    spec = fit.spec
    weighted = f", with {spec.weight_kind} weights from {spec.weights}" if spec.weights else ""
    return [f"{formats.counted(spec.nobs, 'row')} used{weighted}.", *spec.notes()]


def headline(fit: FusedRecord) -> list[str]:
    sentences = []
    groups = _group_rows(fit)
    for term, merged in fit.merging_terms:
        if merged.width:
            first, *others = groups[groups["predictor"] == term.name].itertuples()
            shifts = "; ".join(f"{_shift(fit, row.effect)} for {row.group}" for row in others)
            sentences.append(
                f"{term.name}: {term.width + 1} levels form {merged.width + 1} groups. Against "
                f"{first.group}, {fit.subject} {'are' if fit.spec.event else 'is'} {shifts}."
            )
    return [*caveats.point_mass(fit), *sentences, *_dropped_out(fit)]


def _add_groups(document: Document, fit: FusedRecord) -> None:
    """A table of the groups, and the predictors that dropped out."""
    for sentence in caveats.point_mass(fit):
        document.paragraph(sentence)
    kept = {term.name: merged for term, merged in fit.merging_terms if merged.width}
    groups = _group_rows(fit)
    groups = groups[groups["predictor"].isin(list(kept))]
    if kept:
        is_first = ~groups["predictor"].duplicated().to_numpy()
        shown = fit.scale.shown(groups[["effect", "conf_low", "conf_high"]])
        cells: dict[str, Any] = {
            "rows": [formats.count(count) for count in groups["n"]],
            fit.scale.effect: np.where(is_first, "reference", formats.numbers(shown[:, 0])),
        }
        if fit.is_split:
            cells["95% interval"] = np.where(is_first, "", _intervals(shown[:, 1:]))
        members = [lines for merged in kept.values() for lines in _member_lines(merged)]
        rows = []
        for at, (name, lines) in enumerate(zip(groups["predictor"], members, strict=True)):
            rows.append([name if is_first[at] else "", lines[0], *(x[at] for x in cells.values())])
            rows += [["", f"  {line}", *[""] * len(cells)] for line in lines[1:]]
        table = pd.DataFrame(rows, columns=["predictor", "levels in the group", *cells])
        document.table(table, right=list(cells))
    for sentence in _dropped_out(fit):
        document.paragraph(sentence)


def _count_of_groups(fit: FusedRecord) -> list[str]:
    if not fit.merging_terms or fit.is_smoothed:
        return []
    levels = sum(term.width + 1 for term, _ in fit.merging_terms)
    groups = sum(merged.width + 1 for _, merged in fit.merging_terms)
    predictors = formats.counted(len(fit.merging_terms), "predictor")
    became = formats.counted(groups, "group")
    return [f"{formats.counted(levels, 'level')} of {predictors} became {became}."]


def _dropped_out(fit: FusedRecord) -> list[str]:
    names = ", ".join(fit.dropped_out)
    return (
        [f"Dropped out, with no effect on {fit.subject} clear enough to keep: {names}."]
        if names
        else []
    )


def _group_rows(fit: FusedRecord) -> pd.DataFrame:
    """One row per group, in the order of the merged codes."""
    table = effects.effects(fit)
    table["code"] = [
        code
        for _, merged in fit.merging_terms
        for code in levels_of(merged, fit.merged_spec).groups
    ]
    table["place"] = pd.factorize(table["predictor"])[0]
    by_group = table.groupby(["place", "code"])
    return by_group.first().assign(n=by_group["n"].sum()).reset_index(drop=True)


def _member_lines(merged: Term) -> Iterator[list[str]]:
    """Each group's levels, broken into lines between labels."""
    factor = merged.factors[0]
    labels = [str(level) for level in factor.declared]
    separator = ";" if any("," in label for label in labels) else ","
    for places in factor.members(merged.groups):
        lines = [labels[places[0]]]
        for label in (labels[place] for place in places[1:]):
            lines[-1] += separator
            if len(lines[-1]) + len(label) < _LEVELS_WIDTH:
                lines[-1] += f" {label}"
            else:
                lines.append(label)
        yield lines
    yield from ([str(each.level)] for each in factor.off_scale)


def _add_other_terms(document: Document, fit: FusedRecord, level: int) -> None:
    merging = {term.name for term, _ in fit.merging_terms}
    names: list[str] = []
    before: list[int] = []
    after: list[int] = []
    for term, merged in zip(fit.spec.terms, fit.merged_spec.terms, strict=True):
        # Merging moves the reference that the intercept describes, so it has no unmerged match.
        if term.name not in merging and term.kind != "intercept":
            names += merged.column_names
            after += range(merged.columns.start, merged.columns.stop)
            codes = range(1, merged.width + 1)
            before += [term.columns.start + merged.groups.index(code) - 1 for code in codes]
    if not names:
        return
    split = fit.is_split
    matrix = inference.picks(
        after if split else before, (fit.merged_spec if split else fit.spec).columns
    )
    estimates = fit.scale.shown(contrasts(lambda: fit.for_intervals, matrix, 0.95))
    table = pd.DataFrame({"term": names})
    table[fit.scale.effect] = fit.scale.shown(inference.coef(fit.refit).iloc[after])
    if not np.isnan(estimates).all():
        if not split:
            table["before merging"] = estimates[:, 0]
        table["95% interval" if split else "its 95% interval"] = _intervals(estimates[:, 1:])
    document.heading("Other terms", level).table(table, right=["95% interval", "its 95% interval"])


def _intervals(bounds: Floats) -> list[str]:
    return [formats.interval(low, high) for low, high in bounds]


def _shift(fit: FusedRecord, effect: Any) -> str:
    return "not estimable" if math.isnan(effect) else fit.scale.change(effect)

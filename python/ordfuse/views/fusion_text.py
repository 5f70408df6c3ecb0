"""What `print(fit)` says: the groups, a line on each predictor, and how far to trust them."""

import math
from collections.abc import Sequence

import pandas as pd

from ordfuse.model import ModelSpec
from ordfuse.presentation import Document, formats
from ordfuse.results.estimates import INTERVAL
from ordfuse.results.fusion import FusedRecord
from ordfuse.views import curves, fusion_table, shapes
from ordfuse.views import fusion_caveats as caveats
from ordfuse.views.factors import grouped
from ordfuse.views.regression_text import sizes

_MOST_VERDICTS = 10
_MOST_SHIFTS = 3


def summary(fits: Sequence[FusedRecord], as_list: bool) -> Document:
    kind = "Smoothed" if fits[0].is_smoothed else "Merged"
    subject = f"quantiles of {fits[0].spec.response}" if as_list else fits[0].subject
    findings = dict.fromkeys(line for fit in fits for line in caveats.findings(fit))
    return Document(f"{kind} levels for {subject}").extend(body(fits, as_list, list(findings)))


def body(fits: Sequence[FusedRecord], as_list: bool, findings: Sequence[str] = ()) -> Document:
    """Quantiles that were given `as_list` get a heading and notes each."""
    first, spec = fits[0], fits[0].spec
    shared = ["All quantiles share one set of groups."] if first.settings.share_groups else []
    opening = [_rows_used(spec), *notes_on_rows(spec), *shared, *spec.design_line()]
    document, notes = Document().paragraph(" ".join(opening)), spec.reading.notes()
    if not as_list:
        document.extend(_estimates(first))
        notes += caveats.about_the_fit(first)
    for fit in fits if as_list else ():
        document.heading(f"For {fit.subject}").extend(_estimates(fit))
        document.paragraphs(filter(None, [" ".join(caveats.about_the_fit(fit))]))
    notes += caveats.about_the_method(first)
    if findings:
        document.heading("Checks").bullets(findings)
    return document.heading("Notes").bullets(notes) if notes else document


def _estimates(fit: FusedRecord) -> Document:
    whole = fusion_table.lines(fit)
    verdicts = () if fusion_table.is_overview(fit, whole) else shapes.verdicts(fit)
    lines = [f"{name}: {clause}." for name, clause in verdicts]
    if len(lines) > _MOST_VERDICTS:
        more = len(lines) - _MOST_VERDICTS + 1
        lines[_MOST_VERDICTS - 1 :] = [f"shapes() has the other {more:,} predictors with groups."]
    document = Document().paragraphs(caveats.point_mass(fit)).extend(fusion_table.table(fit, whole))
    document.bullets([*lines, *caveats.dropped_out(fit), *caveats.joined_levels(fit)])
    if fit.corners:
        document.heading("Corners", 3).bullets(fusion_table.rules(fit))
    return document.extend(curves.lines(fit))


def _rows_used(spec: ModelSpec) -> str:
    weighted = f", with {spec.weight_kind} weights from {spec.weights}" if spec.weights else ""
    return f"{formats.counted(spec.nobs, 'row')} used{weighted}{sizes(spec)}."


def notes_on_rows(spec: ModelSpec) -> list[str]:
    """A spec's notes, without those on how its file was read."""
    of_reading = spec.reading.notes()
    return [note for note in spec.notes() if note not in of_reading]


def headline(fit: FusedRecord) -> list[str]:
    """Each predictor's verdict, and then its effects, or the largest of many. Corners follow."""
    table, verdicts, sentences = fusion_table.lines(fit), dict(shapes.verdicts(fit)), []
    for merged in grouped(fit):
        groups = table[table["predictor"] == merged.name]
        if groups.empty:
            continue
        others = groups[~groups["is_reference"]]
        sizes, where = others["estimate"].fillna(0), "nearer to it"
        named = sizes.abs().nlargest(_MOST_SHIFTS).index
        if fit.is_shrunken and len(others) > _MOST_SHIFTS:  # the largest are often alike
            ends = [sizes.idxmin()] * int(sizes.min() < 0) + [sizes.idxmax()] * int(sizes.max() > 0)
            named, where = pd.Index(ends or named), "in between"
        shifts = _shifts(fit, others.loc[named.sort_values()])
        if rest := len(others) - len(named):
            shifts.append(f"and {where} for {formats.counted(rest, 'other group')}")
        verdict = verdicts.get(merged.name, "its levels on the scale form one group")
        if merged.width and merged.name not in verdicts:
            verdict = "its levels are shrunk toward their mean"
        sentences.append(
            f"{merged.name}: {verdict}. "
            f"Against {groups['label'][groups['is_reference']].iloc[0]}, {fit.subject} "
            f"{fit.scale.verb} {'; '.join(shifts)}."
        )
    closing = [*caveats.dropped_out(fit, f" on {fit.subject}"), *caveats.joined_levels(fit)]
    if fit.corners:
        sentences += [*fusion_table.rules(fit), caveats.on_top(fit)]
    return [*caveats.point_mass(fit), *sentences, *closing]


def _shifts(fit: FusedRecord, groups: pd.DataFrame) -> list[str]:
    """Each group's effect in words. Only the first interval is named as one."""
    shifts: list[str] = []
    for label, estimate, low, high in groups[["label", "estimate", *INTERVAL]].to_numpy():
        change = "not estimable" if math.isnan(estimate) else fit.scale.change(estimate)
        span = f" ({'' if shifts else '95% interval '}{fit.scale.span(low, high)})"
        shifts.append(f"{change} for {label}{'' if math.isnan(estimate + low) else span}")
    return shifts

"""The table that opens a merged fit's summary: the groups, the other terms and the corners."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ordfuse.model.data.columns import Floats
from ordfuse.model.formula.response import logged
from ordfuse.model.terms import Term
from ordfuse.presentation import Document, formats
from ordfuse.results.estimates import INTERVAL, picks
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.levels import has_levels
from ordfuse.views.factors import by_importance, grouped, levels_of, pair_of
from ordfuse.views.page import PAGE, VERY_MANY, cut_short
from ordfuse.views.regression_text import are_changes
from ordfuse.views.scorecard import shortened

_MOST_PREDICTORS = 20  # in an overview
MOST_CORNERS = 6
_LONGEST_PLACE = 26  # characters


@dataclass(frozen=True, eq=False)
class _Line:
    predictor: str
    label: str
    weights: Floats  # on the coefficients; all 0 for a reference
    rows: float = math.nan
    observed: float = math.nan
    is_change: bool = True  # it can be read as a percentage


def lines(fit: FusedRecord) -> pd.DataFrame:
    """The fields of each line, with `is_reference`, `estimate`, its interval and `p_value`."""
    merging = [merged for _, merged in fit.merging_terms]
    terms = [*merging, *(term for term in fit.merged_spec.terms if term not in merging)]
    listed = [line for term in terms for line in _of_term(fit, term)]
    matrix = np.reshape([line.weights for line in listed], (len(listed), fit.merged_spec.columns))
    names = ["predictor", "label", "rows", "observed", "is_change"]
    table = pd.DataFrame([vars(line) for line in listed], columns=names)
    table["is_reference"] = pd.Series(~matrix.any(axis=1))
    return table.join(fit.estimates.effects(matrix, 0.95))


def _of_term(fit: FusedRecord, term: Term) -> Iterator[_Line]:
    spec = fit.merged_spec
    if has_levels(term, spec):
        levels = levels_of(term, spec)
        matrix, counts = levels.group_matrix, levels.group_counts
        observed = fit.observed.get(term.name, [math.nan] * len(counts))
        for at, label in enumerate(levels.short_labels if len(counts) > 1 else ()):
            yield _Line(term.name, label, matrix[at], float(counts[at]), observed[at])
    elif term.coding.corner is not None:
        for row in picks(term.columns, spec.columns):
            yield _Line(pair_of(term), term.name, row, term.coding.corner.rows)
    elif not (term.kind == "intercept" or term.has_curve or term.name in spec.off_scale_terms):
        matrix = picks(term.columns, spec.columns)
        changes = are_changes(spec)[term.columns]
        for name, row, is_change in zip(term.column_names, matrix, changes, strict=True):
            label = name.removeprefix(f"{term.name}[")[:-1] if len(term.variables) == 1 else name
            if term.kind == "numeric":
                label = "per unit" if is_change or not fit.scale.percent_of else "elasticity"
            yield _Line(term.name, label, row, is_change=is_change)


def is_overview(fit: FusedRecord, whole: pd.DataFrame) -> bool:
    """Whether a predictive fit has too many `lines` to print its groups."""
    return fit.is_shrunken and len(whole) - len(fit.corners) > PAGE


def table(fit: FusedRecord, whole: pd.DataFrame) -> Document:
    """Of its `lines`, all but the corners."""
    document = Document()
    if is_overview(fit, whole):
        names = [term.name for term in grouped(fit)]
        document = _overview(fit, whole, names)
        whole = whole[~whole["predictor"].isin(names)]
    if fit.corners:
        whole = whole[~whole["predictor"].isin(list(map(pair_of, fit.corners)))]
    if whole.empty:
        return document
    shown = _within_a_page(whole)
    document.extend(of_lines(fit, shown))
    if len(shown) < len(whole):
        left_out = formats.counted(len(whole) - len(shown), "less clear effect")
        document.paragraph(f"That leaves out {left_out}. tidy() and group_effects() have all.")
    return document


def _overview(fit: FusedRecord, whole: pd.DataFrame, names: Sequence[str]) -> Document:
    """A line for each of these factors. Some of its groups would not show what a factor does."""
    by_name = dict(iter(whole.dropna(subset="estimate").groupby("predictor")))
    names, rows = [name for name in names if name in by_name], []
    for name in names[:_MOST_PREDICTORS]:
        groups = by_name[name]
        rows.append([name, formats.count(len(groups))])
        effects, labels = groups["estimate"].to_numpy(), groups["label"].to_numpy()
        for at in (effects.argmin(), effects.argmax()):
            rows[-1] += [fit.scale.signed(effects[at]), shortened(labels[at], _LONGEST_PLACE)]
    if not rows:
        return Document()
    printed = pd.DataFrame(rows, columns=["predictor", "groups", "lowest", "at", "highest", "at"])
    rest = names[_MOST_PREDICTORS:]
    return (
        Document()
        .table(printed, right=["groups", "lowest", "highest"])
        .paragraph(
            f"Each {fit.scale.effect} is against its predictor's reference group, and the "
            "predictors that move the predictions most come first. "
            + f"Then come {formats.some(rest, 3)}. " * bool(rest)
            + "scorecard() has every group."
        )
    )


def rules(fit: FusedRecord) -> list[str]:
    """The strongest corners, each as "age under 26 and power 9 or more: × 1.30"."""
    corners, said = by_importance(fit, fit.corners), []
    for term in corners[:MOST_CORNERS]:
        (line,) = _of_term(fit, term)
        estimate, low, high, p_value = fit.estimates.effects(line.weights[None], 0.95).iloc[0]
        details = [
            not math.isnan(low) and f"95% interval {fit.scale.intervals([(low, high)])[0]}",
            not math.isnan(p_value) and f"p {formats.p_value(p_value)}",
            formats.counted(line.rows, "row"),
        ]
        effect = "not estimable" if math.isnan(estimate) else fit.scale.signed(estimate)
        said.append(f"{term.name}: {effect} ({'; '.join(x for x in details if x)}).")
    if rest := len(corners) - len(said):
        said.append(f"group_effects() also has {formats.counted(rest, 'weaker corner')}.")
    return said


def of_lines(fit: FusedRecord, shown: pd.DataFrame) -> Document:
    scale = fit.scale
    is_reference, is_raw = shown["is_reference"], ~shown["is_change"] & bool(scale.percent_of)
    effects = formats.numbers(np.where(is_raw, shown["estimate"], scale.shown(shown["estimate"])))
    cells: dict[str, Sequence[str]] = {}
    if shown["rows"].notna().any():
        cells["rows"] = ["" if math.isnan(x) else formats.count(x) for x in shown["rows"]]
    if shown["observed"].notna().any():
        cells |= _observed(fit, shown["observed"].to_numpy())
    cells[scale.effect] = np.where(is_reference, "reference", effects).tolist()
    if shown["conf_low"][~is_reference].notna().any():
        bounds = shown[INTERVAL].to_numpy()
        raw = [formats.interval(low, high) for low, high in bounds]
        intervals = np.where(is_raw, raw, scale.intervals(bounds))
        cells["95% interval"] = np.where(is_reference, "", intervals).tolist()
    if shown["p_value"].notna().any():
        p_values = list(map(formats.p_value, shown["p_value"]))
        cells["p"] = np.where(is_reference, "", p_values).tolist()
    names = {
        "predictor": shown["predictor"].mask(shown["predictor"].eq(shown["predictor"].shift()), "")
    }
    printed = pd.DataFrame(names | {"group": shown["label"]} | cells)
    return Document().table(printed, right=list(cells))


def _within_a_page(table: pd.DataFrame) -> pd.DataFrame:
    """The longest terms lose their least clear lines, and if that is not enough, whole terms go."""
    if len(table) <= PAGE:
        return table
    kept = cut_short(cut_short(table, VERY_MANY))
    names = kept["predictor"][~kept["is_reference"]].unique()
    room = kept["predictor"].value_counts()[names].cumsum() <= PAGE
    return kept[kept["predictor"].map(room)].sort_index()


def _observed(fit: FusedRecord, values: Floats) -> dict[str, list[str]]:
    """The response within each group as it stands, adjusted for nothing."""
    scale, is_known = fit.scale, ~np.isnan(values)
    if scale.ratio_of in ("odds", "risk"):
        return {"observed": np.where(is_known, list(map(formats.percent, values)), "").tolist()}
    name = "rate" if scale.ratio_of in ("rate", "hazard") else "mean"
    if (log := logged(fit.spec.response)) is not None and scale.percent_of:
        name, values = "geometric mean", np.exp(log[1] * values)
    if fit.tau is not None:
        name = "median" if fit.tau == 0.5 else f"{fit.tau} quantile"
    is_whole = (np.round(values[is_known], 9) % 1 == 0).all()
    texts = [formats.count(x) for x in np.round(values)] if is_whole else formats.numbers(values)
    return {f"observed {name}": np.where(is_known, texts, "").tolist()}

"""How a report opens: its title, and the answer in words."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias, TypeVar

import pandas as pd

from ordfuse.model.formula.response import logged
from ordfuse.model.terms import Term
from ordfuse.presentation import Document, formats
from ordfuse.results.estimates import INTERVAL
from ordfuse.results.fitted import Fitted
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.levels import has_levels
from ordfuse.results.regression import RegressionRecord
from ordfuse.results.scales import Scale
from ordfuse.views import fusion_caveats, fusion_text
from ordfuse.views.factors import clearest, grouped, term_effects
from ordfuse.views.regression_text import nearest_the_median
from ordfuse.views.report.sections import findings

_MOST_SENTENCES = 6
_MOST_LEVELS = 3  # that are named of one factor
_FEW_LEVELS = 12  # up to which an ordinal is described by its two ends

_Fit = TypeVar("_Fit", bound=Fitted)
# Per term, each level's or column's `label` and `estimate`, with its interval.
_Effects: TypeAlias = Mapping[str, pd.DataFrame]


def of_fused(fits: Sequence[FusedRecord]) -> Document:
    document, described = Document(), _outer_and_middle(fits)
    for fit in described:
        if len(fits) > 1:
            document.heading(f"For {fit.subject}")
        document.bullets(_of_one(fit, _MOST_SENTENCES // min(len(fits), 2)))
    cautions = [
        f"At τ = {fit.tau}: {sentence}" if len(fits) > 1 else sentence
        for fit in described
        for sentence in fusion_caveats.against_unmerged(fit)
    ]
    if any(fit.refit.estimate.shrunken for fit in fits):
        cautions.append(fusion_caveats.SHRUNK)
    if any(fit.refit.estimate.point_mass for fit in fits):
        response = fits[0].spec.response
        cautions.append(f"One value of {response} holds the quantile, and hides any effect.")
    if any(sentence for fit in fits for sentence in fusion_caveats.doubtful_merges(fit)):
        cautions.append("A merge says that the data showed no clear step, not that there is none.")
    cautions += _cautions([fit.refit for fit in fits if not fit.is_shrunken])
    return document.paragraph(" ".join(cautions))


def _of_one(fit: FusedRecord, most: int) -> Iterator[str]:
    """The verdicts and effects of the merged predictors, and then the effects of the others."""
    effects = term_effects(fit, 0.95)
    remaining = effects.keys() - fit.dropped_out
    terms = [term for term in fit.merged_spec.terms if term.name in remaining and not term.sides]
    merging = [term.name for term in grouped(fit)]
    plain = [term for term in terms if term.name in merging or _is_plain(term, fit)]
    named = _clearest_terms(plain, effects, most)
    if fit.is_shrunken:
        ranked = [term for term in grouped(fit) if term in terms]
        named = [*ranked, *(term for term in named if term not in ranked)][:most]
    unnamed = tuple(f"{term.name}: " for term in terms if term not in named)
    yield from (line for line in fusion_text.headline(fit) if not line.startswith(unnamed))
    yield from (_sentence(x, [fit], [effects]) for x in named if x.name not in merging)
    pairs = zip(fit.merged_spec.terms, fit.roles, strict=True)
    if kept := [x.name for x, role in pairs if role == "optional" and x.width and not x.sides]:
        yield f"Kept for their effect on {fit.subject}: {formats.some(kept)}."
    yield from _pointers(fit, [term for term in terms if term not in named], "Groups")


def of_regressions(fits: Sequence[RegressionRecord]) -> Document:
    cautions = " ".join(_cautions([nearest_the_median(fits)]))
    return Document().bullets(_effects(fits)).paragraph(cautions)


def _cautions(fits: Sequence[RegressionRecord]) -> Iterator[str]:
    if kinds := dict.fromkeys(finding.kind for finding in findings(fits)):
        yield f"The checks raised doubts ({', '.join(kinds)}): see Diagnostics."
    yield "Each effect holds the other predictors fixed, and shows association, not cause."


def _effects(fits: Sequence[RegressionRecord]) -> Iterator[str]:
    """A sentence per term; of several quantiles, for the lowest, a middle one and the highest."""
    fits = _outer_and_middle(fits)
    spec, tables = fits[0].spec, [term_effects(fit, 0.95) for fit in fits]
    scale, terms = fits[0].scale, [term for term in spec.terms if term.name in tables[0]]
    if not terms and spec.columns == 1 and scale.ratio_of is None:
        for fit in fits:
            estimate = fit.estimates.coef.iloc[0]
            if scale.percent_of is not None:
                estimate = math.exp(scale.log_of_base * estimate)
            yield f"The estimate of {fit.subject} is {formats.number(estimate)}."
    plain = [term for term in terms if _is_plain(term, fits[0])]
    named = _clearest_terms(plain, tables[len(fits) // 2], _MOST_SENTENCES)
    yield from (_sentence(term, fits, tables) for term in named)
    yield from _pointers(fits[0], [term for term in terms if term not in named], "the coefficients")


def _outer_and_middle(fits: Sequence[_Fit]) -> list[_Fit]:
    return [fits[at] for at in sorted({0, len(fits) // 2, len(fits) - 1})]


def _is_plain(term: Term, fit: Fitted) -> bool:
    """Whether its effect can be put in one sentence."""
    return (
        (term.kind == "numeric" or has_levels(term, fit.spec))
        and term.name not in fit.spec.overlapping
        and not (fit.scale.percent_of and term.kind == "numeric" and logged(term.name))
    )


def _clearest_terms(terms: Sequence[Term], effects: _Effects, most: int) -> list[Term]:
    """The `most` terms whose effects are largest beside their intervals, in their given order."""
    if len(terms) <= most:
        return list(terms)
    lines = pd.concat([effects[x.name].assign(term=x.name) for x in terms], ignore_index=True)
    names = lines["term"][clearest(lines)].unique()[:most]
    return [term for term in terms if term.name in names]


def _pointers(fit: Fitted, others: Sequence[Term], section: str) -> Iterator[str]:
    if curved := [term.name for term in fit.coef_spec.terms if term.has_curve and term.width]:
        yield f"See the curves for {formats.some(curved)}."
    if others:
        yield f"See {section} for {formats.some([term.name for term in others])}."


def _sentence(term: Term, fits: Sequence[Fitted], effects: Sequence[_Effects]) -> str:
    scale, rows = fits[0].scale, [each[term.name] for each in effects]
    contrast, places, chosen = _contrast(term, rows[len(rows) // 2])
    shifts = [
        f"{fit.subject} {_shift(scale, each.iloc[places[0]], with_interval=not chosen)}"
        for fit, each in zip(fits, rows, strict=True)
    ]
    following = [
        f"{row['label']} ({scale.change(row['estimate'])})"
        for _, row in rows[0].iloc[places[1:]].iterrows()
    ]
    then = f" Next: {' and '.join(following)}." if following and len(fits) == 1 else ""
    if chosen and len(rows[0]) > _FEW_LEVELS:
        then += f" The extremes of {len(rows[0]):,} levels are partly chance."
    return f"{term.name}: {contrast}, {'; '.join(shifts)}.{then}"


def _contrast(term: Term, rows: pd.DataFrame) -> tuple[str, list[int], bool]:
    """The comparison in words, its row with any that follow it, and whether the data chose it."""
    if term.kind == "numeric":
        return "for each unit more", [0], False
    labels = list(rows["label"])
    reference, last = term.factors[0].reference, len(term.groups) - 1
    if last and ((term.kind == "ordinal" and last < _FEW_LEVELS) or len(labels) == 2):
        end = 0 if reference == last else last
        return f"for {labels[end]} against {labels[reference]}", [end], False
    others = rows.drop(index=reference)
    sizes = others["estimate"].abs().fillna(0)
    # A thin level's estimate is often the largest by chance, so rank by the interval's near end.
    near_ends = sizes - (others["conf_high"] - others["conf_low"]) / 2
    clear = near_ends[near_ends > 0].nlargest(_MOST_LEVELS).index
    places = list(sizes[clear].nlargest(_MOST_LEVELS).index) or [sizes.idxmax()]
    how = "farthest" if places[0] == sizes.idxmax() else "that stands out most"
    return f"for {labels[places[0]]}, the level {how} from {labels[reference]}", places, True


def _shift(scale: Scale, row: pd.Series[float], with_interval: bool) -> str:
    estimate, low, high = scale.shown(row[["estimate", *INTERVAL]])
    unit = "%" if scale.percent_of else ""
    if math.isnan(estimate):
        return "has no estimate"
    change = f"differs by {'+' if estimate > 0 else ''}{formats.number(estimate, 3)}{unit}"
    if scale.ratio_of is not None:
        change = f"{scale.verb} {scale.change(row['estimate'])}"
    if not with_interval or math.isnan(low):
        return change
    no_effect = float(scale.shown(0))
    doubt = f", which includes {no_effect:g}" if low <= no_effect <= high else ""
    if estimate == 0 and (low == 0) != (high == 0):  # stretched to hold the exact estimate
        doubt = ": tied values hide a difference in the interpolated quantile"
    return f"{change} (95% interval {formats.interval(low, high)}{unit}{doubt})"

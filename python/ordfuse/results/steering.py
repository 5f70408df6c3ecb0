"""The user's options in the engine's terms, with the rules for each term."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, combinations, islice, pairwise

from ordfuse import _core
from ordfuse.errors import Mention, OrdfuseError, listing, suggestion
from ordfuse.model import ModelSpec
from ordfuse.model.levels.variables import Factor
from ordfuse.model.limits import MAX_PAIRS
from ordfuse.model.references import level_named
from ordfuse.model.terms import Term
from ordfuse.options import AUTO, Settings
from ordfuse.results.fitted import Role, family_of, roles

_KEEP, _PAIRS = Mention("keep"), Mention("pairs")
SIGNS = {"increasing": 1, "decreasing": -1}


def for_engine(spec: ModelSpec, settings: Settings) -> _core.Settings:
    return {
        "family": family_of(settings),
        "terms": list(_term_rules(spec, settings)),
        "penalty": settings.penalty,
        "select": settings.select,
        "lam": settings.lam,
        "min_rows": settings.min_rows,
        "ties": settings.ties,
        "share_groups": settings.share_groups,
        "method": settings.method,
        "se": settings.se,
        "draws": settings.draws,
        "lags": settings.lags,
        "contaminate": settings.contaminate,
        "seed": settings.seed,
    }


def for_exploring(spec: ModelSpec, settings: Settings) -> _core.Settings:
    """The same with the pairs of terms in which corners are to be sought."""
    places = {term.name: at for at, term in enumerate(spec.terms) if _may_pair(term, spec)}
    asked = combinations(places, 2) if settings.pairs == AUTO else settings.pairs or ()
    pairs = list(islice(chain(spec.pairs, asked), MAX_PAIRS + 1))
    if len(pairs) > MAX_PAIRS:
        reason = f" would search more than {MAX_PAIRS:,} pairs, which is the limit. Name some."
        raise OrdfuseError(_PAIRS, reason)
    for name in (name for pair in pairs for name in pair if name not in places):
        if name not in spec.variables:
            reason = f" names {name!r}, which is not a predictor in the formula."
            raise OrdfuseError(_PAIRS, reason + suggestion(name, spec.variables))
        reason = f" needs factors that are in no other interaction, and {name!r} is not one. "
        raise OrdfuseError(_PAIRS, reason, "Cut a number with ", Mention("bins", {name: AUTO}), ".")
    of_terms = sorted({tuple(sorted(places[name] for name in pair)) for pair in pairs})
    return for_engine(spec, settings) | {"pairs": of_terms}


def _may_pair(term: Term, spec: ModelSpec) -> bool:
    is_factor = term.kind in ("ordinal", "nominal") and term.name in spec.factors
    return is_factor and not term.coding.full and term.name not in spec.overlapping


def _term_rules(spec: ModelSpec, settings: Settings) -> Iterator[_core.TermRules]:
    """A step that `keep` names has no penalty."""
    given = iter(settings.penalty_weights or ())
    directions = settings.monotone | spec.directions if settings.monotone else {}
    for term, role in zip(spec.terms, roles(spec, settings), strict=True):
        way = directions.get(term.name, "")
        rules: _core.TermRules = {"role": role, "sign": SIGNS.get(way, 0)}
        if way == AUTO:
            rules["follows_trend"] = True
        if term.coding.corner and directions:
            rules["sign"] = term.coding.corner.sign
        if settings.keep or settings.penalty_weights or settings.min_rows > 1:
            kept = _kept_steps(term, role, (settings.keep or {}).get(term.name, ()))
            weights = [1.0 if role == "fixed" else next(given, 1.0) for _ in range(term.width)]
            rules["penalty_weights"] = [0.0 if at in kept else x for at, x in enumerate(weights)]
            if role in ("ordinal", "nominal"):
                rules["level_rows"] = term.factors[0].counts
                fixed = [at for at, weight in enumerate(rules["penalty_weights"]) if weight == 0]
                _require_rows(term.factors[0], fixed, settings.min_rows)
        yield rules


def _kept_steps(term: Term, role: Role, wanted: Sequence[str]) -> Sequence[int]:
    if not wanted:
        return ()
    if role == "nominal":
        reason = f" name {term.name!r}, whose levels cannot both stay apart and merge in any way."
        raise OrdfuseError(_KEEP, " and ", Mention("merge_nominal"), reason)
    if wanted == "all":
        return range(term.width)
    if any(factor.is_crossed for factor in term.factors):  # none of its levels merge anyway
        return ()
    if term.kind != "ordinal":
        reason = f": {term.name!r} has no order, and so no boundaries. To keep it whole, use "
        raise OrdfuseError(_KEEP, reason, Mention("keep", {term.name: "all"}), ".")
    return [_step_below(term.factors[0], label) for label in wanted]


def _step_below(factor: Factor, label: str) -> int:
    level = level_named(factor, label)
    if level is not None and level in factor.declared:
        below = sum(place < factor.declared.index(level) for place in factor.observed)
        if 0 < below < len(factor.observed):
            return below - 1
    fault = f"no level {label!r}" if level is None else f"no boundary with rows below {level!r}"
    raise OrdfuseError(
        _KEEP,
        f": {factor.name!r} has {fault}. A boundary is named by the level above it: choose from "
        f"{listing(factor.levels[1:], 12)}, or 'all'.",
    )


def _require_rows(factor: Factor, fixed: Sequence[int], least: int) -> None:
    """No merging can mend a stretch between fixed steps that is too small."""
    for start, stop in pairwise([0, *(at + 1 for at in fixed), len(factor.counts)]):
        if (rows := sum(factor.counts[start:stop])) < least:
            where = f" at {listing(factor.levels[start:stop])}, between the boundaries that stay"
            reason = f" cannot be met: {factor.name!r} has {rows:,} rows{where if fixed else ''}."
            raise OrdfuseError(Mention("min_rows", least), reason)

"""Other packages' uses of `|` in a formula, and what to write in their place."""

from __future__ import annotations

import re

from ordfuse.errors import FUSE_MODEL, Mention, OrdfuseError
from ordfuse.model.limits import MAX_LEVELS
from ordfuse.model.syntax import split_at

_NAME = re.compile(r"[\w.]+|`[^`]*`")


def refuse_bars(formula: str) -> None:
    """Raises for a bar between terms. Within a call, as in I(a | b), it means "or"."""
    model, *absorbed = split_at(formula, "|") or [""]
    if absorbed:
        raise _fixed_effects(model, absorbed)
    if len(sides := split_at(formula, "~")) != 2:
        return
    fixed, removed, groups = [], "", []
    for term in split_at(sides[1], "+"):
        first, *others = split_at(term, "-") or [term]
        parts = split_at(first[1:-1], "|") if term[0] + first[-1] == "()" else []
        if len(parts) > 1:
            groups += _NAME.findall(parts[-1])[:1]
            removed += "".join(f" - {each}" for each in others)
        else:
            fixed.append(term)
    if groups:
        cluster, *others = dict.fromkeys(groups)
        plain = f"{sides[0]} ~ {' + '.join([*fixed, *(f'C({x})' for x in others)]) or 1}{removed}"
        raise OrdfuseError(
            f"ordfuse fits no random effects, such as lme4's (1 | {cluster}). Fit {plain!r} with ",
            Mention("cluster", cluster.strip("`")),
            f", whose errors allow for the groups; or add C({cluster}) for an intercept each. ",
            "Or merge the levels in statsmodels' mixed model, with ",
            FUSE_MODEL,
            ".",
        )


def _fixed_effects(model: str, absorbed: list[str]) -> OrdfuseError:
    effects = [split_at(term, "^") for term in split_at(absorbed[0], "+")]
    is_plain = all(_NAME.fullmatch(x) and not x.isdecimal() for each in effects for x in each)
    if len(absorbed) > 1 or not is_plain or "~" not in model:
        advice = "Write a fixed effect as + C(id). Instrumental variables cannot be fitted."
    else:
        terms = ("*".join(f"C({name})" for name in each) for each in effects)
        advice = f"Write {' + '.join([model, *terms])!r}, with up to {MAX_LEVELS:,} levels each."
    return OrdfuseError(
        f"'|' has no meaning between terms: ordfuse lacks fixest's notation for fixed effects. "
        f"{advice} Or merge the levels in pyfixest's model, with ",
        FUSE_MODEL,
        '. For "a or b", write I(a | b).',
    )

"""Columns of codes with value labels, from SPSS, Stata or R's haven."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from ordfuse.model.data.answer_codes import refuse_non_answers
from ordfuse.model.data.labels import meant_by


def with_labels(
    codes: pd.Series,
    labels: Mapping[Any, str],
    *,
    ordered: bool,
    as_levels: bool,
    off_scale: Collection[str] = (),
) -> pd.Series:
    """Labels in the order of their codes. A partly labelled measurement stays a number.

    `as_levels` asks for a factor even then, and so do the labels or codes in `off_scale`.
    """
    names = level_names(codes, labels)
    aside = {*meant_by(off_scale, names), *meant_by(off_scale, names.values())}
    answers = [code for code, name in names.items() if not aside & {code, name}]
    if codes.dtype.kind in "iuf":
        if ordered:
            refuse_non_answers(str(codes.name), _numbered(labels), answers, ranked=True)
        elif not (as_levels or aside) and names.keys() - labels.keys():
            return as_measurement(codes, labels)
    levels = pd.Categorical(codes, list(names), ordered=ordered).rename_categories(names)
    return pd.Series(levels, codes.index, name=codes.name)


def as_measurement(codes: pd.Series, labels: Mapping[Any, str]) -> pd.Series:
    """The codes themselves, as a response needs them, if each of them is an answer."""
    if codes.dtype.kind in "iuf":
        seen = codes.dropna().unique().tolist()
        refuse_non_answers(str(codes.name), _numbered(labels), seen, ranked=False)
    return codes


def level_names(codes: pd.Series, labels: Mapping[Any, str]) -> dict[Any, str]:
    """A distinct name for each code that occurs, in the order of the codes."""
    plain = {code: str(code).removesuffix(".0") for code in sorted(codes.dropna().unique())}
    names = {code: labels.get(code, "").strip() or plain[code] for code in plain}
    uses = Counter(names.values())
    return {
        code: f"{name} ({plain[code]})" if uses[name] > 1 else name for code, name in names.items()
    }


def _numbered(labels: Mapping[Any, str]) -> dict[float, str]:
    """Stata and haven also label their kinds of missing value, such as .a."""
    return {code: x for code, x in labels.items() if not isinstance(code, str) and pd.notna(code)}

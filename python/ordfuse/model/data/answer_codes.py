"""Which codes of a labelled column stand for no answer, such as 99 for "Refused"."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.model.data.labels import spelling_key

_NO_ANSWER = re.compile(
    r"^\W*(refus|missing|unknown|inapplic|(dk|n/?a|iap)\b)|\brefused\b|\bdeclined? to\b"
    r"|\b(don'?t|do not|does not|doesn't|not) (know|apply)|\bprefer not\b|\bcan'?t (say|choose)"
    r"|\bno (answer|response)\b|\bnot (answered|applicable|stated|asked|ascertained)\b"
    r"|weiss nicht|keine angabe|ne sai[st] pas|no sabe|no contesta"
)
_CUSTOMARY = re.compile(r"-\d+|[89]|9+[5-9]|(\d)\1+")


def is_no_answer(label: str) -> bool:
    return _NO_ANSWER.search(spelling_key(label)) is not None


def refuse_non_answers(
    name: str, labels: Mapping[float, str], seen: Collection[float], *, ranked: bool
) -> None:
    """Raise if a code in `seen` would be ranked, or else averaged, and is not on the scale."""
    worded = {code for code, label in labels.items() if is_no_answer(label)}
    bare = [code for code in seen if code not in labels]
    answers = sorted({*seen, *labels} - worded)
    off = worded | _detached(answers)
    if bare and not ranked and len(bare) >= len(labels.keys() - off):
        # A measurement with a few labels: its ends may have one, but no code beyond them.
        steps = min(bare) - 1, max(bare) + 1
        off |= {code for code in labels if not steps[0] <= code <= steps[1]} - _ends(labels, off)
    scale = [code for code in answers if code not in off]
    # "Don't know" may be the middle of a scale of opinion.
    found = [
        x
        for x in sorted(off.intersection(seen, labels))
        if not (scale and scale[0] < x < scale[-1])
    ]
    if found:
        codes = [int(code) if float(code).is_integer() else code for code in found]
        meanings = " and ".join(f"its {code} means {labels[code]!r}" for code in codes)
        raise OrdfuseError(
            f"Column {name!r} {'is a scale' if ranked else 'holds numbers'}, but {meanings}. "
            "Make such a code missing, as with ",
            Mention("missing", {name: codes}),
            " when the file is read, or keep it as a level outside the order with ",
            Mention("off_scale", {name: [labels[code] for code in codes]}),
            ". If it is a level like the others, list them all in ",
            Mention("ordinal"),
            ".",
        )


def _detached(codes: list[float]) -> set[float]:
    """Customary codes beside a run of whole steps, as 8 is beside 1 to 5, in any language."""
    runs: list[list[float]] = []
    for code in codes:
        if runs and code == runs[-1][-1] + 1:
            runs[-1].append(code)
        else:
            runs.append([code])
    for run in sorted(runs, key=lambda run: (run[-1] < 0, -len(run))):
        rest = set(codes).difference(run)
        if rest == {-code for code in run}:  # a scale with two poles and no middle
            break
        if len(run) > 1 and all(_CUSTOMARY.fullmatch(f"{code:.15g}") for code in rest):
            return rest
    return set()


def _ends(labels: Mapping[float, str], off: set[float]) -> set[float]:
    """The two labelled ends of a scale such as 0 to 10, whose middle a small sample may lack."""
    ends = labels.keys() - off
    plain = not any(_CUSTOMARY.fullmatch(f"{code:.15g}") for code in ends)
    return ends if len(ends) == 2 and plain and min(ends) in (0, 1) else set()

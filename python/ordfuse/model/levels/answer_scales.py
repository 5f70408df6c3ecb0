"""The order that labels show by themselves: bands of a number, or a common English scale.

A wrong order is far worse than none, so whatever is in doubt has none. Each label gets a span of
ranks, and labels whose spans overlap cannot be ordered.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, product

from ordfuse.model.data.answer_codes import is_no_answer
from ordfuse.model.data.columns import Level
from ordfuse.model.data.labels import spelling_key
from ordfuse.model.levels import answer_words as words
from ordfuse.model.levels.bands import band_order

_MOST_LABELS = 200
_MOST_WORDS = 8
_NUMBERED = re.compile(r"[(\[]?([-+]?\d+)(?:(?:\s*[-=:.)\]]\s*|\s+)(\D.*))?")
_NO_PLACE = re.compile(
    r"other( \(.*\))?|none of (the above|these)|(i'?m |i am )?(not sure|unsure)|no opinion"
    r"|.*\b(rather not|do not (wish|want) to|don'?t (wish|want) to)\b.*"
)


@dataclass(frozen=True)
class AnswerScale:
    order: tuple[Level, ...]  # lowest first
    off_scale: tuple[Level, ...]  # such as "Prefer not to say"


def find_scale(levels: Sequence[Level]) -> AnswerScale | None:
    if not 2 <= len(levels) <= _MOST_LABELS:
        return None
    keys = {level: spelling_key(str(level)) for level in levels}
    answers = [level for level in levels if not is_no_answer(_without_number(keys[level]))]
    # "Not sure" has a place beside "Very sure", and none beside "Agree".
    placed = [x for x in answers if not _NO_PLACE.fullmatch(_without_number(keys[x]))]
    for ranked in (answers, placed):
        texts = [keys[level] for level in ranked]
        if len(ranked) > 1 and (
            order := band_order(texts) or _by_number(texts) or _by_words(texts)
        ):
            aside = sorted((level for level in levels if level not in ranked), key=str)
            return AnswerScale(tuple(ranked[at] for at in order), tuple(aside))
    return None


def _without_number(text: str) -> str:
    found = _NUMBERED.fullmatch(text)
    return (found[2] or "") if found else text


def _by_number(texts: list[str]) -> list[int] | None:
    """As in "1 - Never". The words must bear the numbers out, for "1 - North" is only a code."""
    numbers = [int(found[1]) for text in texts if (found := _NUMBERED.fullmatch(text))]
    if len(set(numbers)) < len(texts):
        return None
    order = sorted(range(len(texts)), key=numbers.__getitem__)
    first, *middle, last = (_without_number(texts[at]) for at in order)
    if not (first and last):
        return None
    if middle and not any(middle):  # only the ends have words
        return order if max(numbers) - min(numbers) <= 10 else None
    known = [first, *(x for x in middle if x and _by_words([first, x, last])), last]
    ranks = _by_words(known)
    return order if ranks and ranks in (sorted(ranks), sorted(ranks, reverse=True)) else None


def _by_words(texts: list[str]) -> list[int] | None:
    """The order, if every scale that has all these answers gives the same one."""
    plain = [_plain(text) for text in texts]
    if max(len(text.split()) for text in plain) > _MOST_WORDS:
        return None
    if len(plain) < 3 and any(len(text) < 2 for text in plain):  # S and M may be anything
        return None
    scales = [_listed(scale) for scale in words.SCALES]
    fitting = [scale for scale in scales if all(text in scale for text in plain)]
    orders = [_in_order([scale[x] for x in plain]) for scale in fitting or _graded(plain)]
    return orders[0] if orders and all(order == orders[0] for order in orders) else None


def _plain(text: str) -> str:
    """Without punctuation, and without an explanation in brackets."""
    text = re.sub(r"(?<=\w) ?\(.*\)$|['.,]", "", text)
    return " ".join(re.sub(r"[-_]", " ", text.replace("/", " or ")).split())


def _in_order(spans: list[tuple[int, int]]) -> list[int] | None:
    order = sorted(range(len(spans)), key=spans.__getitem__)
    return order if all(spans[a][1] < spans[b][0] for a, b in pairwise(order)) else None


@cache
def _listed(scale: str) -> dict[str, tuple[int, int]]:
    """Each answer's lowest and highest rank."""
    spans: dict[str, tuple[int, int]] = {}
    for rank, step in enumerate(scale.split("<")):
        for answer in (" ".join(each.split()) for each in step.split(",")):
            spans[answer] = spans.get(answer, (rank,))[0], rank
    return spans


def _graded(texts: list[str]) -> list[dict[str, tuple[int, int]]]:
    """The scale that grades one word of these texts, if there is one."""
    used = list(dict.fromkeys(word for text in texts for word in text.split()))
    # "Unlikely" and "very unlikely" grade "likely", though neither says so.
    stems = [x for x in words.OPPOSITES if {x, *_opposites(x)}.intersection(used)]
    if words.ADVERBS.intersection(used):  # without one, "married" and "unmarried" are just kinds
        stems += used
    scales = (_grades_of(stem, texts) for stem in stems)
    return next(([scale] for scale in scales if all(text in scale for text in texts)), [])


def _opposites(word: str) -> list[str]:
    return [*words.OPPOSITES.get(word, "").split(), f"un{word}", f"dis{word}", f"in{word}"]


def _grades_of(word: str, texts: list[str]) -> dict[str, tuple[int, int]]:
    scale = {denial.replace("*", word): span for denial, span in words.DENIALS.items()}
    # Beside "not important", some put "slightly important" below the middle, and some above.
    middle = (0, 2) if scale.keys() & texts else (0, 0)
    scale |= dict.fromkeys(words.MIDDLES, middle)
    for other, nor in product(_opposites(word), ("nor", "or")):
        scale[f"neither {word} {nor} {other}"] = scale[f"neither {other} {nor} {word}"] = (0, 0)
    for degree, (low, high) in _listed(words.DEGREES).items():
        scale[degree.replace("*", word)] = low + 1, high + 1
        scale |= {degree.replace("*", x): (-high - 1, -low - 1) for x in _opposites(word)}
    return scale

"""When two texts are one label, and when a text has strayed among numbers.

Files, tables in memory and tables from R all go by these rules.

A word takes the spelling of the given order, or else its most frequent one. A short code is respelt
only where its other spelling is ten times as frequent, since A/A and A/a may differ.
"""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import TypeVar

_Level = TypeVar("_Level", bound=Hashable)

# Unicode's own folding would go too far: it makes 102 of 10².
_TYPOGRAPHY = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u2018\u2019\u201c\u201d\u2010\u2011\u2013\u2014\u2212\u00a0\u2009\u202f\u3000",
    "''\"\"-----    ",
)
_INVISIBLE = "\u200b\u200e\u200f\u202a\u202c\u202d\u2060\ufeff"  # which come along with pasted text
_PADDED = re.compile(r"0[0-9]+")
# Letters that read as a word. Fewer may be a code or a unit, such as ABC, Mg or mHz.
_WORD = re.compile(r"[^\W\d_]{4}|\b([^\W\daeiou][aeiou][^\W\daeiou]|old|one|two|oui|nie|n[aã]o)\b")
_SHORT_WORD = re.compile("no|ja|s[ií]|ok")
# Alleles and credit ratings, such as A/a, AaBb and Baa.
_DOUBLED = re.compile(r"(([^\W\d_])\2+[ /]?)+[\d+-]?|[bc]aa\d?")
_FEW_LABELS = 50


def plain_signs(text: str) -> str:
    """Full-width characters, curly quotes, dashes and odd spaces as their ASCII equals."""
    return text if text.isascii() else text.translate(_TYPOGRAPHY)


def trimmed(text: str) -> str:
    """Without the differences that nobody can see."""
    text = text.strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text.strip(_INVISIBLE).strip())


def spelling_key(text: str) -> str:
    """What is left without letter case, spacing, typography and a final full stop."""
    return " ".join(plain_signs(trimmed(text)).casefold().split()).removesuffix(".")


def level_key(level: object) -> str | float:
    """As `spelling_key`, but a number stands for its value, so that 2 matches 2.0."""
    key = spelling_key(str(level))
    if not key[-1:].isdigit() or "_" in key:  # float() would accept "nan" and "2009_10"
        return key
    try:
        return int(key) if key.lstrip("+-").isdigit() else float(key)
    except ValueError:
        return key


def is_blank(level: object) -> bool:
    return isinstance(level, str) and not level.strip()


def is_padded(level: object) -> bool:
    """A code such as 0310, which is not the code 310."""
    return isinstance(level, str) and _PADDED.fullmatch(level) is not None


def usual_spellings(counts: Mapping[str, int]) -> tuple[dict[str, str], list[list[str]]]:
    """Each text's most frequent spelling, and the sets of codes that differ only in case.

    Such codes stay apart: in the genotypes A/A, A/a and a/a, the case is the meaning.
    """
    usual = {text: trimmed(text) for text in counts}
    if len(counts) > max(_FEW_LABELS, sum(counts.values()) / 2):  # identifiers or free text
        return usual, []
    rows: defaultdict[str, int] = defaultdict(int)
    for text, count in counts.items():
        rows[usual[text]] += count
    alike = defaultdict(list)
    for text in sorted(rows, key=lambda text: (-rows[text], text)):
        alike[spelling_key(text)].append(text)
    merged: dict[str, str] = {}
    codes = []
    for first, *others in (texts for texts in alike.values() if len(texts) > 1):
        slip = len(alike) > 1 and 10 * rows[others[0]] <= rows[first]  # a few m among many M and F
        if _may_be_one([first, *others], codes_too=slip):
            merged |= dict.fromkeys(others, first)
        else:
            codes.append([first, *others])
    return {text: merged.get(plain, plain) for text, plain in usual.items()}, codes


def _may_be_one(spellings: Collection[str], codes_too: bool) -> bool:
    key = spelling_key(next(iter(spellings)))
    if len({"".join(filter(str.isalpha, trimmed(text))) for text in spellings}) == 1:
        return True
    if _SHORT_WORD.fullmatch(key):
        return True
    if _DOUBLED.fullmatch(key) or not re.search(r"[^\W\d_]{3}", key):
        return codes_too and all(text.isupper() or text.islower() for text in spellings)
    # A capital inside a word, as in mRNA, is seldom a habit of typing.
    return codes_too or bool(_WORD.search(key) and not re.search("[a-z][A-Z]", " ".join(spellings)))


def match_levels(texts: Collection[str], levels: Iterable[_Level]) -> dict[str, _Level]:
    """Map each text that means one of `levels` to it: the same text, or the only one like it."""
    exact = {str(level): level for level in levels}
    matched = {text: exact[text] for text in texts if text in exact}
    alike = defaultdict(list)
    for level in exact.values() if len(matched) < len(texts) else ():
        alike[level_key(level)].append(level)
    for text in texts:
        like = [] if text in matched else alike[level_key(text)]
        if len(like) == 1 and _means(trimmed(text), like[0], texts):
            matched[text] = like[0]
    return matched


def _means(text: str, level: Hashable, texts: Collection[str]) -> bool:
    if not isinstance(level, str):
        return not (is_padded(text) and str(level) in texts)
    if is_padded(text) or is_padded(level):
        return text == level
    return not isinstance(level_key(text), str) or _may_be_one([text, level], codes_too=True)


def meant_by(codes: Iterable[object], levels: Iterable[_Level]) -> list[_Level]:
    """The levels that these missing-value codes stand for."""
    alike = defaultdict(list)
    for level in levels:
        alike[level_key(level)].append(level)
    meant = []
    for code in codes:
        like = alike[level_key(code)]
        texts = [str(level) for level in like]
        told_apart = str(code) in texts and (
            any(map(is_padded, texts))
            or (isinstance(level_key(code), str) and not _may_be_one(texts, codes_too=False))
        )
        meant += [like[texts.index(str(code))]] if told_apart else like
    return meant


def is_stray(words: Collection[str], counts: Mapping[str, int]) -> bool:
    """Whether `words`, the texts that are no numbers, are exceptions in a column of numbers."""
    in_words = sum(counts[word] for word in words)
    return bool(words) and (5 * in_words < sum(counts.values()) or len(counts) > 2 * len(words))

"""One label for the several ways in which people type it."""

import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from ordfuse.errors import OrdfuseError

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014\u2212", "''\"\"----")
_SHORT_WORDS = ("no", "ja", "si", "ok")


def spelling_key(text: str) -> str:
    """What is left without letter case, spacing, typography and a final full stop."""
    plain = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).casefold()
    return " ".join(plain.split()).removesuffix(".")


def usual_spellings(counts: Mapping[str, int], column: str) -> dict[str, str]:
    """Map each spelling to the most frequent one of the same label."""
    if len(counts) > max(50, sum(counts.values()) / 2):  # identifiers or free text, not levels
        return {text: text for text in counts}
    spellings = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        spellings[spelling_key(text)].append(text)
    for key, (usual, *others) in spellings.items():
        # In short codes, such as the genotypes AA, Aa and aa, the case may carry the meaning.
        is_code = len(key) <= 2 and key not in _SHORT_WORDS
        if others and is_code and (len(spellings) == 1 or 10 * counts[others[0]] > counts[usual]):
            raise OrdfuseError(
                f"Column {column!r} has both {usual!r} and {others[0]!r}. If they are one level, "
                "spell them alike; if not, name the column in the option `text`."
            )
    return {text: group[0] for group in spellings.values() for text in group}


def match_levels(texts: Sequence[str], levels: Sequence[Hashable]) -> dict[str, Hashable]:
    """Map each text that means one of `levels` to it: the same text, or the only one like it."""
    exact = {str(level): level for level in levels}
    alike = defaultdict(list)
    for level in levels:
        alike[level_key(str(level))].append(level)
    matched = {text: alike[level_key(text)] for text in texts}
    return {
        text: exact.get(text, like[0])
        for text, like in matched.items()
        if text in exact or len(like) == 1
    }


def level_key(text: str) -> str | float:
    """As `spelling_key`, but a number stands for its value, so that 2 matches 2.0."""
    key = spelling_key(text)
    if not key[-1:].isdigit() or "_" in key:  # float() would accept "nan" and "2009_10"
        return key
    try:
        return float(key)
    except ValueError:
        return key

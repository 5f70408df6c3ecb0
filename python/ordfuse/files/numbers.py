"""Numbers from text, whichever decimal mark it has, and never by a guess."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from ordfuse.errors import OrdfuseError

_OTHER_MARK = {".": ",", ",": "."}


def _pattern(decimal: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{_OTHER_MARK[decimal]} ']\d{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[+-]?(?:(?:{digits})(?:e[+-]?\d+)?|inf(?:inity)?)", re.ASCII | re.I)


_NUMBER = {mark: _pattern(mark) for mark in _OTHER_MARK}
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_UNIT = re.compile(r"[$€£¥] ?-?[\d.,]+|-?[\d.,]+( ?[%$€£¥]| [^\W\d][\w/]{0,5})")
_ACCOUNTING = re.compile(r"\([\d.,]+\)|[\d.,]+-")


def plain_digits(text: str) -> str:
    """Full-width digits, no-break spaces and the minus sign as their ASCII equals."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-")


def is_number(text: str) -> bool:
    text = plain_digits(text)
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def has_unit(text: str) -> bool:
    return _WITH_UNIT.fullmatch(plain_digits(text)) is not None


def is_accounting_negative(text: str) -> bool:
    return _ACCOUNTING.fullmatch(text) is not None


def proven_mark(text: str) -> str | None:
    """The decimal mark that this number must have: "," for 1,5 and 1.234.567; None for 1,234."""
    marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(plain_digits(text))]
    return marks[0] if len(marks) == 1 else None


def parse_numbers(
    texts: Sequence[str],
    *,
    decimal: str | None,
    marks_in_file: Callable[[], set[str]],
    locate: Callable[[str], str],
) -> list[float]:
    """The values of one column's numbers. `locate` says where a text stands, for messages."""
    plain = dict(zip(map(plain_digits, texts), texts, strict=True))
    mark = decimal or _column_mark(list(plain), marks_in_file, lambda text: locate(plain[text]))
    if odd := next((text for text in plain if not _NUMBER[mark].fullmatch(text)), None):
        raise OrdfuseError(
            f"{locate(plain[odd])}, but the column's decimal mark is {mark!r}. "
            "Write all its numbers the same way."
        )
    to_python = str.maketrans(mark, ".", _OTHER_MARK[mark] + " '")
    return [float(plain_digits(text).translate(to_python)) for text in texts]


def _column_mark(
    texts: Sequence[str], marks_in_file: Callable[[], set[str]], locate: Callable[[str], str]
) -> str:
    """The decimal mark. A mark counts as thousands only where some number shows that it is."""
    mark = next(filter(None, map(proven_mark, texts)), None)
    doubtful = list(filter(_EITHER_WAY.fullmatch, texts))
    if not doubtful:
        return mark or "."
    if mark is None and len(marks := marks_in_file()) == 1:
        (mark,) = marks
    odd = [text for text in doubtful if mark is None or mark not in text]
    if mark and (not odd or any(odd[0][-4] in t and proven_mark(t) == mark for t in texts)):
        return mark
    raise OrdfuseError(
        f"{locate(odd[0])}, which could be {odd[0][:-4]}{odd[0][-3:]} or a decimal fraction. "
        "Name the decimal mark, '.' or ',', with the option `decimal`."
    )

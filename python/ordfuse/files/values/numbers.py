"""Numbers from text, whichever decimal mark it has, and never by a guess."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.model.data.labels import plain_signs

# How programs write a gap. Among numbers these are always gaps; among labels they may be labels.
GAPS = frozenset("NA N/A n/a na NaN nan NULL null #N/A #NULL! <NA> .".split())  # noqa: SIM905
GAPS_AMONG_NUMBERS = GAPS | {"None"}

_OTHER_MARK = {".": ",", ",": "."}


def _pattern(decimal: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{_OTHER_MARK[decimal]} ']\d{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[+-]?(?:(?:{digits})(?:e[+-]?\d+)?|inf(?:inity)?)", re.ASCII | re.I)


_NUMBER = {mark: _pattern(mark) for mark in _OTHER_MARK}
_TO_PYTHON = {mark: str.maketrans(mark, ".", other + " '") for mark, other in _OTHER_MARK.items()}
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_UNIT = re.compile(r"[$€£¥] ?-?[\d.,]+|-?[\d.,]+( ?[%$€£¥]| [^\W\d][\w/]{0,5})")
_PERIOD = re.compile(r"(1[5-9]|20)\d\d [A-Z]\w+")  # 1998 Q1, 1960 Jan
_ACCOUNTING = re.compile(r"\([\d.,]+\)|[\d.,]+-")


def is_number(text: str) -> bool:
    text = plain_signs(text)
    return bool(_NUMBER["."].fullmatch(text) or _NUMBER[","].fullmatch(text))


def has_leading_zero(text: str) -> bool:
    return text[:1] == "0" and text[1:2].isdigit()


def has_unit(text: str) -> bool:
    return bool(_WITH_UNIT.fullmatch(plain_signs(text))) and not _PERIOD.fullmatch(text)


def is_accounting_negative(text: str) -> bool:
    return _ACCOUNTING.fullmatch(text) is not None


def proven_mark(text: str) -> str | None:
    """The decimal mark that this number must have: "," for 1,5 and 1.234.567; None for 1,234."""
    marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(plain_signs(text))]
    return marks[0] if len(marks) == 1 else None


def value_of(text: str, mark: str) -> float:
    """NaN if it is no number with this decimal mark."""
    text = plain_signs(text)
    return float(text.translate(_TO_PYTHON[mark])) if _NUMBER[mark].fullmatch(text) else math.nan


@dataclass(frozen=True)
class Notation:
    """What is known of how a file writes its numbers."""

    named: str | None  # the decimal mark that the user named
    fitted: str | None  # the one named for a model's own file, which settles doubts
    separator: str | None  # None in a workbook
    marks_in_file: Callable[[], Collection[str]]

    def decimal_mark(self, texts: Sequence[str], locate: Callable[[str], str]) -> str:
        """That of one column. `locate` says where a text stands, for messages."""
        if self.named:
            return self.named
        proof = next(filter(proven_mark, texts), None)
        mark = None if proof is None else proven_mark(proof)
        if proof is not None and mark == ",":
            self.allow_comma(proof, locate)
        doubtful = [text for text in texts if _EITHER_WAY.fullmatch(plain_signs(text))]
        if not doubtful:
            return mark or "."
        if self.fitted and mark in (None, self.fitted) and self._like_fitted(doubtful[0]):
            return self.fitted
        if mark is None and not self._may_be_thousands(texts, doubtful):
            # Semicolons go with either mark.
            marks = self.marks_in_file() or ([] if self.separator == ";" else ["."])
            mark = "." if self.separator in (",", None) else "".join(marks)
        # A mark counts as thousands only where some number in the column shows that it does.
        odd = [text for text in doubtful if not mark or mark not in text]
        if mark and (not odd or any(odd[0][-4] in x and proven_mark(x) == mark for x in texts)):
            return mark
        said = f"{locate(odd[0])}, which could be {odd[0][:-4]}{odd[0][-3:]} or a decimal fraction."
        said += " Name the decimal mark, '.' or ',', with the option "
        raise OrdfuseError(said, Mention("decimal"), ".")

    def allow_comma(self, text: str, locate: Callable[[str], str]) -> None:
        """Where a file's numbers have points, "1,2" is as likely to be two ticked boxes."""
        if self.named or (self.fitted == "," and self._like_fitted(text)):
            return
        if self.separator in (",", None) or "." in self.marks_in_file():
            raise OrdfuseError(
                f"{locate(text)}. If that is a number, give ',' as the option ",
                Mention("decimal"),
                "; if it is a label, name the column in the option ",
                Mention("text"),
                ".",
            )

    def _like_fitted(self, text: str) -> bool:
        """Whether nothing speaks against the model's mark. Between commas, a point does."""
        if self.separator is None or (self.separator == self.fitted == "," and "," not in text):
            return False
        return set(self.marks_in_file()) <= {self.fitted}

    def _may_be_thousands(self, texts: Sequence[str], doubtful: Sequence[str]) -> bool:
        """A program that writes 950 would write 1.2 and not 1.200."""
        whole = [value_of(text, ".") for text in set(texts).difference(doubtful)]
        largest = max(map(abs, whole), default=0)
        zeros = [text.endswith("0") for text in doubtful]
        if largest >= 1000:  # without a mark, so this column has none for thousands
            return False
        if not largest:
            return all(zeros) and self.separator != "," and not self.marks_in_file()
        return any(zeros) or (largest >= 100 and self.separator is not None)

"""How one file writes its numbers and its gaps. A decimal mark is never guessed.

Among labels, a word such as NA is missing if the file has it both bare and quoted, or bare below
quoted names as R writes it. Otherwise a given order decides, then `text`, and then whether the file
writes gaps among numbers that way. "None" is always a label.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.files.grid import Grid
from ordfuse.files.request import Request
from ordfuse.files.values.cells import Cells
from ordfuse.files.values.numbers import GAPS, are_numbers, proven_mark, value_of
from ordfuse.model.data.labels import plain_signs

_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # as 1,234 is
_MOST_COLUMNS = 500  # that are searched for evidence


class Notation:
    def __init__(self, grid: Grid, request: Request) -> None:
        self._grid, self._separator = grid, grid.separator  # which is None in a workbook
        self.named = request.options.decimal
        self._fitted = request.fitted.decimal  # named for a model's own file, it settles doubts

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that the file's columns of numbers show."""
        return {column.mark for column in self._numeric_columns if column.mark}

    @cached_property
    def gap_words(self) -> set[str]:
        """The words, such as NA, that stand for gaps in the file's columns of numbers."""
        texts = (pc.utf8_trim_whitespace(column.text) for column in self._numeric_columns)
        gaps = (text.filter(pc.is_in(text, pa.array(sorted(GAPS)))) for text in texts)
        return {word for in_column in gaps for word in pc.unique(in_column).to_pylist()}

    @cached_property
    def _numeric_columns(self) -> list[Cells]:
        positions = range(min(self._grid.width, _MOST_COLUMNS))
        columns = (Cells("", self._grid, position, None) for position in positions)
        return [column for column in columns if are_numbers(column.sample)]

    def decimal_mark(self, cells: Cells, texts: Sequence[str]) -> str:
        """The decimal mark of these texts of one column, or an error if it is in doubt."""
        if self.named:
            return self.named
        proof = next(filter(proven_mark, texts), "")
        mark = proven_mark(proof)
        if mark == ",":
            self.check_comma(cells, proof)
        doubtful = [text for text in texts if _EITHER_WAY.fullmatch(plain_signs(text))]
        if not doubtful:
            return mark or "."
        if self._fitted and mark in (None, self._fitted) and self._allows_fitted(doubtful[0]):
            return self._fitted
        if mark is None and not self._may_be_thousands(texts, doubtful):
            mark = self._mark_of_file()
        # A mark counts as thousands only where some number in the column shows that it does.
        odd = [text for text in doubtful if not mark or mark not in text]
        if mark and (not odd or any(odd[0][-4] in x and proven_mark(x) == mark for x in texts)):
            return mark
        raise OrdfuseError(
            f"{cells.locate(odd[0])}, which could be {odd[0][:-4]}{odd[0][-3:]} or a decimal "
            "fraction. Name the decimal mark, '.' or ',', with the option ",
            Mention("decimal"),
            ".",
        )

    def check_comma(self, cells: Cells, text: str) -> None:
        """Refuse a decimal comma in a file with points, where "1,2" may be two ticked boxes."""
        if self.named or (self._fitted == "," and self._allows_fitted(text)):
            return
        if self._separator in (",", None) or "." in self.marks:
            raise OrdfuseError(
                f"{cells.locate(text)}. If that is a number, give ',' as the option ",
                Mention("decimal"),
                "; if it is a label, name the column in the option ",
                Mention("text"),
                ".",
            )

    def _mark_of_file(self) -> str | None:
        """The mark that the separator or the other columns imply. Semicolons go with either."""
        if self._separator in (",", None) or not (self.marks or self._separator == ";"):
            return "."
        return next(iter(self.marks)) if len(self.marks) == 1 else None

    def _allows_fitted(self, text: str) -> bool:
        """Whether nothing speaks against the model's mark. Between commas, a point does."""
        if self._separator is None or (self._separator == self._fitted == "," and "," not in text):
            return False
        return self.marks <= {self._fitted}

    def _may_be_thousands(self, texts: Sequence[str], doubtful: Sequence[str]) -> bool:
        """Whether 1.200 may be twelve hundred. A program that writes 950 would write 1.2."""
        whole = [value_of(text, ".") for text in set(texts).difference(doubtful)]
        largest = max(map(abs, whole), default=0)
        end_in_zero = [text.endswith("0") for text in doubtful]
        if largest >= 1000:  # without a mark, so this column has none for thousands
            return False
        if not largest:
            return all(end_in_zero) and self._separator != "," and not self.marks
        return any(end_in_zero) or (largest >= 100 and self._separator is not None)

"""From the text of an option to the value that the Python call takes."""

import argparse
import csv
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ordfuse.options import AUTO, LARGEST, MISSING

_NUMBER = re.compile(r"[+-]?(0|[1-9]\d*)(\.\d+)?", re.ASCII)  # 01 is a code, and stays text
_LINES = re.compile(r"(\d{1,9})(?:-(\d{1,6}))?", re.ASCII)
_FOR_ALL = {"reference": LARGEST, "bins": AUTO}  # the word that an option takes without a column


class Collect(argparse.Action):
    """Gathers the (column, value) pairs of a repeated option in a dict."""

    def __call__(
        self,
        parser: object,
        namespace: argparse.Namespace,
        values: Any,
        option_string: object = None,
    ) -> None:
        collected = vars(namespace).setdefault(self.dest, {})
        column, value = values
        if self.dest == "off_scale":
            value = [None if level == MISSING else level for level in value]
        if (word := _FOR_ALL.get(self.dest)) and (not column or collected == word):
            if collected:
                reason = f"{word!r} alone stands for every column. Or give COLUMN={word} for each"
                raise argparse.ArgumentError(self, reason)
            setattr(namespace, self.dest, word)
            return
        if self.dest == "missing":
            value = collected.get(column, []) + value
        elif column in collected:
            raise argparse.ArgumentError(self, f"{column!r} is given twice")
        collected[column] = value


def items(text: str) -> list[str]:
    """A list with commas between its items. An item with a comma goes in double quotes."""
    try:
        parts = [item.strip() for item in next(csv.reader([text], skipinitialspace=True))]
    except csv.Error as error:
        raise argparse.ArgumentTypeError(f"cannot read the list {text!r}") from error
    if not parts or "" in parts:
        raise argparse.ArgumentTypeError(f"the list {text!r} has an empty item")
    return parts


def numbers(text: str) -> list[float]:
    try:
        return [float(item) for item in items(text)]
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of numbers") from error


def quantiles(text: str) -> float | list[float]:
    taus = numbers(text)
    return taus if len(taus) > 1 else taus[0]


def lines(text: str) -> list[int]:
    """Numbers and ranges, such as 1-3,60."""
    listed: list[int] = []
    for item in items(text):
        span = _LINES.fullmatch(item)
        if span is None or int(span[2] or span[1]) < int(span[1]):
            raise argparse.ArgumentTypeError(f"{item!r} is not a line's number or a range, as 1-3")
        listed += range(int(span[1]), int(span[2] or span[1]) + 1)
    return listed


def separator(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text


def assignment(text: str) -> tuple[str, str]:
    column, _, value = text.partition("=")
    if not column.strip() or not value.strip():
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form COLUMN=VALUE")
    return column.strip().strip("`"), value.strip()


def order(text: str) -> tuple[str, str | Sequence[str | float]]:
    column, value = assignment(text if "=" in text else f"{text}=sorted")
    if value in ("sorted", AUTO):
        return column, value
    levels = items(value)
    if all(map(_NUMBER.fullmatch, levels)):
        return column, [float(level) if "." in level else int(level) for level in levels]
    return column, levels


def bins(text: str) -> tuple[str, str | list[float]]:
    """The column is "" for "auto" alone, which is for all."""
    column, value = ("", text) if text == AUTO else assignment(text)
    return column, value if value[0].isalpha() else numbers(value)


def pairs(text: str) -> list[str | tuple[str, ...]]:
    """Each pair is parted here, since the full names of its columns may have colons."""
    return [
        tuple(name.strip().strip("`") for name in item.split(":")) if ":" in item else item
        for item in items(text)
    ]


def level(text: str) -> tuple[str, str]:
    """A column and its reference. The column is "" for "largest" alone, which is for all."""
    return ("", text) if text == LARGEST else assignment(text)


def labels(text: str) -> tuple[str, list[str]]:
    column, value = assignment(text)
    return column, items(value)


def labelled(text: str) -> tuple[str, str]:
    """The name ends at the first = outside brackets, since it may be a term such as I(x >= 1)."""
    found = re.fullmatch(r"([^=(]*\(.*?\))=(.+)", text)
    return (found[1].strip(), found[2].strip()) if found else assignment(text)


def adjustment(text: str) -> tuple[str, list[str]]:
    """A heading and its columns, of which there may be none."""
    heading, sign, columns = text.rpartition("=")
    if not (sign and heading.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form HEADING=COLUMN,...")
    return heading.strip(), items(columns) if columns.strip() else []


def missing_codes(text: str) -> tuple[str, list[str]]:
    """The column is "" for codes that apply to all."""
    column, value = assignment(text) if "=" in text else ("", text)
    return column, items(value)


# By an option's form in the help: what reads its text, and argparse's action for the value.
FORMS: dict[str, tuple[Callable[[str], object], str | type[Collect]]] = {
    "N": (int, "store"),
    "NUMBER": (float, "store"),
    "NUMBER,...": (numbers, "store"),
    "TAU,...": (quantiles, "store"),
    "FILE": (Path, "store"),
    "CHARACTER": (separator, "store"),
    "LINE,FROM-TO,...": (lines, "extend"),
    "COLUMN,...": (items, "extend"),
    "COLUMN:COLUMN,...": (pairs, "extend"),
    "COLUMN=LOW,...,HIGH": (order, Collect),
    "COLUMN=CUT,...": (bins, Collect),
    "COLUMN=LEVEL": (level, Collect),
    "COLUMN=LEVEL,...": (labels, Collect),
    "COLUMN=DIRECTION": (assignment, Collect),
    "COLUMN=LABEL": (labelled, Collect),
    "HEADING=COLUMN,...": (adjustment, Collect),
    "TEXT,...": (items, "extend"),
    "[COLUMN=]CODE,...": (missing_codes, Collect),
}

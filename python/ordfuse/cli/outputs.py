"""What a command prints and the files that it writes."""

from __future__ import annotations

import io
import json
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

import ordfuse
from ordfuse.cli.inputs import Given
from ordfuse.cli.options import flag
from ordfuse.cli.records import plain
from ordfuse.errors import OrdfuseError
from ordfuse.files import paper
from ordfuse.files.writing import tables as writing
from ordfuse.files.writing.atomic import refuse_read_only, write_atomically
from ordfuse.presentation import printable
from ordfuse.presentation.endings import check_ending

_TABLES = ("merged", "output", "data")


class Outputs:
    """Takes the output options out of `given`, and refuses bad paths before any work is done."""

    def __init__(self, given: Given, *inputs: str, for_paper: bool = False) -> None:
        self.as_json: bool = given.pop("json", False)
        self._for_paper = for_paper
        self.paths: dict[str, Path] = {}
        taken = {Path(name).expanduser(): "an input of this command" for name in inputs}
        for option in ("report", "save", "plot", *_TABLES):
            if option in given:
                self.paths[option] = path = given.pop(option).expanduser()
                _check(option, path, taken)
                _check_format(option, path, for_paper)
                taken[path] = f"also given to {flag(option)}"

    def deliver(
        self,
        result: Any,
        record: Callable[[], Mapping[str, Any]],
        text: Callable[[], str] | None = None,
        **tables: Callable[[], pd.DataFrame],
    ) -> None:
        """Write the files, then print `record` as JSON or else `text`, by default the summary."""
        # What the data can make fail comes first, so that an error leaves no file behind.
        if self.as_json:
            shown = json.dumps(plain(record()), indent=2, allow_nan=False)
        else:
            shown = str(result) if text is None else text()
        contents = {}
        for name, path in self.paths.items():
            if name == "plot":
                contents[path] = _picture(result, path)
            elif name == "output" and self._for_paper and path.suffix.lower() in paper.SUFFIXES:
                contents[path] = _for_paper(result, path)
            elif name in _TABLES:
                contents[path] = writing.encode(tables[name](), path)
        if "report" in self.paths:
            result.report(self.paths["report"])
        if "save" in self.paths:
            result.save(self.paths["save"])
        for path, content in contents.items():
            write_atomically(path, content)
        if shown:
            _print(shown)
        for path in self.paths.values():
            print(f"Wrote {printable(str(path))}", file=sys.stderr)


def as_csv(table: pd.DataFrame) -> str:
    """With control characters spelled out: a pipe or a file may end on a terminal too."""
    text = writing.delimited(table).removesuffix("\n")
    shown = printable(text, keep="\t\n")
    if shown != text:
        print(f"Control characters are spelled out; {flag('output')} keeps them.", file=sys.stderr)
    return shown


def _print(text: str) -> None:
    try:
        print(text, flush=True)
    except BrokenPipeError:
        raise  # the reader has left, which needs no message
    except OSError as error:
        # Python would fail again, on flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise OrdfuseError(f"Cannot write the output: {error.strerror}.") from error


def _check(option: str, path: Path, taken: Mapping[Path, str]) -> None:
    try:
        for other, role in taken.items():
            both_exist = path.exists() and other.exists()
            if path.samefile(other) if both_exist else path.resolve() == other.resolve():
                raise OrdfuseError(f"{flag(option)} would overwrite {path}, which is {role}.")
        if path.is_dir():
            raise OrdfuseError(f"{flag(option)} needs the name of a file, and {path} is a folder.")
        if not path.parent.is_dir():
            raise OrdfuseError(f"Cannot write {path}: there is no folder {path.parent}.")
        refuse_read_only(path)
    except OSError as error:
        raise OrdfuseError(f"Cannot write {path}: {error.strerror}.") from error


def _check_format(option: str, path: Path, for_paper: bool) -> None:
    if option == "output" and for_paper:
        paper.check_format(path)
    elif option in _TABLES:
        writing.check_format(path)
    else:
        check_ending(option, path)


def _for_paper(result: Any, path: Path) -> bytes:
    if isinstance(result, paper.Publishable):
        return paper.encode(result, path)
    return paper.encode(ordfuse.table(result), path, numbers_first=True)


def _picture(fit: Any, path: Path) -> bytes:
    content = io.BytesIO()
    fit.plot().savefig(content, format=path.suffix[1:].lower(), dpi=200)
    return content.getvalue()

"""What a command prints and the files that it writes."""

from __future__ import annotations

import io
import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

import ordfuse
from ordfuse.api.base import Model
from ordfuse.checks import as_list
from ordfuse.cli.options import Given, Layout, Output, flag
from ordfuse.cli.records import plain
from ordfuse.declarations import declared
from ordfuse.errors import OrdfuseError
from ordfuse.files import paper
from ordfuse.files.request import Original
from ordfuse.files.writing import tables
from ordfuse.files.writing.atomic import refuse_read_only, write_atomically
from ordfuse.presentation import printable
from ordfuse.presentation.endings import check_ending, require_ending

_TABLES = ("merged", "output", "data")


class Outputs:
    """Takes the output options out of `given`, and refuses bad paths before any work is done.

    `inputs` are the arguments that name files to read. With `for_paper`, --output may be a table
    for a paper.
    """

    def __init__(
        self, given: Given, inputs: Sequence[str] = ("file",), for_paper: bool = False
    ) -> None:
        self.asked = Output(**{name: given.pop(name) for name in declared(Output) if name in given})
        self._for_paper, self._layout, self._averages = for_paper, Given(), list[str]()
        # That of a risk. The `time` of `ols` is a column's name, and stays for the reader.
        self.time = given.pop("time") if isinstance(given.get("time"), float) else None
        self.paths: dict[str, Path] = {}
        read = (Path(str(path)).expanduser() for name in inputs for path in as_list(given[name]))
        taken = dict.fromkeys(read, "an input of this command")
        for option in ("report", "save", "plot", *_TABLES):
            if (path := getattr(self.asked, option)) is not None:
                self.paths[option] = path = path.expanduser()
                _check_path(option, path, taken)
                _check_format(option, path, for_paper)
                taken[path] = f"also given to {flag(option)}"

    def take_layout(self, given: Given) -> None:
        """Takes the options of `table` out of `given`, once their columns have their full names."""
        self._layout = {name: given.pop(name) for name in declared(Layout) if name in given}
        self._averages = given.get("averages", [])
        if "p_values" in self._layout:
            self._layout["p_values"] = self._layout["p_values"] == "yes"

    def table_of(self, fits: object) -> ordfuse.Table:
        factors = fits.spec.factors if isinstance(fits, Model) else ()
        averages = [name for name in self._averages if name in factors]
        return ordfuse.table(fits, averages=averages, time=self.time, **self._layout)

    def original_for(self, *options: str) -> Original:
        """How the file's columns pass into these outputs: as text, unless they all have types."""
        suffixes = {self.paths[name].suffix.lower() for name in options if name in self.paths}
        return "typed" if suffixes and suffixes <= {".xlsx", ".parquet"} else "text"

    def deliver(
        self,
        result: Any,
        record: Callable[[], Mapping[str, object]],
        text: Callable[[], str],
        subgroups: ordfuse.Subgroups | None = None,
        **table_for: Callable[[], pd.DataFrame],
    ) -> None:
        """Write the files and then print `record` as JSON or else `text`.

        Any `subgroups` take the result's place in the plot and in the main table.
        """
        main = result if subgroups is None else subgroups
        if subgroups is not None:
            table_for["output"] = lambda: subgroups.effects

        @cache
        def table() -> paper.Publishable:
            return main if isinstance(main, paper.Publishable) else self.table_of(main)

        # What the data can make fail comes first, so that an error leaves no file behind.
        if self.asked.json:
            shown = json.dumps(plain(record()), indent=2, allow_nan=False)
        else:
            shown = f"{text()}\n\n{table()}" if self._layout and table() is not main else text()
        contents = {}
        for name, path in self.paths.items():
            if name == "plot":
                picture = io.BytesIO()
                main.plot().savefig(picture, format=path.suffix[1:].lower(), dpi=200)
                contents[path] = picture.getvalue()
            elif name == "output" and self._for_paper and path.suffix.lower() in paper.SUFFIXES:
                contents[path] = paper.encode(table(), path, numbers_first=table() is not main)
            elif name in _TABLES:
                contents[path] = tables.encode(table_for[name](), path)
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
    """CSV to print, with control characters spelled out: a pipe may end on a terminal too."""
    text = tables.delimited(table).decode().removesuffix("\n")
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


def _check_path(option: str, path: Path, taken: Mapping[Path, str]) -> None:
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
    if option in ("report", "save"):
        check_ending(option, path)
    elif option == "plot":
        require_ending(path, (".png", ".pdf", ".svg"))
    elif option == "output" and for_paper:
        require_ending(path, paper.ALL_SUFFIXES)
    else:
        require_ending(path, tables.SUFFIXES)

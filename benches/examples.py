"""The examples in a page of the manual: running them, and the output that the page shows.

A `python` or `sh` block that is followed at once by a `text` block has that for its output. One
that ends in a line of three dots shows only the start.
"""

import contextlib
import io
import re
import shlex
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from ordfuse.cli import main

BLOCK = re.compile(
    r"^```(?P<language>python|sh|bash|shell|console)\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<shown>.*?)^```\n)?",
    re.MULTILINE | re.DOTALL,
)
_COMMAND = re.compile(r"^ *(?:\$ )?(?:\S*/)?ordfuse (.*)", re.MULTILINE)
_CUT = "...\n"


def commands(script: str) -> list[str]:
    """The arguments of each call of ordfuse in a shell script."""
    return _COMMAND.findall(script.replace("\\\n", " "))


def run_command(line: str) -> Any:
    """The exit status of a command line, up to any pipe or redirection."""
    words = takewhile(lambda word: word not in ("|", ">"), shlex.split(line, comments=True))
    try:
        return main(list(words))
    except SystemExit as stop:
        return stop.code


def outputs(text: str, without: str | None = None) -> Iterator[tuple[re.Match[str], str]]:
    """Runs the blocks in order, in one namespace. Gives each that shows output, and what it should.

    Blocks that mention `without` are passed over.
    """
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        if without is not None and without in block["code"]:
            continue
        with contextlib.redirect_stdout(printed := io.StringIO()):
            if block["language"] == "python":
                exec(compile(block["code"], "<example>", "exec"), namespace)
            for line in () if block["language"] == "python" else commands(block["code"]):
                if run_command(line) != 0:
                    raise RuntimeError(f"This failed: ordfuse {line}")
        if (shown := block["shown"]) is not None:
            lines = [f"{line.rstrip()}\n" for line in printed.getvalue().splitlines()]
            is_cut = shown.endswith(f"\n{_CUT}")
            yield block, "".join([*lines[: shown.count("\n") - 1], _CUT] if is_cut else lines)

"""Brings the manual up to date with what the code prints.

    python benches/manual.py                    # the examples' output, and the reference
    python benches/manual.py --figures TEXT     # the tables whose command has this text

A table of figures stands between `<!-- python benches/... -->` and `<!-- end -->`, and is that
command's output, less its targets. All of them take over an hour, and need the peers and the
optional tables.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import examples
import reference

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FIGURES = re.compile(r"^<!-- (python benches/.*?) -->\n.*?^<!-- end -->$", re.MULTILINE | re.DOTALL)


def measured(command: str) -> str:
    """A missed target is a figure like any other, so the exit status does not matter."""
    words = [sys.executable, *shlex.split(command)[1:]]
    return subprocess.run(words, cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8").stdout


def without_targets(table: str) -> str:
    """Our aims are of no use to a reader of the manual."""
    lines, hidden = [], set[int]()
    for previous, line in pairwise(["", *table.splitlines()]):
        cells = line.split("|")
        if not previous:
            hidden = {at for at, cell in enumerate(cells) if cell.strip() in ("aim", "target")}
        lines.append("|".join(cell for at, cell in enumerate(cells) if at not in hidden))
    return "\n".join(lines)


def with_figures(text: str, wanted: str, measure: Callable[[str], str] = measured) -> str:
    def block(found: re.Match[str]) -> str:
        if wanted not in (command := found[1]):
            return found[0]
        if not (table := measure(command).strip()).startswith("|"):
            raise SystemExit(f"{command} printed no table.")
        return (
            f"<!-- {command} -->\n\n{without_targets(table)}\n\nFrom `{command}`.\n\n<!-- end -->"
        )

    return FIGURES.sub(block, text)


def with_outputs(text: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        found = list(examples.outputs(text, without="crosscheck"))
        os.chdir(ROOT)
    for block, output in reversed(found):
        text = text[: block.start("shown")] + output + text[block.end("shown") :]
    return text


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--figures", metavar="TEXT")
    wanted = parser.parse_args().figures
    for page in PAGES:
        text = page.read_text("utf-8")
        text = with_outputs(text) if wanted is None else with_figures(text, wanted)
        page.write_text(text, "utf-8")
    (ROOT / "docs" / "reference.md").write_text(reference.page(), "utf-8")


if __name__ == "__main__":
    main()

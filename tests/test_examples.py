"""Every example in the README, the docs and --help runs.

To run another commit's examples, set ORDFUSE_DOCS to its docs folder. The README beside it counts.
"""

import importlib.util
import os
import re
import shlex
import shutil
from itertools import takewhile
from pathlib import Path

import pytest

from ordfuse.cli import main
from ordfuse.cli.commands import COMMANDS

ROOT = Path(__file__).parents[1]
DOCS = Path(os.environ.get("ORDFUSE_DOCS", ROOT / "docs")).resolve(strict=True)
PAGES = [*DOCS.parent.glob("README.md"), *sorted(DOCS.rglob("*.md"))]
BLOCK = re.compile(r"^( *)```(python|sh|bash|shell|console)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^ *(?:\$ )?(?:\S*/)?ordfuse (.*)", re.MULTILINE)


def commands(script):
    return [("sh", line) for line in COMMAND.findall(script.replace("\\\n", " "))]


def examples(page):
    found = []
    for indent, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        code = re.sub(f"(?m)^{indent}", "", code)
        found += [("python", code)] if language == "python" else commands(code)
    return found


def run_command(line):
    """The exit status of a command line, up to any pipe or redirection."""
    words = takewhile(lambda word: word not in ("|", ">"), shlex.split(line, comments=True))
    try:
        return main(list(words))
    except SystemExit as stop:
        return stop.code


@pytest.fixture
def run(tmp_path, monkeypatch, unavailable):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")

    def run(examples):
        has_r = shutil.which("Rscript") and importlib.util.find_spec("rpy2")
        runnable = [each for each in examples if has_r or "crosscheck" not in each[1]]
        namespace = {"__name__": "__main__"}
        for language, code in runnable:
            if language == "python":
                exec(compile(code, "<example>", "exec"), namespace)
            else:
                assert run_command(code) == 0, f"ordfuse {code}"
        if runnable != examples:
            unavailable("the crosscheck examples need R and rpy2; the other examples ran")

    return run


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_of_a_page(page, run):
    run(examples(page))


def test_the_examples_in_help(run, capsys):
    found = []
    for command in ["", *COMMANDS]:
        assert run_command(f"{command} --help") == 0
        _, heading, script = capsys.readouterr().out.partition("examples:")
        assert heading
        found += commands(script)
    run(found)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []

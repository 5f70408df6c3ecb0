"""Every example in the README, the docs and --help runs, and prints what the page shows.

To run another commit's examples, set ORDFUSE_DOCS to its docs folder. The README beside it counts.
"""

import importlib.util
import os
import re
import shutil
from pathlib import Path

import pytest

import ordfuse
import reference
from examples import BLOCK, commands, outputs, run_command
from manual import FIGURES
from ordfuse.cli.commands import COMMANDS

ROOT = Path(__file__).parents[1]
DOCS = Path(os.environ.get("ORDFUSE_DOCS", ROOT / "docs")).resolve(strict=True)
PAGES = [*DOCS.parent.glob("README.md"), *sorted(DOCS.rglob("*.md"))]


@pytest.fixture
def run(tmp_path, monkeypatch, unavailable):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")

    def run(text):
        has_r = shutil.which("Rscript") and importlib.util.find_spec("rpy2")
        for block, output in outputs(text, None if has_r else "crosscheck"):
            assert block["shown"] == output, "Run python benches/manual.py"
        if not has_r and any("crosscheck" in block["code"] for block in BLOCK.finditer(text)):
            unavailable("the crosscheck examples need R and rpy2; the other examples ran")

    return run


@pytest.mark.parametrize(
    "page", [x for x in PAGES if BLOCK.search(x.read_text("utf-8"))], ids=lambda page: page.name
)
def test_the_examples_of_a_page(page, run):
    run(page.read_text("utf-8"))


def test_the_reference_is_that_of_the_docstrings():
    page = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert page == reference.page(), "Run python benches/manual.py"
    assert set(ordfuse.__all__) == {*reference.CALLS, *reference.RESULTS, "datasets"}


def test_each_table_of_figures_names_a_bench():
    blocks = [x for page in PAGES for x in FIGURES.finditer(page.read_text("utf-8"))]
    assert len(blocks) > 20
    for block in blocks:
        assert (ROOT / block[1].split()[1]).exists()
        assert "\n| --" in block[0]


def test_the_examples_in_help(run, capsys):
    found, survey = [], ordfuse.datasets.load("nhefs").dropna()
    cohort = survey.assign(days=survey["sbp"], died=survey["bmi"] > 25, centre=survey["education"])
    cohort.to_csv("cohort.csv", index=False)
    for command in ["", *COMMANDS]:
        assert run_command(f"{command} --help") == 0
        _, heading, script = capsys.readouterr().out.partition("examples:")
        assert heading
        found += [f"```sh\nordfuse {line}\n```\n" for line in commands(script)]
    run("".join(found))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []

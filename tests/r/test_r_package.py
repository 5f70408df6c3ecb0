"""The R package, built and installed outside the checkout."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import examples
import ordfuse
from ordfuse.errors import Mention
from ordfuse.r_adapter.spelling import spell

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.r(
    "bit64", "car", "generics", "haven", "jsonlite", "lmtest", "mice", "quantreg", "reticulate",
    "survey", "testthat", "tibble", "broom", "emmeans", "ggplot2", "marginaleffects",
    "modelsummary", "fixest", "lme4", "ordinal",
)  # fmt: skip


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("r")


@pytest.fixture(scope="module")
def run(folder):
    """Runs an R command in `folder`, with the package installed there."""
    libraries = os.pathsep.join(filter(None, [str(folder), os.environ.get("R_LIBS")]))
    settings = {
        "R_LIBS": libraries,
        "RETICULATE_PYTHON": sys.executable,
        # R CMD check would look packages up online.
        "_R_CHECK_SYSTEM_CLOCK_": "false",
        "R_PROFILE_USER": str(folder / "offline.R"),
    }
    (folder / "src" / "contrib").mkdir(parents=True)
    (folder / "src" / "contrib" / "PACKAGES").touch()
    (folder / "offline.R").write_text(f"options(repos = c(CRAN = '{folder.as_uri()}'))\n")

    def run(*command, **extra):
        env = os.environ | settings | extra
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("R", "CMD", "INSTALL", "--library=.", ROOT / "r-bridge")
    return run


def test_r_cmd_check_with_examples_and_testthat(run, folder):
    run("R", "CMD", "build", ROOT / "r-bridge")
    version = re.search(r'^version = "(.*)"', (ROOT / "Cargo.toml").read_text(), re.M)[1]
    archive = f"ordfuse_{version}.tar.gz"  # the two packages share a version
    output = run("R", "CMD", "check", "--no-manual", archive, _R_CHECK_TESTS_NLINES_="0")
    assert re.search(r"^Status: (OK|\d+ NOTEs?)$", output, re.M), output
    results = (folder / "ordfuse.Rcheck" / "tests" / "testthat.Rout").read_text()
    assert re.search(r"FAIL 0 \| WARN 0 \| SKIP 0 \| PASS \d\d+", results), results
    assert "Least squares" in (folder / "ordfuse.Rcheck" / "ordfuse-Ex.Rout").read_text()


def r_code(page):
    return "\n".join(re.findall(r"^```r\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))


def test_the_wage_equation_has_one_test_of_equal_slopes_in_r_and_python(run, folder, monkeypatch):
    page = ROOT / "docs" / "how-to" / "wages.md"
    monkeypatch.chdir(folder)
    shown = "".join(output for _, output in examples.outputs(page.read_text("utf-8")))
    (folder / "wages.R").write_text(r_code(page), "utf-8")
    printed = run("Rscript", "wages.R")
    statistics = [float(re.search(r" all +([\d.]+)", text)[1]) for text in (shown, printed)]
    assert statistics[0] == pytest.approx(statistics[1], abs=1e-3)


@pytest.mark.parametrize("page", ["survival.md", "other-models.md"])
def test_the_r_examples_of_a_page_run(run, folder, page):
    (folder / "page.R").write_text(r_code(ROOT / "docs" / page), "utf-8")
    assert "group" in run("Rscript", "page.R")


def test_the_guide_runs_and_shows_the_demo(run, folder):
    (folder / "guide.R").write_text(r_code(ROOT / "docs" / "r.md"), "utf-8")
    demo = ordfuse.fuse(
        "sbp ~ education + income + age + bmi + sex",
        ordfuse.datasets.load("nhefs"),
        bins={"age": [30, 40, 50, 60], "bmi": "who"},
    )
    assert " ".join(str(demo).split()) in " ".join(run("Rscript", "guide.R").split())


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_the_same_table_gives_the_same_fit(run, folder, locale):
    rng, rows = np.random.default_rng(0), 800
    levels = ["文盲", "小学", "未用", "初中", "高中", "大学"]
    codes = rng.choice([1, 3, 4, 5], rows)
    table = pd.DataFrame(
        {
            "学历": pd.Categorical.from_codes(codes, levels, ordered=True),
            "rooms": pd.array(rng.integers(1, 12, rows), "Int64"),
            "visits": pd.array(rng.poisson(3, rows), "Int64"),
            "smoker": pd.array(rng.random(rows) < 0.3, "boolean"),
            "town": pd.Categorical(rng.choice(["北", "南"], rows), ["南", "东", "北"]),
            "job": rng.choice(["b", "A", "c"], rows),
        }
    )
    table["y"] = 3 * (codes > 3) + 2 * (table["rooms"] > 9) - table["smoker"].astype(int)
    table["y"] = table["y"].astype(float) + rng.standard_t(3, rows)
    table = table.mask(rng.random(table.shape) < 0.02)
    table.to_csv(folder / "table.csv", index=False)

    script = Path(__file__).with_name("same_table.R")
    from_r = json.loads(run("Rscript", script, LC_ALL=locale))
    fit = ordfuse.fuse("y ~ .", table, ordinal={"rooms": "sorted"})
    assert fit.groups["学历"] == [["小学", "未用", "初中"], ["高中", "大学"]]
    assert from_r["groups"] == {
        name: [list(map(str, group)) for group in groups] for name, groups in fit.groups.items()
    }
    assert from_r["nobs"] == [fit.nobs] == [len(table.dropna())]
    np.testing.assert_allclose(from_r["coef"], fit.coef, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("select", ["auto", "predictive"])
def test_the_same_raw_table_gives_the_same_fit(run, folder, select):
    rng, rows = np.random.default_rng(0), 3000
    table = pd.DataFrame(
        {
            "id": np.arange(rows),
            "start": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(90, size=rows), "D"),
            "blank": np.nan,
            "age": rng.integers(18, 60, rows),
            "power": rng.integers(4, 15, rows),
            "size": rng.integers(1, 9, rows),
            "town": rng.choice(["north", "south", "east"], rows),
            "years": rng.integers(1, 4, rows),
        }
    )
    table["claims"] = rng.poisson(table["years"] * (1 + 2 * table.eval("age < 30 and power > 8")))
    table["age"] = table["age"].mask(table.index < 90)
    table["town"] = table["town"].mask(table.index % 31 == 0)
    table["power"] = table["power"].mask((table["claims"] == 0) & (table.index < 40))
    table.to_csv(folder / "raw.csv", index=False)

    from_r = json.loads(run("Rscript", Path(__file__).with_name("raw_table.R"), select))
    options = {"bins": "auto", "pairs": "auto", "exposure": "years", "select": select}
    fit = ordfuse.fuse("claims ~ . - size + log(size)", table, **options)
    assert fit.record.corners and (fit.nobs == rows) == (select == "predictive")
    assert from_r["names"][1:] == list(fit.coef.index[1:])
    assert from_r["rows"] == list(fit.fitted.index + 1)
    np.testing.assert_allclose(from_r["coef"], fit.coef, rtol=1e-9, atol=1e-12)
    assert all(note in " ".join(" ".join(from_r["text"]).split()) for note in fit.spec.notes())


def test_r_reads_an_option_as_an_error_spells_it(run, folder):
    value = {"in": [30, 40.5], "blood pressure": ['a"); stop("\\', "\n小学"], "age": [True]}
    code = f"cat(jsonlite::toJSON(list({spell(Mention('bins', value))})))"
    (folder / "spelled.R").write_text(code, encoding="utf-8")
    assert json.loads(run("Rscript", "spelled.R", LC_ALL="C.UTF-8")) == {"bins": value}

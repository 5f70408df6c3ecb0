"""Whatever was saved in format 2, as JSON, as a pickle or in R, opens and answers as it did then.

The exception is the merged effects' intervals, which are today's.
"""

import json
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ordfuse
from fixtures import opening
from fixtures.v2.catalogue import CATALOGUE
from golden.differences import differences
from ordfuse.api import calls
from ordfuse.migrations.halves import old_half

FILES = opening.unpack("v2")
RECORDED = json.loads(FILES.pop(opening.RECORDED))
R_FILES = [name for name in FILES if name.endswith(".rds")]
MERGED = [name for name in CATALOGUE if name.startswith("fuse")]

_TESTS = ["std?error", "statistic", "p?value", "*low", "*high", "df"]
# Patterns of files, and of their members that have changed on purpose.
CHANGED = [
    # The merged effects have one covariance.
    (["fuse*"], [f"{x}.{y}" for x in ("tidy", "group_effects", "curves") for y in _TESTS]),
    (["fuse*.rds"], ["vcov", "confint", "summary"]),
    (["fuse_imputed.rds"], ["df.residual"]),
    # The repair has a new rule, which each bootstrap draw follows. Its p-value is not shown.
    (["fuse*.rds"], ["stability"]),
    (["fuse_added.*", "fuse_predictive*"], ["glance.lack?of?fit"]),
    # The test of fit takes in unordered factors, and a predictive fit's steadier estimate.
    (["*nominal.*", "fuse_no_intercept.*", "fuse_predictive.*.pickle"], ["*lack_of_fit"]),
    # Dependent rows have no likelihood, and R counts their degrees of freedom as its tests do.
    (["fuse_design.*.pickle", "rq.*.pickle", "rq.rds"], ["*glance.log*", "*glance.?[iI][cC]"]),
    (["lm.rds", "rq.rds"], ["*df.residual"]),
    # A quantile fit names a response that lies far beyond all others.
    (["fuse_thin.*.pickle"], ["diagnostics.findings.*"]),
]

# How far a standard error may lie from that which the rows give, as a share of it. A file has only
# the unmerged fit: none with thin or unordered levels joined, or with another kind of error.
NEAR = {
    "fuse_thin": 0.15,
    "fuse_nominal": 0.3,
    "fuse_predictive_nominal": 0.3,
    **{
        f"fuse_{kind}": 0.1
        for kind in ["bootstrap", "cv", "group", "imputed", "keep", "lam", "monotone", "predictive"]
    },
    **{f"fuse_{kind}": 0.02 for kind in ["design", "no_intercept", "off_scale", "replicates"]},
}


def matches(name, patterns):
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def check(name, found):
    changed = [member for files, members in CHANGED if matches(name, files) for member in members]
    if lines := differences(RECORDED[name], found, changed):
        pytest.fail("\n".join([name, *lines]), pytrace=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("v2")
    for name, content in FILES.items():
        (folder / name).write_bytes(content)
    return folder


def last_quantile(fit):
    return fit[fit.taus[-1]] if isinstance(fit, ordfuse.FusedQuantiles) else fit


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
@pytest.mark.parametrize("name", [name for name in FILES if name not in R_FILES])
def test_python_opens(name, folder):
    check(name, opening.describe_python("v2", folder / name))


@pytest.mark.parametrize("name", MERGED)
def test_a_merged_model_has_the_intervals_of_a_fresh_fit(name, folder, monkeypatch):
    monkeypatch.setattr(calls, "fuse_prepared", partial(calls.fuse_prepared, draw_half=old_half))
    fresh, used, loaded, from_file = (
        last_quantile(opening.reopen(folder / f"{name}.{ending}"))
        for ending in ("fresh.pickle", "used.pickle", "loaded.pickle", "json")
    )
    pd.testing.assert_frame_equal(used.cov, fresh.cov)
    pd.testing.assert_frame_equal(loaded.cov, from_file.cov)
    if not name.startswith(("fuse_added", "fuse_predictive")):  # today they get other groups
        today = last_quantile(CATALOGUE[name].make())
        assert today.groups == fresh.groups
        pd.testing.assert_frame_equal(fresh.tidy(), today.tidy(), rtol=1e-6)
        pd.testing.assert_frame_equal(fresh.shapes(), today.shapes())
    np.testing.assert_allclose(from_file.se, fresh.se, rtol=NEAR.get(name, 1e-6))
    assert from_file.df == fresh.df
    # Without the bins' mean values a verdict near the bar can move, but not to its opposite.
    for verdicts in zip(from_file.shapes()["shape"], fresh.shapes()["shape"], strict=True):
        assert len(set(verdicts)) == 1 or ("unclear" in verdicts and "none" not in verdicts)


@pytest.mark.parametrize("name", [name for name, saved in CATALOGUE.items() if saved.is_model])
def test_a_file_is_shown_and_saved_again(name, folder, tmp_path):
    fit = ordfuse.load(folder / f"{name}.json")
    assert "grade" in str(fit)
    assert "grade" in str(ordfuse.table(fit))
    if name in MERGED:
        assert "ordfuse" in fit.methods()
    fit.save(tmp_path / "again.json")
    assert str(ordfuse.load(tmp_path / "again.json")) == str(fit)


@pytest.mark.parametrize(
    "name",
    ["fuse_added.json", "fuse_nominal.json", "fuse_quantiles.json", "fuse_thin.used.pickle"],
)
def test_the_plots_and_the_report_are_drawn(name, folder, tmp_path):
    fit = opening.reopen(folder / name)
    assert fit.plot().axes
    assert "<img" in fit.report(tmp_path / "report.html", draws=0).read_text("utf-8")


def test_the_archive_holds_the_whole_catalogue_and_a_repaired_model(folder):
    assert {name.split(".")[0] for name in FILES if name not in R_FILES} == set(CATALOGUE)
    assert ordfuse.load(folder / "fuse_added.json").record.is_repaired


@pytest.fixture(scope="module")
def described_by_r(folder):
    opening.install_r_package(Path(__file__).parents[1] / "r-bridge", folder)
    return opening.describe_r(folder)


@pytest.mark.r("generics", "haven", "jsonlite", "reticulate")
@pytest.mark.parametrize("name", R_FILES)
def test_r_opens(name, described_by_r):
    check(name, described_by_r[name])


@pytest.mark.r("generics", "haven", "jsonlite", "reticulate")
@pytest.mark.usefixtures("described_by_r")
def test_an_r_fit_has_the_intervals_of_a_fresh_one(folder):
    opening.run_r("v2/as_fresh.R", folder)


def split_table():
    row = np.arange(40)
    columns = {"y": row * 7 % 5, "x": row * 3 % 11, "w": row % 3, "psu": row % 10, "zone": row % 4}
    return pd.DataFrame(columns).assign(grade=pd.Categorical(row * row % 7, ordered=True))


@pytest.mark.parametrize(
    ("options", "drawn_by_format_2"),
    [
        ({}, "1110110100011000001111001111000001101001"),
        ({"weights": "w", "strata": "zone"}, "0010000000100110100010010100000110110100"),
        ({"weights": "w", "weight_kind": "frequency"}, "0120110010120110110010100110000120100010"),
        ({"cluster": "psu", "strata": "zone"}, "1011100001000111110010111000010001111100"),
    ],
)
def test_a_seed_gives_the_half_that_it_gave(options, drawn_by_format_2):
    frame = ordfuse.ols("y ~ grade + ns(x, 2)", split_table(), **options).record.frame
    assert old_half(frame, 5).tolist() == list(map(int, drawn_by_format_2))

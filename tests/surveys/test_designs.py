"""A design reaches selection, resampling and every output, and a bad one is refused."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import ordfuse
import realistic
from ordfuse import OrdfuseError
from ordfuse.cli import main

FORMULA = "y ~ grade + region + x"
DESIGN = {"weights": "w", "strata": "stratum", "cluster": "psu"}
JACKKNIFE = {
    "weights": "w",
    "replicates": "jk",
    "replicate_kind": "jkn",
    "replicate_scales": [3 / 4] * 60,
}
GROUPS = {"grade": [["a", "b"], ["c", "d"]], "region": [list("vwxyz")]}
LINE = "Design: 15 strata, 60 clusters, 45 degrees of freedom, a weighted population of"


def with_jackknife(table):
    def weights(unit):
        factor = np.where(table["stratum"] == unit // 4, 4 / 3, 1)
        return table["w"] * factor * (table["unit"] != unit)

    return table.join(pd.DataFrame({f"jk{unit + 1}": weights(unit) for unit in range(60)}))


@pytest.mark.parametrize("design", [DESIGN, JACKKNIFE, {"cluster": "unit"}])
@pytest.mark.parametrize("loss", ["quantile", "squared"])
def test_noise_between_clusters_makes_no_group(survey, design, loss):
    table = with_jackknife(survey)
    assert len(ordfuse.fuse(FORMULA, table, loss=loss).groups["region"]) > 1
    assert ordfuse.fuse(FORMULA, table, loss=loss, **design).groups == GROUPS


@pytest.mark.parametrize("name", ["clustered", "survey"])
def test_the_true_groups_are_usually_found(name):
    studies = [realistic.study(name, seed) for seed in range(25)]
    fits = [ordfuse.fuse(study.formula, study.frame, **study.options) for study in studies]
    true = np.concatenate(list(studies[0].true_steps.values())) != 0
    assert sum((fit.boundaries()["kept"] == true).all() for fit in fits) >= 19


def test_a_quantiles_errors_are_alike_from_strata_and_from_their_jackknife(survey):
    table = with_jackknife(survey)
    fits = [ordfuse.rq(FORMULA, table, **design) for design in (DESIGN, JACKKNIFE)]
    assert_allclose(fits[0].se, fits[1].se, rtol=1e-6)
    assert fits[0].se["region[w vs v]"] > 2 * ordfuse.rq(FORMULA, table).se["region[w vs v]"]


def test_negative_replicate_weights_are_taken(survey):
    factors = np.random.default_rng(0).choice([-0.2, 1, 2.2], (60, 40))[survey["unit"]]
    table = survey.join(pd.DataFrame(factors * survey[["w"]].to_numpy()).add_prefix("r"))
    options = {"weights": "w", "replicates": "r", "replicate_kind": "sdr"}
    ratios = ordfuse.rq("y ~ x", table, **options).se / ordfuse.ols("y ~ x", table, **options).se
    assert ratios.between(0.7, 2).all()


@pytest.mark.parametrize("call", [ordfuse.fuse, ordfuse.rq, ordfuse.ols])
def test_no_order_of_rows_or_scale_of_weights_changes_the_answer(survey, call):
    other = survey.sample(frac=1, random_state=0).assign(w=lambda x: x["w"] * 1e4)
    other["stratum"] = "s" + (20 - other["stratum"]).astype(str)
    fits = [call(FORMULA, table, **DESIGN).tidy() for table in (survey, other)]
    assert_frame_equal(*fits, rtol=1e-5)


def test_a_subset_keeps_the_clusters_that_it_empties(survey):
    table = survey.assign(inside=(survey["psu"] < 3) & (survey["x"] > 0))
    fit = ordfuse.ols("y ~ x", table, subset="inside", **DESIGN)
    weightless = ordfuse.ols("y ~ x", table.assign(w=table["w"] * table["inside"]), **DESIGN)
    assert_allclose(fit.se, weightless.se)
    assert not np.allclose(fit.se, ordfuse.ols("y ~ x", table[table["inside"]], **DESIGN).se)
    assert "Subpopulation: inside." in str(fit)


@pytest.mark.parametrize("design", [DESIGN, JACKKNIFE])
def test_a_half_holds_whole_clusters_from_every_stratum(survey, design):
    fit = ordfuse.fuse(FORMULA, with_jackknife(survey), inference="split", **design)
    by_unit = pd.Series(fit.record.half).groupby(survey["unit"]).mean()
    assert by_unit.isin([0, 1]).all()
    assert by_unit.sum() == 30
    assert design is JACKKNIFE or (by_unit.groupby(by_unit.index // 4).sum() == 2).all()


def test_stability_and_cross_validation_move_whole_clusters(survey):
    def in_region(table):
        return table.query("predictor == 'region'")["share"].mean()

    assert in_region(ordfuse.fuse(FORMULA, survey).stability(20)) > 0.3
    assert in_region(ordfuse.fuse(FORMULA, survey, **DESIGN).stability(20)) < 0.2
    by_rows, by_clusters = (
        ordfuse.fuse(FORMULA, survey, select="cv", **x).path["score"].min()
        for x in ({}, {"cluster": "unit"})
    )
    assert by_clusters > by_rows
    assert "whole clusters" in str(ordfuse.compare(FORMULA, survey, repeats=1, **DESIGN))


@pytest.mark.parametrize("call", ["fuse", "rq", "ols", "glm"])
def test_the_design_is_stated_saved_and_reported(survey, call, tmp_path):
    formula = FORMULA.replace("y", "I(y > 1)") if call == "glm" else FORMULA
    fit = getattr(ordfuse, call)(formula, survey, **DESIGN)
    fit.save(tmp_path / "model.json")
    for other in (fit, ordfuse.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fit))):
        assert LINE in " ".join(str(other).split())
        assert_frame_equal(other.tidy(), fit.tidy())
    page = fit.report(tmp_path / "report.html", draws=0).read_text()
    assert LINE in page
    assert "strata=" in page


def test_the_command_line_reads_the_design(survey, tmp_path, capsys):
    table = with_jackknife(survey)
    table.to_csv(file := tmp_path / "survey.csv", index=False)
    words = ["--weights", "w", "--replicates", "jk", "--replicate-kind", "jk1"]
    assert main(["ols", str(file), "y ~ x", *words, "--subset", "grade != 'a'", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    options = {"weights": "w", "replicates": "jk", "replicate_kind": "jk1"}
    fit = ordfuse.ols("y ~ x", table, subset="grade != 'a'", **options)
    assert_allclose([row["std_error"] for row in found["coefficients"]], fit.se)
    assert found["design"]["df"] == 45
    words = ["--weights", "w", "--strata", "stratum", "--cluster", "psu", "--columns", "y"]
    assert main(["describe", str(file), *words]) == 0
    assert LINE in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"psu": lambda x: x["psu"] * (x["stratum"] != 7)}, DESIGN, "one PSU in the stratum 7"),
        ({"stratum": lambda x: x["stratum"].mask(x.index == 5)}, DESIGN, "missing in 1 row"),
        ({"psu": lambda x: x["psu"].mask(x.index < 2)}, DESIGN, "'psu' is missing in 2 rows"),
        ({"n": 3}, DESIGN | {"fpc": "n"}, "population of 3, below the 4"),
        ({"n": lambda x: 10 + x["psu"]}, DESIGN | {"fpc": "n"}, "one value in a stratum"),
        ({}, DESIGN | {"se": "iid"}, "does not go with a survey"),
        ({}, DESIGN | {"subset": "x > 100"}, "holds in no row"),
        ({}, DESIGN | {"subset": "x"}, "true or false"),
        ({}, JACKKNIFE | {"strata": "stratum"}, "hold the whole design"),
        ({}, JACKKNIFE | {"replicate_kind": None}, "need replicate_kind"),
        ({}, JACKKNIFE | {"replicate_scales": [1, 1]}, "2 values for 60"),
        ({}, JACKKNIFE | {"replicates": "nothing"}, "two or more different columns"),
        ({"jk3": np.nan}, JACKKNIFE, "'jk3' is missing"),
        ({"w": lambda x: 100 * x["w"]}, JACKKNIFE, "If they are factors"),
    ],
)
def test_a_bad_design_is_named(survey, change, options, message):
    with pytest.raises(OrdfuseError, match=message):
        ordfuse.rq(FORMULA, with_jackknife(survey).assign(**change), **options)


def test_a_test_needs_enough_clusters(survey):
    fit = ordfuse.ols("y ~ grade", survey, subset="unit < 3", **DESIGN)
    with pytest.raises(OrdfuseError, match=r"too few clusters to test grade.* takes 3 .* has 2"):
        fit.term_tests()
    with pytest.raises(OrdfuseError, match="no degrees of freedom left"):
        ordfuse.ols("y ~ grade", survey, subset="psu == 0", **DESIGN).tidy()


@pytest.fixture
def zones(survey):
    """30 zones of two halves, with a replicate that doubles each half and drops the other."""
    table = survey.assign(zone=survey["unit"] // 2)

    def weights(unit):
        return table["w"] * np.where(table["zone"] == unit // 2, 2 * (table["unit"] == unit), 1)

    return table.join(pd.DataFrame({f"jr{unit + 1}": weights(unit).round(2) for unit in range(60)}))


def test_two_replicates_per_zone_count_half_each(zones):
    def fit(kind, replicates="jr", **others):
        options = {"weights": "w", "replicates": replicates, "replicate_kind": kind}
        return ordfuse.ols("y ~ 1", zones, **options, **others)

    means = np.array([np.average(zones["y"], weights=zones[f"jr{k + 1}"]) for k in range(60)])
    squares = (means - np.average(zones["y"], weights=zones["w"])) ** 2
    assert_allclose(fit("jk2_full").se ** 2, squares.sum() / 2)
    assert fit("jk2_full").spec.tally.df == 30
    halves = [f"jr{k}" for k in range(1, 60, 2)]
    assert_allclose(fit("jk2", halves, replicate_centre="estimate").se ** 2, squares[::2].sum())
    with pytest.raises(OrdfuseError, match="use replicate_kind='jk2_full'"):
        fit("jk2", subset="x > 0")
    with pytest.raises(OrdfuseError, match="use replicate_kind='jk2'"):
        fit("jk2_full", halves)


@pytest.mark.parametrize("weights", ["w", "jr0"])
@pytest.mark.parametrize("replicates", ["jr", [f"jr{k}" for k in range(60, -1, -1)]])
def test_a_copy_of_the_weights_is_no_replicate(zones, weights, replicates):
    options = {"weights": weights, "replicate_kind": "sdr"}
    zones["jr0"] = zones["w"].round(1)
    fit = ordfuse.ols("y ~ x", zones, replicates=replicates, **options)
    expected = ordfuse.ols("y ~ x", zones, replicates=[f"jr{k + 1}" for k in range(60)], **options)
    assert "60 sdr replicates" in fit.spec.design_line()[0]
    assert_allclose(fit.se, expected.se)


def test_replicates_may_be_numbered_from_0(zones):
    table = zones.rename(columns={"jr60": "jr0"})
    fit = ordfuse.ols("y ~ x", table, weights="w", replicates="jr", replicate_kind="jk2_full")
    assert len(fit.spec.survey.replicates) == 60

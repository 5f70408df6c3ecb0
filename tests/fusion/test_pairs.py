"""Interactions as corners: `pairs`, and `a*b` in a formula."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import ordfuse
from ordfuse import OrdfuseError

SELECTS = pytest.mark.parametrize("select", ["auto", "predictive"])
FORMULA = "y ~ age + power + town"
RULE = "age under 26 and power 9 or more"


def policies(seed=0, rows=6000, corner=1.5):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.integers(18, 50, rows), "power": rng.integers(4, 13, rows)})
    table["town"] = rng.choice(list("abcd"), rows)
    table["truth"] = table.eval(f"0.5 * (age >= 40) + {corner} * ((age < 26) & (power >= 9))")
    return table.assign(y=rng.normal(table["truth"]))


def fuse(table, formula=FORMULA, **options):
    return ordfuse.fuse(formula, table, **({"bins": "auto", "loss": "squared"} | options))


def rules(fit):
    return [term.name for term in fit.record.corners]


@SELECTS
@pytest.mark.parametrize(
    "options",
    [
        {"pairs": "auto"},
        {"pairs": [("power", "age")]},
        {"formula": "y ~ age * power + town"},
        {"pairs": "auto", "loss": "quantile"},
        {"pairs": "auto", "cluster": "site"},
    ],
    ids=str,
)
def test_a_corner_is_found_and_reads_as_a_rule(options, select):
    table = policies().assign(site=lambda rows: rows.index % 100)
    fit = fuse(table, select=select, **options)
    assert rules(fit) == [RULE] and fit.coef[RULE] == pytest.approx(1.5, abs=0.25)
    assert np.mean((fit.fitted - table["truth"]) ** 2) < 0.01
    assert fit.record.corners[0].coding.corner.rows == (table["truth"] == 1.5).sum()


def test_the_refit_is_least_squares_on_the_groups_and_the_corner():
    table = policies()
    fit = fuse(table, pairs="auto")
    columns = pd.get_dummies(fit.transform(table)[["age", "power", "town"]], drop_first=True)
    columns["corner"] = table["truth"] == 1.5
    peer = sm.OLS(table["y"], sm.add_constant(columns.astype(float))).fit()
    np.testing.assert_allclose(fit.fitted, peer.fittedvalues, atol=1e-9)
    assert fit.se[RULE] == pytest.approx(peer.bse["corner"], rel=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_the_first_corner_has_the_cuts_that_brute_force_finds(seed):
    rng = np.random.default_rng(seed)
    table = policies(seed, corner=0)
    age, power = rng.integers(22, 46), rng.integers(6, 11)
    table["y"] += 0.9 * ((table["age"] >= age) & (table["power"] < power))
    mains = pd.get_dummies(table[["age", "power"]].astype(str)).to_numpy(float)
    cuts = list(itertools.product(range(19, 50), range(5, 13)))
    corners = np.array([(table["age"] >= a) & (table["power"] >= b) for a, b in cuts], float).T
    corners -= mains @ np.linalg.lstsq(mains, corners, rcond=None)[0]
    best = cuts[np.argmax((table["y"].to_numpy() @ corners) ** 2 / (corners**2).sum(axis=0))]
    words = fuse(table, "y ~ age * power").spec.terms[3].name.split()
    assert tuple(int(word) for word in words if word.isdecimal()) == best


@SELECTS
def test_no_corner_is_made_of_noise_or_of_outliers(select):
    found = 0
    for seed in range(30):
        table = policies(seed, rows=1500, corner=0)
        table["y"] += np.random.default_rng(seed).standard_t(2, 1500) * (table["age"] < 25)
        found += bool(rules(fuse(table, pairs="auto", select=select)))
    assert found <= 2


@SELECTS
def test_a_side_may_be_an_unordered_level_or_the_missing_values(select, tmp_path):
    table = policies(corner=0)
    table["power"] = table["power"].mask(table.index % 8 == 0)
    table["y"] += 2 * (table["power"].isna() & (table["town"] == "c"))
    table["y"] += 2 * ((table["power"] < 7) & (table["age"] >= 30))
    fit = fuse(table, pairs="auto", select=select)
    assert {"power is missing and town is c", "age 30 or more and power under 7"} <= set(rules(fit))
    fit.save(tmp_path / "model.json")
    for other in (ordfuse.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fit))):
        pd.testing.assert_series_equal(other.predict(table), fit.fitted, check_names=False)
        assert str(other) == str(fit)


def test_an_unseen_level_is_in_no_corner():
    table = policies(corner=0).eval("y = y + 2 * ((town == 'a') & (age < 30))")
    fit = fuse(table, pairs="auto", select="predictive")
    assert rules(fit) == ["age under 30 and town is a"]
    young = table.assign(age=20)
    outside = fit.predict(young) - fit.coef[rules(fit)[0]] * (young["town"] == "a")
    unseen = fit.predict(young.assign(town="new"), unseen="nearest")
    assert unseen.mean() == pytest.approx(outside.mean())


@SELECTS
@pytest.mark.parametrize("seed", range(4))
def test_a_monotone_predictor_stays_so_in_every_corner(seed, select):
    table = policies(seed).eval("y = y + (age >= 35) * (town == 'b') - (power >= 11) * (age >= 30)")
    monotone = {"age": "increasing", "power": ["increasing", "decreasing"][seed % 2]}
    fit = fuse(table, pairs="auto", select=select, monotone=monotone)
    grid = pd.MultiIndex.from_product([range(18, 50), range(4, 13), list("abcd")])
    surface = fit.predict(grid.to_frame(name=["age", "power", "town"])).to_numpy().reshape(32, 9, 4)
    assert rules(fit) and np.diff(surface, axis=0).min() > -1e-9
    assert ((-1) ** seed * np.diff(surface, axis=1)).min() > -1e-9


@SELECTS
def test_keep_and_min_rows_hold_beside_corners(select):
    fit = fuse(policies(), "y ~ age * power", keep={"power": [6]}, min_rows=900, select=select)
    assert "6 to <7" in [group[0] for group in fit.groups["power"]]
    assert rules(fit) and all(term.coding.corner.rows >= 900 for term in fit.record.corners)


def test_several_quantiles_and_a_split_have_corners_too():
    table = policies()
    assert all(
        RULE in fit.coef for fit in fuse(table, pairs="auto", loss="quantile", tau=[0.3, 0.7])
    )
    assert RULE in fuse(table, pairs="auto", inference="split").coef


def test_compare_seeks_the_corners_in_each_fold():
    options = {"bins": "auto", "loss": "squared", "repeats": 1}
    errors = ordfuse.compare(FORMULA, policies(), pairs="auto", **options).table["mse"]
    assert errors["merged"] < errors["unmerged"] - 0.05 > errors["predictive"]


def test_a_group_cannot_stand_for_its_levels_if_a_corner_cuts_it():
    table = policies()
    fit = fuse(table, pairs="auto")
    with pytest.raises(OrdfuseError):
        fit.predict(fit.transform(table))


def test_an_interaction_can_stay_whole_and_then_its_main_effects_are_levels_too():
    table = policies().assign(band=lambda rows: pd.cut(rows["age"], 3))
    fit = ordfuse.fuse(
        "y ~ band * town + power", table, ordinal=["power"], pairs=[], loss="squared"
    )
    assert sum(":" in name for name in fit.coef.index) == 6
    oldest = f"band[{table['band'].max()}]"
    cells = table[:2].assign(band=table["band"].cat.categories[[0, 2]], town="d", power=5)
    added = fit.coef[oldest] + fit.coef[f"{oldest}:town[d]"]
    assert np.diff(fit.predict(cells)).item() == pytest.approx(added)


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([("age", "pwer")], "'pwer', which is not a predictor.*power"),
        ([("age", "power")], "'power' is not one. Cut a number"),
        (["age", "town"], "must be 'auto', 'none' or pairs"),
        ([("age", "age")], "must be 'auto', 'none' or pairs"),
    ],
)
def test_a_bad_pair_is_named(pairs, message):
    with pytest.raises(OrdfuseError, match=message):
        fuse(policies(), bins={"age": "auto"}, pairs=pairs)

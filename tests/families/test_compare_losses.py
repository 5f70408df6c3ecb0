"""`compare` under the smooth losses, against the public fits and scikit-learn's scores."""

import json
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import binom
from sklearn import metrics

import ordfuse
from ordfuse import OrdfuseError
from ordfuse.cli import main

QUICK = {"folds": 3, "repeats": 2}


def deviance_of(power):
    def deviance(table, response, predicted):
        y, weights = table[response], table["w"]
        return metrics.mean_tweedie_deviance(y, predicted, sample_weight=weights, power=power)

    return deviance


def binomial_deviance(table, response, predicted):
    y, n = table[response], table["tried"] if response == "won" else 1
    gaps = binom.logpmf(y, n, y / n) - binom.logpmf(y, n, predicted)
    return 2 * np.average(gaps, weights=table["w"])


@pytest.mark.parametrize(
    ("response", "options", "score"),
    [
        ("y", {"loss": "squared"}, deviance_of(0)),
        ("claims", {"exposure": "years"}, deviance_of(1)),
        ("paid", {"power": 1.3, "exposure": "years"}, deviance_of(1.3)),
        ("cost", {"loss": "gamma"}, deviance_of(2)),
        ("won", {"trials": "tried"}, binomial_deviance),
        ("ill", {}, binomial_deviance),
    ],
)
def test_leave_one_out_equals_fits_made_by_hand(policies, response, options, score):
    table, formula = (
        policies.head(60).assign(ill=lambda x: 1 * (x["y"] > 0.3)),
        f"{response} ~ band + x",
    )
    fuse, predictions = partial(ordfuse.fuse, formula, weights="w", **options), []
    for row in table.index:
        fit = fuse(table.drop(row))
        fits = fit.unmerged, fit, fuse(table.drop(row), select="predictive")
        predictions.append([each.predict(table.loc[[row]]).item() for each in fits])
    result = ordfuse.compare(formula, table, weights="w", folds=60, repeats=1, **options).table
    assert list(result.index) == ["unmerged", "merged", "predictive"]
    expected = [score(table, response, column) for column in np.transpose(predictions)]
    assert_allclose(result["mse" if response == "y" else "deviance"], expected, rtol=1e-7)


@pytest.mark.parametrize(
    ("formula", "options"),
    [("claims ~ band", {"exposure": "tried"}), ("won ~ band", {"trials": "tried"})],
)
def test_rows_that_differ_only_in_size_stay_apart(policies, formula, options):
    compare = partial(ordfuse.compare, formula, **options, **QUICK)
    weighted = compare(policies, weights="w", weight_kind="frequency").table
    repeated = policies.loc[policies.index.repeat(policies["w"])].sample(frac=1, random_state=0)
    assert_frame_equal(weighted, compare(repeated).table)
    family = {"family": "poisson"} if "exposure" in options else {}
    fitted = ordfuse.glm(formula, repeated, **options, **family).glance()["deviance"].item()
    assert weighted["deviance"]["unmerged"] == pytest.approx(fitted / len(repeated), rel=0.01)


def test_a_model_that_is_separated_in_some_folds_has_no_score(policies, tmp_path):
    rare = policies.index[policies["band"] == "d"]
    table = policies.drop(rare[20:])
    table.loc[rare[:20], "claims"] = [1] + [0] * 19
    result = ordfuse.compare("claims ~ band + x", table, loss="poisson", **QUICK)
    for each in (result, pickle.loads(pickle.dumps(result))):
        assert list(each.table["deviance"].isna()) == [True, False, False]
        assert "The unmerged model cannot be fitted to 2 of 6 training sets" in each.summary()
        assert "claims has no events where band = 'd'" in each.summary()
    assert result.scores["deviance"].isna().sum() == 2
    assert result.differences[["model", "against"]].to_numpy().tolist() == [
        ["predictive", "merged"]
    ]
    assert result.unscored == 0
    assert "The differences plot" in result.report(tmp_path / "page.html").read_text()


def test_a_model_that_is_too_wide_has_no_score():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {f"g{j}": pd.Categorical(rng.permutation(60) % 4, ordered=True) for j in range(20)}
    )
    table["y"] = 5 * (table["g0"] > 1) + rng.normal(size=60)
    result = ordfuse.compare("y ~ .", table, loss="squared", **QUICK)
    assert np.isnan(result.table["mse"]["unmerged"])
    assert result.table["mse"]["merged"] < table["y"].var() / 2
    assert "too few rows for a coefficient at every level" in result.summary()


def test_a_level_without_events_that_cannot_merge_is_left_out_for_all_models(policies):
    policies.loc[:9, ["fuel", "claims"]] = "gas", 0
    result = ordfuse.compare("claims ~ band + fuel", policies, exposure="years", **QUICK)
    assert result.unscored == 20
    assert result.table.notna().all(axis=None)
    assert "or in which it had no events" in result.summary()


@pytest.mark.parametrize("options", [{"tau": 0.5}, {"contaminate": 0.1}, {"loss": "quantile"}])
def test_the_options_of_a_quantile_keep_it_for_a_yes_or_no(policies, options):
    result = ordfuse.compare("I(y > 0) ~ band", policies.head(200), **options, **QUICK)
    assert "TD+LAD" in result.table.index


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("claims ~ band", {"loss": "poisson", "contaminate": 0.1}, "contaminate does not go"),
        ("I(0 * claims) ~ band", {"loss": "poisson"}, "no events"),
        ("paid ~ band", {"loss": "gamma"}, "use Tweedie's"),
    ],
)
def test_bad_input_is_named(policies, formula, options, message):
    with pytest.raises(OrdfuseError, match=message):
        ordfuse.compare(formula, policies.head(200), **options, **QUICK)


def test_the_command_line_takes_a_loss(policies, tmp_path, capsys):
    policies.to_csv(file := str(tmp_path / "policies.csv"), index=False)
    words = "--loss tweedie --power 1.3 --exposure years --ordinal band=a,b,c,d --repeats 1 --json"
    assert main(["compare", file, "paid ~ band", *words.split()]) == 0
    expected = ordfuse.compare("paid ~ band", policies, power=1.3, exposure="years", repeats=1)
    rows = json.loads(capsys.readouterr().out)["table"]
    assert_allclose([row["deviance"] for row in rows], expected.table["deviance"])

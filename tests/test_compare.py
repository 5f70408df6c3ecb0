"""`compare`, against the public fits and closed forms."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import ordfuse
from ordfuse import OrdfuseError

FORMULA = "y ~ grade + x"
QUICK = {"folds": 3, "repeats": 2}


def table(rows=300, seed=0, effects=(0, 0, 2, 2, 2, 4)):
    random = np.random.default_rng(seed)
    codes, x = random.integers(len(effects), size=rows), random.normal(size=rows)
    return pd.DataFrame(
        {
            "y": np.array(effects)[codes] + x + random.normal(size=rows),
            "grade": pd.Categorical(codes, ordered=True),
            "x": x,
            "w": random.integers(1, 4, rows),
        }
    )


def test_leave_one_out_equals_fits_made_by_hand():
    data = table(40, effects=(0, 0, 4))
    errors = []
    for row in data.index:
        training, test = data.drop(row), data.loc[[row]]
        fused = ordfuse.fuse(FORMULA, training, weights="w")
        merged = ordfuse.ols(FORMULA, fused.transform(training), weights="w")
        predictions = [
            ordfuse.ols(FORMULA, training, weights="w").predict(test),
            ordfuse.rq(FORMULA, training, weights="w").predict(test),
            merged.predict(fused.transform(test)),
            fused.predict(test),
            ordfuse.fuse(FORMULA, training, weights="w", select="predictive").predict(test),
        ]
        errors.append([data["y"][row] - each.item() for each in predictions])
    result = ordfuse.compare(FORMULA, data, weights="w", folds=40, repeats=1).table
    assert list(result.index) == ["OLS", "LAD", "TD+OLS", "TD+LAD", "predictive"]
    for measure, losses in {"mae": np.abs(errors), "mse": np.square(errors)}.items():
        expected = np.average(losses, axis=0, weights=data["w"])
        np.testing.assert_allclose(result[measure], expected, rtol=1e-9)


def test_merging_is_redone_in_each_fold():
    scores = ordfuse.compare(FORMULA, table(effects=(0, 0.3, 0.6, 0.9, 1.2)), select="aic").scores
    sizes = scores.groupby("model")["parameters"].unique()
    assert list(sizes["LAD"]) == [6]
    assert len(sizes["TD+LAD"]) > 1


def test_the_standard_error_is_the_corrected_one():
    result = ordfuse.compare(FORMULA, table(), folds=5, repeats=4)
    by_fold = result.scores.pivot(index=["repeat", "fold"], columns="model", values="mae")
    gaps = by_fold["TD+LAD"] - by_fold["OLS"]
    row = result.table.loc["TD+LAD"]
    assert row["mae_diff"] == pytest.approx(gaps.mean())
    assert row["mae_diff_se"] == pytest.approx(np.sqrt((1 / 20 + 60 / 240) * gaps.var()))


def test_only_the_seed_changes_the_result():
    data = table()
    first = ordfuse.compare(FORMULA, data, **QUICK).table
    shuffled = data.sample(frac=1, random_state=1)
    assert_frame_equal(ordfuse.compare(FORMULA, shuffled, **QUICK).table, first)
    assert not ordfuse.compare(FORMULA, data, seed=1, **QUICK).table.equals(first)
    assert_frame_equal(data, table())


@pytest.mark.parametrize("contaminate", [0, 0.1])
def test_frequency_weights_equal_repeated_rows(contaminate):
    data, options = table(), {"contaminate": contaminate, **QUICK}
    weighted = ordfuse.compare(FORMULA, data, weights="w", weight_kind="frequency", **options)
    repeated = ordfuse.compare(FORMULA, data.loc[data.index.repeat(data["w"])], **options)
    assert_frame_equal(weighted.table, repeated.table)


def test_the_scale_of_sampling_weights_and_rows_without_weight_change_nothing():
    data = table()
    padded = pd.concat([data.assign(w=1e6 * data["w"]), data.assign(y=1e3, w=0)])
    assert_frame_equal(
        ordfuse.compare(FORMULA, padded, weights="w", **QUICK).table,
        ordfuse.compare(FORMULA, data, weights="w", **QUICK).table,
    )


def test_contamination_raises_the_highest_rows_by_two_standard_deviations():
    data, errors = table(41, effects=(0, 0, 4)), []
    for row in data.index:
        training = data.drop(row)
        highest = ordfuse.ols(FORMULA, training).residuals.nlargest(4).index
        training.loc[highest, "y"] += 2 * training["y"].std(ddof=0)
        errors.append(data["y"][row] - ordfuse.ols(FORMULA, training).predict(data)[row])
    result = ordfuse.compare(FORMULA, data, contaminate=0.1, folds=41, repeats=1)
    assert result.table["mse"]["OLS"] == pytest.approx(np.mean(np.square(errors)), rel=1e-9)


def test_contamination_hurts_least_squares_and_spares_the_test_rows():
    data = table(900)
    clean = ordfuse.compare(FORMULA, data, **QUICK).table
    result = ordfuse.compare(FORMULA, data, contaminate=0.1, **QUICK)
    assert result.table["mae"]["OLS"] > 1.05 * clean["mae"]["OLS"]
    assert result.table["mae"]["LAD"] == pytest.approx(clean["mae"]["LAD"])
    assert "Median regression predicts better than least squares (LAD less OLS" in result.summary()


def test_each_quantile_is_scored_with_its_own_loss():
    result = ordfuse.compare(FORMULA, table(6000), tau=[0.9, 0.5], **QUICK)
    by_tau = dict(list(result.table.groupby("tau")))
    np.testing.assert_allclose(by_tau[0.5]["check_loss"], by_tau[0.5]["mae"] / 2)
    # Under normal noise, the true 0.9 quantile's expected check loss is the density there.
    np.testing.assert_allclose(by_tau[0.9]["check_loss"], 0.1755, rtol=0.04)
    assert "tau = 0.9" in result.summary()


@pytest.mark.parametrize("level", [-1, 2.5, 9])
def test_a_fold_that_holds_all_rows_of_a_level(level):
    data = table().astype({"grade": float})
    data.loc[0, ["grade", "y"]] = level, 1e6
    result = ordfuse.compare(FORMULA, data, ordinal={"grade": "sorted"}, **QUICK)
    assert result.unscored == 2
    assert "2 of 600 test rows had a level of 'grade' that their training" in result.summary()
    assert (result.table["mae"] < 1e5).all()
    lacking = result.scores.query("model == 'LAD' and parameters == 7")
    assert len(lacking) == 2
    assert (result.scores.loc[lacking.index + 2, ["mae", "parameters"]] <= [1, 4]).all(axis=None)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        (FORMULA, {"folds": 1}, "folds must be"),
        (FORMULA, {"folds": 301}, "301 folds need as many rows"),
        (FORMULA, {"repeats": 0}, "repeats must be"),
        (FORMULA, {"contaminate": 5}, "contaminate must be from 0 to below 0.5"),
        (FORMULA, {"tau": 1}, "tau must lie"),
        ("y ~ x", {}, "nothing to merge"),
        ("y ~ grade + C(x)", {}, "No row can be scored"),
    ],
)
def test_bad_input(formula, options, message):
    with pytest.raises(OrdfuseError, match=message):
        ordfuse.compare(formula, table(), **options)


def test_it_is_silent_in_a_pipe(capfd):
    ordfuse.compare(FORMULA, table(), **QUICK)
    assert capfd.readouterr() == ("", "")

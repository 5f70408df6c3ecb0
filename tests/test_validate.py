"""`validate` against scikit-learn's metrics and brute force."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import ordfuse
from ordfuse.cli import main

GRADES = ["None", "low", "middle", "high"]


def table(seed, rows=1500):
    rng = np.random.default_rng(seed)
    grade, town, x = rng.integers(4, size=rows), rng.integers(3, size=rows), rng.normal(size=rows)
    linear = 0.8 * (grade >= 2) + 0.3 * town
    years, n = rng.uniform(0.1, 2, rows), rng.integers(1, 6, rows)
    chance, y = 1 / (1 + np.exp(1 - linear)), linear + x + rng.normal(size=rows)
    wins = rng.binomial(n, chance)
    columns = {
        "grade": pd.Categorical.from_codes(grade, GRADES, ordered=True),
        "town": np.array(["a", "b", "$c<b>$"])[town],
        "claims": rng.poisson(years * np.exp(linear - 1)),
        "cost": rng.gamma(2, np.exp(linear)),
        "ill": np.where(rng.random(rows) < chance, "yes", "no"),
        "health": pd.Categorical.from_codes(np.digitize(y, [0, 1, 2]), GRADES, ordered=True),
        "w": rng.integers(1, 4, rows),
    }
    return pd.DataFrame(columns).assign(x=x, y=y, years=years, n=n, wins=wins, losses=n - wins)


OLD, NEW = table(0), table(1, 700)


def gini(rate, actual, size):
    """Over all pairs of rows."""
    rate, actual, size = map(np.asarray, (rate, actual, size))
    return actual @ np.sign(rate[:, None] - rate) @ size / (actual.sum() * size.sum())


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    ("formula", "options", "power"),
    [
        ("y ~ grade + x + offset(years)", {"loss": "squared"}, 0),
        ("cost ~ grade + town", {"loss": "squared"}, 0),
        ("claims ~ grade + town", {"loss": "poisson"}, 1),
        ("cost ~ grade + town", {"loss": "gamma"}, 2),
        ("claims ~ grade + town", {"loss": "tweedie", "power": 1.3}, 1.3),
    ],
)
def test_a_mean_has_the_deviance_of_scikit_learn(formula, options, power, weights):
    fit = ordfuse.fuse(formula, OLD, weights=weights, **options)
    y, predicted, w = NEW[formula.split()[0]], fit.predict(NEW), NEW["w"] ** bool(weights)
    figures, how = fit.validate(NEW).figures, {"sample_weight": w, "power": power}
    assert figures["loss"] == pytest.approx(metrics.mean_tweedie_deviance(y, predicted, **how))
    assert figures["explained"] == pytest.approx(metrics.d2_tweedie_score(y, predicted, **how))
    assert figures["actual_over_expected"] == pytest.approx((w @ y) / (w @ predicted))
    assert figures["predicted"] == pytest.approx(np.average(predicted, weights=w))
    assert figures.get("gini") == (
        None if y.min() < 0 else pytest.approx(gini(predicted, w * y, w))
    )
    assert ("actual over expected" in fit.validate(NEW).summary()) == (y.min() >= 0)


@pytest.mark.parametrize(
    ("more", "exposure"), [("", "years"), ("+ offset(log(years))", None), ("+ offset(x)", "years")]
)
def test_an_exposure_ranks_by_the_rate(more, exposure):
    fit = ordfuse.fuse(f"claims ~ grade + town {more}", OLD, loss="poisson", exposure=exposure)
    result, expected = fit.validate(NEW), fit.predict(NEW)
    rate, figures = fit.predict(NEW, scale="rate"), result.figures
    assert figures["loss"] == pytest.approx(metrics.mean_poisson_deviance(NEW.claims, expected))
    constant = NEW.years * NEW.claims.sum() / NEW.years.sum()
    assert figures["constant_loss"] == pytest.approx(
        metrics.mean_poisson_deviance(NEW.claims, constant)
    )
    assert figures["gini"] == pytest.approx(gini(rate, NEW.claims, NEW.years))

    rows = pd.DataFrame({"n": 1, "exposure": NEW.years, "actual": NEW.claims, "expected": expected})
    tied = rows.groupby(rate).sum()
    middle = (tied.exposure.cumsum() - tied.exposure / 2) / NEW.years.sum()
    np.testing.assert_allclose(result.lift[list(rows)], tied.groupby(middle // 0.1).sum())
    by_group = rows.groupby(fit.transform(NEW).grade, observed=True).sum()
    found = result.by_level.query("predictor == 'grade'").set_index("group")
    assert list(found.index) == list(by_group.index)
    np.testing.assert_allclose(found[list(rows)], by_group)
    np.testing.assert_allclose(found.observed, by_group.actual / by_group.exposure)


@pytest.mark.parametrize(
    ("response", "is_event"),
    [("ill", NEW.ill == "yes"), ("I(health >= 'middle')", NEW.health >= "middle")],
)
def test_a_yes_or_no_has_log_loss_and_auc(response, is_event):
    fit = ordfuse.glm(f"{response} ~ grade + town", OLD, weights="w")
    as_text = NEW.astype({"health": str})
    figures, given = fit.validate(as_text).figures, (is_event, fit.predict(NEW))
    assert figures["loss"] == pytest.approx(metrics.log_loss(*given, sample_weight=NEW.w))
    assert figures["auc"] == pytest.approx(metrics.roc_auc_score(*given, sample_weight=NEW.w))
    for outcome in True, False:
        rows = as_text[is_event == outcome].drop(columns="w")
        result, chance = fit.validate(rows), fit.predict(rows)
        assert result.figures["loss"] == pytest.approx(-np.log(abs(1 - outcome - chance)).mean())
        assert np.isnan(result.figures["auc"])
        assert f"{'Every' if outcome else 'No'} row has" in result.summary()
        assert "lacks the fit's weights" in result.summary()


@pytest.mark.parametrize(("left", "trials"), [("wins", "n"), ("cbind(wins, losses)", None)])
def test_trials_count_as_single_rows(left, trials):
    fit = ordfuse.glm(f"{left} ~ grade + x", OLD, trials=trials)
    given = np.repeat([1, 0], len(NEW)), np.tile(fit.predict(NEW), 2)
    figures, counts = fit.validate(NEW).figures, np.r_[NEW.wins, NEW.losses]
    assert figures["loss"] == pytest.approx(metrics.log_loss(*given, sample_weight=counts))
    assert figures["auc"] == pytest.approx(metrics.roc_auc_score(*given, sample_weight=counts))


@pytest.mark.parametrize("call", [ordfuse.rq, ordfuse.fuse])
def test_quantiles_have_their_check_loss_and_the_share_below(call):
    fit = call("log(cost) ~ grade + x", OLD.head(150), tau=[0.5, 0.52, 0.9])
    result, y = fit.validate(NEW), np.log(NEW.cost)
    for tau, predicted in fit.predict(NEW).items():
        figures = {name: by_tau[tau] for name, by_tau in result.figures.items()}
        assert figures["loss"] == pytest.approx(metrics.mean_pinball_loss(y, predicted, alpha=tau))
        constant = min(metrics.mean_pinball_loss(y, 0 * y + x, alpha=tau) for x in around(y, tau))
        assert figures["constant_loss"] == pytest.approx(constant)
        assert figures["share_below"] == pytest.approx((y < predicted).mean())
        groups = result.by_level[result.by_level.tau == tau]
        assert groups.n @ groups.share_below == pytest.approx((y < predicted).sum())


def around(values, tau):
    return [np.quantile(values, tau, method=side) for side in ("lower", "higher")]


def test_an_ordered_response_keeps_its_numbers_and_ties_are_no_misfit():
    fit = ordfuse.rq("health ~ grade", OLD)
    rows = NEW[NEW.health != "None"]
    result = fit.validate(rows.astype({"health": str}))
    errors = rows.health.cat.codes + 1 - fit.predict(rows).round(9)
    assert result.figures["loss"] == pytest.approx(errors.abs().mean() / 2)
    assert result.figures["share_equal"] == pytest.approx((errors == 0).mean())
    assert (fit.validate(OLD).by_level.z == 0).all()


def test_neither_the_order_of_tied_rows_nor_their_frequency_form_matters():
    fit = ordfuse.glm("ill ~ grade", OLD, weights="w", weight_kind="frequency")
    repeated = NEW.loc[NEW.index.repeat(NEW.w)].drop(columns="w")
    results = [fit.validate(x) for x in (NEW, repeated.sort_values("ill"), repeated[::-1])]
    assert len(results[0].lift) == 4
    for other in results[1:]:
        assert other.figures == pytest.approx(results[0].figures)
        pd.testing.assert_frame_equal(other.lift, results[0].lift)
        pd.testing.assert_frame_equal(other.by_level, results[0].by_level)


@pytest.mark.parametrize(
    ("call", "response", "options"),
    [
        (ordfuse.glm, "claims", {"family": "poisson", "exposure": "years"}),
        (ordfuse.glm, "wins", {"trials": "n"}),
        (ordfuse.ols, "cost", {}),
        (ordfuse.rq, "y", {"tau": 0.8}),
    ],
)
def test_z_is_about_standard_where_the_model_is_right(call, response, options):
    fit = call(f"{response} ~ grade * town", table(2, 50_000), weights="w", **options)
    z = np.concatenate([fit.validate(table(seed, 500)).by_level.z for seed in range(3, 43)])
    assert 0.75 < np.sqrt(np.mean(z**2)) < 1.12


def in_villages(seed, villages):
    rows = table(seed, 25 * villages).assign(village=np.arange(25 * villages) // 25)
    return rows.assign(y=rows.y + np.random.default_rng([seed, 1]).normal(size=villages).repeat(25))


def test_z_allows_for_clusters():
    fit = ordfuse.ols("y ~ grade + x", in_villages(2, 2_000), cluster="village")
    tables = [in_villages(seed, 40) for seed in range(3, 63)]
    z = np.concatenate([fit.validate(new).by_level.z for new in tables])
    naive = np.concatenate([fit.validate(new.drop(columns="village")).by_level.z for new in tables])
    assert 0.75 < np.sqrt(np.mean(z**2)) < 1.25 < np.sqrt(np.mean(naive**2))


@pytest.mark.parametrize("lacking", [[], ["w"], ["w", "village"]])
def test_the_command_takes_the_clusters_that_the_file_has(lacking, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit = ordfuse.ols("y ~ grade", in_villages(2, 40), cluster="village", weights="w")
    fit.save("model.json")
    (new := in_villages(3, 40).drop(columns=lacking)).to_csv("new.csv", index=False)
    assert main(["validate", "model.json", "new.csv", "--output", "levels.csv"]) == 0
    np.testing.assert_allclose(pd.read_csv("levels.csv").z, fit.validate(new).by_level.z)


def test_a_group_that_has_changed_is_named():
    fit = ordfuse.glm("claims ~ grade + town", OLD, family="poisson", exposure="years")
    assert "none of 7" in fit.validate(NEW).summary()
    changed = NEW.assign(claims=NEW.claims * (NEW.town != "b"))
    changed.loc[(changed.town == "a").idxmax(), "years"] = 1e6  # which must not hide it
    towns = fit.validate(changed).by_level.tail(3)
    assert list(towns.group[towns.z.abs() > 3]) == ["b"]


def test_a_response_is_known_in_its_other_forms():
    old, new = (x.assign(high=x.y > 1, score=x.w.astype(str)) for x in (OLD, NEW))
    fit, rows = ordfuse.glm("high ~ grade", old), new[new.high]
    assert fit.validate(rows.assign(high=1)).lift.equals(fit.validate(rows).lift)
    with pytest.raises(ordfuse.OrdfuseError, match="the new rows have 2"):
        fit.validate(new.assign(high=new.high + 1))
    fit = ordfuse.ols("score ~ grade", old, ordinal={"score": "sorted"})
    assert fit.validate(new).figures["observed"] == pytest.approx(new.w.mean())
    strays = new.assign(health=new.health.cat.rename_categories({"low": "poor"}))
    assert "'poor' counted as missing" in ordfuse.rq("health ~ x", old).validate(strays).summary()


def test_a_predictive_fit_scores_unseen_levels_and_lists_its_corners():
    old, new = (x.assign(y=x.y + 3 * ((x.x > 0) & (x.grade == "high"))) for x in (OLD, NEW))
    options = {"loss": "squared", "select": "predictive", "bins": "auto", "pairs": "auto"}
    fit = ordfuse.fuse("y ~ grade + town + x", old, **options)
    result = fit.validate(new.assign(town=new.town.replace("a", "z")))
    predicted = fit.predict(new.assign(town=new.town.replace("a", "z")), unseen="nearest")
    assert result.figures["loss"] == pytest.approx(metrics.mean_squared_error(new.y, predicted))
    assert result.by_level.set_index("group").n["(unseen)"] == (new.town == "a").sum()
    assert f"average effect: town {(new.town == 'a').sum()}." in result.summary()
    corners = {
        x.name: x.coding.corner.rows for x in fit.record.coef_spec.terms if x.sides and x.width
    }
    assert corners
    assert fit.validate(old).by_level.set_index("group").n[list(corners)].to_dict() == corners


def test_every_row_is_scored_or_counted():
    old = OLD.assign(grade=OLD.grade.mask(OLD.index < 100))
    options = {"exposure": "years", "weights": "w", "off_scale": {"grade": [None]}}
    fit = ordfuse.fuse("claims ~ grade + town + x", old, **options)
    new = NEW.astype({"claims": float})
    new.loc[0:2, "x"], new.loc[2:4, "claims"], new.loc[5:6, "town"] = np.nan, np.nan, "z"
    new.loc[7, "w"], new.loc[8, ["years", "claims"]], new.loc[9:19, "grade"] = 0, 0, None
    result = fit.validate(new)
    assert result.notes[:3] == [
        "5 rows left out for missing values: x 3, claims 2.",
        "2 rows left out for a level of 'town' that the fit had no rows of.",
        "2 rows left out with no exposure, trials or weight.",
    ]
    assert result.figures == fit.validate(new[9:]).figures
    assert result.figures["n"] == len(new) - 9
    assert result.by_level.query("predictor == 'grade'").n.iloc[-1] == 11


@pytest.mark.parametrize(
    ("response", "options", "change", "message"),
    [
        ("ill", {}, {"ill": NEW.ill.str[0]}, "was 'yes' or 'no', but"),
        ("ill", {}, {"ill": "maybe"}, "the new rows have 'maybe'"),
        ("ill", {}, {"town": "z"}, "no row that can be scored. 700 rows left out for a level"),
        ("cost", {"family": "gamma"}, {"cost": 0}, "0 or negative"),
        ("claims", {"family": "poisson"}, {"claims": -1}, "negative"),
        ("claims", {"family": "poisson", "exposure": "years"}, {"years": 0}, "would be infinite"),
        ("wins", {"trials": "n"}, {"wins": 9}, "cannot exceed"),
        ("ill", {"weights": "w"}, {"w": -1}, "negative"),
    ],
)
def test_bad_rows_are_refused(response, options, change, message):
    fit = ordfuse.glm(f"{response} ~ town", OLD, **options)
    with pytest.raises(ordfuse.OrdfuseError, match=message):
        fit.validate(NEW.assign(**change))
    with pytest.raises(ordfuse.OrdfuseError, match=f"no column '{response}'"):
        fit.validate(NEW.drop(columns=response))
    with pytest.raises(ordfuse.OrdfuseError, match="no row that can be scored"):
        fit.validate(NEW.head(0))


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("health ~ grade + town", {"tau": [0.25, 0.75]}),
        ("y ~ grade + town", {"loss": "squared", "weights": "w", "inference": "split"}),
        ("ill ~ grade + town", {"select": "predictive", "weights": "years"}),
    ],
)
def test_a_saved_model_on_the_command_line(formula, options, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    fit, new = ordfuse.fuse(formula, OLD, **options), NEW.drop(columns="w")
    fit.save("model.json")
    new.to_csv("new.csv", index=False)
    outputs = ["--report", "report.html", "--plot", "lift.svg", "--output", "levels.csv"]
    assert main(["validate", "model.json", "new.csv", "--json", *outputs]) == 0
    printed, result = (
        json.loads(capsys.readouterr().out),
        pickle.loads(pickle.dumps(fit.validate(new))),
    )
    np.testing.assert_allclose(
        pd.json_normalize(printed["figures"]), pd.json_normalize(result.figures)
    )
    np.testing.assert_allclose(pd.read_csv("levels.csv").observed, result.by_level.observed)
    page = (tmp_path / "report.html").read_text()
    assert page.count("<img") == 2
    assert "$c&lt;b&gt;$" in page


def test_the_plots_show_the_tables():
    result = ordfuse.fuse("claims ~ grade + town", OLD, exposure="years").validate(NEW)
    (points,) = result.plot().drawn("calibration")
    np.testing.assert_allclose(points.get_xydata(), result.lift[["predicted", "observed"]])
    figure, towns = result.plot("levels", predictors="town"), result.by_level.tail(3)
    np.testing.assert_allclose(figure.drawn("observed")[0].get_xdata(), towns.actual_over_expected)
    figure.savefig(io.BytesIO())
    plain = ordfuse.ols("y ~ x", OLD).validate(NEW.head(1))
    assert plain.by_level.empty
    assert "1 row scored" in plain.summary()

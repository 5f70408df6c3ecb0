"""Levels outside the order, against a model in which each level has its own dummy."""

import json
import pickle
import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import ordfuse
from ordfuse import OrdfuseError
from ordfuse.cli import main
from ordfuse.sklearn import FusedRegressor

ORDER = ["low", "fair", "good", "top"]
OPTIONS = {
    "ordinal": {"pay": ORDER},
    "bins": {"age": [40]},
    "off_scale": {"pay": ["refused", None], "age": [-99, None]},
    "reference": {"pay": "good"},
}


@pytest.fixture
def data():
    rng = np.random.default_rng(1)
    pay, age = rng.integers(0, 6, 900), rng.choice([25, 35, 50, 60, -99, np.nan], 900)
    y = np.array([0, 0, 3, 3, 3, -2])[pay] + 2 * (age > 40) + rng.normal(size=900)
    labels = np.array([*ORDER, "Refused", None], dtype=object)
    return pd.DataFrame({"pay": labels[pay], "age": age, "y": y})


def recoded(data):
    age = np.select([data["age"] == -99, data["age"] < 40, data["age"] >= 40], ["c", "a", "b"], "d")
    return data.assign(pay=data["pay"].fillna("missing"), age=age)


def test_each_has_its_own_coefficient_against_the_reference(data):
    fit = ordfuse.ols("y ~ pay + age", data, **OPTIONS)
    peer = smf.ols("y ~ C(pay, Treatment('good')) + age", recoded(data)).fit()
    found = fit.effects()
    assert found["level"].tolist() == [*ORDER, "Refused", "missing", "<40", "40+", -99, "missing"]
    assert (
        found["n"][:6].tolist() == recoded(data)["pay"].value_counts()[found["level"][:6]].tolist()
    )
    expected = np.c_[peer.params, peer.conf_int()][[3, 2, 5, 1, 4, 6, 7, 8]]
    np.testing.assert_allclose(found.drop([2, 6]).iloc[:, 3:], expected)
    assert fit.coef["pay[Refused]"] == pytest.approx(peer.params.iloc[1])
    bounds = fit.predict(data, "mean")
    np.testing.assert_allclose(bounds[["lower", "upper"]], peer.get_prediction().conf_int())


@pytest.mark.parametrize("more", [{}, {"penalize": "all"}, {"inference": "split"}])
def test_they_are_never_merged_and_outlive_saving(data, more, tmp_path):
    fit = ordfuse.fuse("y ~ pay + age", data, **OPTIONS, **more)
    assert fit.groups["pay"] == [["low", "fair"], ["good", "top"], ["Refused"], ["missing"]]
    assert "age[-99]" in fit.coef
    merged = fit.transform(data)
    assert (merged["pay"] == "missing").equals(data["pay"].isna())
    fit.save(tmp_path / "fit.json")
    for again in (ordfuse.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit))):
        np.testing.assert_allclose(again.predict(data), fit.fitted)
        np.testing.assert_allclose(again.predict(merged), fit.fitted)
        assert "Refused" in str(again)


def test_a_categorical_and_a_word_among_numbers(data):
    pay = pd.Categorical(data["pay"], ["low", "Refused", *ORDER[1:]], ordered=True)
    other = data.assign(pay=pay, age=data["age"].astype(object).replace(-99, "n/k"))
    aside = {"pay": ["Refused", None], "age": ["n/k", None]}
    fit = ordfuse.ols("y ~ pay + age", other, bins={"age": [40]}, off_scale=aside)
    np.testing.assert_allclose(
        fit.predict(other), smf.ols("y ~ pay + age", recoded(data)).fit().fittedvalues
    )


def test_bins_are_learnt_from_the_scale_alone(data):
    fit = ordfuse.ols("y ~ age", data, bins={"age": "width:20"}, off_scale={"age": -99})
    assert fit.effects()["level"].tolist() == ["<40", "40 to <60", "60+", -99]
    assert fit.nobs == data["age"].count()


def test_one_without_rows_is_unseen(data):
    fit = ordfuse.ols("y ~ pay + age", data[data["pay"] != "Refused"], **OPTIONS)
    with pytest.raises(OrdfuseError, match="no rows with 'pay' at 'refused'"):
        fit.predict(data)
    assert fit.predict(data, unseen="nearest").isna().equals(data["pay"] == "Refused")


def test_table_one_compare_and_the_estimator_keep_the_rows(data):
    options = {name: x for name, x in OPTIONS.items() if name != "reference"}
    table = ordfuse.table_one(data, **options).table.query("variable == 'age'")
    assert table["n"].tolist() == recoded(data)["age"].value_counts().sort_index().tolist()
    assert ordfuse.compare("y ~ pay + age", data, repeats=1, **options).nobs == len(data)
    X = data[["pay", "age"]]
    model = FusedRegressor(**OPTIONS).fit(X, data["y"])
    np.testing.assert_allclose(model.predict(X), model.fit_.fitted)
    assert model.predict(X)[X["pay"].isna()].mean() < 0


@pytest.mark.parametrize("call", [ordfuse.fuse, ordfuse.rq])
def test_the_recipe_repeats_the_fit(data, call, tmp_path):
    fit = call("y ~ pay + age", data, **OPTIONS)
    page = fit.report(tmp_path / "report.html", draws=0).read_text()
    scope = {"data": data}
    exec(unescape(re.search(r"import ordfuse\n.*?\n\)", page, re.DOTALL)[0]), scope)
    pd.testing.assert_frame_equal(scope["result"].effects(), fit.effects())


def test_the_command_line(data, tmp_path, capsys):
    data.to_csv(file := str(tmp_path / "data.csv"), index=False)
    words = f"--ordinal pay={','.join(ORDER)} --bins age=40 --reference pay=good --effects --json"
    words += " --off-scale pay=Refused,missing --off-scale age=-99,missing"
    assert main(["ols", file, "y ~ pay + age", *words.split()]) == 0
    found = pd.DataFrame(json.loads(capsys.readouterr().out)["effects"])
    expected = ordfuse.ols("y ~ pay + age", data, **OPTIONS).effects()
    np.testing.assert_allclose(found["effect"], expected["effect"])


@pytest.mark.r("quantreg", "jsonlite")
def test_r_builds_the_same_model(data):
    assert ordfuse.crosscheck(ordfuse.fuse("y ~ pay + age", data, **OPTIONS)).ok
    both = ordfuse.ols(
        "y ~ pay * age", recoded(data), ordinal={"age": list("abcd")}, reference={"age": "c"}
    )
    assert ordfuse.crosscheck(both).ok


@pytest.mark.parametrize(
    ("formula", "off_scale", "message"),
    [
        ("y ~ pay * age", {"pay": [None]}, "is in 'pay:age'"),
        ("y ~ age + I(age^2)", {"age": [-99]}, r"is in 'I\(age\^2\)'"),
        ("y ~ age", {"age": [-99]}, "is a number"),
        ("y ~ pay", {"pay": ["Refusd"]}, "no level 'Refusd'. Did you mean 'Refused'"),
        ("y ~ pay", {"pay": [*ORDER, "Refused"]}, "leaves no row"),
        ("y ~ pay", ["pay"], "must be a dict"),
    ],
)
def test_refusals(data, formula, off_scale, message):
    with pytest.raises(OrdfuseError, match=message):
        ordfuse.ols(formula, data, off_scale=off_scale)


@pytest.mark.parametrize("entry", ["don't know", 8])
def test_it_mends_the_error_for_a_code_that_is_no_answer(entry, tmp_path, capsys):
    pyreadstat = pytest.importorskip("pyreadstat")
    codes = np.tile([1.0, 2.0, 3.0, 8.0], 50)
    rows = pd.DataFrame(
        {"trust": codes, "y": codes % 5 + np.random.default_rng(0).normal(size=200)}
    )
    pyreadstat.write_sav(
        rows,
        file := str(tmp_path / "trust.sav"),
        variable_value_labels={"trust": {1: "none", 2: "some", 3: "much", 8: "Don't know"}},
        variable_measure={"trust": "ordinal"},
    )
    with pytest.raises(OrdfuseError, match=r"""off_scale=\{'trust': \["Don't know"\]\}"""):
        ordfuse.read(file)
    fit = ordfuse.ols("y ~ trust", ordfuse.read(file, off_scale={"trust": [entry]}))
    means = rows.groupby("trust")["y"].mean()
    assert fit.coef["trust[Don't know]"] == pytest.approx(means[8] - means[1])
    assert main(["ols", file, "y ~ trust", "--off-scale", f"trust={entry}", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["coef"] == pytest.approx(fit.coef.to_dict())


def test_a_word_among_the_numbers_of_a_file(data, tmp_path, capsys):
    file, model = str(tmp_path / "data.csv"), str(tmp_path / "model.json")
    data.assign(age=data["age"].astype(object).replace(-99, "Refused")).to_csv(file, index=False)
    words = ["--bins", "age=40", "--off-scale", "age=Refused,missing", "--save", model]
    assert main(["ols", file, "y ~ age", *words]) == 0
    capsys.readouterr()
    assert main(["predict", model, file, "--json"]) == 0
    found = [row["fit"] for row in json.loads(capsys.readouterr().out)["predictions"]]
    np.testing.assert_allclose(found, recoded(data).groupby("age")["y"].transform("mean"))

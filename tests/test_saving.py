"""Saved and pickled results open whole; anything else that is opened gets a clear error."""

import json
import pickle
import pickletools
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ordfuse
from fixtures import opening
from ordfuse import OrdfuseError
from ordfuse.api.saving import checksum

VERSION_1 = Path(__file__).parent / "fixtures" / "v1" / "model_v1.json"
VERSION_2 = {name: x for name, x in opening.unpack("v2").items() if re.match("fuse.*json", name)}
FORMULA = "y ~ grade + age + `home town` + log(x)"
LEVELS = {"ordinal": {"grade": ["低", "None", "unused", "high", "top"]}, "bins": {"age": [40, 60]}}


def table(rows=400):
    rng = np.random.default_rng(0)
    grade = rng.integers(0, 4, rows)
    columns = {
        "grade": np.array(["低", "None", "high", "top"])[grade],
        "age": rng.uniform(20, 80, rows),
        "home town": rng.choice(["a", "b", "c"], rows),
        "x": rng.uniform(1, 9, rows),
        "w": rng.uniform(1, 3, rows),
    }
    return pd.DataFrame(columns).assign(
        y=lambda t: 3 * (grade > 0) + np.log(t.x) + rng.normal(size=rows)
    )


def fit_of(call="fuse", formula=FORMULA, **options):
    return getattr(ordfuse, call)(formula, table(), **LEVELS, **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weights": "w", "tau": 0.7},
        {"formula": "round(y) ~ 0 + grade + age * `home town`"},
        {"tau": [0.25, 0.75]},
        {"inference": "split"},
        {"penalize": "all", "merge_nominal": ["home town"], "monotone": {"age": "increasing"}},
        {"loss": "squared", "penalty": "subset"},
        {"loss": "squared", "penalty": "ridge", "lam": 0.1},
        {"loss": "logistic", "formula": "I(y > 2) ~ grade + x"},
        {"formula": "y ~ 0 + I(w - 2)", "penalize": "all"},
        {"call": "ols"},
        {"call": "ols", "se": "HC3"},
        {"call": "rq"},
        {"call": "rq", "tau": [0.25, 0.75]},
    ],
    ids=str,
)
def test_a_result_opens_whole(tmp_path, options):
    fit, new = fit_of(**options), table(50)
    pickled = pickle.loads(pickle.dumps(fit))
    fit.save(tmp_path / "model.json")
    loaded = ordfuse.load(tmp_path / "model.json")
    for other in (
        loaded,
        pickled,
        pickle.loads(pickle.dumps(fit)),
        pickle.loads(pickle.dumps(loaded)),
    ):
        assert type(other) is type(fit)
        assert str(other) == str(fit)
        assert other.predict(new).equals(fit.predict(new))
        assert other.tidy().equals(fit.tidy())
        assert other.glance().equals(fit.glance())
        if not isinstance(options.get("tau"), list):
            for kind in ["mean"] if "logistic" in options.values() else ["mean", "observation"]:
                assert other.predict(new, kind).equals(fit.predict(new, kind))
        if "call" not in options:
            assert other.groups == fit.groups
            assert other.effects().equals(fit.effects())
            assert other.boundaries(0.8).equals(fit.boundaries(0.8))
    loaded.save(tmp_path / "again.json")
    first, second = (json.loads((tmp_path / x).read_text()) for x in ("model.json", "again.json"))
    assert first["model"] == second["model"]


@pytest.mark.parametrize("call", ["fuse", "rq", "ols"])
def test_the_file_is_plain_json_without_rows(tmp_path, call):
    data = table(4000).set_axis([f"patient{row}" for row in range(4000)])
    data.iloc[0, -1] = 1234.5678  # an outlier, which a summary would point at
    getattr(ordfuse, call)(FORMULA, data, **LEVELS).save(tmp_path / "model.json")
    text, numbers = (tmp_path / "model.json").read_text(), set()
    json.loads(text, parse_float=lambda x: numbers.add(float(x)), parse_constant=pytest.fail)
    assert "patient" not in text
    # A merged fit's summary shows each group's median, which may be the response of a row.
    observed = json.loads(text)["model"]["records"][0]["parts"].get("observed", {})
    medians = {x for by_group in observed.values() for x in by_group}
    assert len(medians) <= 4 + 3 + 3
    assert not (numbers - medians) & {*data.y, *data.x}
    assert numbers & {*data.age} == {data.age.min(), data.age.max()}  # to flag extrapolation


def test_what_needs_rows_says_so():
    fit = ordfuse.load(VERSION_1)
    for needs_rows in (fit.stability, fit.diagnostics, fit.predict, lambda: fit.residuals):
        with pytest.raises(OrdfuseError, match="rows"):
            needs_rows()


def test_a_version_1_file_still_opens():
    fit = ordfuse.load(VERSION_1)
    assert fit.groups["grade"] == [["低"], ["None", "unused", "high", "top"]]
    new = {"grade": ["低", "unused"], "age": 50, "home town": "a", "x": [1, np.e]}
    assert fit.predict(new).tolist() == pytest.approx(
        [-0.05608376459828013, 3.905358975452641], rel=1e-12
    )
    assert fit.effects().conf_high.notna().all()
    assert "None to top" in fit.summary()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: "[" * 100_000, "not JSON"),
        (lambda text: "[1, 2]", "not a model"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "newer.*Upgrade"),
        (lambda text: text.replace('"coef": [', '"coef": [1'), "changed since|not JSON"),
        (lambda text: text.replace('"high"', '"hgih"'), "changed since"),
    ],
)
def test_bad_files_are_named(tmp_path, change, message):
    (tmp_path / "bad.json").write_text(change(VERSION_1.read_text()))
    with pytest.raises(OrdfuseError, match=message):
        ordfuse.load(tmp_path / "bad.json")
    with pytest.raises(OrdfuseError, match="Cannot read"):
        ordfuse.load(tmp_path / "absent.json")


def rewritten(path, content):
    """A file whose checksum has been made to fit its changes."""
    path.write_text(json.dumps({**content, "sha256": checksum(json.dumps(content["model"]))}))
    return path


def test_a_saved_model_cannot_run_code(tmp_path):
    content = json.loads(VERSION_1.read_text())
    expression = content["model"]["spec"]["variables"]["log(x)"]["expression"]
    expression["text"] = f"open({str(tmp_path / 'made')!r}, 'w')"
    with pytest.raises(OrdfuseError, match="cannot call 'open'"):
        ordfuse.load(rewritten(tmp_path / "model.json", content))
    assert not (tmp_path / "made").exists()


ODD_VALUES = [None, True, -1, 0, 7, 10**30, 0.5, "", "x", [], [0], [[]], {}, {"$number": "nan"}]


def change_one_value(data, parent, key):
    for _ in range(data.draw(st.integers(2, 6))):
        child = parent[key]
        if child and isinstance(child, dict | list):
            keys = list(child) if isinstance(child, dict) else range(len(child))
            parent, key = child, data.draw(st.sampled_from(keys))
    if data.draw(st.integers(0, 4)):
        parent[key] = data.draw(st.sampled_from(ODD_VALUES))
    else:
        del parent[key]


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_any_change_gives_a_working_model_or_our_error(tmp_path_factory, data):
    content = json.loads(VERSION_1.read_text())
    change_one_value(data, content, "model")
    try:
        fit = ordfuse.load(rewritten(tmp_path_factory.getbasetemp() / "fuzzed.json", content))
        predictions = fit.predict(table(5))
        _ = fit.penalized, fit.path, fit.groups
    except OrdfuseError:
        return
    assert len(predictions) == 5


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_any_change_to_version_2_gives_intervals_or_our_error(tmp_path_factory, data):
    content = json.loads(VERSION_2[data.draw(st.sampled_from(list(VERSION_2)))])
    record = content["model"]["records"][0]
    change_one_value(data, record, data.draw(st.sampled_from(list(record))))
    try:
        fit = ordfuse.load(rewritten(tmp_path_factory.getbasetemp() / "fuzzed.json", content))
        table, _ = fit.tidy(), fit.shapes()
    except OrdfuseError:
        return
    assert "conf_low" in table


@pytest.mark.parametrize(
    "change",
    [
        lambda record: record["settings"].update(select="other"),
        lambda record: record["parts"]["evidence"]["covariance"]["root"].pop(),
        lambda record: record["parts"]["evidence"].pop("dropped"),
        lambda record: record["parts"]["unmerged"]["parts"]["covariance"]["root"].pop(),
        lambda record: record["parts"]["unmerged"]["estimate"]["coef"].pop(),
        lambda record: record["parts"].pop("unmerged"),
    ],
)
def test_a_damaged_version_2_file_is_called_so(tmp_path, change):
    content = json.loads(VERSION_2["fuse.json"])
    change(content["model"]["records"][0])
    with pytest.raises(OrdfuseError, match="is damaged"):
        ordfuse.load(rewritten(tmp_path / "model.json", content))


def test_a_version_2_file_predicts_where_its_intervals_cannot_be_renewed(tmp_path):
    content = json.loads(VERSION_2["fuse_group.json"])
    whole = ordfuse.load(rewritten(tmp_path / "model.json", content))
    content["model"]["records"][0]["parts"]["unmerged"]["estimate"]["coef"][5] = 1e300
    fit = ordfuse.load(rewritten(tmp_path / "model.json", content))
    new = {"grade": ["top"], "dose": 5, "age": 50, "town": "east", "x": 1}
    assert fit.predict(new).equals(whole.predict(new))
    with pytest.raises(OrdfuseError, match="no intervals"):
        _ = fit.se


def test_saving_names_the_levels_that_give_a_row_away(tmp_path):
    data = table()
    data.loc[0, "home town"] = "hamlet"
    with pytest.warns(UserWarning, match="home town hamlet"):
        ordfuse.ols(FORMULA, data, **LEVELS).save(tmp_path / "model.json")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fit_of("ols").save(tmp_path / "model.json")


@pytest.mark.parametrize(("method", "name"), [("save", "model.xlsx"), ("report", "report.docx")])
def test_a_name_that_promises_another_format_is_refused(tmp_path, method, name):
    with pytest.raises(OrdfuseError, match="Cannot write"):
        getattr(fit_of("ols"), method)(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"call": "ols"},
        {"call": "rq", "formula": "round(y) ~ grade + age"},
        {"loss": "logistic", "formula": "I(y > 2) ~ grade + age"},
    ],
)
def test_what_is_saved_has_no_sentence_and_names_no_internal_class(tmp_path, options):
    fit = fit_of(**options)
    fit.save(tmp_path / "model.json")
    texts = set(re.findall(r'"([^"]*)"', (tmp_path / "model.json").read_text()))
    assert {text for text in texts if len(text.split()) > 3} <= {fit.spec.formula}
    strings = {
        text for _, text, _ in pickletools.genops(pickle.dumps(fit)) if isinstance(text, str)
    }
    assert {text for text in strings if text.startswith("ordfuse")} == {"ordfuse"}


def test_a_pickle_opens_without_fitting_again(monkeypatch):
    fit = fit_of()
    content, expected = pickle.dumps(fit), fit.predict(table(50))
    for name in ("fit", "fuse"):
        monkeypatch.delattr(ordfuse._core, name)
    opened = pickle.loads(content)
    assert opened.predict(table(50)).equals(expected)
    assert opened.residuals.equals(fit.residuals)


def test_a_remainder_in_a_version_1_formula_keeps_the_precedence_that_it_had(tmp_path):
    content = json.loads(VERSION_1.read_text())
    content["model"]["spec"]["variables"]["log(x)"]["expression"]["text"] = "log(2 * x %% 3)"
    changed = ordfuse.load(rewritten(tmp_path / "model.json", content))
    new = table(20)
    expected = ordfuse.load(VERSION_1).predict(new.assign(x=(2 * new["x"]) % 3))
    np.testing.assert_allclose(changed.predict(new), expected)


def test_a_large_fit_is_saved_with_its_path_only_if_that_was_used(tmp_path, monkeypatch):
    monkeypatch.setattr("ordfuse.results.fusion._SMALL", 100)
    survey, file = ordfuse.datasets.load("nhefs"), tmp_path / "model.json"
    fit = ordfuse.fuse("sbp ~ age + sex", survey, bins={"age": [30, 40, 50]})
    fit.save(file)
    again = ordfuse.load(file)
    assert again.predict(survey, "observation").equals(fit.predict(survey, "observation"))
    assert str(again) == str(fit)
    with pytest.raises(OrdfuseError, match="only if `path` was used"):
        _ = again.path
    path = fit.path
    fit.save(file)
    assert ordfuse.load(file).path.equals(path)

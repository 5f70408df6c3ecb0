"""A message names all its causes, and what it advises can be done."""

import re

import numpy as np
import pandas as pd
import pytest

import ordfuse
from ordfuse import OrdfuseError
from ordfuse.errors import Mention


@pytest.fixture
def panel():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(240, 3)), columns=["y", "a", "b"])
    return table.assign(id=np.arange(240) // 12, year=np.arange(240) % 4)


def refusal(call, *arguments, **options):
    with pytest.raises(OrdfuseError) as raised:
        call(*arguments, **options)
    return raised.value


@pytest.mark.parametrize(
    ("formula", "advised", "options"),
    [
        ("y ~ a + b | id + year", "y ~ a + b + C(id) + C(year)", {}),
        ("y ~ I(a > 0 | b > 0) | id^year", "y ~ I(a > 0 | b > 0) + C(id)*C(year)", {}),
        ("y ~ a + (1 | id)", "y ~ a", {"cluster": "id"}),
        ("y ~ a + (1 | id) - 1", "y ~ a - 1", {"cluster": "id"}),
        ("y ~ (1 + a || id/year) + a", "y ~ a", {"cluster": "id"}),
        ("y ~ (1 | id) + (1 | year)", "y ~ C(year)", {"cluster": "id"}),
    ],
)
def test_other_packages_bars_are_translated(panel, formula, advised, options):
    error = refusal(ordfuse.ols, formula, panel)
    assert re.search("'(y ~ .*?)'", str(error))[1] == advised
    mentions = {x.option: x.value for x in error.args if isinstance(x, Mention)}
    assert mentions == options | {"fuse_model": None}
    assert ordfuse.ols(advised, panel, **options).nobs == 240


def test_instruments_are_not_taken_for_fixed_effects(panel):
    for formula in ("y ~ a | id | b ~ year", "y ~ a | b ~ year"):
        assert "Instrumental" in str(refusal(ordfuse.ols, formula, panel))


STRAYS = ["68%", "about 60", "not sure", "55%"]


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ mark", {}),
        ("mark ~ a", {}),
        ("y ~ log(mark)", {}),
        ("y ~ ns(mark, 2)", {}),
        ("y ~ mark", {"bins": {"mark": [50]}}),
        ("y ~ a", {"weights": "mark"}),
        ("y ~ a", {"subset": "mark > 0"}),
    ],
)
@pytest.mark.parametrize("held_as", [object, str])
def test_all_stray_cells_are_listed(panel, formula, options, held_as):
    panel["mark"] = pd.Series([*STRAYS, *(np.arange(236) % 60 + 30)], dtype=object).astype(held_as)
    message = str(refusal(ordfuse.ols, formula, panel, **options))
    assert all(repr(text) in message for text in STRAYS)
    assert "set them to missing, and then convert the column" in message
    panel["mark"] = pd.to_numeric(panel["mark"].mask(panel["mark"].isin(STRAYS)))
    assert ordfuse.ols(formula, panel, **options).nobs == 236


def test_one_message_names_every_column_at_fault(panel):
    assert "no columns 'yy', 'aa', 'wt'" in str(
        refusal(ordfuse.ols, "yy ~ aa", panel, weights="wt")
    )
    table = panel.astype({"y": object, "a": object})
    table.loc[0, ["y", "a"]] = "?", "n.a."
    orders = {"id": range(1, 19), "year": [1, 2, 3]}
    message = str(refusal(ordfuse.ols, "y ~ a + id + year", table, ordinal=orders))
    for part in ("'?'", "'n.a.'", "'id' has values that its order lacks: 0, 19.", "'year' has"):
        assert part in message
    assert message.count("Add them to the order") == 1
    message = str(refusal(ordfuse.ols, "y ~ a", panel, replicates=["a", "b"], strata="id"))
    assert all(name in message for name in ("strata", "weights", "replicate_kind"))


def test_one_message_names_all_that_new_rows_lack(panel):
    fit = ordfuse.fuse("y ~ a + id + year", panel, ordinal=["id", "year"])
    assert "no columns 'a', 'year'" in str(refusal(fit.predict, {"id": [1]}))
    for method in (fit.predict, fit.transform):
        message = str(refusal(method, {"a": 0, "id": [50, 60], "year": [9, 1]}))
        assert re.search(r"'id'.*saw: 50, 60.*'year'.*saw: 9\.", message)
        assert message.count("unseen='nan'") == 1


@pytest.mark.parametrize(
    ("call", "formula", "advised", "values"),
    [
        (ordfuse.glm, "`my x` ~ a", "{} ~ a", [1, 2, 3]),
        (ordfuse.glm, "`my x` ~ a", "{} ~ a", ["low", "mid", "high"]),
        (ordfuse.glm, "`my x` ~ a", "{} ~ a", pd.Categorical(list("abc"), ordered=True)),
        (ordfuse.rq, "`my x` ~ a", "{} ~ a", ["low", "mid", "it's high"]),
        (ordfuse.ols, "y ~ I(`my x` > 2)", "y ~ {}", pd.Categorical(list("abc"), ordered=True)),
        (ordfuse.ols, "y ~ `my x`", "y ~ {}", ["0.5", "1.5", "2"]),
        (ordfuse.ols, "y ~ `my x`", "y ~ {}", [*range(19), "refused"]),
        (ordfuse.ols, "y ~ `my x`", "y ~ {}", pd.date_range("2020", periods=3)),
    ],
)
def test_the_term_that_a_message_advises_is_fitted(panel, call, formula, advised, values):
    panel["my x"] = pd.Series(values).take(np.arange(240) % len(values)).array
    (term,) = re.findall(r"\b[IC]\(.*?\)", str(refusal(call, formula, panel)))
    assert call(advised.format(term), panel).nobs == 240


def test_each_remedy_for_a_response_with_non_answers_works(panel, tmp_path):
    labels = {1: "Poor", 2: "Fair", 3: "Good", 8: "Don't know", 9: "Refused"}
    panel["h"] = np.resize(list(labels), 240)
    panel.to_stata(file := tmp_path / "h.dta", value_labels={"h": labels})
    table = ordfuse.read(file)
    error = refusal(ordfuse.ols, "h ~ 1", table)
    advice = {x.option: x.value for x in error.args if isinstance(x, Mention)}
    for fit in (
        ordfuse.ols("h ~ 1", ordfuse.read(file, missing=advice["missing"])),
        ordfuse.ols("h ~ 1", table, off_scale=advice["off_scale"]),
    ):
        assert (fit.nobs, fit.coef.iloc[0]) == (144, pytest.approx(2))
    listed = ordfuse.ols("h ~ 1", table, ordinal={"h": list(labels.values())})
    assert (listed.nobs, listed.coef.iloc[0]) == (240, pytest.approx(3))

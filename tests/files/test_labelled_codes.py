"""Codes with value labels, from SPSS and Stata."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import ordfuse
from ordfuse import OrdfuseError

HEALTH = dict(enumerate(["poor", "fair", "good", "very good", "excellent"], 1))


def write(path, q, labels, **settings):
    table = pd.DataFrame({"x": np.arange(len(q)) % 7 + 0.5, "q": q})
    writer = pyreadstat.write_dta if path.endswith(".dta") else pyreadstat.write_sav
    writer(table, path, variable_value_labels={"q": labels}, **settings)
    return table


def test_whole_numbers_with_a_gap_stay_numbers():
    write("a.dta", pd.array([30, None, 41, 99], "Int32"), {99: "Refused"})
    with pytest.raises(OrdfuseError, match="holds numbers, but its 99 means 'Refused'"):
        ordfuse.read("a.dta")
    assert ordfuse.read("a.dta", missing=[99])["q"].sum() == 71


@pytest.mark.parametrize(
    ("code", "label"),
    [(8, "Don't know"), (6, "Don’t know"), (0, "Not applicable"), (9, "不知道"), (-1, "ei tietoa")],
)
def test_a_non_answer_is_never_ranked(command, code, label):
    write("a.sav", [1, 2, 3, 4, 5, code], HEALTH | {code: label}, variable_measure={"q": "ordinal"})
    write("a.dta", [1, 2, 3, 4, 5, code], HEALTH | {code: label})
    for words in (["a.sav", "x ~ q"], ["a.dta", "x ~ q", "--ordinal", "q"], ["a.dta", "q ~ x"]):
        command("ols", *words, status=1)
        assert f"its {code} means {label!r}" in command.err
        assert f"--missing q={code}" in command.err
    assert list(ordfuse.read("a.sav", missing=[code])["q"].cat.categories) == [*HEALTH.values()]
    assert label in ordfuse.read("a.sav", text=["q"])["q"].cat.categories
    assert label in ordfuse.read("a.dta")["q"].cat.categories  # unordered, it is a level
    with pytest.raises(OrdfuseError, match="is a scale"):
        ordfuse.ols("x ~ q", ordfuse.read("a.dta"), ordinal=["q"])
    listed = [*HEALTH.values(), label]
    assert list(ordfuse.read("a.sav", ordinal={"q": listed})["q"].cat.categories) == listed


@pytest.mark.parametrize(
    "labels",
    [
        {1: "disagree", 2: "don't know", 3: "agree"},
        {1: "Know nothing", 2: "Know a little", 3: "Know a lot"},
        {0: "never", 25: "seldom", 50: "sometimes", 100: "always"},
        {0: "never", 1: "once", 2: "twice", 7: "daily"},
        {-2: "much worse", -1: "worse", 0: "same", 1: "better", 2: "much better"},
        {-2: "much worse", -1: "worse", 1: "better", 2: "much better"},
        {7: "grade 7", 8: "grade 8", 9: "grade 9", 11: "grade 11", 12: "grade 12"},
    ],
)
def test_a_sound_scale_is_ordinal(labels):
    write("a.sav", list(labels), labels, variable_measure={"q": "ordinal"})
    assert list(ordfuse.read("a.sav")["q"].cat.categories) == list(labels.values())


@pytest.mark.parametrize("measure", ["scale", "ordinal"])
def test_a_labelled_response_is_fitted_on_its_codes(command, measure):
    table = write("a.sav", [1, 2, 2, 5, 4, 5, 1, 2], HEALTH, variable_measure={"q": measure})
    slope, intercept = np.polyfit(table["x"], table["q"], 1)
    fit = ordfuse.ols("q ~ x", ordfuse.read("a.sav"))
    assert fit.coef.tolist() == pytest.approx([intercept, slope])
    printed = command("ols", "a.sav", "q ~ x", "--json")
    assert printed["coef"]["x"] == pytest.approx(slope)
    assert printed["notes"] == ["q was fitted on the codes behind its labels."]


def test_new_rows_that_all_have_labels_are_still_numbers(command):
    ends = {0: "not at all", 10: "fully"}
    table = write("a.sav", [0, 1, 4, 5, 9, 10], ends)
    command("ols", "a.sav", "x ~ q", "--save", "m.json")
    write("b.sav", [10, 0], ends)
    found = [row["fit"] for row in command("predict", "m.json", "b.sav", "--json")["predictions"]]
    assert found == pytest.approx(np.polyval(np.polyfit(table["q"], table["x"], 1), [10, 0]))


def test_codes_that_the_file_declares_missing_are_kept_for_prediction():
    write("a.sav", [20, 30, 45, 99], {99: "Refused"}, missing_ranges={"q": [99]})
    fit = ordfuse.ols("x ~ q", ordfuse.read("a.sav"))
    assert fit.predict({"q": [99, 30]}).isna().tolist() == [True, False]
